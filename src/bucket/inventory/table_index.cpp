#include "bucket/inventory/table_index.h"

namespace lowtide {

void TableIndex::Add(std::string_view prefix) {
  if (Has(prefix)) return;
  for (size_t end = 0; end < prefix.size(); end = prefix.find('/', end) + 1) {
    folders_[std::string(prefix.substr(0, end))].tables_below = true;
  }
  folders_[std::string(prefix)].table = size();
  prefixes_.emplace_back(prefix);
}

bool TableIndex::Has(std::string_view prefix) const {
  const auto found = folders_.find(prefix);
  return found != folders_.end() && found->second.table != kNone;
}

int TableIndex::Owner(std::string_view key, int known) const {
  int owner = kNone;
  size_t end = 0;
  do {
    const auto found = folders_.find(key.substr(0, end));
    if (found == folders_.end()) break;
    const Folder& folder = found->second;
    if (folder.table != kNone && folder.table < known) owner = folder.table;
    end = folder.tables_below ? key.find('/', end) + 1 : 0;
  } while (end != 0);
  return owner;
}

}  // namespace lowtide
