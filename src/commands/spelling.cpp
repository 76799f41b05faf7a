#include <utility>

#include "base/setting.h"
#include "commands/flags.h"

namespace lowtide {

std::string Spelling(Setting setting) {
  // clang-format off
  switch (setting) {
    case Setting::kAbortDays: return flag::kAbortDays.spelled();
    case Setting::kAccessLogs: return flag::kAccessLogs.spelled();
    case Setting::kAll: return flag::kAll.spelled();
    case Setting::kAllObjects: return flag::kAllObjects.spelled();
    case Setting::kAllowData: return flag::kAllowData.spelled();
    case Setting::kApply: return flag::kApply.spelled();
    case Setting::kArchived: return flag::kArchived.spelled();
    case Setting::kAsOf: return flag::kAsOf.spelled();
    case Setting::kBill: return flag::kBill.spelled();
    case Setting::kBuild: return flag::kBuild.spelled();
    case Setting::kCatalog: return flag::kCatalog.spelled();
    case Setting::kChanges: return flag::kChanges.spelled();
    case Setting::kColumns: return flag::kColumns.spelled();
    case Setting::kCompact: return flag::kCompact.spelled();
    case Setting::kDeadAfter: return flag::kDeadAfter.spelled();
    case Setting::kDelete: return flag::kDelete.spelled();
    case Setting::kDrop: return flag::kDrop.spelled();
    case Setting::kEndpointUrl: return flag::kEndpointUrl.spelled();
    case Setting::kEventLogs: return flag::kEventLogs.spelled();
    case Setting::kExclude: return flag::kExclude.spelled();
    case Setting::kExpire: return flag::kExpire.spelled();
    case Setting::kFull: return flag::kFull.spelled();
    case Setting::kGlueTable: return flag::kGlueTable.spelled();
    case Setting::kHistory: return flag::kHistory.spelled();
    case Setting::kHiveStyle: return flag::kHiveStyle.spelled();
    case Setting::kHudiConfig: return flag::kHudiConfig.spelled();
    case Setting::kInclude: return flag::kInclude.spelled();
    case Setting::kJournal: return flag::kJournal.spelled();
    case Setting::kJson: return flag::kJson.spelled();
    case Setting::kKeepCommits: return flag::kKeepCommits.spelled();
    case Setting::kKeepHours: return flag::kKeepHours.spelled();
    case Setting::kKeepVersions: return flag::kKeepVersions.spelled();
    case Setting::kKey: return flag::kKey.spelled();
    case Setting::kLimit: return flag::kLimit.spelled();
    case Setting::kMaxBytes: return flag::kMaxBytes.spelled();
    case Setting::kMaxCommits: return flag::kMaxCommits.spelled();
    case Setting::kMaxDeleteBytes: return flag::kMaxDeleteBytes.spelled();
    case Setting::kMaxTagReads: return flag::kMaxTagReads.spelled();
    case Setting::kMinCommits: return flag::kMinCommits.spelled();
    case Setting::kNoUpkeep: return flag::kNoUpkeep.spelled();
    case Setting::kNoncurrentDays: return flag::kNoncurrentDays.spelled();
    case Setting::kOnly: return flag::kOnly.spelled();
    case Setting::kOrderBy: return flag::kOrderBy.spelled();
    case Setting::kOrphans: return flag::kOrphans.spelled();
    case Setting::kOrphansAfter: return flag::kOrphansAfter.spelled();
    case Setting::kOutput: return flag::kOutput.spelled();
    case Setting::kPartitionBy: return flag::kPartitionBy.spelled();
    case Setting::kPrices: return flag::kPrices.spelled();
    case Setting::kProfile: return flag::kProfile.spelled();
    case Setting::kQueriesPerDay: return flag::kQueriesPerDay.spelled();
    case Setting::kRegion: return flag::kRegion.spelled();
    case Setting::kRequesterPays: return flag::kRequesterPays.spelled();
    case Setting::kResource: return flag::kResource.spelled();
    case Setting::kSave: return flag::kSave.spelled();
    case Setting::kSchema: return flag::kSchema.spelled();
    case Setting::kShortenRecovery: return flag::kShortenRecovery.spelled();
    case Setting::kShortenRetention: return flag::kShortenRetention.spelled();
    case Setting::kSince: return flag::kRowsSince.spelled();
    case Setting::kSortBy: return flag::kSortBy.spelled();
    case Setting::kSse: return flag::kSse.spelled();
    case Setting::kSseKmsKeyId: return flag::kSseKmsKeyId.spelled();
    case Setting::kTableVersion: return flag::kTableVersion.spelled();
    case Setting::kText: return flag::kText.spelled();
    case Setting::kTimelineZone: return flag::kTimelineZone.spelled();
    case Setting::kTo: return flag::kTo.spelled();
    case Setting::kType: return flag::kType.spelled();
    case Setting::kWait: return flag::kWait.spelled();
    case Setting::kWhere: return flag::kWhere.spelled();
    case Setting::kWriters: return flag::kWriters.spelled();
  }
  // clang-format on
  std::unreachable();
}

}  // namespace lowtide
