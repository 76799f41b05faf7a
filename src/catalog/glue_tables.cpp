#include "catalog/glue_tables.h"

#include <mutex>
#include <utility>

#include "base/parallel.h"
#include "base/text.h"

namespace lowtide {
namespace {

constexpr size_t kGlueThreads = 8;
constexpr std::string_view kNoSuchEntity = "EntityNotFoundException";

// Empty unless it is an Iceberg table.
std::string PointerOf(const Json& table) {
  const Json parameters = table.value("Parameters", Json());
  if (Lower(JsonText(parameters, "table_type")) != "iceberg") return "";
  return JsonText(parameters, "metadata_location");
}

class GlueIcebergTable final : public CatalogTable {
 public:
  GlueIcebergTable(GlueClient client, std::vector<std::string> name)
      : client_(std::move(client)), name_(std::move(name)) {}

  const std::vector<std::string>& name() const override { return name_; }

  Result<CatalogPointer> Load() const override {
    const Json answer = LT_TRY(
        At(place(), client_.Call("GetTable", {{"DatabaseName", name_[0]}, {"Name", name_[1]}})));
    Json table = answer.value("Table", Json());
    std::string pointer = table.is_object() ? PointerOf(table) : "";
    if (pointer.empty())
      return Fail(ErrorKind::kIo, "{}: it is no longer an Iceberg table", place());
    return CatalogPointer{std::move(pointer), std::move(table)};
  }

  Result<> Commit(const CatalogPointer& base, const SnapshotRemoval& removal) const override {
    const std::string version = JsonText(base.record, "VersionId");
    if (version.empty()) {
      return Fail(ErrorKind::kRefused,
                  "{}: it has no VersionId, so a commit could undo another job's; expire its "
                  "snapshots with its own engine",
                  place());
    }
    // UpdateTable replaces the table, and takes only these of its fields.
    Json input = Json::object();
    for (const char* field : {"Name", "Description", "Owner", "LastAccessTime", "LastAnalyzedTime",
                              "Retention", "StorageDescriptor", "PartitionKeys", "ViewOriginalText",
                              "ViewExpandedText", "TableType", "Parameters", "TargetTable"}) {
      if (!base.record.value(field, Json()).is_null()) input[field] = base.record[field];
    }
    const std::string next = LT_TRY(removal.write_metadata());
    input["Parameters"]["metadata_location"] = next;
    input["Parameters"]["previous_metadata_location"] = base.metadata_location;
    // Archived versions count against a quota, so Iceberg's own writers skip them too.
    const Json request = {{"DatabaseName", name_[0]},
                          {"TableInput", input},
                          {"VersionId", version},
                          {"SkipArchive", true}};
    LT_TRY(At(place(), client_.Call("UpdateTable", request)));
    return {};
  }

  // Such a writer compares the pointer, and then updates it in its next call.
  Duration settle_time() const override { return std::chrono::seconds(2); }

 private:
  std::string place() const { return fmt::format("Glue table {}.{}", name_[0], name_[1]); }

  GlueClient client_;
  std::vector<std::string> name_;
};

Result<> ForEachGlueItem(const GlueClient& client, std::string_view action, Json request,
                         const char* list, const std::function<void(const Json&)>& visit) {
  std::set<std::string> tokens = {""};
  while (true) {
    const Json page = LT_TRY(client.Call(action, request, kNoSuchEntity));
    if (page.is_null()) return {};
    for (const Json& item : page.value(list, Json::array())) {
      if (item.is_object()) visit(item);
    }
    const std::string token = JsonText(page, "NextToken");
    if (!tokens.insert(token).second) return {};
    request["NextToken"] = token;
  }
}

Result<TablesByFolder> ReadGlueTables(const GlueClient& client) {
  std::vector<std::string> databases;
  LT_TRY(ForEachGlueItem(client, "GetDatabases", Json::object(), "DatabaseList",
                         [&](const Json& item) {
                           // A resource link shows another database's tables under a second name.
                           if (item.value("TargetDatabase", Json()).is_null())
                             databases.push_back(JsonText(item, "Name"));
                         }));
  TablesByFolder tables;
  std::mutex mutex;
  size_t denied = 0;
  LT_TRY(ParallelFor(databases.size(), kGlueThreads, [&](size_t i) -> Result<> {
    const auto add = [&](const Json& item) {
      const std::string pointer = PointerOf(item);
      if (pointer.empty() || !item.value("TargetTable", Json()).is_null()) return;
      const std::scoped_lock lock(mutex);
      tables.Add(std::make_shared<GlueIcebergTable>(
                     client, std::vector{databases[i], JsonText(item, "Name")}),
                 JsonText(item.value("StorageDescriptor", Json()), "Location"), pointer);
    };
    Result<> read =
        ForEachGlueItem(client, "GetTables", {{"DatabaseName", databases[i]}}, "TableList", add);
    const std::scoped_lock lock(mutex);
    if (FailedWith(read, ErrorKind::kDenied) && ++denied < databases.size()) return {};
    return read;
  }));
  return tables;
}

class GlueTables final : public Catalog {
 public:
  explicit GlueTables(std::function<Result<GlueClient>(const Location&)> open)
      : open_(std::move(open)) {}

  std::string spelled() const override { return "glue"; }

  Result<CatalogTables> TablesAt(const Location& root) override {
    const std::scoped_lock lock(mutex_);
    const std::string bucket = root.store().Uri("");
    if (!clients_.contains(bucket)) clients_.emplace(bucket, LT_TRY(open_(root)));
    const GlueClient& client = clients_.at(bucket);
    if (!by_region_.contains(client.region())) {
      by_region_.emplace(client.region(), At("Glue", ReadGlueTables(client)));
    }
    return by_region_.at(client.region()).transform([&](const TablesByFolder& tables) {
      return tables.Find(root);
    });
  }

 private:
  std::function<Result<GlueClient>(const Location&)> open_;
  std::mutex mutex_;
  std::map<std::string, GlueClient> clients_;
  std::map<std::string, Result<TablesByFolder>> by_region_;
};

}  // namespace

std::shared_ptr<Catalog> NewGlueTables(std::function<Result<GlueClient>(const Location&)> open) {
  return std::make_shared<GlueTables>(std::move(open));
}

}  // namespace lowtide
