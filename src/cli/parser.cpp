#include "cli/parser.h"

#include <map>
#include <sstream>
#include <vector>

#include <CLI/CLI.hpp>

#include "base/text.h"
#include "base/version.h"

namespace lowtide {
namespace {

void AddFlags(CLI::App& app, const Flags& flags, const std::string& heading) {
  for (const Flag& flag : flags) {
    const std::string name = flag.spelled();
    if (app.get_option_no_throw(name) != nullptr) continue;  // Groups can overlap.
    CLI::Option* option = nullptr;
    if (flag.is_switch()) {
      option = app.add_flag(name)->disable_flag_override();
    } else {
      option = app.add_option(name)->type_name(std::string(flag.value));
      if (flag.repeats) option->take_all();
    }
    option->description(std::string(flag.help))->group(heading);
  }
}

CLI::App* AddCommand(CLI::App& program, const Command& command) {
  const std::vector<std::string_view> words = Split(command.name, ' ');
  CLI::App* parent = &program;
  if (words.size() > 1) {
    const std::string group(words.front());
    parent = program.get_subcommand_no_throw(group);
    if (parent == nullptr) parent = program.add_subcommand(group)->require_subcommand(1);
    const std::string so_far = parent->get_description();
    parent->description(so_far.empty() ? fmt::format("A bucket's {} rules: {}", group, words.back())
                                       : fmt::format("{} | {}", so_far, words.back()));
  }
  CLI::App* app = parent->add_subcommand(std::string(words.back()), command.summary);
  app->footer("Example:\n  " + command.example);
  for (const Positional& positional : command.positionals) {
    CLI::Option* option = app->add_option(positional.name)
                              ->description(positional.help)
                              ->required(positional.required);
    if (positional.repeats) option->expected(1, -1)->allow_extra_args()->take_all();
  }
  for (const Flags& flags : command.flags) AddFlags(*app, flags, "FLAGS");
  AddFlags(*app, CommonFlags(), "COMMON FLAGS");
  return app;
}

FlagValues GivenTo(const CLI::App& app) {
  FlagValues given;
  for (const CLI::Option* option : app.get_options()) {
    if (option->count() > 0) given[option->get_single_name()] = option->results();
  }
  return given;
}

std::string Unexpected(const CLI::App& app, const std::string& word) {
  if (word.starts_with("--")) return fmt::format("'{}' is not a flag of this command", word);
  const bool takes_command = app.get_require_subcommand_min() > 0;
  return fmt::format("'{}' is not {}", word, takes_command ? "a command" : "expected here");
}

std::string UsageMistake(const CLI::App& program, const CLI::ParseError& error) {
  std::string path = "lowtide";
  const CLI::App* app = &program;
  while (!app->get_subcommands().empty()) {
    app = app->get_subcommands().front();
    path += " " + app->get_name();
  }
  // A mistyped word also leaves a required one missing, which is the less useful thing to say.
  const std::vector<std::string> unknown = app->remaining();
  const std::string cause = unknown.empty() ? error.what() : Unexpected(*app, unknown.front());
  return fmt::format("{}; see '{} --help'", cause, path);
}

}  // namespace

Result<CommandLine> ParseCommandLine(std::span<const std::string> words) {
  CLI::App program(
      "Finds what a data lake on S3 wastes, says what that costs, and removes it safely.",
      "lowtide");
  program.require_subcommand(1);
  program.footer(
      "To start:\n  lowtide audit s3://bucket/prefix\n\nOnly upsert and delete change anything "
      "without --apply.\n'lowtide COMMAND --help' lists a command's flags.");
  program.set_version_flag("--version", fmt::format("lowtide {}", Version()));
  program.get_formatter()->enable_footer_formatting(false);
  std::vector<CLI::App*> apps;
  for (const Command& command : AllCommands()) apps.push_back(AddCommand(program, command));
  if (words.empty()) return CommandLine{.text = program.help()};

  try {
    program.parse(std::vector<std::string>(words.rbegin(), words.rend()));
  } catch (const CLI::Success& done) {
    std::ostringstream text;
    program.exit(done, text, text);
    return CommandLine{.text = text.str()};
  } catch (const CLI::ParseError& error) {
    return Fail(ErrorKind::kInvalid, "{}", UsageMistake(program, error));
  }
  const size_t chosen = std::ranges::find_if(apps, &CLI::App::parsed) - apps.begin();
  return CommandLine{.command = &AllCommands()[chosen], .given = GivenTo(*apps[chosen])};
}

}  // namespace lowtide
