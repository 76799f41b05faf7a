#include "lake/prerequisite.h"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "base/setting.h"
#include "base/text_table.h"

namespace lowtide {
namespace {

std::string WhatToAdd(Prerequisite need) {
  switch (need) {
    case Prerequisite::kWriters:
      return Spelling(Setting::kWriters);
    case Prerequisite::kTimelineZone:
      return fmt::format("{} with the time zone of the table's job", need);
    case Prerequisite::kLargerDeleteLimit:
      return fmt::format("a larger {}", need);
    case Prerequisite::kCatalog:
      return fmt::format("{} with the table's catalog", need);
  }
  std::unreachable();
}

}  // namespace

std::string format_as(Prerequisite prerequisite) {
  switch (prerequisite) {
    case Prerequisite::kWriters:
      return Spelling(Setting::kWriters);
    case Prerequisite::kTimelineZone:
      return Spelling(Setting::kTimelineZone);
    case Prerequisite::kLargerDeleteLimit:
      return Spelling(Setting::kMaxDeleteBytes);
    case Prerequisite::kCatalog:
      return Spelling(Setting::kCatalog);
  }
  std::unreachable();
}

void to_json(Json& json, Prerequisite prerequisite) { json = format_as(prerequisite); }

std::string HowToApply(const Prerequisites& needs) {
  std::string text = fmt::format("Nothing was changed. To do this, add {}", Setting::kApply);
  for (const Prerequisite need : needs) text += " and " + WhatToAdd(need);
  if (!std::ranges::contains(needs, Prerequisite::kWriters)) return Paragraph(text + ".");
  return Paragraph(text + ".") +
         fmt::format(
             "  {0} paused   if no job writes to the table now\n"
             "  {0} running  if a job is writing; lowtide will then only clean\n"
             "  {0} lock     if every job takes the lock that the options in {1} name\n",
             Setting::kWriters, Setting::kHudiConfig);
}

}  // namespace lowtide
