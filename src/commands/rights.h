#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "storage/aws/iam.h"
#include "storage/location.h"

namespace lowtide {

/// One IAM action, and whether the caller has it at a location.
struct Right {
  std::string action;
  std::string on;               ///< "metadata" or "data", where a policy may tell them apart.
  std::optional<bool> allowed;  ///< Null if it could not be found out.
  bool simulated = false;       ///< IAM's simulator said so, and no request to S3.
  std::string why_unknown;

  std::string Name() const { return on.empty() ? action : action + " on " + on; }
};

/// Commands that need the same rights, as docs/reference/rights.md groups them.
struct CommandRights {
  std::string commands;
  std::vector<std::string> denied;  ///< The names of rights.
  std::vector<std::string> unknown;
};

/// Tries each read once, and asks IAM's simulator about the rest. It changes nothing.
std::vector<Right> FindRights(const Location& location, Connector& connector,
                              Result<Caller>& caller);

/// The rights to take a job's lock in the DynamoDB table `table`, by IAM's simulator.
std::vector<Right> FindLockRights(Result<Caller>& caller, const std::string& region,
                                  const std::string& table);

std::vector<CommandRights> JudgeCommands(const std::vector<Right>& rights);

}  // namespace lowtide
