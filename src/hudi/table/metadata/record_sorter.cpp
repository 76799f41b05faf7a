#include "hudi/table/metadata/record_sorter.h"

#include <algorithm>
#include <deque>
#include <utility>

#include "codec/bytes.h"
#include "hudi/table/metadata/records.h"

namespace lowtide {
namespace {

// A merge holds one piece of each run, and a larger value would make its piece large.
constexpr size_t kRunPieceBytes = 32 * kKiB;
constexpr uint32_t kValueFollows = UINT32_MAX;

struct SortedRecord {
  std::string_view order;  // The file group's number, then the key.
  uint32_t large = kValueFollows;
  std::string_view value;

  static SortedRecord Read(ByteReader& reader) {
    return {reader.TakeSized(), reader.Read<uint32_t>(), reader.TakeSized()};
  }
};

}  // namespace

struct RecordSorter::Run {
  /// False at the end.
  Result<bool> Next() {
    if (reader.rest().empty()) {
      if (pieces.empty()) return false;
      piece = LT_TRY(pieces.front().Read());
      pieces.pop_front();
      reader = ByteReader(piece);
    }
    record = SortedRecord::Read(reader);
    return true;
  }

  size_t number = 0;
  std::deque<ParkedBytes> pieces;
  std::string piece;
  ByteReader reader{""};
  SortedRecord record;
};

RecordSorter::RecordSorter(size_t groups, int64_t run_bytes)
    : groups_(groups), run_bytes_(run_bytes) {}
RecordSorter::RecordSorter(RecordSorter&&) noexcept = default;
RecordSorter& RecordSorter::operator=(RecordSorter&&) noexcept = default;
RecordSorter::~RecordSorter() = default;

Result<> RecordSorter::Add(std::string_view key, std::string_view value) {
  const bool is_large = value.size() > kRunPieceBytes;
  if (is_large) large_.push_back(LT_TRY(ParkedBytes::Of(std::string(value))));
  starts_.push_back(unsorted_.size());
  AppendBigEndian<int32_t>(unsorted_, sizeof(uint32_t) + key.size());
  AppendBigEndian<uint32_t>(unsorted_, groups_ == 1 ? 0 : GroupOf(key, groups_));
  unsorted_ += key;
  AppendBigEndian<uint32_t>(unsorted_, is_large ? large_.size() - 1 : kValueFollows);
  AppendSized(unsorted_, is_large ? std::string_view() : value);
  // Short of the limit, so that the text does not double its capacity for the last record.
  return std::ssize(unsorted_) < run_bytes_ - (run_bytes_ / 8) ? Result<>() : EndRun();
}

Result<> RecordSorter::EndRun() {
  if (starts_.empty()) return {};
  const auto from = [&](size_t start) { return std::string_view(unsorted_).substr(start); };
  std::ranges::stable_sort(starts_, {},
                           [&](size_t start) { return ByteReader(from(start)).TakeSized(); });
  auto run = std::make_unique<Run>();
  run->number = runs_.size();
  std::string piece;
  for (const size_t start : starts_) {
    ByteReader reader(from(start));
    SortedRecord::Read(reader);
    piece += from(start).substr(0, from(start).size() - reader.rest().size());
    if (piece.size() < kRunPieceBytes && start != starts_.back()) continue;
    run->pieces.push_back(LT_TRY(ParkedBytes::Of(piece)));
    piece.clear();
  }
  runs_.push_back(std::move(run));
  unsorted_.clear();
  starts_.clear();
  return {};
}

bool RecordSorter::ComesLater(const Run* left, const Run* right) {
  return std::pair(left->record.order, left->number) >
         std::pair(right->record.order, right->number);
}

Result<> RecordSorter::Advance() {
  const auto push_next = [&](Run* run) -> Result<> {
    if (!LT_TRY(run->Next())) return {};
    heap_.push_back(run);
    std::ranges::push_heap(heap_, ComesLater);
    return {};
  };
  if (!std::exchange(reading_, true)) {
    LT_TRY(EndRun());
    unsorted_.shrink_to_fit();
    starts_ = std::vector<size_t>();
    for (const auto& run : runs_) LT_TRY(push_next(run.get()));
  }
  if (Run* last = std::exchange(current_, nullptr)) LT_TRY(push_next(last));
  if (heap_.empty()) return {};
  std::ranges::pop_heap(heap_, ComesLater);
  current_ = heap_.back();
  heap_.pop_back();
  if (const uint32_t large = current_->record.large; large != kValueFollows) {
    large_value_ = LT_TRY(std::exchange(large_[large], {}).Read());
  }
  return {};
}

bool RecordSorter::IsIn(size_t group) const {
  return current_ != nullptr && ByteReader(current_->record.order).Read<uint32_t>() == group;
}

std::string_view RecordSorter::key() const {
  return current_->record.order.substr(sizeof(uint32_t));
}

std::string_view RecordSorter::value() const {
  return current_->record.large == kValueFollows ? current_->record.value : large_value_;
}

}  // namespace lowtide
