#pragma once

#include <bitset>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace lowtide {

/// The tables found so far, numbered in the order found.
class TableIndex {
 public:
  static constexpr int kNone = -1;

  /// `prefix` is empty, or ends with "/". A table that is known already keeps its number.
  void Add(std::string_view prefix);
  bool Has(std::string_view prefix) const;
  /// The innermost table that holds `key`, among the first `known`.
  int Owner(std::string_view key, int known) const;

  int size() const { return static_cast<int>(prefixes_.size()); }
  const std::string& prefix(int table) const { return prefixes_[table]; }

 private:
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };
  struct Folder {
    int table = kNone;
    bool tables_below = false;
  };

  std::vector<std::string> prefixes_;
  std::bitset<256> first_bytes_;  ///< Of the prefixes. Spares most keys a look-up.
  int root_table_ = kNone;
  std::unordered_map<std::string, Folder, Hash, std::equal_to<>>
      folders_;  ///< With their ancestors.
};

}  // namespace lowtide
