#include "report/log_input.h"

#include "base/setting.h"
#include "base/text_table.h"
#include "base/units.h"

namespace lowtide {

Json ToJson(const InputReport& input) {
  Json first;
  if (const auto& line = input.first_damaged) {
    first = {{"file", line->file},
             {"line", line->number},
             {"reason", line->reason},
             {"start", line->start}};
  }
  Json problems = Json::array();
  for (const FileProblem& problem : input.problems) {
    problems.push_back(
        {{"file", problem.file}, {"kind", Name(problem.fault)}, {"message", problem.message}});
  }
  return {{"files", input.files},
          {"lines", input.lines},
          {"damaged_lines", input.damaged_lines},
          {"first_damaged", first},
          {"problems", problems}};
}

std::vector<std::string> InputWarnings(const InputReport& input) {
  constexpr int64_t kShown = 5;
  std::vector<std::string> warnings;
  if (const auto& line = input.first_damaged) {
    warnings.push_back(
        fmt::format("{} left out. The first is {} line {}: {}. It starts: {}",
                    Counted(input.damaged_lines, "damaged line was", "damaged lines were"),
                    line->file, line->number, line->reason, line->start));
  }
  for (const FileProblem& problem : input.problems | std::views::take(kShown)) {
    const bool named = problem.message.contains(problem.file);
    warnings.push_back(fmt::format("{}{}. {}", named ? "" : problem.file + ": ", problem.message,
                                   problem.fault == FileFault::kIncomplete
                                       ? "What it holds is counted."
                                       : "The totals leave it out."));
  }
  if (const int64_t more = std::ssize(input.problems) - kShown; more > 0) {
    warnings.push_back(fmt::format("{} with problems: {} lists them all.",
                                   Counted(more, "more file"), Setting::kJson));
  }
  return warnings;
}

std::string ToText(const InputReport& input) {
  std::string text;
  for (const std::string& warning : InputWarnings(input)) text += Paragraph(warning, "Warning: ");
  return text;
}

}  // namespace lowtide
