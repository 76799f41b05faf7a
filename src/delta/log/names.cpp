#include "delta/log/names.h"

#include <algorithm>
#include <utility>

#include "base/text.h"

namespace lowtide::delta {
namespace {

constexpr size_t kVersionDigits = 20;
constexpr size_t kPartDigits = 10;
constexpr size_t kUuidLength = 36;

std::optional<int64_t> Digits(std::string_view text, size_t count) {
  if (text.size() != count || !std::ranges::all_of(text, IsDigit)) return std::nullopt;
  return ParseInteger(text).value_or(INT64_MAX);
}

}  // namespace

std::optional<LogName> ParseLogName(std::string_view path) {
  if (!path.starts_with(kLogFolder)) return std::nullopt;
  const std::vector<std::string_view> words = Split(BaseName(path), '.');
  const std::optional<int64_t> version = Digits(words[0], kVersionDigits);
  if (!version || words.size() < 2) return std::nullopt;
  const auto named = [&](LogKind kind) { return LogName{kind, *version, *version}; };

  if (path.substr(kLogFolder.size()).contains('/')) {
    const std::string_view folder = ParentPath(path).substr(kLogFolder.size());
    if (folder != "_staged_commits" && folder != "_commits" && folder != ".tmp") return {};
    return named(LogKind::kStaged);
  }
  if (words.size() == 2 && words[1] == "json") return named(LogKind::kCommit);
  if (words.size() == 2 && words[1] == "crc") return named(LogKind::kChecksum);
  if (words.size() == 4 && words[2] == "compacted" && words[3] == "json") {
    const std::optional<int64_t> last = Digits(words[1], kVersionDigits);
    if (!last || *last < *version) return std::nullopt;
    return LogName{LogKind::kCompaction, *version, *last};
  }
  if (words[1] != "checkpoint") return std::nullopt;
  const bool parquet = words.back() == "parquet";
  if (words.size() == 3 && parquet) return named(LogKind::kCheckpoint);
  if (words.size() == 4 && words[2].size() == kUuidLength && (parquet || words[3] == "json")) {
    return named(LogKind::kCheckpoint);
  }
  if (words.size() != 5 || !parquet) return std::nullopt;
  const std::optional<int64_t> part = Digits(words[2], kPartDigits);
  const std::optional<int64_t> parts = Digits(words[3], kPartDigits);
  if (!part || !parts || *part < 1 || *part > *parts) return std::nullopt;
  return LogName{LogKind::kCheckpoint, *version, *version, *part, *parts};
}

std::string CommitPath(int64_t version) {
  return fmt::format("{}{:020}.json", kLogFolder, version);
}

std::optional<std::string_view> RootOfLogFile(std::string_view key) {
  const size_t name = key.size() - BaseName(key).size();
  if (!key.substr(0, name).ends_with(kLogFolder)) return std::nullopt;
  const std::string_view root = key.substr(0, name - kLogFolder.size());
  if (!root.empty() && !root.ends_with('/')) return std::nullopt;
  const std::string_view path = key.substr(root.size());
  if (path != kLastCheckpoint && !ParseLogName(path)) return std::nullopt;
  return root;
}

LogFiles::LogFiles(std::vector<ObjectInfo> files) : all(std::move(files)) {
  std::map<std::pair<int64_t, int64_t>, std::vector<ObjectInfo>> in_parts;
  for (const ObjectInfo& file : all) {
    const std::optional<LogName> name = ParseLogName(file.key);
    if (!name) continue;
    int64_t& highest = name->kind == LogKind::kStaged ? newest_staged : newest;
    highest = std::max(highest, name->last_version);
    if (name->kind == LogKind::kCommit) commits.emplace(name->version, file);
    // Readers pass over an empty checkpoint.
    if (name->kind != LogKind::kCheckpoint || file.size == 0) continue;
    if (name->parts == 0) {
      checkpoints.push_back({name->version, {file}});
    } else {
      in_parts[{name->version, name->parts}].push_back(file);
    }
  }
  for (auto& [id, parts] : in_parts) {
    if (std::ssize(parts) == id.second) checkpoints.push_back({id.first, std::move(parts)});
  }
  std::ranges::stable_sort(checkpoints, {}, &Checkpoint::version);
}

const ObjectInfo* LogFiles::Find(std::string_view path) const {
  const auto found = std::ranges::lower_bound(all, path, std::less<>(), &ObjectInfo::key);
  return found != all.end() && found->key == path ? &*found : nullptr;
}

std::optional<int64_t> LogFiles::FirstLostCommit() const {
  if (newest < 0) return 0;
  for (int64_t version = checkpoints.empty() ? -1 : checkpoints.back().version; version < newest;) {
    if (!commits.contains(++version)) return version;
  }
  return std::nullopt;
}

}  // namespace lowtide::delta
