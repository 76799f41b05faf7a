#include "cli/command.h"

namespace lowtide {

ExitStatus StatusOf(const Error& error) {
  switch (error.kind) {
    case ErrorKind::kInvalid:
      return ExitStatus::kUsage;
    case ErrorKind::kRefused:
    case ErrorKind::kUnsupported:
      return ExitStatus::kRefused;
    default:
      return ExitStatus::kFailed;
  }
}

Result<Location> Invocation::Open(std::string_view name) const {
  return connector.OpenExisting(arguments.Text(name));
}

Result<Prices> Invocation::prices() const {
  if (arguments.Has("prices")) return LoadPrices(arguments.Text("prices"), connector.Region());
  return BuiltInPrices(connector.Region());
}

Flags CommonFlags() {
  return {{"json", "", "Print one JSON object"},
          {"config", "FILE", "Settings to read in place of ./lowtide.toml"},
          {"prices", "FILE", "Prices to use in place of the built-in ones"},
          {"profile", "NAME", "AWS profile"},
          {"region", "REGION", "The bucket's region, which is otherwise discovered"},
          {"endpoint-url", "URL", "An S3-compatible server"}};
}

}  // namespace lowtide
