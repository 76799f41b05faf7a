#include "commands/rights.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/text.h"
#include "storage/bucket_settings.h"

namespace lowtide {
namespace {

template <typename T>
Right Tried(std::string action, const Result<T>& answer, std::string on = {}) {
  Right right{std::move(action), std::move(on)};
  if (answer || FailedWith(answer, ErrorKind::kDenied)) {
    right.allowed = answer.has_value();
  } else {
    right.why_unknown = answer.error().message;
  }
  return right;
}

bool IsTableMetadata(std::string_view key) {
  const std::string path = fmt::format("/{}", key);
  return path.contains("/.hoodie/") || path.contains("/_delta_log/") || path.contains("/metadata/");
}

// Reading a byte also tries the right to the object's KMS key.
Right TryToRead(ObjectStore& store, const Result<ListPage>& page, bool metadata) {
  const std::string on = metadata ? "metadata" : "data";
  const std::vector<ObjectInfo> objects = page.value_or(ListPage()).objects;
  const auto file = std::ranges::find_if(objects, [&](const ObjectInfo& object) {
    return object.size > 0 && IsTableMetadata(object.key) == metadata;
  });
  if (file == objects.end()) {
    return {.action = "s3:GetObject", .on = on, .why_unknown = "no such file was found to try"};
  }
  return Tried("s3:GetObject", store.Get(file->key, {ByteRange{0, 1}}), on);
}

void SimulateRights(Result<Caller>& caller, const std::vector<std::string>& actions,
                    std::string_view resource, std::vector<Right>& rights) {
  using Decisions = Result<std::map<std::string, bool>>;
  const Decisions decisions =
      caller ? caller->Simulate(actions, fmt::format("arn:{}:{}", caller->partition(), resource))
             : Decisions(std::unexpected(caller.error()));
  for (const std::string& action : actions) {
    Right right{.action = action, .simulated = true};
    if (decisions && decisions->contains(action)) {
      right.allowed = decisions->at(action);
    } else {
      right.why_unknown = decisions ? "IAM's simulator left it out" : decisions.error().message;
    }
    rights.push_back(std::move(right));
  }
}

std::vector<std::string> LockActions() {
  return {"dynamodb:GetItem", "dynamodb:PutItem", "dynamodb:DeleteItem"};
}

}  // namespace

std::vector<Right> FindRights(const Location& location, Connector& connector,
                              Result<Caller>& caller) {
  ObjectStore& store = location.store();
  const std::string& prefix = location.prefix();
  const Result<ListPage> page = store.List({.prefix = prefix});
  const Result<UploadPage> uploads = store.ListUploads(prefix, std::nullopt);
  std::vector<Right> rights = {
      Tried("s3:ListBucket", page),
      Tried("s3:ListBucketVersions",
            store.List({.prefix = prefix, .versions = true, .max_keys = 1})),
      Tried("s3:ListBucketMultipartUploads", uploads),
      Tried("s3:GetBucketVersioning", store.GetVersioning()),
      Tried("s3:GetLifecycleConfiguration", store.GetLifecycle()),
      Tried("s3:GetReplicationConfiguration", ReadReplicatedPrefixes(store)),
      Tried("s3:ListAllMyBuckets", connector.ListBuckets()),
      TryToRead(store, page, /*metadata=*/true),
      TryToRead(store, page, /*metadata=*/false)};
  // Without an upload, nothing needs this one.
  if (uploads && !uploads->uploads.empty()) {
    rights.push_back(Tried("s3:ListMultipartUploadParts",
                           store.ListParts(uploads->uploads.front(), std::nullopt)));
  }
  const std::string root = "s3:::" + store.Uri("").substr(std::string_view("s3://").size());
  SimulateRights(caller,
                 {"s3:PutObject", "s3:DeleteObject", "s3:GetObjectVersion",
                  "s3:DeleteObjectVersion", "s3:AbortMultipartUpload"},
                 root + prefix + "*", rights);
  SimulateRights(caller, {"s3:PutLifecycleConfiguration"}, root.substr(0, root.size() - 1), rights);
  return rights;
}

std::vector<Right> FindLockRights(Result<Caller>& caller, const std::string& region,
                                  const std::string& table) {
  // An ARN's fifth field is the account.
  const std::string arn = caller ? caller->arn() : "";
  const std::vector<std::string_view> fields = Split(arn, ':');
  std::vector<Right> rights;
  SimulateRights(
      caller, LockActions(),
      fmt::format("dynamodb:{}:{}:table/{}", region, fields.size() > 4 ? fields[4] : "", table),
      rights);
  return rights;
}

std::vector<CommandRights> JudgeCommands(const std::vector<Right>& rights) {
  using Names = std::vector<std::string>;
  const Names auditing = {"s3:ListBucket",
                          "s3:ListBucketVersions",
                          "s3:ListBucketMultipartUploads",
                          "s3:ListMultipartUploadParts",
                          "s3:GetBucketVersioning",
                          "s3:GetLifecycleConfiguration",
                          "s3:GetObject on metadata"};
  const Names reading = {"s3:ListBucket", "s3:GetObject on metadata", "s3:GetObject on data"};
  const Names writing = {"s3:GetObject on data", "s3:PutObject", "s3:DeleteObject"};
  const Names rules = {"s3:PutLifecycleConfiguration"};

  std::vector<CommandRights> all;
  const auto judge = [&](std::string commands, const std::vector<Names>& needs) {
    CommandRights& judged = all.emplace_back(std::move(commands));
    for (const Right& right : rights) {
      const auto names_it = [&](const Names& names) {
        return std::ranges::contains(names, right.Name());
      };
      if (right.allowed == true || std::ranges::none_of(needs, names_it)) continue;
      (right.allowed.has_value() ? judged.denied : judged.unknown).push_back(right.Name());
    }
  };
  judge("audit, verify, timeline, lifecycle show and check", {auditing});
  judge("--all-buckets", {{"s3:ListAllMyBuckets"}});
  judge("scan, verify --deep", {reading});
  judge("upsert, delete, and clean, compact and the like with --apply", {reading, writing});
  judge("lifecycle plan --apply", {auditing, rules});
  judge("optimize --apply", {auditing, writing, rules});
  judge("purge --apply",
        {auditing,
         {"s3:GetReplicationConfiguration", "s3:DeleteObjectVersion", "s3:AbortMultipartUpload"}});
  judge("undelete --apply",
        {auditing, {"s3:GetObject on data", "s3:GetObjectVersion", "s3:PutObject"}});
  if (std::ranges::contains(rights, LockActions().front(), &Right::action)) {
    judge("any change to a table with --writers lock", {reading, writing, LockActions()});
  }
  return all;
}

}  // namespace lowtide
