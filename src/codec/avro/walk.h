#pragma once

#include <string_view>

#include "codec/avro/binary.h"

// Steps through a value without building it. `visit` must read or skip what it is called for. A
// value of another kind is skipped.

namespace lowtide {

/// Calls `visit` with the name and the type of each field of a record, or entry of a map.
void ForEachAvroEntry(const AvroType& declared, AvroDecoder& decoder, const auto& visit) {
  const AvroType& type = decoder.Branch(declared);
  if (type.kind == AvroKind::kRecord) {
    for (const AvroField& field : type.fields) visit(std::string_view(field.name), *field.type);
  } else if (type.kind == AvroKind::kMap) {
    while (int64_t count = decoder.BlockCount()) {
      for (; count > 0 && decoder.ok(); --count) visit(decoder.Bytes(), *type.items);
    }
  } else {
    decoder.Skip(type);
  }
}

/// Calls `visit` with the type of each item of an array.
void ForEachAvroItem(const AvroType& declared, AvroDecoder& decoder, const auto& visit) {
  const AvroType& type = decoder.Branch(declared);
  if (type.kind != AvroKind::kArray) return decoder.Skip(type);
  while (int64_t count = decoder.BlockCount()) {
    for (; count > 0 && decoder.ok(); --count) visit(*type.items);
  }
}

}  // namespace lowtide
