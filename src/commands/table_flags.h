#pragma once

#include <memory>

#include "base/result.h"
#include "commands/command.h"
#include "hudi/cluster/cluster.h"
#include "hudi/table/commit/guard.h"
#include "hudi/table/job/liveness.h"
#include "hudi/table/job/retention.h"

// The flag groups that table commands share. Read them from `arguments.ForTable(table.uri())`.

namespace lowtide {

/// The retention policies, of which one can be given.
Flags KeepFlags();
Flags RetentionFlags();
Flags AgeFlags();
/// A command that takes these takes AgeFlags too.
Flags ChangeFlags();
/// --max-delete-bytes and --journal alone, for a command that deletes outside tables.
Flags DeletionFlags();

/// What to keep, for a table of any format.
Result<RetentionRequest> ReadRetentionRequest(const Arguments& arguments);
/// The file given for the table itself, or else the one for the whole location.
Result<std::optional<HudiConfig>> ReadHudiConfig(const Arguments& arguments);
/// The request, with what only Hudi has. Checks the values of the job's retention options.
Result<RetentionOptions> ReadRetentionFlags(const Arguments& arguments);
Result<Ages> ReadAgeFlags(const Arguments& arguments);
Result<std::optional<TimelineZone>> ReadZone(const Arguments& arguments);
/// Includes the Ages. Refuses job's options on liveness, or on the lock, that cannot be followed.
Result<ChangeOptions> ReadChangeFlags(const Arguments& arguments, std::shared_ptr<Journal> journal);
/// The same for a command on one table, with its connector and a journal of its own.
Result<ChangeOptions> ReadChangeFlags(const Invocation& invocation);

/// With the job's options.
Result<ClusterOptions> ReadClusterFlags(const Arguments& arguments);

/// The run's one journal, at --journal or in the state folder. Touches no file yet.
std::shared_ptr<Journal> OpenJournal(const Invocation& invocation);
/// `result`, with the journal's path after the message of a run that failed part-way.
Result<> WithJournal(const Journal& journal, Result<> result);
/// Adds "journal", its path or null, and a line of text if anything was recorded.
void ReportJournal(const Journal& journal, Outcome& outcome);
/// Completes `outcome`, which tells of a plan to rewrite files of `table` and, if it was `applied`,
/// of the result. Otherwise it adds the flags that applying needs.
Result<Outcome> ReportRewrite(const Table& table, const ChangeOptions& change, Outcome outcome,
                              bool applied, bool has_work);

}  // namespace lowtide
