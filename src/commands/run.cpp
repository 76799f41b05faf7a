#include "commands/run.h"

#include <exception>

#include "base/text_table.h"
#include "commands/history.h"
#include "commands/undo.h"
#include "cost/requests_ledger.h"
#include "hudi/table/commit/lock.h"

namespace lowtide {
namespace {

constexpr int kJsonSchema = 1;

Json ErrorJson(const Error& error) {
  return {{"schema", kJsonSchema},
          {"error", {{"status", static_cast<int>(StatusOf(error))}, {"message", error.message}}}};
}

class HostClock final : public Clock {
 public:
  explicit HostClock(const Host& host) : say_(host.waiting ? host.waiting : host.progress) {}
  TimePoint Now() const override { return SystemClock().Now(); }
  void Sleep(Duration duration) override { SystemClock().Sleep(duration); }
  void SayWhyWaiting(std::string_view sentence) override { say_(sentence); }

 private:
  Progress say_;
};

Result<Outcome> Guarded(const Command& command, const Invocation& invocation) {
  try {
    // A bad --prices file must stop the command before it changes anything.
    LT_TRY(invocation.prices());
    const TimePoint started = invocation.clock.Now();
    Outcome outcome = LT_TRY(command.run(invocation));
    ReportUndo(command, invocation, started, outcome);
    RecordApplied(command, invocation, started, outcome);
    return outcome;
  } catch (const std::bad_alloc&) {
    return Fail(ErrorKind::kIo, "out of memory; run it on a smaller location, or with more memory");
  } catch (const std::exception& error) {
    return Fail(ErrorKind::kIo, "{}", error.what());
  }
}

}  // namespace

std::unique_ptr<Connector> Connect(const Arguments& arguments,
                                   const std::function<bool()>& stopped) {
  const Connector::Gate gate = [stopped](const Call& call) -> Result<> {
    if (!stopped() || (call.writes() && call.key.ends_with(kLockPath))) return {};
    return Fail(ErrorKind::kIo, "interrupted");
  };
  StoreOptions options;
  for (const auto& [name, flag] : AllFlags()) {
    if (flag.store_text != nullptr) options.*flag.store_text = arguments.Text(name);
    if (flag.store_switch != nullptr) options.*flag.store_switch = arguments.Switch(name);
  }
  return std::make_unique<Connector>(std::move(options), SystemClock(), stopped ? gate : nullptr);
}

CommandRun FailedRun(const Error& error) { return {std::unexpected(error), ErrorJson(error)}; }

CommandRun RunCommand(const Command& command, const Arguments& arguments, const Host& host,
                      std::ostream& out, bool out_is_terminal) {
  const std::unique_ptr<Connector> connected = Connect(arguments, host.stopped);
  Connector& connector = *connected;
  std::optional<Cluster> cluster;
  if (host.workers) cluster.emplace(*host.workers, connector.options());
  HostClock clock(host);
  const Invocation invocation{arguments,
                              connector,
                              clock,
                              host.progress,
                              out,
                              out_is_terminal,
                              cluster ? &*cluster : nullptr,
                              host.rows};
  CommandRun run{.outcome = Guarded(command, invocation)};
  if (run.outcome) {
    run.json = {{"schema", kJsonSchema}};
    // An ordered object copies its values when it grows, and a report can be large.
    run.json.get_ref<Json::object_t&>().reserve(run.outcome->json.size() + 2);
    for (auto& [key, value] : run.outcome->json.items()) run.json[key] = std::move(value);
  } else {
    run.json = ErrorJson(run.outcome.error());
  }
  if (connector.used()) {
    const Prices prices = invocation.prices().value_or(BuiltInPrices(connector.Region()));
    RequestCounts requests = connector.requests();
    if (cluster) requests += cluster->requests();
    run.json["requests"] = LedgerJson(requests, prices);
    run.ledger = LedgerText(requests, prices, !connector.Region().empty());
    if (!prices.label.empty()) run.ledger += Paragraph(prices.label);
  }
  return run;
}

}  // namespace lowtide
