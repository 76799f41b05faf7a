#include "storage/lister.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <iterator>
#include <list>
#include <map>
#include <mutex>
#include <ranges>
#include <system_error>
#include <thread>
#include <utility>

#include "base/units.h"
#include "storage/key_range.h"
#include "storage/list_pace.h"

namespace lowtide {
namespace {

constexpr size_t kFolderThreads = 8;

// What the ranges and the sub-folders of one listing share.
struct Job {
  ObjectStore& store;
  const std::string& prefix;
  const ListOptions& options;
  const ListSink& sink;
  std::atomic<int64_t> entries = 0;
  std::atomic<bool> allowed = false;  // Whether any request was.
  std::atomic<bool> sink_failed = false;
  std::mutex mutex;
  std::vector<KeySpan> rest;

  bool has_enough() const { return entries >= options.enough; }

  void Leave(KeySpan span) {
    const std::scoped_lock lock(mutex);
    rest.push_back(std::move(span));
  }

  Result<ListPage> Fetch(const ListRequest& request) {
    Result<ListPage> page = store.List(request);
    if (page) allowed = true;
    return page;
  }

  Result<> Deliver(ListBatch& batch) {
    const int64_t total = entries += std::ssize(batch.entries);
    Result<> taken = sink(batch);
    if (!taken) sink_failed = true;
    options.progress(
        fmt::format("listed {}", Counted(total, options.versions ? "version" : "object")));
    return taken;
  }
};

// Turns one range's pages into batches, holding back the last key until its versions end.
class Batcher {
 public:
  Batcher(Job& job, const ListRequest& request)
      : job_(job),
        // Keys that sort before a sub-folder are in other batches.
        after_(request.start_after.empty() && request.prefix != job.prefix ? request.prefix
                                                                           : request.start_after),
        skips_folders_(request.delimited) {}

  Result<> Add(std::vector<ObjectInfo> page, bool more) {
    if (page.empty() && more) return {};
    ListBatch batch{.entries = std::move(held_)};
    std::vector<ObjectInfo>& entries = batch.entries;
    std::ranges::move(page, std::back_inserter(entries));
    held_.clear();
    if (more && job_.options.versions) {
      auto last_key = std::ranges::find(entries, entries.back().key, &ObjectInfo::key);
      batch.continues = std::cmp_greater(entries.end() - last_key, kMaxVersionsHeld);
      if (batch.continues) last_key = entries.end() - 1;
      held_.assign(std::make_move_iterator(last_key), std::make_move_iterator(entries.end()));
      entries.erase(last_key, entries.end());
    }
    if (entries.empty()) return {};
    batch.after = skips_folders_ ? entries.back().key : std::exchange(after_, entries.back().key);
    batch.newer =
        std::exchange(newer_, batch.continues ? std::optional(entries.back()) : std::nullopt);
    delivered_ = true;
    return job_.Deliver(batch);
  }

  /// The last key delivered, if there is one and all its versions have been.
  std::optional<std::string> Resumable() const {
    return delivered_ && !newer_ ? std::optional(after_) : std::nullopt;
  }

 private:
  Job& job_;
  std::string after_;
  bool skips_folders_;
  bool delivered_ = false;
  std::vector<ObjectInfo> held_;
  std::optional<ObjectInfo> newer_;
};

// Lists one prefix. Each range has a thread, and the largest is split while the pace allows. It
// starts no thread for a listing too short to split.
class RangeLister {
 public:
  RangeLister(Job& job, const std::string& prefix, std::span<const KeySpan> spans)
      : job_(job),
        prefix_(prefix),
        most_threads_(SerialScope::Active() ? 1 : job.options.threads),
        pace_(spans.size(), most_threads_),
        forks_(prefix.size()) {
    for (const KeySpan& span : spans) {
      waiting_.push_back(ranges_.emplace(ranges_.end(), span.after, span.through));
    }
  }

  Result<> Run() {
    {
      const std::scoped_lock lock(mutex_);
      AddThreads();
    }
    Work();
    threads_.clear();  // No thread starts once the work has ended.
    return outcome_;
  }

  bool started() const { return started_; }

 private:
  using Range = std::list<KeyRange>::iterator;

  void Work() {
    std::unique_lock lock(mutex_);
    while (true) {
      changed_.wait(lock, [&] { return !waiting_.empty() || ranges_.empty() || !outcome_; });
      if (ranges_.empty() || !outcome_) return;
      const Range range = waiting_.front();
      waiting_.pop_front();
      ListRequest request{
          .prefix = prefix_, .versions = job_.options.versions, .start_after = range->after()};
      lock.unlock();
      Result<> listed = ParallelFor(1, 1, [&](size_t) { return ListRange(*range, request); });
      lock.lock();
      ranges_.erase(range);
      if (outcome_) outcome_ = std::move(listed);
      SplitRanges();
      if (ranges_.empty() || !outcome_) changed_.notify_all();
    }
  }

  Result<> ListRange(KeyRange& range, ListRequest& request) {
    if (job_.has_enough() && !request.start_after.empty()) {
      Leave(range, request.start_after);
      return {};
    }
    Batcher batcher(job_, request);
    do {
      const auto start = std::chrono::steady_clock::now();
      ListPage page = LT_TRY(job_.Fetch(request));
      if (!LT_TRY(Accept(range, page, std::chrono::steady_clock::now() - start))) return {};
      request.cursor = std::move(page.next);
      LT_TRY(batcher.Add(std::move(page.objects), request.cursor.has_value()));
      if (const auto after = batcher.Resumable(); after && request.cursor && job_.has_enough()) {
        Leave(range, *after);
        break;
      }
    } while (request.cursor);
    return {};
  }

  void Leave(KeyRange& range, const std::string& after) {
    const std::scoped_lock lock(mutex_);
    range.Close();  // So that its end no longer moves.
    job_.Leave({prefix_, after, range.through()});
  }

  // Cuts the page at the end of its range, which may have moved meanwhile. False: stop.
  Result<bool> Accept(KeyRange& range, ListPage& page, std::chrono::nanoseconds took) {
    std::vector<ObjectInfo>& objects = page.objects;
    const std::scoped_lock lock(mutex_);
    started_ = true;
    if (!objects.empty() && !range.after().empty() && objects.front().key <= range.after()) {
      return Fail(ErrorKind::kUnsupported, "{}: this store does not list keys in order",
                  job_.store.Uri(prefix_));
    }
    if (page.next) pace_.NoteWait(took);
    if (!objects.empty() && (page.next || ranges_.size() > 1) && MaySplit())
      range.Advance(objects, forks_);
    const auto end = std::ranges::partition_point(
        objects, [&](const std::string& key) { return range.Holds(key); }, &ObjectInfo::key);
    if (end != objects.end()) page.next.reset();
    objects.erase(end, objects.end());
    if (!page.next) range.Close();
    pace_.NotePage(objects.size(), page.next.has_value());
    SplitRanges();
    return outcome_.has_value();
  }

  // Once false, it stays so.
  bool MaySplit() const {
    return most_threads_ > 1 && job_.store.SplitsListings() && !job_.has_enough();
  }

  void SplitRanges() {
    if (!outcome_ || ranges_.empty() || !MaySplit()) return;
    while (ranges_.size() < std::min(pace_.width(), most_threads_)) {
      const Range largest = std::ranges::max_element(ranges_, {}, &KeyRange::smaller_part);
      ListPace::Outlook outlook{.smaller_part = largest->smaller_part()};
      for (const KeyRange& range : ranges_) {
        outlook.pages += range.pages();
        outlook.random_pages += range.random_pages();
      }
      if (!pace_.TakeSplit(outlook)) break;
      waiting_.push_back(ranges_.insert(ranges_.end(), largest->Split()));
      changed_.notify_one();
    }
    AddThreads();
  }

  void AddThreads() {
    try {
      while (threads_.size() + 1 < std::min(ranges_.size(), most_threads_)) {
        threads_.emplace_back([this] { Work(); });
      }
    } catch (const std::system_error&) {
      most_threads_ = threads_.size() + 1;  // Those that started do the work.
    }
  }

  Job& job_;
  const std::string& prefix_;
  std::mutex mutex_;
  std::condition_variable changed_;
  size_t most_threads_;
  ListPace pace_;
  KeyForks forks_;
  std::list<KeyRange> ranges_;
  std::deque<Range> waiting_;
  bool started_ = false;
  Result<> outcome_;
  std::vector<std::jthread> threads_;
};

Result<std::vector<ListGap>> ListSpans(Job& job, const std::vector<KeySpan>& spans);

// IAM judges a listing by its prefix and delimiter, so a folder that is denied as a whole may still
// show its own files and sub-folders, and let some of those be listed.
Result<std::vector<ListGap>> ListByFolder(Job& job, const std::string& prefix) {
  ListRequest request{.prefix = prefix, .delimited = true, .versions = job.options.versions};
  Batcher batcher(job, request);
  std::vector<std::string> folders;
  std::vector<ListGap> gaps;
  do {
    Result<ListPage> answer = job.Fetch(request);
    if (FailedWith(answer, ErrorKind::kDenied)) {
      gaps.push_back({prefix, answer.error()});
      break;
    }
    ListPage page = LT_TRY(std::move(answer));
    request.cursor = std::move(page.next);
    LT_TRY(batcher.Add(std::move(page.objects), request.cursor.has_value()));
    std::ranges::move(page.prefixes, std::back_inserter(folders));
  } while (request.cursor);

  const auto list = [&](const std::string& folder) { return ListSpans(job, {KeySpan{folder}}); };
  for (std::vector<ListGap>& inner : LT_TRY(ParallelMap(folders, kFolderThreads, list))) {
    std::ranges::move(inner, std::back_inserter(gaps));
  }
  return gaps;
}

// `spans` share their prefix.
Result<std::vector<ListGap>> ListSpans(Job& job, const std::vector<KeySpan>& spans) {
  const std::string& prefix = spans.front().prefix;
  RangeLister lister(job, prefix, spans);
  const Result<> listed = lister.Run();
  if (listed) return {};
  if (!job.options.allow_gaps || job.sink_failed || !FailedWith(listed, ErrorKind::kDenied)) {
    return std::unexpected(listed.error());
  }
  // Starting again would deliver some entries twice.
  if (lister.started() || !spans.front().after.empty())
    return std::vector<ListGap>{{prefix, listed.error()}};
  return ListByFolder(job, prefix);
}

}  // namespace

Result<ListSummary> ListAll(ObjectStore& store, const std::string& prefix,
                            const ListOptions& options, const ListSink& sink) {
  Job job{store, prefix, options, sink};
  std::map<std::string, std::vector<KeySpan>> by_prefix;
  for (const KeySpan& span : options.spans) by_prefix[span.prefix].push_back(span);
  if (by_prefix.empty()) by_prefix[prefix].push_back({prefix});
  const auto groups = std::ranges::to<std::vector>(std::views::values(by_prefix));
  const auto list = [&](const std::vector<KeySpan>& spans) { return ListSpans(job, spans); };
  std::vector<ListGap> gaps;
  for (const std::vector<ListGap>& more : LT_TRY(ParallelMap(groups, kFolderThreads, list))) {
    gaps.append_range(more);
  }
  if (!job.allowed && options.spans.empty()) return std::unexpected(gaps.front().error);
  return ListSummary{job.entries, std::move(gaps), std::move(job.rest)};
}

}  // namespace lowtide
