#pragma once

#include <iosfwd>
#include <span>
#include <string>

#include "cli/command.h"

namespace lowtide {

struct Console {
  std::ostream& out;
  std::ostream& err;
  bool out_is_terminal = false;
  bool err_is_terminal = false;
};

/// What a command said and what it spent, whether or not it failed.
struct CommandRun {
  Result<Outcome> outcome;
  /// The command's JSON, or its error, with "schema" and "requests".
  Json json;
  std::string ledger;  ///< One line; empty if no store was used.
};

/// Runs one command without printing its outcome. Nothing is thrown.
CommandRun RunCommand(const Command& command, const Arguments& arguments, const Progress& progress,
                      const Console& console);

/// The whole program. `words` leave out its name.
ExitStatus RunProgram(std::span<const std::string> words, const Console& console);

}  // namespace lowtide
