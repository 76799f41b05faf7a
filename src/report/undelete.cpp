#include "report/undelete.h"

#include <map>

#include "base/text.h"
#include "base/units.h"
#include "report/amounts.h"

namespace lowtide {
namespace {

std::vector<std::string> PathsToRestore(const UndeletePlan& plan) {
  std::vector<std::string> paths;
  paths.reserve(plan.restore.size());
  for (const DeletedFile& file : plan.restore) paths.push_back(file.copy.key);
  return paths;
}

}  // namespace

Json ToJson(const UndeletePlan& plan) {
  Json withheld = Json::array();
  for (const auto& [copy, reason] : plan.withheld) {
    withheld.push_back({{"path", copy.key}, {"version_id", copy.version_id}, {"reason", reason}});
  }
  return {{"table", plan.table},   {"restore", PathsToRestore(plan)},
          {"bytes", plan.bytes()}, {"expired", plan.expired},
          {"withheld", withheld},  {"notes", plan.notes}};
}

std::string ToText(const UndeletePlan& plan) {
  std::string text = Printable(plan.table);
  if (plan.restore.empty()) {
    text += ": nothing to restore.\n";
  } else {
    text += fmt::format(": {} to restore ({}):\n", Counted(std::ssize(plan.restore), "file"),
                        FormatBytes(plan.bytes())) +
            Paragraphs(PathsToRestore(plan), "  ");
  }
  if (!plan.expired.empty()) {
    text += fmt::format("{} cannot be restored, as no old version is left:\n",
                        Counted(std::ssize(plan.expired), "file")) +
            Paragraphs(plan.expired, "  ");
  }
  std::map<std::string_view, std::vector<std::string_view>> by_reason;
  for (const WithheldFile& file : plan.withheld) by_reason[file.reason].push_back(file.copy.key);
  for (const auto& [reason, paths] : by_reason) {
    text += Paragraph(fmt::format("{}, such as {}: {}.", Counted(std::ssize(paths), "file"),
                                  paths.front(), reason),
                      "Not restored: ");
  }
  return text + Paragraphs(plan.notes, "Note: ");
}

Json ToJson(const UndeleteResult& result) {
  return {{"restored", result.restored}, {"failures", result.failures}};
}

std::string ToText(const UndeleteResult& result, const UndeletePlan& plan) {
  if (result.failures.empty()) {
    return fmt::format("Restored {}.\n", Counted(std::ssize(result.restored), "file"));
  }
  return fmt::format("Restored {} of {}. Fix what failed, and run it again for the rest:\n",
                     result.restored.size(), Counted(std::ssize(plan.restore), "file")) +
         Paragraphs(result.failures, "  ");
}

}  // namespace lowtide
