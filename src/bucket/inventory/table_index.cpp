#include "bucket/inventory/table_index.h"

namespace lowtide {

void TableIndex::Add(std::string_view prefix) {
  if (Has(prefix)) return;
  for (size_t end = 0; end < prefix.size(); end = prefix.find('/', end) + 1) {
    folders_[std::string(prefix.substr(0, end))].tables_below = true;
  }
  folders_[std::string(prefix)].table = size();
  if (prefix.empty()) {
    root_table_ = size();
  } else {
    first_bytes_.set(static_cast<unsigned char>(prefix.front()));
  }
  prefixes_.emplace_back(prefix);
}

bool TableIndex::Has(std::string_view prefix) const {
  const auto found = folders_.find(prefix);
  return found != folders_.end() && found->second.table != kNone;
}

int TableIndex::Owner(std::string_view key, int known) const {
  int owner = root_table_ < known ? root_table_ : kNone;
  if (key.empty() || !first_bytes_[static_cast<unsigned char>(key.front())]) return owner;
  for (size_t end = key.find('/') + 1; end != 0;) {
    const auto found = folders_.find(key.substr(0, end));
    if (found == folders_.end()) break;
    const Folder& folder = found->second;
    if (folder.table != kNone && folder.table < known) owner = folder.table;
    end = folder.tables_below ? key.find('/', end) + 1 : 0;
  }
  return owner;
}

}  // namespace lowtide
