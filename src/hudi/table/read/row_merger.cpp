#include "hudi/table/read/row_merger.h"

#include <arrow/api.h>

#include "base/text.h"
#include "codec/spark_type.h"
#include "hudi/table/keys/key_text.h"
#include "hudi/table/read/conform.h"
#include "hudi/table/read/schema.h"

namespace lowtide {
namespace {

bool IsSet(MergedRow::Cell cell, size_t column) {
  return cell.source->has.empty() || cell.source->has[column];
}

}  // namespace

RowMerger::RowMerger(const MergeRule& rule, const Contest& contest, SchemaPtr schema)
    : contest_(contest), schema_(std::move(schema)) {
  for (const auto& field : schema_->fields()) {
    if (IsMetaColumn(field->name())) meta_columns_.push_back(gaps_.size());
    Gap& gap = gaps_.emplace_back();
    switch (contest.gaps) {
      case Gaps::kNone:
        break;
      case Gaps::kNulls:
        gap.is_null = true;
        break;
      case Gaps::kDefaults: {
        const auto stated = rule.defaults.find(field->name());
        gap.is_null = stated == rule.defaults.end();
        if (!gap.is_null) gap.value = stated->second;
        break;
      }
      case Gaps::kUnavailable:
        if (arrow::is_binary_like(field->type()->id())) gap.value = rule.unavailable_value;
        break;
    }
  }
}

bool RowMerger::IsGap(MergedRow::Cell cell, size_t column) const {
  const Gap& gap = gaps_[column];
  const arrow::Array& values = *cell.source->columns[column];
  if (values.IsNull(cell.row)) return gap.is_null;
  if (!gap.value) return false;
  if (arrow::is_binary_like(values.type_id())) {
    const auto* text = std::get_if<std::string>(&*gap.value);
    return text != nullptr &&
           static_cast<const arrow::BinaryArray&>(values).GetView(cell.row) == *text;
  }
  if (values.type_id() == arrow::Type::LIST || values.type_id() == arrow::Type::MAP) {
    return static_cast<const arrow::ListArray&>(values).value_length(cell.row) == 0;
  }
  return ValueAt(values, cell.row) == gap.value;
}

bool RowMerger::HasGaps(const MergedRow& row) const {
  for (size_t column = 0; column < gaps_.size(); ++column) {
    if (IsGap(row.At(column), column)) return true;
  }
  return false;
}

void RowMerger::Take(MergedRow& row, size_t column, MergedRow::Cell cell) const {
  if (row.cells.empty()) row.cells.assign(gaps_.size(), row.winner);
  row.cells[column] = cell;
}

bool RowMerger::Fill(MergedRow& winner, const MergedRow& loser, bool gaps_too) const {
  gaps_too = gaps_too && contest_.gaps != Gaps::kNone;
  if (!gaps_too && winner.winner.source->has.empty()) return false;
  bool filled = false;
  for (size_t column = 0; column < gaps_.size(); ++column) {
    const MergedRow::Cell own = winner.At(column);
    const MergedRow::Cell other = loser.At(column);
    if (!IsSet(other, column)) continue;
    if (IsSet(own, column) && !(gaps_too && IsGap(own, column) && !IsGap(other, column))) continue;
    Take(winner, column, other);
    filled = true;
  }
  return filled;
}

bool RowMerger::Merge(MergedRow& earlier, MergedRow later, bool later_wins) const {
  if (later_wins) {
    Fill(later, earlier, /*gaps_too=*/true);
    earlier = std::move(later);
    return true;
  }
  const bool filled = Fill(earlier, later, contest_.late_rows_fill);
  if (contest_.late_rows_stamp) {
    for (const size_t column : meta_columns_) Take(earlier, column, later.At(column));
  }
  return filled;
}

Result<BatchPtr> RowMerger::Gather(std::span<const MergedRow> rows) const {
  arrow::ArrayVector columns;
  for (int column = 0; column < schema_->num_fields(); ++column) {
    const auto builder = LT_ARROW(arrow::MakeBuilder(schema_->field(column)->type()));
    const bool is_null_type = schema_->field(column)->type()->id() == arrow::Type::NA;
    const RowSource* viewed = nullptr;
    arrow::ArraySpan view;
    for (const MergedRow& row : rows) {
      const MergedRow::Cell cell = row.At(column);
      if (!IsSet(cell, column) || is_null_type) {
        LT_ARROW(builder->AppendNull());
        continue;
      }
      if (cell.source != viewed) view.SetMembers(*cell.source->columns[column]->data());
      viewed = cell.source;
      LT_ARROW(builder->AppendArraySlice(view, cell.row, 1));
    }
    columns.push_back(LT_ARROW(builder->Finish()));
  }
  return arrow::RecordBatch::Make(schema_, std::ssize(rows), columns);
}

Result<MergedRows> MergeWithStored(const MergeRule& rule, const arrow::RecordBatch& stored,
                                   const arrow::RecordBatch& incoming) {
  const SchemaPtr& schema = incoming.schema();
  const RowSource later{incoming.columns()};
  RowSource earlier = later;
  for (int i = 0; i < schema->num_fields(); ++i) {
    const arrow::Field& field = *schema->field(i);
    const int index = FindField(*stored.schema(), field.name());
    if (index < 0 || IsMetaColumn(field.name())) continue;
    earlier.columns[i] = LT_TRY(Conform(stored.column(index), field.type()));
  }
  const OrderingColumns stored_ordering = LT_TRY(OrderingColumns::Of(rule, stored));
  const OrderingColumns incoming_ordering = LT_TRY(OrderingColumns::Of(rule, incoming));
  const RowMerger merger(rule, rule.with_stored, schema);
  std::vector<MergedRow> rows;
  MergedRows merged;
  for (int64_t row = 0; row < incoming.num_rows(); ++row) {
    rows.push_back({{&earlier, row}});
    merged.changed.push_back(
        merger.Merge(rows.back(), {{&later, row}},
                     rule.ReplacesStored(stored_ordering.At(row), incoming_ordering.At(row))));
  }
  merged.rows = LT_TRY(merger.Gather(rows));
  return merged;
}

Result<std::vector<bool>> MarkedRows(const DeleteMarker& marker, const arrow::RecordBatch& rows) {
  std::vector<bool> marked(rows.num_rows());
  const int index = FindField(*rows.schema(), marker.field);
  if (index < 0) return marked;
  const ArrayPtr column = rows.column(index);
  if (column->null_count() == column->length()) return marked;
  if (!HasKeyText(*column->type()) || column->type_id() == arrow::Type::DATE32) {
    return Fail(ErrorKind::kUnsupported,
                "the column '{}' marks deletes, but is {}; lowtide follows such a column for text, "
                "integers and booleans",
                marker.field, SparkTypeName(*column->type()));
  }
  const std::string wanted = marker.any_case ? Lower(marker.marker) : marker.marker;
  for (int64_t row = 0; row < rows.num_rows(); ++row) {
    const std::optional<std::string> text = KeyTextAt(*column, row);
    marked[row] = text && (marker.any_case ? Lower(*text) : *text) == wanted;
  }
  return marked;
}

}  // namespace lowtide
