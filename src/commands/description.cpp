#include "commands/description.h"

#include <algorithm>
#include <utility>

#include "base/finding_words.h"
#include "base/text.h"
#include "commands/command.h"
#include "lake/byte_class_words.h"

namespace lowtide {
namespace {

std::string_view KindName(flag::Kind kind) {
  switch (kind) {
    case flag::Kind::kSwitch:
      return "switch";
    case flag::Kind::kText:
      return "text";
    case flag::Kind::kChoice:
      return "choice";
    case flag::Kind::kList:
      return "list";
    case flag::Kind::kInteger:
      return "integer";
    case flag::Kind::kNumber:
      return "number";
    case flag::Kind::kSize:
      return "size";
    case flag::Kind::kDuration:
      return "duration";
    case flag::Kind::kTime:
      return "time";
    case flag::Kind::kTimeOrAge:
      return "time-or-age";
    case flag::Kind::kLocation:
      return "location";
    case flag::Kind::kFile:
      return "file";
    case flag::Kind::kJobOptions:
      return "job-options";
  }
  std::unreachable();
}

std::string_view ScopeName(flag::Scope scope) {
  switch (scope) {
    case flag::Scope::kTable:
      return "table";
    case flag::Scope::kRun:
      return "run";
    case flag::Scope::kLocation:
      return "location";
    case flag::Scope::kCommandLine:
      return "command-line";
  }
  std::unreachable();
}

Json DescribeFlag(const Flag& flag) {
  return {{"name", flag.name},
          {"value", flag.value},
          {"help", flag.help},
          {"kind", KindName(flag.kind)},
          {"choices", flag.choices.empty() ? Json::array() : Json(Split(flag.choices, '|'))},
          {"repeats", flag.repeats},
          {"scope", ScopeName(flag.scope)},
          {"common", std::ranges::contains(CommonFlags(), flag.name, &Flag::name)}};
}

}  // namespace

Json DescribeCommands() {
  Json commands = Json::array();
  for (const Command& command : AllCommands()) {
    Json flags = Json::array();
    for (const Flag& flag : FlagsOf(command)) flags.push_back(DescribeFlag(flag));
    commands.push_back(
        Json{{"name", command.name}, {"summary", command.summary}, {"flags", std::move(flags)}});
  }
  return commands;
}

Json DescribeFindings() {
  Json findings = Json::array();
  for (const FindingId id : AllFindingIds()) {
    const FindingWords words = WordsFor(id);
    findings.push_back(Json{{"id", id},
                            {"title", words.title},
                            {"explanation", words.explanation},
                            {"next_step", words.next_step}});
  }
  return findings;
}

Json DescribeByteClasses() {
  Json classes = Json::array();
  for (const ByteClass each : kByteClasses) {
    const ByteClassWords words = WordsFor(each);
    classes.push_back(
        Json{{"id", Name(each)}, {"title", words.title}, {"explanation", words.explanation}});
  }
  return classes;
}

}  // namespace lowtide
