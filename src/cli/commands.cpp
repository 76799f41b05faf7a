#include "cli/commands.h"

namespace lowtide {

const std::vector<Command>& AllCommands() {
  static const std::vector<Command> kCommands = {
      TimelineCommand(),
  };
  return kCommands;
}

}  // namespace lowtide
