#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace lowtide::simulation {

/// The column v by "day,id". A table can hold a key twice only by a fault.
using Rows = std::multimap<std::string, int>;
/// What one command writes. Null deletes the key.
using Changes = std::map<std::string, std::optional<int>>;

/// What the table should hold, from the commits that have reached the store.
class Model {
 public:
  void Commit(const std::string& time, const Changes& changes) {
    commits_[time] = changes;
    Apply(changes, latest_);
  }

  /// With the commits in order of completion.
  const Rows& latest() const { return latest_; }
  /// By instant time. A compaction changes nothing.
  const std::map<std::string, Changes>& commits() const { return commits_; }

  /// With the commits in order of instant time, as time travel takes them.
  Rows AsOf(std::string_view time) const {
    Rows rows;
    for (const auto& [commit_time, changes] : commits_) {
      if (commit_time <= time) Apply(changes, rows);
    }
    return rows;
  }

  int CommitsAfter(const std::string& time) const {
    return static_cast<int>(std::distance(commits_.upper_bound(time), commits_.end()));
  }

 private:
  static void Apply(const Changes& changes, Rows& rows) {
    for (const auto& [key, value] : changes) {
      rows.erase(key);
      if (value) rows.emplace(key, *value);
    }
  }

  std::map<std::string, Changes> commits_;
  Rows latest_;
};

}  // namespace lowtide::simulation
