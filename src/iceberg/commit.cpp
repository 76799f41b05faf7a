#include "iceberg/commit.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <utility>

#include "base/text.h"
#include "codec/gzip.h"
#include "iceberg/names.h"

namespace lowtide::iceberg {
namespace {

constexpr int kCommitAttempts = 12;
constexpr Duration kPausePerAttempt{50};

// Whether any of what `expiry` drops is in `metadata`.
bool StillHolds(const Metadata& metadata, const Expiry& expiry) {
  return std::ranges::any_of(expiry.snapshots,
                             [&](int64_t id) { return metadata.Find(id) != nullptr; }) ||
         std::ranges::any_of(expiry.refs,
                             [&](const auto& name) { return metadata.refs.contains(name); });
}

int64_t NumberOf(const Metadata& metadata) {
  return ParseMetadataName(metadata.uri).value_or(MetadataName()).number;
}

}  // namespace

Committer::Committer(const State& state, Clock& clock)
    : state_(&state), clock_(&clock), latest_(state.current()), hint_(state.versions.hint) {}

Result<> Committer::Refresh() {
  const lake::Site& site = state_->site;
  if (const auto& entry = state_->versions.entry) {
    pointer_ = LT_TRY(entry->Load());
    if (pointer_.metadata_location == latest_.uri) return {};
    latest_ = LT_TRY(ReadMetadata(site, pointer_.metadata_location));
  } else if (const auto newer = LT_TRY(ReadNewerInFolder(site, latest_))) {
    return Fail(ErrorKind::kRefused,
                "{}: a job has just committed {}, so its writers are not paused; pause them and "
                "run the command again",
                site.root.Uri(), BaseName(newer->uri));
  }
  const Metadata& planned = state_->current();
  if (latest_.uuid != planned.uuid || latest_.location != planned.location ||
      latest_.Property("gc.enabled") != planned.Property("gc.enabled") ||
      ParentPath(lake::FileUri(latest_.uri)) != ParentPath(lake::FileUri(planned.uri))) {
    return Fail(ErrorKind::kRefused,
                "{}: the table was replaced, moved or shared after the plan was made; run the "
                "command again",
                site.root.Uri());
  }
  if (!StillHolds(latest_, committed_)) return {};
  return Fail(ErrorKind::kConflict,
              "{}: a job that does not check the table's version has overwritten lowtide's commit "
              "with {}; pause the table's jobs and run the command again",
              site.root.Uri(), BaseName(latest_.uri));
}

Result<std::string> Committer::WriteNext(const Expiry& expiry) const {
  std::string bytes = LT_TRY(AfterExpiry(latest_, expiry.snapshots, expiry.refs, clock_->Now()));
  const bool gzip = Lower(latest_.Property("write.metadata.compression-codec")) == "gzip";
  if (gzip) bytes = Gzip(bytes);
  const int64_t number = NumberOf(latest_) + 1;
  const std::string name = (state_->versions.entry ? fmt::format("{:05}-{}", number, RandomUuid())
                                                   : fmt::format("v{}", number)) +
                           (gzip ? ".gz.metadata.json" : ".metadata.json");
  // It is never taken back: after an unclear answer it may be the current one.
  LT_TRY(state_->site.root.Write(fmt::format("{}{}", kMetadataFolder, name), bytes,
                                 {.if_absent = true}));
  return JoinPath(ParentPath(latest_.uri), name);
}

Result<> Committer::Commit(const Expiry& expiry) {
  const auto write = [&] {
    started_ = true;
    return WriteNext(expiry);
  };
  if (!state_->versions.entry) {
    latest_ = LT_TRY(ReadMetadata(state_->site, LT_TRY(write())));
    return {};
  }
  SnapshotRemoval removal{.table_uuid = latest_.uuid,
                          .dropped_snapshots = expiry.snapshots,
                          .dropped_refs = expiry.refs,
                          .write_metadata = write};
  for (const auto& [name, ref] : latest_.refs) removal.refs[name] = ref.snapshot;
  Result<> done = state_->versions.entry->Commit(pointer_, removal);
  started_ |= !FailedWith(done, ErrorKind::kRefused);
  return done;
}

// A REST catalog applies our commit to whatever is current, and checks only the refs that we name.
Result<> Committer::CheckReplaced(const Metadata& base, const Expiry& expiry) const {
  const std::string table = state_->site.root.Uri();
  for (const MetadataLogEntry& entry : std::views::reverse(latest_.log)) {
    if (lake::FileUri(entry.uri) == lake::FileUri(base.uri)) return {};
    const Metadata replaced = LT_TRY(ReadMetadata(state_->site, entry.uri));
    if (!StillHolds(replaced, expiry)) continue;
    for (const auto& [name, ref] : replaced.refs) {
      if (base.refs.contains(name) &&
          (expiry.refs.contains(name) || !expiry.snapshots.contains(ref.snapshot))) {
        continue;
      }
      return Fail(
          ErrorKind::kConflict,
          "{}: the ref '{}' was set to snapshot {} while snapshots were being expired, so no "
          "file was deleted; {} has the table as it was just before",
          table, name, ref.snapshot, entry.uri);
    }
    // A ref that was moved and moved back passes the catalog's check, but had readers meanwhile.
    std::set<std::pair<int64_t, TimePoint>> known;
    for (const SnapshotLogEntry& use : base.snapshot_log) known.emplace(use.snapshot, use.time);
    for (const SnapshotLogEntry& use : replaced.snapshot_log) {
      if (!expiry.snapshots.contains(use.snapshot) || known.contains({use.snapshot, use.time}))
        continue;
      return Fail(ErrorKind::kConflict,
                  "{}: a job rolled back to snapshot {} while it was being expired, so no file was "
                  "deleted; check the table's current snapshot, and run the command again",
                  table, use.snapshot);
    }
    return {};
  }
  return Fail(ErrorKind::kConflict,
              "{}: its metadata log does not show what lowtide's commit replaced, so no file was "
              "deleted; run the command again",
              table);
}

Result<Expiry> Committer::Expire(const std::function<Result<Expiry>(const Metadata&)>& plan,
                                 bool paused) {
  const auto& entry = state_->versions.entry;
  LT_TRY(Refresh());
  for (int attempt = 1;; ++attempt) {
    Expiry expiry = LT_TRY(plan(latest_));
    if (expiry.empty()) return expiry;
    const Metadata base = {
        .uri = latest_.uri, .refs = latest_.refs, .snapshot_log = latest_.snapshot_log};
    const Result<> done = Commit(expiry);
    const bool may_pass = FailedWith(done, ErrorKind::kConflict) ||
                          FailedWith(done, ErrorKind::kTransient) ||
                          FailedWith(done, ErrorKind::kThrottled);
    if (!done && (!entry || !may_pass)) return std::unexpected(done.error());
    if (!done) clock_->Sleep(kPausePerAttempt * attempt);

    // Whatever the answer was, only the catalog can say what is current.
    LT_TRY(Refresh());
    if (!StillHolds(latest_, expiry)) {
      committed_ = expiry;
      LT_TRY(CheckReplaced(base, expiry));
      if (entry && !paused) clock_->Sleep(entry->settle_time());
      return expiry;
    }
    if (done) {
      return Fail(ErrorKind::kConflict,
                  "{}: lowtide's commit was accepted and then overwritten, so no file was deleted; "
                  "run the command again",
                  state_->site.root.Uri());
    }
    if (attempt == kCommitAttempts) {
      return Fail(done.error().kind, "{} (tried {} times; no file was deleted)",
                  done.error().message, attempt);
    }
  }
}

Result<> Committer::UpdateHint() {
  const int64_t number = NumberOf(latest_);
  if (state_->versions.entry || hint_ == number || (!hint_ && !started_)) return {};
  LT_TRY(state_->site.root.Write(kVersionHint, std::to_string(number)));
  hint_ = number;
  return {};
}

}  // namespace lowtide::iceberg
