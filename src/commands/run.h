#pragma once

#include <functional>
#include <iosfwd>
#include <memory>
#include <optional>
#include <string>

#include "commands/command.h"
#include "spread/cluster.h"

namespace lowtide {

/// What the program that runs a command can lend it.
struct Host {
  Progress progress = NoProgress;
  /// Once it is true, requests fail unsent. That leaves a table as a kill would, but frees its
  /// lock.
  std::function<bool()> stopped;
  std::optional<Workers> workers;
  std::shared_ptr<Input> rows;
  /// Told why a long wait has begun, which must show even where progress does not. Else `progress`.
  Progress waiting;
};

/// With the store options in `arguments`.
std::unique_ptr<Connector> Connect(const Arguments& arguments,
                                   const std::function<bool()>& stopped);

/// What a command said and what it spent, whether or not it failed.
struct CommandRun {
  Result<Outcome> outcome;
  /// The command's JSON, or its error, with "schema" and "requests".
  Json json;
  std::string ledger;  ///< One line; empty if no store was used.
};

/// Runs one command without printing its outcome. Data that streams goes to `out`. Nothing is
/// thrown.
CommandRun RunCommand(const Command& command, const Arguments& arguments, const Host& host,
                      std::ostream& out, bool out_is_terminal = false);
/// For a command that could not start.
CommandRun FailedRun(const Error& error);

}  // namespace lowtide
