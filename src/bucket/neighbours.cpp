#include "bucket/neighbours.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/parallel.h"
#include "base/setting.h"
#include "base/text.h"
#include "bucket/losses.h"
#include "bucket/opened_tables.h"

namespace lowtide {
namespace {

// What one location has to tell the others.
struct Borrower {
  const Location* location = nullptr;
  std::shared_ptr<OpenedTables> tables;
  References of_lost_metadata;
  std::vector<std::string> unknown;
  std::string unread;

  bool has_news() const {
    return !tables->references.empty() || !tables->in_other_stores.empty() ||
           !of_lost_metadata.empty() || !unknown.empty() || !unread.empty();
  }
};

Borrower ReadBorrower(const Listed& listed) {
  Borrower borrower{listed.location, OpenTables(*listed.location, *listed.census)};
  borrower.unknown = borrower.tables->unknown;
  for (const ListGap& gap : listed.census->gaps) {
    borrower.unknown.push_back(
        fmt::format("Whether a table in {} needs files elsewhere is unknown: {}.",
                    listed.location->store().Uri(gap.prefix), gap.error.message));
  }
  if (listed.survey == nullptr) return borrower;
  borrower.of_lost_metadata = ReferencesOfLostMetadata(*listed.survey);
  borrower.unread = WhoseNeedsAreUnknown(*listed.survey);
  return borrower;
}

void Tell(Borrower& from, const Location& location, OpenedTables& to) {
  OpenedTables& tables = *from.tables;
  OpenedTables::Neighbours& neighbours = to.neighbours;
  std::map<uint32_t, uint32_t> numbers;
  // `skip` is the length of what comes before a key.
  const auto add = [&](const References& taken, size_t skip, References& references) {
    for (const References::ByKey* kind : {&taken.files(), &taken.folders()}) {
      for (const auto& [key, of_key] : *kind) {
        for (Reference reference : of_key) {
          const auto [number, is_new] = numbers.try_emplace(
              reference.table, static_cast<uint32_t>(to.roots.size() + neighbours.tables.size()));
          if (is_new) neighbours.tables.push_back(tables.UriOf(reference.table));
          reference.table = number->second;
          references.Add(std::string_view(key).substr(skip), reference);
        }
      }
    }
  };
  const std::string bucket = location.store().Uri("");
  const std::string start = bucket + location.prefix();
  if (bucket == from.location->store().Uri("")) {
    add(tables.references.Take(location.prefix()), 0, to.references);
  } else {
    add(tables.in_other_stores.Take(start), bucket.size(), to.references);
  }
  add(from.of_lost_metadata.Take(start), 0, neighbours.of_lost_metadata);
  if (!numbers.empty()) neighbours.locations.insert(from.location->Uri());

  to.unknown.append_range(from.unknown);
  for (const auto& [table, cause] : tables.hiding_references) {
    neighbours.hiding_references.emplace(tables.UriOf(table), cause);
  }
  if (neighbours.unread.empty()) neighbours.unread = from.unread;
}

void TellOfUnlisted(const Unlisted& unlisted, OpenedTables& to) {
  to.neighbours.refusals.push_back(fmt::format(
      "{} could not be read, and a table there may need files in the other locations, as a clone "
      "does: {}. Fix that or, if none does, leave it out with {} {}.",
      unlisted.uri, unlisted.error.message, Setting::kExclude,
      ShellQuote(EscapeGlob(unlisted.uri))));
  to.neighbours.unread = fmt::format("a table in {}, which could not be read", unlisted.uri);
  to.unknown.push_back(fmt::format(
      "Whether a table in {} needs files elsewhere is unknown, as it could not be read.",
      unlisted.uri));
}

}  // namespace

Result<> ShareNeeds(std::span<const Listed> listed, std::span<const Unlisted> unlisted,
                    size_t at_once) {
  if (listed.size() + unlisted.size() < 2) return {};
  std::vector<Borrower> borrowers = LT_TRY(ParallelMap(
      listed, at_once, [](const Listed& each) { return Result<Borrower>(ReadBorrower(each)); }));
  for (Borrower& from : borrowers) {
    for (const Unlisted& each : unlisted) TellOfUnlisted(each, *from.tables);
    if (!from.has_news()) continue;
    for (const Borrower& to : borrowers) {
      if (&to != &from) Tell(from, *to.location, *to.tables);
    }
  }
  return {};
}

}  // namespace lowtide
