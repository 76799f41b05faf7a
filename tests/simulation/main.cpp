// simulate FIRST LAST   runs those seeds, and prints the first failure's trace
// simulate SEED         prints that seed's trace

#include <csignal>
#include <cstdio>

#include <unistd.h>

#include "base/text.h"
#include "simulation/scenario.h"

namespace lowtide::simulation {
namespace {

constexpr int kMaxFailures = 40;
constexpr int kSeedsPerReplay = 100;

std::string crash_report;  // Made beforehand, as a signal handler may not allocate.

void ReportCrash(int /*signal*/) {
  std::ignore = write(STDOUT_FILENO, crash_report.data(), crash_report.size());
  _exit(1);
}

int Replay(int64_t seed) {
  Tally tally;
  const SeedOutcome outcome = Scenarios().Run(seed, tally, /*traces=*/true);
  fmt::print("{}seed {}: {}\n", outcome.trace, seed, outcome.failure.value_or("passed"));
  return outcome.failure ? 1 : 0;
}

int RunRange(int64_t first, int64_t last) {
  Scenarios scenarios;
  Tally tally;
  Tally uncounted;
  std::vector<int64_t> failed;
  for (const int signal : {SIGSEGV, SIGABRT}) std::ignore = std::signal(signal, ReportCrash);
  int64_t seed = first;
  for (; seed <= last && failed.size() < kMaxFailures; ++seed) {
    crash_report = fmt::format("seed {}: crashed; replay it in a debugger\n", seed);
    SeedOutcome outcome = scenarios.Run(seed, tally, /*traces=*/false);
    if (seed % kSeedsPerReplay == 0 && !outcome.failure &&
        scenarios.Run(seed, uncounted, /*traces=*/false).digest != outcome.digest) {
      outcome.failure = "a second run made other requests";
    }
    if (!outcome.failure) continue;
    failed.push_back(seed);
    fmt::print("seed {}: {}\n", seed, *outcome.failure);
    std::ignore = std::fflush(stdout);
  }
  if (!failed.empty()) Replay(failed.front());
  for (const auto& [what, count] : tally) fmt::print("{:>10} {}\n", count, what);
  fmt::print("simulation: seeds {} to {}, {} failed\n", first, seed - 1, failed.size());
  return failed.empty() ? 0 : 1;
}

}  // namespace
}  // namespace lowtide::simulation

int main(int argc, char** argv) {
  const int64_t first = argc > 1 ? lowtide::ParseInteger(argv[1]).value_or(-1) : -1;
  const int64_t last = argc > 2 ? lowtide::ParseInteger(argv[2]).value_or(-1) : first;
  if (first < 0 || last < first || argc > 3) {
    fmt::print(stderr, "usage: simulate FIRST_SEED LAST_SEED, or simulate SEED for its trace\n");
    return 2;
  }
  return argc == 2 ? lowtide::simulation::Replay(first)
                   : lowtide::simulation::RunRange(first, last);
}
