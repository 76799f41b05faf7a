#include "base/setting.h"
#include "base/units.h"
#include "hudi/audit/checks/checks.h"
#include "hudi/audit/checks/evidence.h"

namespace lowtide {

Findings CheckTwinFiles(const TableState& state) {
  std::vector<const FileSlice*> slices;
  slices.reserve(state.twinned.size());
  for (const FileSlice& slice : state.twinned) slices.push_back(&slice);
  if (slices.empty()) return {};
  const auto describe = [](const FileSlice* slice) {
    return Json{{"committed", slice->base->path},
                {"twins", FirstFew(slice->twins, &DataFile::path)}};
  };
  return {{.id = FindingId::kTwinFiles,
           .severity = Severity::kDanger,
           .table = state.table.uri(),
           .summary = fmt::format("A task that ran twice left a second copy of {}, and a query may "
                                  "read either. For example, {} was committed and {} was not.",
                                  Counted(std::ssize(slices), "data file"),
                                  slices.front()->base->path, slices.front()->twins.front().path),
           .evidence = {{"slices", slices.size()}, {"files", FirstFew(slices, describe)}},
           .fix = {.command = CommandFor("optimize", state.table.uri(),
                                         fmt::format("{} orphans", Setting::kOnly)),
                   .advice = "Delete each copy that was not committed, and turn off "
                             "spark.speculation for the job."}}};
}

}  // namespace lowtide
