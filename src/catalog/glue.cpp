#include "catalog/glue.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/text.h"
#include "catalog/table_input.h"
#include "storage/aws/sdk_transport.h"
#include "storage/retries.h"

namespace lowtide {
namespace {

constexpr size_t kPartitionsPerCall = 100;
constexpr size_t kMaxNameLength = 255;
constexpr std::string_view kMissing = "EntityNotFoundException";
constexpr std::string_view kExists = "AlreadyExistsException";

std::string Place(const GlueName& name) {
  return fmt::format("Glue table {}.{}", name.database, name.table);
}

std::string Text(const Json& object, const char* key) {
  return object.is_object() && object.contains(key) && object[key].is_string()
             ? object[key].get<std::string>()
             : std::string();
}

// The name may have a namespace before "#", or an address after ":".
std::string ExceptionName(const AwsAnswer& answer, const Json& body) {
  std::string name = Text(body, "__type");
  if (name.empty()) name = answer.Header("x-amzn-errortype");
  name = name.substr(name.find('#') + 1);
  return name.substr(0, name.find(':'));
}

std::unexpected<Error> Refusal(std::string_view action, int status, std::string_view exception,
                               const Json& body) {
  const std::string message = Text(body, "Message") + Text(body, "message");
  if (exception == "AccessDeniedException") {
    return Fail(ErrorKind::kDenied, "access denied; this needs glue:{} ({})", action, message);
  }
  ErrorKind kind = ErrorKind::kIo;
  if (status >= 500 || exception == "InternalServiceException" ||
      exception == "OperationTimeoutException") {
    kind = ErrorKind::kTransient;
  }
  if (status == 429 || exception == "ThrottlingException") kind = ErrorKind::kThrottled;
  if (exception == "ConcurrentModificationException") kind = ErrorKind::kConflict;
  if (exception.empty()) return Fail(kind, "{}: HTTP status {}, not from Glue", action, status);
  return Fail(kind, "{}: {}: {}", action, exception, message);
}

// Without the scheme, which may be s3 or s3a, and without a last slash.
std::string_view Folder(std::string_view uri) {
  if (const size_t scheme = uri.find("://"); scheme != std::string_view::npos)
    uri.remove_prefix(scheme);
  return uri.substr(0, uri.find_last_not_of('/') + 1);
}

// A batch reports its failures inside an answer of success.
Result<int64_t> CountExisting(const Json& answer) {
  const Json errors = answer.value("Errors", Json::array());
  for (const Json& error : errors) {
    const Json detail = error.value("ErrorDetail", Json::object());
    if (Text(detail, "ErrorCode") == kExists) continue;
    return Fail(ErrorKind::kIo, "cannot add the partition {}: {}: {}",
                DumpJson(error.value("PartitionValues", Json())), Text(detail, "ErrorCode"),
                Text(detail, "ErrorMessage"));
  }
  return std::ssize(errors);
}

}  // namespace

Result<GlueName> ParseGlueName(std::string_view text) {
  const std::vector<std::string_view> names = Split(text, '.');
  const auto usable = [](std::string_view name) {
    return !name.empty() && name.size() <= kMaxNameLength && Trim(name) == name;
  };
  if (names.size() != 2 || !std::ranges::all_of(names, usable)) {
    return Fail(ErrorKind::kInvalid, "'{}' is not a Glue table's name; write DB.TABLE", text);
  }
  return GlueName{Lower(names[0]), Lower(names[1])};
}

Result<GlueCatalog> GlueCatalog::Open(const StoreOptions& options, Clock& clock) {
  return GlueCatalog(LT_TRY(At("Glue", OpenAwsTransport("glue", options))), clock);
}

GlueCatalog::GlueCatalog(std::shared_ptr<AwsTransport> transport, Clock& clock)
    : transport_(std::move(transport)), clock_(&clock) {}

Result<> GlueCatalog::Check(const GlueName& name, std::string_view location) const {
  LT_TRY(At(Place(name), Existing(name, location)));
  return {};
}

Result<GlueChanges> GlueCatalog::Sync(const GlueTable& table,
                                      std::span<const GluePartition> partitions) const {
  const auto sync = [&]() -> Result<GlueChanges> {
    GlueChanges changes;
    Json current = LT_TRY(Existing(table.name, table.location));
    if (current.is_null()) {
      LT_TRY(Create(table));
      changes.created = true;
      // Read back, as someone else may have taken the name first.
      current = LT_TRY(Existing(table.name, table.location));
      if (current.is_null()) return Fail(ErrorKind::kIo, "it was created and is not there");
    }
    if (const Json input = LT_TRY(ChangedTableInput(current, table)); !input.is_null()) {
      Json request = {{"DatabaseName", table.name.database}, {"TableInput", input}};
      if (current.contains("VersionId")) request["VersionId"] = current["VersionId"];
      LT_TRY(Call("UpdateTable", request));
      changes.updated = true;
      current = input;
    }
    changes.partitions_added =
        LT_TRY(AddPartitions(table, current["StorageDescriptor"], partitions));
    return changes;
  };
  return At(Place(table.name), sync());
}

Result<Json> GlueCatalog::Call(std::string_view action, const Json& request,
                               std::string_view tolerated) const {
  const std::string body = DumpJson(request);
  const AwsRequest http{.method = HttpMethod::kPost,
                        .region = transport_->DefaultRegion(),
                        .headers = {{"content-type", "application/x-amz-json-1.1"},
                                    {"x-amz-target", fmt::format("AWSGlue.{}", action)}},
                        .body = body};
  Json reply;
  LT_TRY(Retry(*clock_, [&]() -> Result<> {
    const AwsAnswer answer = LT_TRY(transport_->Send(http));
    reply = ParseJson(answer.body.empty() ? "{}" : answer.body).value_or(Json());
    if (answer.status == 200 && reply.is_object()) return {};
    const std::string exception = ExceptionName(answer, reply);
    if (tolerated.empty() || exception != tolerated)
      return Refusal(action, answer.status, exception, reply);
    reply = Json();
    return {};
  }));
  return reply;
}

Result<Json> GlueCatalog::Existing(const GlueName& name, std::string_view location) const {
  if (!location.starts_with("s3://")) {
    return Fail(ErrorKind::kInvalid, "{} is a local folder; --glue-table needs a table on S3",
                location);
  }
  Json answer =
      LT_TRY(Call("GetTable", {{"DatabaseName", name.database}, {"Name", name.table}}, kMissing));
  if (answer.is_null()) return answer;
  Json table = answer.value("Table", Json::object());
  const std::string where = Text(table.value("StorageDescriptor", Json()), "Location");
  if (Folder(where) != Folder(location)) {
    return Fail(ErrorKind::kRefused, "it describes '{}', not {}; name another Glue table", where,
                location);
  }
  return table;
}

Result<> GlueCatalog::Create(const GlueTable& table) const {
  const std::string& database = table.name.database;
  if (LT_TRY(Call("GetDatabase", {{"Name", database}}, kMissing)).is_null()) {
    LT_TRY(Call("CreateDatabase", {{"DatabaseInput", {{"Name", database}}}}, kExists));
  }
  LT_TRY(Call("CreateTable", {{"DatabaseName", database}, {"TableInput", NewTableInput(table)}},
              kExists));
  return {};
}

Result<int64_t> GlueCatalog::AddPartitions(const GlueTable& table, const Json& descriptor,
                                           std::span<const GluePartition> partitions) const {
  if (table.partition_columns.empty() || partitions.empty()) return 0;
  const Json names = {{"DatabaseName", table.name.database}, {"TableName", table.name.table}};
  std::set<Json> known;
  Json query = names;
  query["ExcludeColumnSchema"] = true;
  query["MaxResults"] = 1000;
  do {
    const Json page = LT_TRY(Call("GetPartitions", query));
    for (const Json& partition : page.value("Partitions", Json::array())) {
      known.insert(partition.value("Values", Json()));
    }
    query["NextToken"] = Text(page, "NextToken");
  } while (!Text(query, "NextToken").empty());

  std::vector<Json> batches;
  for (const GluePartition& partition : partitions) {
    if (!known.insert(Json(partition.values)).second) continue;
    Json input = {{"Values", partition.values}, {"StorageDescriptor", descriptor}};
    input["StorageDescriptor"]["Location"] = JoinPath(table.location, partition.path);
    if (batches.empty() || batches.back().size() == kPartitionsPerCall) batches.emplace_back();
    batches.back().push_back(std::move(input));
  }
  int64_t added = 0;
  for (const Json& batch : batches) {
    Json request = names;
    request["PartitionInputList"] = batch;
    added +=
        std::ssize(batch) - LT_TRY(CountExisting(LT_TRY(Call("BatchCreatePartition", request))));
  }
  return added;
}

}  // namespace lowtide
