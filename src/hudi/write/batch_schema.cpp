#include "hudi/write/batch_schema.h"

#include <algorithm>
#include <set>

#include <arrow/api.h>
#include <fmt/ranges.h>

#include "base/setting.h"
#include "base/text.h"
#include "codec/spark_type.h"
#include "hudi/table/keys/key_text.h"
#include "hudi/table/read/conform.h"
#include "hudi/write/columns.h"
#include "hudi/write/input/formats.h"
#include "hudi/write/record_keys.h"

namespace lowtide {
namespace {

constexpr int kSkipped = -1;
constexpr int kDeleteFlag = -2;

bool IsUntyped(const arrow::Field& field) { return field.type()->id() == arrow::Type::NA; }

/// The type of a stored column that the user has declared. One that has widened stays wide.
Result<TypePtr> AsDeclared(const TypePtr& stored, const TypePtr& declared) {
  const bool fits = (arrow::is_numeric(stored->id()) && arrow::is_numeric(declared->id())) ||
                    (arrow::is_nested(stored->id()) && stored->id() == declared->id()) ||
                    StorableType(stored).value_or(stored)->Equals(declared);
  if (fits) return Widen(stored, declared);
  return Fail(
      ErrorKind::kInvalid,
      "it is {} in the table, and cannot become {}: give the table's type, or only the name",
      SparkTypeName(*stored), SparkTypeName(*declared));
}

/// The table's columns, as one input after another adds to them.
class Evolution {
 public:
  Evolution(const TableSchema& stored, const WriteJob& job, WriteOperation operation,
            const WriteOptions& options)
      : deleting_(operation == WriteOperation::kDelete),
        is_feed_(options.changes.has_value()),
        keeps_nulls_out_(job.rule.with_stored.gaps == Gaps::kNulls ||
                         job.rule.with_stored.gaps == Gaps::kDefaults),
        declared_(options.schema ? options.schema->fields() : arrow::FieldVector()),
        hints_{.key = RootColumns(job.config.record_key_fields),
               .text = options.text_columns,
               .ordering = job.rule.ComparedFields(),
               .known_columns_only = deleting_,
               .partition = job.config.partition_fields,
               .declared = arrow::schema(declared_)->field_names()},
        declared_names_(hints_.declared) {
    hints_.text.emplace_back(kBinlogPositionColumn);
    hints_.text.append_range(kMetaColumns | std::ranges::to<std::vector<std::string>>());
    std::vector<std::string> named = job.config.record_key_fields;
    if (!deleting_ || !job.global) named.append_range(job.config.partition_fields);
    whole_ = named;
    if (!deleting_) named.append_range(job.rule.ComparedFields());
    if (!deleting_ && job.rule.delete_marker) marker_ = job.rule.delete_marker->field;
    // Readers pass over the ordering value of a logged delete if it is of another type.
    if (job.config.type == TableType::kMergeOnRead) whole_ = named;
    named_ = RootColumns(named);
    for (const auto& field : stored.empty() ? arrow::FieldVector() : stored.arrow->fields()) {
      if (IsMetaColumn(field->name())) continue;
      if (!deleting_ || std::ranges::contains(named_, field->name())) fields_.push_back(field);
    }
    stored_ = fields_;
    for (const std::string& name : job.config.partition_fields) {
      if (job.config.drop_partition_columns && stored.avro.root().Field(name) == nullptr)
        only_in_paths_.insert(name);
    }
  }

  /// Applies the declared types, and completes the hints. Call it first.
  Result<> Declare() {
    const ColumnMatcher known(arrow::schema(stored_)->field_names());
    arrow::FieldVector others;
    for (const auto& column : declared_) {
      if (IsUntyped(*column)) continue;
      if (const auto match = known.Find(column->name())) {
        TakeType(*match, column->type());
        auto& field = fields_[*match];
        field = field->WithType(
            LT_TRY(At(fmt::format("{}, column '{}'", Setting::kSchema, column->name()),
                      AsDeclared(field->type(), column->type()))));
      } else {
        others.push_back(column);
      }
    }
    others.insert(others.begin(), fields_.begin(), fields_.end());
    if (is_feed_ && LacksMarker(others)) others.push_back(arrow::field(marker_, arrow::utf8()));
    others.push_back(arrow::field(std::string(kIsDeletedColumn), arrow::boolean()));
    hints_.table = arrow::schema(others);
    return {};
  }

  /// For each of `columns`, its position among the table's, kSkipped or kDeleteFlag.
  Result<std::vector<int>> Absorb(const arrow::Schema& columns) {
    if (columns.fields().size() > kMaxColumns)
      return Fail(ErrorKind::kInvalid, "it has over {} columns", kMaxColumns);
    const ColumnMatcher known(arrow::schema(fields_)->field_names());
    const ColumnMatcher own(columns.field_names());
    std::vector<int> positions;
    std::set<int> found;
    for (int i = 0; i < columns.num_fields(); ++i) {
      const arrow::Field& column = *columns.field(i);
      const std::string place = fmt::format("column '{}'", column.name());
      const int position = LT_TRY(At(place, Place(column, known.Find(column.name()))));
      positions.push_back(position);
      if (position == kSkipped) continue;
      // Spark ignores letter case in names, so two new columns must differ in more.
      const bool is_twin = position >= std::ssize(stored_) && own.Find(" " + column.name()) != i;
      if (is_twin || !found.insert(position).second)
        return Fail(ErrorKind::kInvalid, "{} appears twice", place);
    }
    return positions;
  }

  /// Fails if an input lacks a column that it needs. A feed's deletes need only the key, so there
  /// the fault is returned. Each declared column must have come by the last input.
  Result<std::optional<Error>> CheckComplete(const arrow::Schema& columns,
                                             std::span<const int> positions, Omission omission,
                                             bool is_last) const {
    std::set<std::string_view> present = {kIsDeletedColumn, marker_};
    for (const int position : positions) {
      if (position >= 0) present.insert(fields_[position]->name());
    }
    std::vector<std::string> needed = named_;
    if (!keeps_nulls_out_) needed.append_range(arrow::schema(stored_)->field_names());
    if (is_last) needed.append_range(arrow::schema(DeclaredButAbsent())->field_names());
    std::optional<Error> fault;
    for (const std::string& name : needed) {
      if (present.contains(name)) continue;
      const bool is_named = std::ranges::contains(named_, name);
      if (!is_named && MayOmit(omission, name)) {
        hints_.notes->insert(fmt::format(
            "An input has no column '{}', which is null in the rows that it wrote.", name));
        continue;
      }
      const std::vector<std::string> names = columns.field_names();
      std::string advice = " (an upsert replaces whole rows, so give it even if it is null)";
      if (is_feed_) advice = fmt::format(" ({} must list its columns)", Setting::kSchema);
      if (omission == Omission::kDeclared)
        advice = fmt::format(" (to make it null, name it in {})", Setting::kSchema);
      auto error = Fail(ErrorKind::kInvalid,
                        "column '{}' is missing from row 1 on{}. Its columns are: {:.300}", name,
                        is_named ? "" : advice, fmt::to_string(fmt::join(names, ", ")));
      if (!is_feed_ || std::ranges::contains(hints_.key, name)) return error;
      if (!fault) fault = error.error();
    }
    return fault;
  }

  const ColumnHints& hints() const { return hints_; }
  const arrow::FieldVector& stored() const { return stored_; }

  /// By position. Null for a new column that has had no value: any type would be for ever, so it
  /// waits for one.
  arrow::FieldVector Settled() const {
    arrow::FieldVector fields = fields_;
    for (const auto& column : DeclaredButAbsent()) {
      if (!IsUntyped(*column)) fields.push_back(column->WithName(AvroName(column->name())));
    }
    // Hudi's readers fail on logs whose schema lacks the column that marks deletes.
    if (LacksMarker(fields)) fields.push_back(arrow::field(marker_, arrow::utf8()));
    const ColumnMatcher text(hints_.text);
    for (size_t i = 0; i < fields.size(); ++i) {
      const std::string name = fields[i]->name();
      if (i < stored_.size() || !IsUntyped(*fields[i]) || std::ranges::contains(named_, name) ||
          name == marker_ || text.Find(name)) {
        fields[i] = fields[i]->WithType(WithoutNullType(fields[i]->type()));
        continue;
      }
      fields[i] = nullptr;
      hints_.notes->insert(
          fmt::format("Column '{}' is all null, so the table gets it with its first value. To add "
                      "it now, give its type with {}.",
                      name, Setting::kSchema));
    }
    return fields;
  }

 private:
  bool LacksMarker(const arrow::FieldVector& fields) const {
    return !marker_.empty() && FindField(fields, marker_) < 0;
  }

  /// A column that only paths hold has no type on record, and is read as text. So it takes any that
  /// Hudi can spell.
  void TakeType(int position, const TypePtr& incoming) {
    if (!only_in_paths_.contains(fields_[position]->name())) return;
    const Result<TypePtr> type = StorableType(incoming);
    if (!type || position >= std::ssize(stored_) ||
        stored_[position]->type()->id() != arrow::Type::STRING)
      return;
    if (HasKeyText(**type) || (*type)->id() == arrow::Type::TIMESTAMP) {
      stored_[position] = fields_[position] = fields_[position]->WithType(*type);
    }
  }

  bool MayOmit(Omission omission, const std::string& name) const {
    switch (omission) {
      case Omission::kNone:
        return false;
      case Omission::kAny:
        return true;
      case Omission::kDeclared:
        return declared_names_.Find(name).has_value();
      case Omission::kUndeclared:
        return !declared_names_.Find(name);
    }
    std::unreachable();
  }

  arrow::FieldVector DeclaredButAbsent() const {
    const ColumnMatcher given(arrow::schema(fields_)->field_names());
    arrow::FieldVector absent = declared_;
    std::erase_if(absent, [&](const auto& column) {
      const std::string& name = column->name();
      return given.Find(name) || IsMetaColumn(name) || name == kIsDeletedColumn ||
             (is_feed_ && IsUntyped(*column) && FindDmsOp({name}));
    });
    return absent;
  }

  /// Null if the user has given it none.
  TypePtr DeclaredType(const std::string& name) const {
    const auto match = declared_names_.Find(name);
    return match && !IsUntyped(*declared_[*match]) ? declared_[*match]->type() : nullptr;
  }

  /// A value that does not fit the result is reported later, with its row.
  Result<TypePtr> Grown(int position, const TypePtr& incoming) const {
    const arrow::Field& field = *fields_[position];
    if (position < std::ssize(stored_)) {
      const TypePtr wider = LT_TRY(Widen(stored_[position]->type(), incoming));
      const bool stays_whole =
          arrow::is_floating(wider->id()) && std::ranges::contains(whole_, field.name());
      return stays_whole ? field.type() : CommonType(field.type(), wider);
    }
    TypePtr common = CommonType(field.type(), incoming);
    const auto misplaced = [&](const arrow::DataType& type) {
      return type.id() != arrow::Type::NA && type.id() != arrow::Type::STRING;
    };
    if (common->id() != arrow::Type::STRING ||
        !(misplaced(*field.type()) || misplaced(*incoming)) ||
        !std::ranges::contains(hints_.ordering, field.name())) {
      return common;
    }
    return Fail(ErrorKind::kInvalid,
                "it is {} here and {} in an earlier input, so rows would be ordered as text: fix "
                "the values, or give its type with {}",
                SparkTypeName(*incoming), SparkTypeName(*field.type()), Setting::kSchema);
  }

  Result<int> Place(const arrow::Field& column, std::optional<int> match) {
    if (match) TakeType(*match, column.type());
    if (deleting_) return match.value_or(kSkipped);
    TypePtr type = DeclaredType(column.name());
    if (match) {
      const auto incoming = StorableType(column.type());
      if (incoming && !type)
        fields_[*match] = fields_[*match]->WithType(LT_TRY(Grown(*match, *incoming)));
      return *match;
    }
    const auto declared = declared_names_.Find(column.name());
    std::string name = AvroName(declared ? declared_[*declared]->name() : column.name());
    if (IsMetaColumn(Lower(name))) return kSkipped;
    if (Lower(name) == kIsDeletedColumn) return kDeleteFlag;
    if (name.empty()) return Fail(ErrorKind::kInvalid, "a name needs a letter or a digit");
    const auto named = ColumnMatcher(named_).Find(name);
    if (name == "__index_level_0__" && arrow::is_integer(column.type()->id()) && !named && !type) {
      hints_.notes->emplace(kRowNumbersNote);
      return kSkipped;
    }
    if (Lower(name) == Lower(marker_)) name = marker_;
    if (!type) type = LT_TRY(StorableType(column.type()));
    fields_.push_back(arrow::field(named ? named_[*named] : name, type));
    return static_cast<int>(fields_.size()) - 1;
  }

  bool deleting_;
  bool is_feed_;
  bool keeps_nulls_out_;  // A null keeps the stored value, so an input may leave a column out.
  std::string marker_;    // The column in which the table's rule finds deletes, if any.
  std::set<std::string> only_in_paths_;
  arrow::FieldVector declared_;
  ColumnHints hints_;
  ColumnMatcher declared_names_;
  std::vector<std::string> named_;  // The columns of the key, the partition and the ordering.
  std::vector<std::string> whole_;  // Those of them that must not widen to fractions.
  arrow::FieldVector stored_;
  arrow::FieldVector fields_;
};

void DescribeChanges(const arrow::FieldVector& stored, BatchSchema& schema) {
  for (int i = 0; i < schema.columns->num_fields(); ++i) {
    const arrow::Field& field = *schema.columns->field(i);
    if (i >= std::ssize(stored)) {
      schema.added.push_back(fmt::format("{} {}", field.name(), SparkTypeName(*field.type())));
    } else if (!field.type()->Equals(stored[i]->type())) {
      schema.widened.push_back(fmt::format("{} from {} to {}", field.name(),
                                           SparkTypeName(*stored[i]->type()),
                                           SparkTypeName(*field.type())));
    }
  }
}

/// Leaves out the partition columns that the table keeps out of its files.
Result<AvroSchema> AvroSchemaAfter(const TableSchema& stored, const arrow::Schema& columns,
                                   const TableConfig& config) {
  arrow::FieldVector fields = columns.fields();
  std::erase_if(fields, [&](const auto& field) {
    return config.drop_partition_columns &&
           std::ranges::contains(config.partition_fields, field->name()) &&
           stored.avro.root().Field(field->name()) == nullptr;
  });
  return EvolveAvroSchema(stored.avro, arrow::Schema(fields), config.name);
}

}  // namespace

Result<BatchSchema> SettleSchema(const Inputs& inputs, const TableSchema& stored,
                                 const WriteJob& job, WriteOperation operation,
                                 const WriteOptions& options) {
  Evolution evolution(stored, job, operation, options);
  LT_TRY(evolution.Declare());
  const ColumnHints& hints = evolution.hints();
  BatchSchema schema{.avro = stored.avro, .notes = hints.notes};
  std::vector<std::vector<int>> positions;
  for (const auto& input : inputs) {
    const SchemaPtr columns = LT_TRY(At(input->name(), input->Columns(hints)));
    positions.push_back(LT_TRY(At(input->name(), evolution.Absorb(*columns))));
    schema.incomplete.emplace_back();
    if (columns->num_fields() == 0 && input->omission() == Omission::kAny) continue;  // No rows.
    schema.incomplete.back() = LT_TRY(
        At(input->name(), evolution.CheckComplete(*columns, positions.back(), input->omission(),
                                                  input == inputs.back())));
  }
  arrow::FieldVector fields = evolution.Settled();
  for (const std::vector<int>& of_input : positions) {
    arrow::FieldVector& targets = schema.targets.emplace_back();
    for (const int position : of_input) {
      targets.push_back(position >= 0 ? fields[position] : nullptr);
      if (position == kDeleteFlag) targets.back() = hints.table->fields().back();
    }
  }
  std::erase(fields, nullptr);
  schema.columns = arrow::schema(fields);
  DescribeChanges(evolution.stored(), schema);
  if (!schema.added.empty() || !schema.widened.empty()) {
    schema.avro = LT_TRY(AvroSchemaAfter(stored, *schema.columns, job.config));
  }
  return schema;
}

}  // namespace lowtide
