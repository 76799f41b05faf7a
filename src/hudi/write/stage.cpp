#include "hudi/write/stage.h"

#include <algorithm>

#include <arrow/api.h>
#include <fmt/ranges.h>

#include "base/setting.h"
#include "base/text.h"
#include "codec/spark_type.h"
#include "hudi/table/keys/key_text.h"
#include "hudi/table/keys/partition_scheme.h"
#include "hudi/table/keys/timestamp_partitioner.h"
#include "hudi/table/read/conform.h"
#include "hudi/table/timeline/instant_content.h"
#include "hudi/table/write/file_schema.h"
#include "hudi/write/change_column.h"
#include "hudi/write/feed/feed_rows.h"
#include "hudi/write/input/text_values.h"
#include "hudi/write/sample.h"
#include "hudi/write/widening.h"

namespace lowtide {
namespace {

constexpr size_t kMaxFolderBytes = 255;
constexpr size_t kMaxPathBytes =
    700;  // An S3 key has 1,024, with the table's prefix and a file name.

/// Why `path` cannot be a partition, or empty.
std::string_view PathFault(std::string_view path) {
  if (std::ranges::any_of(path, [](unsigned char c) { return c < 0x20 || c == 0x7F; })) {
    return "it holds a control character";
  }
  for (const std::string_view folder : Split(path, '/')) {
    if (folder.empty() || folder == "." || folder == "..")
      return "it does not name a folder inside the table";
    if (folder.starts_with(kHoodieFolder)) return "Hudi keeps that name for itself";
    if (folder.size() > kMaxFolderBytes || path.size() > kMaxPathBytes) return "it is too long";
  }
  return {};
}

bool HasRequiredPart(const arrow::Field& field) {
  if (!field.nullable()) return true;
  const arrow::DataType& type = *field.type();
  if (type.id() == arrow::Type::MAP)
    return HasRequiredPart(*static_cast<const arrow::MapType&>(type).item_field());
  return std::ranges::any_of(type.fields(),
                             [](const auto& child) { return HasRequiredPart(*child); });
}

bool LacksRequired(const arrow::Field& field, const arrow::Array& column, int64_t row) {
  if (column.IsNull(row)) return !field.nullable();
  const arrow::DataType& type = *field.type();
  if (type.id() == arrow::Type::STRUCT) {
    for (int i = 0; i < type.num_fields(); ++i) {
      if (LacksRequired(*type.field(i), *static_cast<const arrow::StructArray&>(column).field(i),
                        row))
        return true;
    }
  } else if (arrow::is_nested(type.id())) {
    const auto& list = static_cast<const arrow::ListArray&>(column);
    for (int64_t i = list.value_offset(row); i < list.value_offset(row + 1); ++i) {
      if (LacksRequired(*type.field(0), *list.values(), i)) return true;
    }
  }
  return false;
}

/// How many slashes the partitions of the last commit have.
Result<std::optional<int64_t>> StoredDepth(const Table& table) {
  const Instant* last = table.timeline().LastCommit();
  if (last == nullptr) return std::nullopt;
  for (const WriteStat& stat : LT_TRY(ReadCommitMetadata(table, *last)).writes) {
    if (!stat.partition.contains(kDefaultPartition)) return std::ranges::count(stat.partition, '/');
  }
  return std::nullopt;
}

// An inferred offset is that of one season, and a row's time may lie in another.
std::vector<std::string> FurthestOffsets(const std::optional<TimelineZone>& inferred) {
  using std::chrono::hours;
  if (!inferred) return {"-12:00", "+14:00"};
  const TimePoint noon = *ParseTime("2000-01-01T12:00:00Z");
  const TimePoint same =
      ParseTime("2000-01-01T12:00:00" + inferred->Name()).value_or(noon);  // UTC.
  const auto offset = std::chrono::floor<std::chrono::minutes>(noon - same);
  return {TimelineZone(offset - hours(1)).Name(), TimelineZone(offset + hours(1)).Name()};
}

/// Checks the batches of the inputs, and adds each row's key and partition.
class Stager {
 public:
  Stager(Batch& batch, std::optional<int64_t> depth, const std::optional<TimelineZone>& zone,
         bool inferred)
      : batch_(batch),
        scheme_(batch.job.config, *batch.schema.columns, zone ? zone->Name() : ""),
        depth_(depth) {
    batch.scheme = scheme_;
    const TableConfig& config = batch.job.config;
    if (inferred &&
        (TimestampPartitioner::IsConfigured(config) || config.Get(kTimestampsAsText) == "true")) {
      for (const std::string& furthest : FurthestOffsets(zone))
        other_zones_.emplace_back(batch.job.config, *batch.schema.columns, furthest);
    }
    arrow::FieldVector fields = batch.schema.columns->fields();
    fields.push_back(arrow::field(std::string(kRecordKeyColumn), arrow::utf8()));
    fields.push_back(arrow::field("is delete", arrow::boolean()));
    staged_schema_ = arrow::schema(fields);
  }

  using Sink = std::function<Result<>(const BatchPtr&, std::span<const std::string> paths)>;

  Result<> Add(const InputBatch& input, ChangeColumns& changes, const Sink& sink) {
    const BatchPtr rows = LT_TRY(Conform(*input.rows, batch_.schema.columns));
    const ArrayPtr keys = LT_TRY(batch_.keys.Of(*rows, batch_.rows.rows()));
    const std::vector<bool> marked = LT_TRY(MarkedAsDeletes(batch_.job, *rows));
    const auto deletes = LT_TRY(DeleteFlags(*input.rows, marked));
    LT_TRY(CheckKeys(static_cast<const arrow::StringArray&>(*keys), input));
    LT_TRY(CheckValues(*rows, *deletes, input));
    LT_TRY(CheckForMerging(*rows, *deletes, input));
    std::vector<std::string> paths;
    if (!batch_.job.global || batch_.operation != WriteOperation::kDelete) {
      paths = LT_TRY(scheme_.PathsOf(*rows));
      if (!scheme_.fields().empty()) LT_TRY(CheckPaths(paths, input));
      LT_TRY(CheckZoneIsNotNeeded(*rows, paths, input));
    }
    if (batch_.job.global) paths.assign(rows->num_rows(), "");
    changes.Add(input, *deletes);
    arrow::ArrayVector columns = rows->columns();
    columns.push_back(keys);
    columns.push_back(deletes);
    return sink(arrow::RecordBatch::Make(staged_schema_, rows->num_rows(), columns), paths);
  }

 private:
  Result<std::shared_ptr<arrow::BooleanArray>> DeleteFlags(const arrow::RecordBatch& rows,
                                                           const std::vector<bool>& marked) const {
    const auto given = std::dynamic_pointer_cast<arrow::BooleanArray>(
        rows.GetColumnByName(std::string(kIsDeletedColumn)));
    arrow::BooleanBuilder flags;
    LT_ARROW(flags.Reserve(rows.num_rows()));
    for (int64_t row = 0; row < rows.num_rows(); ++row) {
      flags.UnsafeAppend(batch_.operation == WriteOperation::kDelete || marked[row] ||
                         (given && (*given)[row] == true));
    }
    return std::static_pointer_cast<arrow::BooleanArray>(LT_ARROW(flags.Finish()));
  }

  Result<> CheckKeys(const arrow::StringArray& keys, const InputBatch& input) const {
    const std::optional<Buckets>& buckets = batch_.job.buckets;
    for (int64_t row = 0; row < keys.length(); ++row) {
      if (keys.IsValid(row) && (!buckets || batch_.keys.BucketOf(keys.GetView(row), *buckets)))
        continue;
      const std::string cell =
          DescribeCell(input.Place(row), fmt::to_string(fmt::join(batch_.keys.fields(), ",")));
      if (keys.IsNull(row)) return Fail(ErrorKind::kInvalid, "{}: the key is null or empty", cell);
      return Fail(ErrorKind::kInvalid,
                  "{}: the key {} holds ':' or ',', and Hudi's releases disagree on the bucket of "
                  "such a key",
                  cell, QuoteValue(keys.GetView(row)));
    }
    return {};
  }

  /// A delete needs neither an ordering value nor the required columns.
  Result<> CheckValues(const arrow::RecordBatch& rows, const arrow::BooleanArray& deletes,
                       const InputBatch& input) const {
    const auto check = [&](const arrow::Field& field, const arrow::Array& column,
                           std::string_view fault) -> Result<> {
      if (!HasRequiredPart(field)) return {};
      for (int64_t row = 0; row < rows.num_rows(); ++row) {
        if (!LacksRequired(field, column, row) || deletes.Value(row)) continue;
        return Fail(ErrorKind::kInvalid, "{}: {}", DescribeCell(input.Place(row), field.name()),
                    fault);
      }
      return {};
    };
    for (const std::string& name : batch_.job.rule.ComparedFields()) {
      const ArrayPtr column = LT_TRY(ColumnByPath(rows, name));
      if (!IsFlat(*column->type()))
        return Fail(ErrorKind::kInvalid, "column '{}' cannot order rows: it is {}", name,
                    SparkTypeName(*column->type()));
      LT_TRY(
          check(arrow::Field(name, column->type(), false), *column, "the ordering value is null"));
    }
    for (int i = 0; i < rows.num_columns(); ++i) {
      LT_TRY(check(*rows.schema()->field(i), *rows.column(i), "the table allows no null here"));
    }
    return {};
  }

  Result<> CheckForMerging(const arrow::RecordBatch& rows, const arrow::BooleanArray& deletes,
                           const InputBatch& input) const {
    const MergeRule& rule = batch_.job.rule;
    for (int64_t row = 0; batch_.keys.fields().empty() && row < rows.num_rows(); ++row) {
      if (!deletes.Value(row)) continue;
      return Fail(ErrorKind::kInvalid,
                  "{}: it is marked as a delete, but the table has no record key and so takes only "
                  "new rows",
                  DescribeCell(input.Place(row), ""));
    }
    if (rule.position_field.empty()) return {};
    const ArrayPtr positions = LT_TRY(ColumnByPath(rows, rule.position_field));
    const OrderingColumns ordering = LT_TRY(OrderingColumns::Of(rule, rows));
    const bool is_binlog = rule.position_field == kBinlogPositionColumn;
    for (int64_t row = 0; row < rows.num_rows(); ++row) {
      if (positions->IsNull(row)) continue;
      if (is_binlog ? ordering.At(row).position.size() == 2
                    : positions->type_id() == arrow::Type::INT64)
        continue;
      return Fail(ErrorKind::kInvalid, "{}: the table's Debezium payload needs {} here",
                  DescribeCell(input.Place(row), rule.position_field),
                  is_binlog ? "text such as 000003.1207, the binlog's number and a position in it"
                            : "a long");
    }
    return {};
  }

  Result<> CheckPaths(const std::vector<std::string>& paths, const InputBatch& input) {
    for (size_t row = 0; row < paths.size(); ++row) {
      const std::string& path = paths[row];
      if (row > 0 && path == paths[row - 1]) continue;
      std::string_view fault = PathFault(path);
      if (fault.empty() && batch_.job.ours_alone && !path.contains(kDefaultPartition)) {
        // Readers that list folders never look for one partition inside another.
        const int64_t depth = std::ranges::count(path, '/');
        if (!depth_) depth_ = depth;
        if (depth != depth_)
          fault = "it has another number of slashes than the table's other partitions";
      }
      if (fault.empty()) continue;
      return Fail(ErrorKind::kInvalid, "{}: {} cannot be a partition: {}",
                  DescribeCell(input.Place(static_cast<int64_t>(row)),
                               fmt::to_string(fmt::join(scheme_.fields(), ","))),
                  QuoteValue(path), fault);
    }
    return {};
  }

  /// In another partition than the job's, a row would double its key.
  Result<> CheckZoneIsNotNeeded(const arrow::RecordBatch& rows,
                                const std::vector<std::string>& paths,
                                const InputBatch& input) const {
    for (const PartitionScheme& scheme : other_zones_) {
      const auto differs = std::ranges::mismatch(paths, LT_TRY(scheme.PathsOf(rows))).in1;
      if (differs == paths.end()) continue;
      return Fail(ErrorKind::kRefused,
                  "{}: its partition depends on the time zone of the job's machine, which is "
                  "unknown: give it with {}",
                  DescribeCell(input.Place(differs - paths.begin()), ""), Setting::kTimelineZone);
    }
    return {};
  }

  Batch& batch_;
  PartitionScheme scheme_;
  std::vector<PartitionScheme> other_zones_;  // If the job's was not given.
  std::optional<int64_t> depth_;
  SchemaPtr staged_schema_;
};

/// `feed_rows` is null unless the inputs are a change feed.
Result<> ReadInputs(const Inputs& inputs, const WriteOptions& options, Stager& stager,
                    FeedRows* feed_rows, Batch& batch) {
  int64_t rows_read = 0;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Stager::Sink sink = [&](const BatchPtr& rows, std::span<const std::string> paths) {
      return feed_rows != nullptr ? feed_rows->Add(i, rows, paths) : batch.rows.Add(rows, paths);
    };
    // A feed's own marks have been understood.
    ChangeColumns changes(feed_rows != nullptr ? arrow::FieldVector() : batch.schema.targets[i],
                          options.text_columns);
    LT_TRY(
        At(inputs[i]->name(), inputs[i]->Read(batch.schema.targets[i], [&](const InputBatch& rows) {
          options.progress(fmt::format("Read {}", Counted(rows_read, "row")));
          rows_read += rows.rows->num_rows();
          return stager.Add(rows, changes, sink);
        })));
    LT_TRY(At(inputs[i]->name(), changes.Check()));
  }
  if (feed_rows != nullptr) batch.feed->read_rows = LT_TRY(feed_rows->Finish());
  return batch.rows.Finish(batch.job.rule);
}

}  // namespace

TableSchema SchemaAfter(const Batch& batch) {
  if (batch.operation == WriteOperation::kDelete) return batch.stored;
  return {batch.schema.avro, WithMetaColumns(*batch.schema.columns), batch.stored.history};
}

Result<Batch> StageBatch(const Table& table, const Inputs& inputs, WriteOperation operation,
                         const WriteOptions& options, const Feed* feed) {
  Batch batch{.operation = operation, .rows = StagedRows(options.memory_bytes)};
  batch.job = LT_TRY(ResolveJob(table, options));
  batch.stored = LT_TRY(ReadSchemaForWriting(table));
  std::erase_if(batch.job.rule.ordering_fields, [&](const std::string& field) {
    // Old releases record their default, "ts", even where there is no such column.
    return operation == WriteOperation::kDelete ||
           (!batch.stored.empty() &&
            FindField(batch.stored.arrow->fields(), RootColumns({field})[0]) < 0);
  });
  if (operation == WriteOperation::kDelete) batch.job.rule.position_field.clear();
  if (operation == WriteOperation::kDelete && batch.job.config.record_key_fields.empty()) {
    return Fail(ErrorKind::kUnsupported,
                "{} has no record key, so lowtide can only add rows to it: delete with Spark SQL",
                table.uri());
  }
  if (operation == WriteOperation::kDelete && batch.stored.empty()) {
    return Fail(ErrorKind::kInvalid, "{} has never been written to, so has no rows to delete",
                table.uri());
  }
  batch.schema = LT_TRY(SettleSchema(inputs, batch.stored, batch.job, operation, options));
  if (std::ranges::all_of(batch.schema.targets, [](const auto& some) { return some.empty(); }))
    return batch;  // JSON with no rows shows no columns.
  LT_TRY(At(table.uri(), FileSchema::Of(batch.schema.avro)));
  if (!batch.schema.widened.empty())
    LT_TRY(CheckWideningIsExact(table, batch.stored, *batch.schema.columns));
  ReadDefaults(batch.schema.avro, batch.job.rule);
  LT_TRY(CheckZone(table, options.change.zone));
  // A timeline that is kept in UTC says nothing of the zone of the job's machine.
  const std::optional<TimelineZone>& given = options.change.zone;
  const auto zone = table.config().utc_timeline ? given : ResolveZone(table, given);
  batch.keys = LT_TRY(RecordKeys::Resolve(table, batch.job, batch.schema.columns, given));
  LT_TRY(LearnPartitionSpelling(table, batch.schema.columns, zone, batch.job.config));
  Stager stager(batch, LT_TRY(StoredDepth(table)), zone, !given);
  if (feed == nullptr) {
    LT_TRY(ReadInputs(inputs, options, stager, nullptr, batch));
    batch.rows_read = batch.rows.rows();
    return batch;
  }
  // Where the later write wins, the rows must not depend on which files share a run.
  if (options.layout.order_by.empty() && !batch.job.rule.LateRowsLose())
    batch.job.rule.in_batch.winner = Winner::kLater;
  batch.feed = feed->basis;
  if (feed->record) batch.job.marks[kFeedMark] = feed->Record();
  FeedRows rows(*feed, *options.changes, batch);
  LT_TRY(ReadInputs(inputs, options, stager, &rows, batch));
  batch.rows_read = rows.rows_read();
  batch.only_deletes = rows.only_deletes();
  return batch;
}

}  // namespace lowtide
