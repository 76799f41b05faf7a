#include "usage/jobs/athena.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "usage/input/byte_stream.h"
#include "usage/jobs/json_fields.h"
#include "usage/jobs/query_shape.h"

namespace lowtide {
namespace {

using simdjson::dom::element;

/// Version 2 of the AWS CLI prints ISO 8601, and version 1 seconds since 1970.
std::optional<TimePoint> TimeOf(JsonField field) {
  if (double seconds = 0;
      field.get(seconds) == simdjson::SUCCESS && seconds > 0 && seconds < 1e11) {
    return TimePoint(Duration(static_cast<int64_t>(seconds * 1000)));
  }
  return ParseTime(TextOf(field));
}

std::optional<int64_t> BilledBytes(element execution, std::optional<int64_t> scanned) {
  const std::string_view state = TextOf(execution["Status"]["State"]);
  const std::string_view type = TextOf(execution["StatementType"]);
  bool reused = false;
  std::ignore =
      execution["Statistics"]["ResultReuseInformation"]["ReusedPreviousResult"].get(reused);
  // CREATE TABLE AS is called DDL too, and pays for what it scans.
  const bool scans_nothing = (type == "DDL" || type == "UTILITY") && scanned.value_or(0) == 0;
  if (state == "FAILED" || reused || scans_nothing || (state == "CANCELLED" && scanned == 0))
    return 0;
  if (!scanned) return std::nullopt;
  return std::max((*scanned + kMiB - 1) / kMiB, int64_t{10}) * kMiB;
}

void CollectExecutions(element value, std::vector<AthenaExecution>& executions) {
  const auto each = [&](element item) { CollectExecutions(item, executions); };
  ForEachItem(JsonField(element(value)), each);
  ForEachItem(value["QueryExecutions"], each);
  if (element one; value["QueryExecution"].get(one) == simdjson::SUCCESS) each(one);
  if (TextOf(value["QueryExecutionId"]).empty()) return;
  const std::optional<int64_t> scanned = AmountOf(value["Statistics"]["DataScannedInBytes"]);
  executions.emplace_back(
      std::string(TextOf(value["QueryExecutionId"])), QueryShape(TextOf(value["Query"])),
      std::string(TextOf(value["WorkGroup"])), TimeOf(value["Status"]["SubmissionDateTime"]),
      scanned, BilledBytes(value, scanned));
}

/// On failure, `text` holds what came before.
Result<> ReadWhole(const LogFile& file, std::string& text) {
  const std::unique_ptr<ByteStream> stream = LT_TRY(OpenUnpacked(file));
  for (std::string_view piece; !(piece = LT_TRY(stream->Next())).empty(); text += piece) {
    if (std::ssize(text) + std::ssize(piece) > kMaxAthenaFileBytes) {
      text.clear();
      return Fail(ErrorKind::kInvalid, "larger than the limit of {}; split it into several files",
                  FormatBytes(kMaxAthenaFileBytes));
    }
  }
  return {};
}

/// Returns how many documents were whole, and sets `fault` if not all were.
int64_t Parse(std::string& text, std::vector<AthenaExecution>& executions, std::string& fault) {
  text.erase(0, text.find_first_of("{["));
  text.reserve(text.size() + simdjson::SIMDJSON_PADDING);
  simdjson::dom::parser parser;
  simdjson::dom::document_stream documents;
  simdjson::error_code error = parser.parse_many(text, text.size() + 1).get(documents);
  int64_t whole = 0;
  for (auto at = documents.begin(); error == simdjson::SUCCESS && at != documents.end(); ++at) {
    element document;
    error = (*at).get(document);
    if (error != simdjson::SUCCESS) break;
    CollectExecutions(document, executions);
    ++whole;
  }
  if (error == simdjson::DEPTH_ERROR) {
    fault = fmt::format("nested deeper than the limit of {}", parser.max_depth());
  } else if (error != simdjson::SUCCESS || documents.truncated_bytes() > 0) {
    fault =
        fmt::format("the JSON is damaged or cut short after {}", Counted(whole, "whole answer"));
  }
  return whole;
}

void AddTo(std::optional<int64_t>& sum, std::optional<int64_t> value) {
  if (value) sum = std::min(sum.value_or(0) + *value, int64_t{1} << 62);
}

}  // namespace

InputReport ReadAthenaHistory(const LogFile& file, std::vector<AthenaExecution>& executions) {
  std::string text, fault;
  const Result<> read = ReadWhole(file, text);
  InputReport report;
  report.files = !text.empty() && Parse(text, executions, fault) > 0 ? 1 : 0;
  if (!read) {
    const ErrorKind kind = read.error().kind;
    const bool unreadable = kind != ErrorKind::kCorrupt && kind != ErrorKind::kInvalid;
    report.problems.push_back({file.uri(),
                               unreadable ? FileFault::kUnreadable : FileFault::kIncomplete,
                               read.error().message});
  } else if (!fault.empty()) {
    report.problems.push_back({file.uri(), FileFault::kIncomplete, fault});
  }
  return report;
}

std::optional<double> AthenaQuery::Usd(const Prices& prices) const {
  if (!bytes_billed) return std::nullopt;
  return static_cast<double>(*bytes_billed) / kTiB * prices.athena_per_tb;
}

std::optional<double> AthenaHistory::Usd(const Prices& prices) const {
  std::optional<double> usd;
  for (const AthenaQuery& query : queries) {
    if (query.bytes_billed) usd = usd.value_or(0) + *query.Usd(prices);
  }
  return usd;
}

AthenaHistory GroupAthenaQueries(const std::vector<AthenaExecution>& executions) {
  AthenaHistory history;
  std::set<std::string_view> seen;
  std::map<std::string_view, std::pair<AthenaQuery, std::optional<int64_t>>> by_shape;
  for (const AthenaExecution& run : executions) {
    if (!seen.insert(run.id).second) continue;
    if (run.submitted) history.span.Cover(*run.submitted);
    auto& [query, most_scanned] = by_shape[run.shape];
    if (++query.runs == 1 || run.bytes_scanned > most_scanned) {
      query.shape = run.shape;
      query.workgroup = run.workgroup;
      query.example_id = run.id;
      most_scanned = run.bytes_scanned;
    }
    query.runs_unknown += !run.bytes_billed;
    AddTo(query.bytes_scanned, run.bytes_scanned);
    AddTo(query.bytes_billed, run.bytes_billed);
  }
  for (auto& [shape, group] : by_shape) history.queries.push_back(std::move(group.first));
  std::ranges::stable_sort(history.queries, std::greater{}, &AthenaQuery::bytes_billed);
  return history;
}

}  // namespace lowtide
