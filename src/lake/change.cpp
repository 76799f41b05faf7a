#include "lake/change.h"

#include <algorithm>
#include <ranges>
#include <utility>
#include <vector>

namespace lowtide {
namespace {

constexpr ptrdiff_t kFilesPerBatch = 8 * ptrdiff_t{kMaxKeysPerRequest};
constexpr size_t kEntriesPerWrite = 50'000;
constexpr Duration kConfirmEvery = std::chrono::seconds(2);

}  // namespace

bool StaysInRoot(std::string_view path) {
  if (path.contains('\0')) return false;
  for (size_t end = 0; end != std::string_view::npos; path.remove_prefix(end + 1)) {
    end = path.find('/');
    const std::string_view part = path.substr(0, end);
    if (part.empty() || part == "." || part == "..") return false;
  }
  return true;
}

Change::Change(Location root, std::shared_ptr<Journal> journal,
               std::optional<int64_t> max_delete_bytes, Lock* lock)
    : root_(lock == nullptr ? std::move(root) : UnderLease(root, *lock)),
      journal_(std::move(journal)),
      max_delete_bytes_(max_delete_bytes),
      lock_(lock) {}

Result<> Change::CheckLimit(int64_t bytes) const {
  return At(root_.Uri(), CheckDeleteLimit(deleted_bytes_ + bytes, max_delete_bytes_));
}

Result<> Change::CheckInside(std::span<const ObjectInfo> files) const {
  const auto outside = std::ranges::find_if_not(files, StaysInRoot, &ObjectInfo::key);
  if (outside == files.end()) return {};
  return Fail(started_ ? ErrorKind::kConflict : ErrorKind::kRefused,
              "{}: {} is not a path inside the table", root_.Uri(), outside->key);
}

Result<> Change::Record(DeleteReason reason, auto&& files) {
  std::vector<JournalEntry> entries;
  for (const ObjectInfo& file : files) {
    entries.push_back({.uri = root_.Uri(file.key), .bytes = file.size});
    if (entries.size() < kEntriesPerWrite) continue;
    LT_TRY(journal_->Record(reason, entries));
    entries.clear();
  }
  return journal_->Record(reason, entries);
}

Result<> Change::Send(std::span<const ObjectInfo> batch) {
  if (lock_ != nullptr) LT_TRY(lock_->CheckLease());
  started_ = true;
  return root_.Delete(batch | std::views::transform(&ObjectInfo::key) |
                      std::ranges::to<std::vector>());
}

Result<> Change::Delete(DeleteReason reason, std::span<const ObjectInfo> files,
                        const Check& check) {
  LT_TRY(CheckInside(files));
  int64_t bytes = 0;
  for (const ObjectInfo& file : files) bytes += file.size;
  LT_TRY(CheckLimit(bytes));
  for (const std::span<const ObjectInfo> batch : files | std::views::chunk(kFilesPerBatch)) {
    if (lock_ != nullptr) LT_TRY(lock_->Confirm());
    if (check) LT_TRY(check(batch));
    LT_TRY(Record(reason, batch));
    for (const ObjectInfo& file : batch) deleted_bytes_ += file.size;
    LT_TRY(Send(batch));
  }
  return {};
}

Result<> Change::DeleteInStages(DeleteReason reason, const Stages& stages, const Clock& clock,
                                const StageCheck& check, std::string_view uncounted) {
  if (std::ranges::all_of(stages, std::ranges::empty)) return {};
  for (const std::vector<ObjectInfo>& stage : stages) LT_TRY(CheckInside(stage));
  TimePoint confirmed;
  const auto confirm = [&](size_t done) -> Result<> {
    if (lock_ != nullptr) LT_TRY(lock_->Confirm());
    LT_TRY(check(done));
    confirmed = clock.Now();
    return {};
  };
  LT_TRY(confirm(0));
  LT_TRY(Record(reason, stages | std::views::join));
  for (size_t i = 0; i < stages.size(); ++i) {
    for (const std::span<const ObjectInfo> batch : stages[i] | std::views::chunk(kFilesPerBatch)) {
      const bool opens_stage = batch.data() == stages[i].data();
      if (!opens_stage || clock.Now() - confirmed >= kConfirmEvery) LT_TRY(confirm(i));
      LT_TRY(Send(batch));
    }
    for (const ObjectInfo& file : stages[i]) {
      if (uncounted.empty() || !file.key.starts_with(uncounted)) deleted_bytes_ += file.size;
    }
  }
  return {};
}

Result<> Change::DeleteOwn(DeleteReason reason, std::span<const ObjectInfo> files) {
  if (files.empty()) return {};
  LT_TRY(CheckInside(files));
  LT_TRY(Record(reason, files));
  return Send(files);
}

}  // namespace lowtide
