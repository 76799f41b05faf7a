#include "report/baseline.h"

#include <algorithm>
#include <cmath>

#include <fmt/ranges.h>

#include "base/enums.h"
#include "base/setting.h"
#include "base/text_table.h"
#include "base/units.h"
#include "lake/byte_class_words.h"
#include "report/findings.h"
#include "report/history/words.h"

namespace lowtide {
namespace {

using Stored = AuditSummary::Stored;
using FindingList = std::vector<std::pair<AuditSummary::FindingKey, AuditSummary::Findings>>;

constexpr size_t kDifferencesShown = 5;

void SummariseFindings(const Json& findings, AuditSummary& summary) {
  for (const Json& finding : findings) {
    std::optional<std::string> table;
    if (finding.contains("location")) table = finding["location"];
    if (!finding.at("table").is_null()) table = finding["table"];
    AuditSummary::Findings& known = summary.findings[{finding.at("id"), table}];
    if (known.severity.empty()) known.severity = finding.at("severity");
    if (const Json& usd = finding.at("usd_per_month"); !usd.is_null()) {
      known.usd = known.usd.value_or(0) + usd.get<double>();
    }
    SummariseFindings(finding.at("effects"), summary);
  }
}

/// Throws if a key is absent or of another type.
AuditSummary Summarise(const Json& audit) {
  AuditSummary summary{
      .record = RecordOf(audit), .time = audit.at("time"), .complete = audit.at("complete")};
  std::set<std::string> uris(summary.record.unread.begin(), summary.record.unread.end());
  uris.insert_range(std::views::keys(summary.record.locations));
  summary.location = fmt::format("{}", fmt::join(uris, ", "));
  for (const Json& each : audit.value("locations", Json::array())) {
    summary.prices.insert(DumpJson(each.at("prices")));
  }
  if (summary.prices.empty()) summary.prices.insert(DumpJson(audit.at("prices")));
  summary.avoidable_storage_usd = audit.at("avoidable_usd_per_month");
  summary.avoidable_usd = audit.at("bill").at("avoidable_usd_per_month");
  for (const std::string part : {"storage", "requests", "spark", "athena"}) {
    const Json& usd = audit["bill"].at(part + "_usd_per_month");
    if (!usd.is_null()) summary.usd_by_part[part] = usd;
  }
  for (const auto& [name, stored] : audit.at("storage").items()) {
    summary.by_class[name] = {stored.at("bytes"), stored.at("usd_per_month")};
  }
  for (const Json& table : audit.at("tables")) {
    Stored& sum = summary.by_table[table.at("uri")];
    for (const Json& stored : table.at("storage")) sum.bytes += stored.at("bytes").get<int64_t>();
    sum.usd = table.at("usd_per_month");
  }
  SummariseFindings(audit.at("findings"), summary);
  return summary;
}

/// Dangers first, then by dollars.
FindingList OnlyIn(const AuditSummary& audit, const AuditSummary& other) {
  FindingList list;
  for (const auto& finding : audit.findings) {
    if (!other.findings.contains(finding.first)) list.emplace_back(finding);
  }
  std::ranges::stable_sort(list, std::greater{}, [](const auto& finding) {
    return std::pair(finding.second.severity == "danger", finding.second.usd);
  });
  return list;
}

Json FindingsJson(const FindingList& findings) {
  Json list = Json::array();
  for (const auto& [key, finding] : findings) {
    list.push_back({{"id", key.first},
                    {"severity", finding.severity},
                    {"table", OrNull(key.second)},
                    {"usd_per_month", OrNull(finding.usd)}});
  }
  return list;
}

template <typename T>
Json BeforeAndAfter(T before, T after) {
  return {{"before", before}, {"after", after}, {"change", after - before}};
}

std::string SignedBytes(int64_t change) { return (change < 0 ? "" : "+") + FormatBytes(change); }

}  // namespace

Result<AuditSummary> SummariseAudit(const Json& audit) {
  try {
    if (audit.value("schema", 1) == 1) return Summarise(audit);
    return Fail(ErrorKind::kInvalid, "written by another version of lowtide; audit again");
  } catch (const Json::exception&) {
    return Fail(ErrorKind::kInvalid,
                "not what 'lowtide audit {}' prints; save that output to a file, and give it",
                Setting::kJson);
  }
}

AuditChanges::AuditChanges(AuditSummary before, AuditSummary after)
    : before_(std::move(before)), after_(std::move(after)) {
  for (const auto& [part, usd] : after_.usd_by_part) {
    if (before_.usd_by_part.contains(part)) parts_.push_back(part);
  }
}

double AuditChanges::Usd(const AuditSummary& audit) const {
  double usd = 0;
  for (const std::string& part : parts_) usd += audit.usd_by_part.at(part);
  return usd;
}

double AuditChanges::AvoidableUsd(const AuditSummary& audit) const {
  const bool same_parts =
      std::max(before_.usd_by_part.size(), after_.usd_by_part.size()) == parts_.size();
  return same_parts ? audit.avoidable_usd : audit.avoidable_storage_usd;
}

std::vector<std::string> AuditChanges::Caveats() const {
  std::vector<std::string> caveats;
  if (before_.location != after_.location) {
    caveats.push_back(fmt::format("The baseline is of another location, {}.", before_.location));
  }
  if (!before_.complete || !after_.complete) {
    caveats.emplace_back(
        "One of the audits is incomplete, so what seems new or gone may only have been unseen.");
  }
  if (before_.prices != after_.prices) caveats.emplace_back("The audits used different prices.");
  if (std::max(before_.usd_by_part.size(), after_.usd_by_part.size()) > parts_.size()) {
    caveats.push_back(
        fmt::format("They had different logs, so the dollars compared are for {} alone.",
                    fmt::join(parts_, " and ")));
  }
  return caveats;
}

std::vector<AuditChanges::StoredChange> AuditChanges::Changed(
    const std::map<std::string, Stored>& before, const std::map<std::string, Stored>& after) {
  std::map<std::string, StoredChange> by_name;
  for (const auto& [name, stored] : before) by_name[name].before = stored;
  for (const auto& [name, stored] : after) by_name[name].after = stored;
  std::vector<StoredChange> changes;
  for (const auto& [name, change] : by_name) {
    if (change.before != change.after) changes.push_back({name, change.before, change.after});
  }
  std::ranges::stable_sort(changes, std::greater{}, [](const StoredChange& change) {
    return std::abs(change.after.value_or(Stored()).usd - change.before.value_or(Stored()).usd);
  });
  return changes;
}

Json AuditChanges::ToJson() const {
  const auto changes = [](std::string_view key, const std::vector<StoredChange>& changed) {
    Json list = Json::array();
    for (const auto& [name, before, after] : changed) {
      const Stored from = before.value_or(Stored()), to = after.value_or(Stored());
      list.push_back({{key, name},
                      {"status", !before  ? "new"
                                 : !after ? "gone"
                                          : "changed"},
                      {"bytes", BeforeAndAfter(from.bytes, to.bytes)},
                      {"usd_per_month", BeforeAndAfter(from.usd, to.usd)}});
    }
    return list;
  };
  Json by_part = Json::object();
  for (const std::string& part : parts_) {
    by_part[part] = BeforeAndAfter(before_.usd_by_part.at(part), after_.usd_by_part.at(part));
  }
  return {{"time", before_.time},
          {"usd_per_month", BeforeAndAfter(Usd(before_), Usd(after_))},
          {"avoidable_usd_per_month", BeforeAndAfter(AvoidableUsd(before_), AvoidableUsd(after_))},
          {"by_part", by_part},
          {"storage_change", lowtide::ToJson(Compare(before_.record, after_.record))},
          {"classes", changes("class", Changed(before_.by_class, after_.by_class))},
          {"tables", changes("uri", Changed(before_.by_table, after_.by_table))},
          {"new_findings", FindingsJson(OnlyIn(after_, before_))},
          {"resolved_findings", FindingsJson(OnlyIn(before_, after_))},
          {"notes", Caveats()}};
}

std::string AuditChanges::Summary() const {
  const Cents in_all = ToCents(Usd(after_)) - ToCents(Usd(before_));
  const CostChange of_storage = Compare(before_.record, after_.record);
  const Cents beside_storage = ToCents(Usd(after_) - Usd(before_) - of_storage.total());
  std::string causes = InWords(InCents(of_storage, in_all - beside_storage));
  if (beside_storage != 0) {
    causes += fmt::format(" Requests and jobs {} {}.", beside_storage < 0 ? "took off" : "added",
                          FormatCents(std::abs(beside_storage)));
  }
  std::string text = fmt::format(
      "Since {}, the monthly bill went from {} to {} ({}), and its avoidable part from {} to {}. "
      "{} {} new, {} resolved.",
      before_.time, FormatUsd(Usd(before_)), FormatUsd(Usd(after_)),
      SignedUsd(static_cast<double>(in_all) / 100), FormatUsd(AvoidableUsd(before_)),
      FormatUsd(AvoidableUsd(after_)), causes,
      Counted(std::ssize(OnlyIn(after_, before_)), "finding is", "findings are"),
      FormatCount(std::ssize(OnlyIn(before_, after_))));
  for (const std::string& caveat : Caveats()) text += ' ' + caveat;
  return text;
}

std::string AuditChanges::ToText(bool everything) const {
  const auto shown = std::views::take(everything ? INT32_MAX : kDifferencesShown);
  const auto size = [](const std::optional<Stored>& stored) {
    return stored ? FormatBytes(stored->bytes) : "-";
  };
  std::string text = Paragraph(Summary());
  const auto add = [&](std::string heading, const std::vector<StoredChange>& changes) {
    TextTable table({std::move(heading), ">Before", ">After", ">Change", ">A month"});
    for (const auto& [name, before, after] : changes | shown) {
      const Stored from = before.value_or(Stored()), to = after.value_or(Stored());
      table.Add({name, size(before), size(after), SignedBytes(to.bytes - from.bytes),
                 SignedUsd(to.usd - from.usd)});
    }
    if (!table.empty()) text += '\n' + table.Render(2);
  };
  std::vector<StoredChange> classes = Changed(before_.by_class, after_.by_class);
  for (StoredChange& change : classes) {
    if (const auto known = FromName<ByteClass>(change.name)) change.name = WordsFor(*known).title;
  }
  add("What is stored", classes);
  add("Table", Changed(before_.by_table, after_.by_table));

  TextTable findings({"", "", "", ""});
  for (const auto& [status, list] :
       {std::pair("new", OnlyIn(after_, before_)), {"resolved", OnlyIn(before_, after_)}}) {
    for (const auto& [key, finding] : list | shown) {
      const std::optional<FindingId> id = FromName<FindingId>(key.first);
      findings.Add(
          {status, finding.severity, id ? Titled(*id) : key.first, key.second.value_or("")});
    }
  }
  return findings.empty() ? text : text + '\n' + findings.Render(2);
}

}  // namespace lowtide
