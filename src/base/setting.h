#pragma once

#include <string>

namespace lowtide {

/// What the user can set, for a message or a printed command that names it. No layer below
/// commands/ knows how a flag is spelled: fmt::format("give {}", Setting::kTimelineZone).
enum class Setting {
  kAbortDays,
  kAccessLogs,
  kAll,
  kAllObjects,
  kAllowData,
  kApply,
  kArchived,
  kAsOf,
  kBill,
  kBuild,
  kCatalog,
  kChanges,
  kColumns,
  kCompact,
  kDeadAfter,
  kDelete,
  kDrop,
  kEndpointUrl,
  kEventLogs,
  kExclude,
  kExpire,
  kFull,
  kGlueTable,
  kHistory,
  kHiveStyle,
  kHudiConfig,
  kInclude,
  kJournal,
  kJson,
  kKeepCommits,
  kKeepHours,
  kKeepVersions,
  kKey,
  kLimit,
  kMaxBytes,
  kMaxCommits,
  kMaxDeleteBytes,
  kMaxTagReads,
  kMinCommits,
  kNoUpkeep,
  kNoncurrentDays,
  kOnly,
  kOrderBy,
  kOrphans,
  kOrphansAfter,
  kOutput,
  kPartitionBy,
  kPrices,
  kProfile,
  kQueriesPerDay,
  kRegion,
  kRequesterPays,
  kResource,
  kSave,
  kSchema,
  kShortenRecovery,
  kShortenRetention,
  kSince,
  kSortBy,
  kSse,
  kSseKmsKeyId,
  kTableVersion,
  kText,
  kTimelineZone,
  kTo,
  kType,
  kWait,
  kWhere,
  kWriters,
};

/// The flag, as the user types it. commands/spelling.cpp defines this from the flags' declarations.
std::string Spelling(Setting setting);

inline std::string format_as(Setting setting) { return Spelling(setting); }

}  // namespace lowtide
