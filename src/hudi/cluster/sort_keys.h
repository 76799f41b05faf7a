#pragma once

#include <vector>

#include "hudi/table/spill/row_sorter.h"

namespace lowtide {

/// Keys that give Spark's ascending order: nulls first, NaN last, and text by its UTF-8 bytes.
/// `columns` are positions of flat columns, the most significant first.
RowSorter::KeysOf SortKeysBy(std::vector<int> columns);

}  // namespace lowtide
