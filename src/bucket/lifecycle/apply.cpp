// Storing a lifecycle plan.

#include <algorithm>

#include "bucket/lifecycle/plan.h"

namespace lowtide {
namespace {

constexpr int kReadBackAttempts = 4;

// Whether `stored` is `written`, or that without the one action that MinIO drops.
bool IsStoredAs(const LifecycleRule& stored, const LifecycleRule& written) {
  if (stored.id != written.id) return false;
  LifecycleRule whole = stored;
  if (!whole.abort_days) whole.abort_days = written.abort_days;
  return SameRule(whole, written);
}

bool IsDone(const LifecyclePlan& plan, const LifecycleRules& stored) {
  return stored.rules.size() == plan.after.rules.size() &&
         std::ranges::all_of(plan.after.rules, [&](const LifecycleRule& written) {
           return std::ranges::any_of(
               stored.rules, [&](const LifecycleRule& rule) { return IsStoredAs(rule, written); });
         });
}

// A plan that was saved has passed through JSON, so others' rules are taken from the bucket.
LifecycleRules Merged(const LifecyclePlan& plan, const LifecycleRules& stored) {
  LifecycleRules merged = stored;
  merged.rules = plan.after.rules;
  for (LifecycleRule& rule : merged.rules) {
    const auto same = std::ranges::find_if(
        stored.rules, [&](const LifecycleRule& other) { return SameRule(other, rule); });
    if (same != stored.rules.end()) rule = rule.old_style ? *same : WithFilter(*same);
  }
  return merged;
}

Result<LifecycleRules> ReadBack(const LifecyclePlan& plan, ObjectStore& store, Clock& clock) {
  for (int attempt = 1;; ++attempt) {
    LifecycleRules stored = LT_TRY(ReadBucketRules(store));
    if (attempt == kReadBackAttempts || !SameRules(stored, plan.before)) return stored;
    clock.Sleep(std::chrono::seconds(1 << attempt));
  }
}

Result<std::vector<std::string>> Compare(const LifecyclePlan& plan, const LifecycleRules& stored) {
  std::vector<std::string> warnings;
  if (SameRules(stored, plan.before)) {
    warnings.emplace_back(
        "The server accepted the rules, but still shows the old ones. S3 can take minutes: look "
        "again with `lowtide lifecycle show`.");
    return warnings;
  }
  for (const LifecycleRule& written : plan.after.rules) {
    if (written.id.empty()) continue;  // The server may have given it an ID.
    const LifecycleRule* rule = stored.Find(written.id);
    if (rule == nullptr) {
      return Fail(ErrorKind::kConflict,
                  "rule {} is missing from the configuration just written; someone else may have "
                  "written it too, so plan again",
                  written.id);
    }
    if (SameRule(*rule, written)) continue;
    warnings.push_back(
        IsStoredAs(*rule, written)
            ? fmt::format(
                  "The server dropped AbortIncompleteMultipartUpload from rule {}, so that "
                  "rule will leave unfinished uploads in place. Remove them with `lowtide purge`.",
                  written.id)
            : fmt::format("The server dropped or changed part of rule {}, and stored {}",
                          written.id, DumpJson(ToJson(*rule))));
  }
  return warnings;
}

}  // namespace

bool StillHolds(const LifecyclePlan& saved, const LifecyclePlan& fresh) {
  if (fresh.Changes().empty()) return IsDone(saved, fresh.after);
  return SameRules(saved.before, fresh.before) && SameRules(saved.after, fresh.after);
}

Result<LifecycleResult> ApplyLifecycle(const LifecyclePlan& plan, ObjectStore& store,
                                       Clock& clock) {
  if (!plan.refusals.empty()) return Fail(ErrorKind::kRefused, "{}", plan.refusals.front());
  LifecycleResult result;
  result.stored = LT_TRY(ReadBucketRules(store));
  if (!SameRules(result.stored, plan.before)) {
    if (IsDone(plan, result.stored)) return result;
    return Fail(ErrorKind::kRefused,
                "{}: the bucket's lifecycle rules are not those that the plan started from; plan "
                "again",
                store.Uri(""));
  }
  if (plan.Changes().empty()) return result;

  LT_TRY(store.PutLifecycle(ToDocument(Merged(plan, result.stored))));
  result.written = true;
  result.stored =
      LT_TRY(At("the rules were written, but not read back", ReadBack(plan, store, clock)));
  result.warnings = LT_TRY(At(store.Uri(""), Compare(plan, result.stored)));
  return result;
}

}  // namespace lowtide
