#pragma once

#include <memory>
#include <vector>

#include "hudi/format/log_file.h"
#include "hudi/table/read/merge_rule.h"
#include "hudi/table/read/schema.h"
#include "hudi/table/spill/pump.h"

namespace lowtide {

/// Turns the log blocks of one slice into batches of records. Rows and deletes alike have the
/// columns of `schema()` and then three that say what they are, so they can be sorted together.
class LogDecoder {
 public:
  /// What a record is, apart from its values.
  struct Form {
    enum class Kind {
      kRow,
      kDeletingRow,  ///< A row that is marked as a delete.
      kDelete,       ///< From a delete block. Its columns are null.
    };
    Kind kind = Kind::kRow;
    std::vector<bool> has;  ///< Which columns a partial update sets. Empty for whole rows.
    bool ordered = true;    ///< Whether those include the ones by which rows compete.
    bool outranks = false;  ///< It replaces an earlier log record of any ordering value.

    bool operator==(const Form&) const = default;
  };

  /// `columns` are those wanted.
  static Result<std::unique_ptr<LogDecoder>> Make(const TableConfig& config,
                                                  const TableSchema& table_schema,
                                                  const arrow::Schema& columns);

  /// The columns wanted, then those that merging needs.
  const SchemaPtr& schema() const { return schema_; }
  const MergeRule& rule() const { return rule_; }

  Result<> Decode(const LogBlock& block, const BatchSink& take);

  /// Of rows that have the columns of `schema()`.
  Result<ArrayPtr> KeysOf(const arrow::RecordBatch& rows) const;
  static Result<ArrayPtr> KeysOfRecords(const arrow::RecordBatch& records);
  /// Lasts until the next Decode.
  const Form& FormOf(const arrow::RecordBatch& records, int64_t row) const;
  /// Of a kDelete.
  static OrderingValue OrderingOf(const arrow::RecordBatch& records, int64_t row);

 private:
  LogDecoder(const TableConfig& config, SchemaHistory history, MergeRule rule, SchemaPtr schema);

  Result<> DecodeAvroBlock(const LogBlock& block, const BatchSink& take);
  Result<> DecodeParquetBlock(const LogBlock& block, const BatchSink& take);
  Result<> DecodeDeleteBlock(const LogBlock& block, const BatchSink& take);
  Result<BatchPtr> RecordsOfRows(const arrow::RecordBatch& rows, const std::vector<bool>& has);
  int32_t NumberOf(const Form& form);

  const TableConfig& config_;
  SchemaHistory history_;
  MergeRule rule_;
  SchemaPtr schema_;
  SchemaPtr record_schema_;
  std::vector<Form> forms_;
};

}  // namespace lowtide
