#include "hudi/table/spill/gather.h"

#include <algorithm>
#include <vector>

#include <arrow/api.h>
#include <arrow/util/bit_util.h>
#include <arrow/util/byte_size.h>

namespace lowtide {
namespace {

/// Copies stretches of one column. Arrow's builders take many times as long over flat types.
class ColumnGatherer {
 public:
  struct Stretch {
    uint32_t source;
    uint32_t start;
    uint32_t length;
  };

  ColumnGatherer(std::span<const arrow::ArraySpan> sources, std::span<const Stretch> stretches,
                 int64_t rows)
      : sources_(sources), stretches_(stretches), rows_(rows) {}

  Result<ArrayPtr> Gather(const TypePtr& type) const {
    arrow::BufferVector buffers(1);
    if (type->id() == arrow::Type::BOOL) {
      buffers.push_back(LT_TRY(Bits(1)));
    } else if (arrow::is_binary_like(type->id())) {
      buffers.append_range(LT_TRY(Texts()));
    } else if (arrow::is_primitive(type->id()) || arrow::is_decimal(type->id())) {
      buffers.push_back(LT_TRY(Values(type->byte_width())));
    } else {
      return ByBuilder(type);
    }
    if (std::ranges::any_of(sources_, &arrow::ArraySpan::MayHaveNulls))
      buffers[0] = LT_TRY(Bits(0));
    return arrow::MakeArray(arrow::ArrayData::Make(type, rows_, std::move(buffers)));
  }

 private:
  using BufferPtr = std::shared_ptr<arrow::Buffer>;

  /// A source that lacks the buffer has every bit set.
  Result<BufferPtr> Bits(int buffer) const {
    BufferPtr bits = LT_ARROW(arrow::AllocateEmptyBitmap(rows_));
    uint8_t* const out = bits->mutable_data();
    int64_t next = 0;
    for (const auto& [source, start, length] : stretches_) {
      const uint8_t* const in = sources_[source].buffers[buffer].data;
      const int64_t first = sources_[source].offset + start;
      for (int64_t i = first; i < first + length; ++i, ++next) {
        if (in == nullptr || arrow::bit_util::GetBit(in, i)) arrow::bit_util::SetBit(out, next);
      }
    }
    return bits;
  }

  Result<BufferPtr> Values(int64_t width) const {
    BufferPtr values = LT_ARROW(arrow::AllocateBuffer(rows_ * width));
    uint8_t* out = values->mutable_data();
    for (const auto& [source, start, length] : stretches_) {
      const arrow::ArraySpan& in = sources_[source];
      out = std::copy_n(in.buffers[1].data + (in.offset + start) * width, length * width, out);
    }
    return values;
  }

  /// The offsets, and the bytes.
  Result<arrow::BufferVector> Texts() const {
    const BufferPtr offsets = LT_ARROW(arrow::AllocateBuffer((rows_ + 1) * sizeof(int32_t)));
    auto* next = offsets->mutable_data_as<int32_t>();
    std::vector<std::span<const uint8_t>> parts;
    parts.reserve(stretches_.size());
    int64_t size = 0;
    for (const auto& [source, start, length] : stretches_) {
      const int32_t* const in = sources_[source].GetValues<int32_t>(1) + start;
      const int64_t shift = size - in[0];
      for (uint32_t i = 0; i < length; ++i) *next++ = static_cast<int32_t>(in[i] + shift);
      parts.emplace_back(sources_[source].buffers[2].data + in[0], in[length] - in[0]);
      size += std::ssize(parts.back());
    }
    if (size > INT32_MAX) {
      return Fail(ErrorKind::kUnsupported, "one column of {} rows holds over 2 GiB", rows_);
    }
    *next = static_cast<int32_t>(size);
    const BufferPtr bytes = LT_ARROW(arrow::AllocateBuffer(size));
    uint8_t* out = bytes->mutable_data();
    for (const auto part : parts) out = std::copy_n(part.data(), part.size(), out);
    return arrow::BufferVector{offsets, bytes};
  }

  Result<ArrayPtr> ByBuilder(const TypePtr& type) const {
    const auto builder = LT_ARROW(arrow::MakeBuilder(type));
    LT_ARROW(builder->Reserve(rows_));
    for (const auto& [source, start, length] : stretches_) {
      const arrow::Status added = builder->AppendArraySlice(sources_[source], start, length);
      if (!added.ok()) LT_ARROW(added);
    }
    return FromArrow(builder->Finish());
  }

  std::span<const arrow::ArraySpan> sources_;
  std::span<const Stretch> stretches_;
  int64_t rows_;
};

}  // namespace

Result<BatchPtr> Gather(std::span<const BatchPtr> batches, std::span<const RowRef> refs) {
  constexpr uint32_t kUnused = UINT32_MAX;
  std::vector<uint32_t> source_of(batches.size(), kUnused);
  std::vector<const arrow::RecordBatch*> in_use;
  std::vector<ColumnGatherer::Stretch> stretches;
  for (size_t i = 0; i < refs.size(); ++i) {
    const RowRef ref = refs[i];
    if (i > 0 && ref == RowRef{refs[i - 1].batch, refs[i - 1].row + 1}) {
      ++stretches.back().length;
      continue;
    }
    if (source_of[ref.batch] == kUnused) {
      source_of[ref.batch] = static_cast<uint32_t>(in_use.size());
      in_use.push_back(batches[ref.batch].get());
    }
    stretches.push_back({source_of[ref.batch], ref.row, 1});
  }
  if (refs.empty()) return batches[0]->Slice(0, 0);
  if (stretches.size() == 1) return in_use[0]->Slice(refs[0].row, std::ssize(refs));

  const SchemaPtr& schema = in_use[0]->schema();
  arrow::ArrayVector columns;
  std::vector<arrow::ArraySpan> sources(in_use.size());
  const ColumnGatherer gatherer(sources, stretches, std::ssize(refs));
  for (int i = 0; i < schema->num_fields(); ++i) {
    for (size_t source = 0; source < sources.size(); ++source)
      sources[source].SetMembers(*in_use[source]->column_data()[i]);
    columns.push_back(LT_TRY(gatherer.Gather(schema->field(i)->type())));
  }
  return arrow::RecordBatch::Make(schema, std::ssize(refs), std::move(columns));
}

Result<int64_t> DecodedBytes(const arrow::RecordBatch& rows) {
  return FromArrow(arrow::util::ReferencedBufferSize(rows));
}

}  // namespace lowtide
