#include <algorithm>
#include <map>
#include <ranges>

#include <fmt/ranges.h>

#include "base/text.h"
#include "commands/commands.h"
#include "commands/description.h"

namespace lowtide {
namespace {

/// The words that can follow the start of a command line, such as "" or "lifecycle plan".
std::map<std::string, std::vector<std::string>> WordsAfter() {
  std::map<std::string, std::vector<std::string>> words = {{"", {"--help", "--version"}}};
  for (const Command& command : AllCommands()) {
    std::string start;
    for (const std::string_view word : Split(command.name, ' ')) {
      if (!std::ranges::contains(words[start], word)) words[start].emplace_back(word);
      start += fmt::format("{}{}", start.empty() ? "" : " ", word);
    }
    for (const Flag& flag : FlagsOf(command)) words[start].push_back(flag.spelled());
  }
  return words;
}

/// Of the flags whose value is one of a few words.
std::map<std::string, std::string> ChoicesByFlag() {
  std::map<std::string, std::string> choices;
  for (const auto& [name, flag] : AllFlags()) {
    if (flag.kind != flag::Kind::kChoice) continue;
    choices.emplace(name, fmt::format("{}", fmt::join(Split(flag.choices, '|'), " ")));
  }
  return choices;
}

std::string BashScript() {
  std::string script = R"(_lowtide() {
  local words='' line='' i
  for ((i = 1; i < COMP_CWORD; i++)); do line+="${COMP_WORDS[i]} "; done
  case "${line:- }" in
)";
  for (const auto& [flag, choices] : ChoicesByFlag()) {
    script += fmt::format("    *' --{} ') words='{}' ;;\n", flag, choices);
  }
  const auto words = WordsAfter();
  // Backwards, so that "lifecycle plan" comes before "lifecycle".
  for (const auto& [start, next] : words | std::views::reverse) {
    const bool flags = !start.empty() && next.front().starts_with('-');
    script += fmt::format("    '{} '{}words='{}' ;;\n", start,
                          flags ? "*) [[ ${COMP_WORDS[COMP_CWORD]} == -* ]] && " : ") ",
                          fmt::join(next, " "));
  }
  return script +
         "  esac\n  COMPREPLY=($(compgen -W \"$words\" -- "
         "\"${COMP_WORDS[COMP_CWORD]}\"))\n}\ncomplete -o default -F _lowtide lowtide\n";
}

std::string FishScript() {
  const auto choices = ChoicesByFlag();
  std::string script;
  for (const auto& [start, next] : WordsAfter()) {
    const std::string when =
        start.empty() ? "__fish_use_subcommand"
                      : fmt::format("__fish_seen_subcommand_from {}", Split(start, ' ').back());
    for (const std::string& word : next) {
      std::string what = word.starts_with("--") ? "-l " + word.substr(2) : "-f -a " + word;
      if (const auto found = choices.find(word.substr(2)); found != choices.end()) {
        what += fmt::format(" -x -a '{}'", found->second);
      }
      script += fmt::format("complete -c lowtide -n '{}' {}\n", when, what);
    }
  }
  return script;
}

Result<Outcome> RunCompletions(const Invocation& invocation) {
  const std::string shell = Lower(invocation.arguments.Text("SHELL"));
  std::string script;
  if (shell == "bash") script = BashScript();
  if (shell == "zsh") script = "autoload -U +X bashcompinit && bashcompinit\n" + BashScript();
  if (shell == "fish") script = FishScript();
  if (script.empty()) return Fail(ErrorKind::kInvalid, "'{}' is not one of bash, zsh, fish", shell);
  return Outcome{.json = {{"script", script},
                          {"commands", DescribeCommands()},
                          {"findings", DescribeFindings()},
                          {"classes", DescribeByteClasses()}},
                 .text = script};
}

}  // namespace

Command CompletionsCommand() {
  return {.name = "completions",
          .summary = "Print the script that completes commands and flags in a shell",
          .example = "source <(lowtide completions bash)",
          .positionals = {{"SHELL", "bash, zsh or fish"}},
          .run = RunCompletions};
}

}  // namespace lowtide
