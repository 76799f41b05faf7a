#include "hudi/table/metadata/key_places.h"

#include <algorithm>
#include <utility>

#include <arrow/array/array_binary.h>

#include "codec/bytes.h"

namespace lowtide {

Result<> KeyPlaces::Append(const FileGroupId* group, std::string_view key) {
  constexpr size_t kPieceBytes = 120 * kKiB;
  const std::scoped_lock lock(mutex_);
  const auto next = static_cast<uint32_t>(numbers_.size() + 1);
  ++size_;
  AppendBigEndian<uint32_t>(last_piece_,
                            group ? numbers_.try_emplace(*group, next).first->second : 0);
  AppendSized(last_piece_, key);
  if (last_piece_.size() < kPieceBytes) return {};
  pieces_.push_back(LT_TRY(ParkedBytes::Of(last_piece_)));
  last_piece_.clear();
  return {};
}

Result<> KeyPlaces::Add(const FileGroupId& group, const arrow::Array& keys) {
  if (keys.type_id() != arrow::Type::STRING || keys.null_count() > 0) {
    return Fail(ErrorKind::kCorrupt, "a row of the file group {} has no record key", group.file_id);
  }
  const auto& texts = static_cast<const arrow::StringArray&>(keys);
  for (int64_t row = 0; row < texts.length(); ++row) LT_TRY(Append(&group, texts.GetView(row)));
  return {};
}

Result<> KeyPlaces::Add(const FileGroupId& group, std::string_view key) {
  return Append(&group, key);
}

Result<> KeyPlaces::Remove(std::string_view key) { return Append(nullptr, key); }

int64_t KeyPlaces::size() const {
  const std::scoped_lock lock(mutex_);
  return size_;
}

Result<> KeyPlaces::Visit(size_t groups, const Visitor& visit) const {
  const std::scoped_lock lock(mutex_);
  std::vector<const FileGroupId*> by_number(numbers_.size() + 1);
  for (const auto& [group, number] : numbers_) by_number[number] = &group;
  RecordSorter sorted(groups, run_bytes_);
  const auto add = [&](std::string_view piece) -> Result<> {
    for (ByteReader reader(piece); !reader.rest().empty();) {
      const std::string_view number = reader.Take(sizeof(uint32_t));
      LT_TRY(sorted.Add(reader.TakeSized(), number));
    }
    return {};
  };
  for (const ParkedBytes& piece : pieces_) LT_TRY(add(LT_TRY(piece.Read())));
  LT_TRY(add(last_piece_));
  LT_TRY(sorted.Advance());
  for (size_t group = 0; group < groups; ++group) {
    Cursor keys(sorted, group, by_number);
    LT_TRY(keys.Advance());
    LT_TRY(visit(group, keys));
    while (!keys.done()) LT_TRY(keys.Advance());
  }
  return {};
}

Result<> KeyPlaces::Cursor::Advance() {
  done_ = !sorted_.IsIn(group_);
  if (done_) return {};
  key_ = sorted_.key();
  places_.clear();
  while (sorted_.IsIn(group_) && sorted_.key() == key_) {
    const FileGroupId* place = by_number_[ByteReader(sorted_.value()).Read<uint32_t>()];
    if (place != nullptr && !std::ranges::contains(places_, place)) places_.push_back(place);
    LT_TRY(sorted_.Advance());
  }
  std::ranges::sort(places_, [](const auto* left, const auto* right) { return *left < *right; });
  return {};
}

}  // namespace lowtide
