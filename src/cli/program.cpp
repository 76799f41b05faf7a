// The command line: api::Main.

#include <algorithm>
#include <iostream>
#include <span>
#include <thread>

#include <malloc.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "api/lowtide.h"
#include "base/text.h"
#include "cli/parser.h"
#include "cli/status_line.h"
#include "commands/run.h"
#include "commands/settings.h"
#include "storage/aws/sdk_transport.h"

namespace lowtide {
namespace {

struct Console {
  std::ostream& out;
  std::ostream& err;
  bool out_is_terminal = false;
  bool err_is_terminal = false;
};

ExitStatus Complain(const Error& error, const Console& console) {
  console.err << "lowtide: " << Printable(error.message) << '\n';
  return StatusOf(error);
}

ExitStatus Print(const CommandRun& run, bool as_json, const Console& console) {
  const bool out_is_free = !run.outcome || !run.outcome->used_stdout;
  std::ostream& stream = out_is_free ? console.out : console.err;
  if (as_json) stream << DumpJson(run.json, 2) << '\n';
  if (!run.outcome) return Complain(run.outcome.error(), console);
  if (!as_json) stream << run.outcome->text << run.ledger;
  if (!console.out.flush())
    return Complain({ErrorKind::kIo, "cannot write the output; is the disk full?"}, console);
  return run.outcome->status;
}

ExitStatus RunProgram(std::span<const std::string> words, const Console& console) {
  const auto refuse = [&](const Error& error) {
    return Print(FailedRun(error), std::ranges::contains(words, flag::kJson.spelled()), console);
  };
  Result<CommandLine> line = ParseCommandLine(words);
  if (!line) return refuse(line.error());
  if (line->command == nullptr) {
    (words.empty() ? console.err : console.out) << line->text;
    return words.empty() ? ExitStatus::kUsage : ExitStatus::kDone;
  }
  const Result<Arguments> arguments = WithSettings(std::move(line->given), *line->command);
  if (!arguments) return refuse(arguments.error());

  const CommandRun run = [&] {
    StatusLine status(console.err);
    const Progress show = [&](std::string_view text) { status.Show(text); };
    const Host host{.progress = console.err_is_terminal ? show : NoProgress,
                    .waiting = [&](std::string_view sentence) { status.Say(sentence); }};
    return RunCommand(*line->command, *arguments, host, console.out, console.out_is_terminal);
  }();
  return Print(run, arguments->Switch(flag::kJson), console);
}

}  // namespace

int api::Main(int argc, const char* const* argv) {
  ClaimAwsSdk();
  // Arrow's allocator asks for huge pages, and the kernel would clear 2 MiB for each small buffer.
  prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
  // Most of our threads wait for requests. With a heap for each, what one step of a command frees
  // would be of no use to the next.
  mallopt(M_ARENA_MAX, static_cast<int>(std::thread::hardware_concurrency()));
  const std::vector<std::string> words(argv + 1, argv + argc);
  // These hold whole listings, and give each large block back to the kernel. Work on rows reuses
  // such blocks all the time, and would be a quarter slower for it.
  if (!words.empty() && (words.front() == "audit" || words.front() == "optimize")) {
    mallopt(M_MMAP_THRESHOLD, 4 << 20);
  }
  const Console console{std::cout, std::cerr, isatty(STDOUT_FILENO) == 1,
                        isatty(STDERR_FILENO) == 1};
  return static_cast<int>(RunProgram(words, console));
}

}  // namespace lowtide
