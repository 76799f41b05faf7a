#include "audit/table_audit.h"

#include <utility>

#include "base/text.h"

namespace lowtide {
namespace {

TableStatus StatusAfter(ErrorKind kind) {
  if (kind == ErrorKind::kUnsupported) return TableStatus::kUnsupported;
  return kind == ErrorKind::kCorrupt || kind == ErrorKind::kNotFound ? TableStatus::kDamaged
                                                                     : TableStatus::kUnreadable;
}

// For a format that has not explained its own failure.
void Explain(const Error& error, const std::string& uri, lake::Review& review) {
  const TableStatus status = StatusAfter(error.kind);
  if (!review.findings.empty() || status == TableStatus::kUnreadable) return;
  if (status == TableStatus::kUnsupported) {
    review.findings.push_back(
        {.id = FindingId::kUnsupportedTable,
         .table = uri,
         .summary = fmt::format("The table's cost is counted, but {}.", error.message),
         .evidence = {{"reasons", {error.message}}},
         .fix = {.advice = "Leave this table's upkeep to its own engine. All of its files count as "
                           "needed, and lowtide deletes none.",
                 .can_wait = true}});
    return;
  }
  review.findings.push_back(DamagedMetadata(uri, error));
}

void MarkReferenced(const OpenedTables& opened, size_t table, FileClasses& classes,
                    TableAudit& audit) {
  const Location& root = opened.roots[table].site.root;
  if (!opened.references.Touches(root.prefix())) return;
  for (const ObjectInfo& file : classes.files()) {
    for (const Reference& reference : opened.references.Of(root.Key(file.key))) {
      const bool sibling = reference.table == table;
      audit.is_borrowed_from = audit.is_borrowed_from || !sibling;
      // What a sibling format can lose, it classes itself. If it cannot be read, nothing does.
      const bool unread = opened.unread.contains(reference.table);
      if (reference.need != lake::Need::kUntilCleaned) {
        classes.Assign(file, ClassOf(reference.need));
      } else if (!sibling || unread) {
        classes.Assign(file, ByteClass::kRetained);
      }
    }
  }
}

void Add(lake::Review review, TableAudit& audit) {
  if (audit.name.empty()) audit.name = std::move(review.name);
  if (!audit.version) {
    audit.version = review.version;
    audit.type = std::move(review.type);
  }
  if (audit.retention.is_null()) {
    audit.retention = std::move(review.retention);
    audit.retention_in_words = std::move(review.retention_in_words);
  }
  if (!audit.shape) {
    audit.shape = std::move(review.shape);
    audit.is_changeable = review.is_changeable;
  }
  audit.kind += (audit.kind.empty() || review.kind.empty() ? "" : ", ") + review.kind;
  audit.avoidable_usd += review.avoidable_usd;
  audit.findings.append_range(std::move(review.findings));
  audit.notes.append_range(std::move(review.notes));
}

}  // namespace

Finding DamagedMetadata(const std::string& uri, const Error& error) {
  return {
      .id = FindingId::kDamagedTable,
      .severity = Severity::kDanger,
      .table = uri,
      .summary = error.message + ". Until that is fixed, all of its files count as needed.",
      .evidence = {{"cause", error.message}},
      .fix = {.command =
                  error.kind == ErrorKind::kNotFound ? "lowtide undelete " + ShellQuote(uri) : "",
              .advice = "Restore that file from an old object version, a replica or a backup."}};
}

ByteClass ClassOf(lake::Need need) {
  switch (need) {
    case lake::Need::kLive:
      return ByteClass::kLive;
    case lake::Need::kRetained:
      return ByteClass::kRetained;
    case lake::Need::kMetadata:
      return ByteClass::kMetadata;
    case lake::Need::kUntilCleaned:
      return ByteClass::kOther;
  }
  std::unreachable();
}

Result<TableAudit> AuditTable(OpenedTables& opened, size_t table, const Tally& tally,
                              const Pricing& pricing, ColdFinder& cold) {
  auto& [site, tables] = opened.roots[table];
  TableAudit audit;
  audit.uri = site.root.Uri();
  FileClasses classes(LT_TRY(site.files("")));
  MarkReferenced(opened, table, classes, audit);
  for (const auto& [index, each] : tables) {
    const std::shared_ptr<const lake::TableFormat>& format = opened.formats.all[index];
    audit.formats.emplace_back(format->name());
    lake::Review review;
    const Result<> read =
        each ? (*each)->Audit(classes, pricing, review) : std::unexpected(each.error());
    if (!read) {
      for (const ObjectInfo& file : classes.files()) {
        if (file.key.starts_with(format->metadata_folder())) {
          classes.Assign(file, ByteClass::kMetadata);
        }
      }
      Explain(read.error(), audit.uri, review);
      if (audit.status == TableStatus::kAudited || audit.status == TableStatus::kUnsupported) {
        audit.status = StatusAfter(read.error().kind);
        audit.error = read.error().message;
      }
    }
    if (!audit.shape) audit.shape_from = format;
    Add(std::move(review), audit);
  }
  audit.storage = Storage(tally);
  classes.AddTo(audit.storage);
  if (audit.status == TableStatus::kAudited) cold.AddTable(table, classes);
  return audit;
}

}  // namespace lowtide
