#include "base/finding_words.h"

#include <algorithm>
#include <utility>

namespace lowtide {

FindingWords WordsFor(FindingId id) {
  switch (id) {
    case FindingId::kAbandonedOutput:
      return {"Failed jobs left temporary files",
              "A job that died left its output in a working folder such as _temporary/. No query "
              "reads these files, and S3 bills for them.",
              "Add a lifecycle rule that expires such folders."};
    case FindingId::kArchiveBloat:
      return {"Hudi's archive has too many files",
              "Hudi moves old commits into an archive, which has grown to many small files. "
              "Whatever lists or reads the archive is slower and makes more requests.",
              "Set the job's options so that it writes fewer, larger archive files."};
    case FindingId::kArchivedLiveData:
      return {"Table files are in archive storage",
              "Files that a table needs are in an S3 archive class such as Glacier, or will be "
              "moved to one. A query that reaches such a file fails.",
              "Restore the files to a readable class, and keep the table out of the archive rule."};
    case FindingId::kColdData:
      return {"Old data could be stored more cheaply",
              "Files over 90 days old are in a costlier storage class than they need. The saving "
              "is an estimate, as cheaper classes charge for each read.",
              "Review the rules that lowtide lifecycle plan proposes for cold data."};
    case FindingId::kCorruptInstant:
      return {"A commit's record is unreadable",
              "A file in which Hudi records a finished commit is empty or damaged. Jobs and "
              "queries that read it may fail.",
              "Restore that file from an old object version or a backup. Do not delete it."};
    case FindingId::kDamagedFile:
      return {"A data file is damaged",
              "A file that the table needs cannot be read. A query that reaches it fails or misses "
              "rows.",
              "Restore the file from an old object version or a backup."};
    case FindingId::kDamagedTable:
      return {"A table's metadata is unreadable",
              "The files that describe the table cannot be read, so its engine may not open it. "
              "lowtide treats all of its files as needed.",
              "Restore the metadata from an old object version or a backup."};
    case FindingId::kDeadWrite:
      return {"A failed write was never rolled back",
              "A Hudi job began a write and stopped before committing it. Its files are billed, "
              "and it can stop Hudi from archiving and compacting.",
              "Roll the write back with lowtide rollback."};
    case FindingId::kDeleteMarkers:
      return {"Delete markers are piling up",
              "In a versioned bucket, each deletion leaves a marker. Markers cost little to store, "
              "but many of them slow down every listing.",
              "Add a lifecycle rule that removes expired delete markers."};
    case FindingId::kDeletedTable:
      return {"A deleted table can still be recovered",
              "Only old object versions are left of a table. They are billed, and once they are "
              "removed the table is gone for good.",
              "If the deletion was a mistake, bring the table back with lowtide undelete."};
    case FindingId::kDoubledKeys:
      return {"Record keys appear more than once",
              "The table holds several rows for one record key. Queries return each of them, and "
              "an update may change only one.",
              "Remove the extra rows with Spark's repair_deduplicate procedure."};
    case FindingId::kEphemeralData:
      return {"Logs and query results are kept for ever",
              "EMR logs, Athena results and Spark event logs are seldom read after a few weeks, "
              "but no lifecycle rule deletes them.",
              "Add a lifecycle rule that expires them."};
    case FindingId::kFullTableListing:
      return {"A job lists partitions that it does not use",
              "A job or query lists far more of a table's partitions than it reads or writes. Each "
              "listing is a billed request, at 12.5 times the price of a read.",
              "Have it get the list of files from Hudi's metadata table."};
    case FindingId::kHotPath:
      return {"One path gets a large share of the requests",
              "The same file or folder is requested again and again, as when a job polls it or "
              "does not cache it. Each request is billed.",
              "Find the job behind the role that is named, and have it ask less often."};
    case FindingId::kIncompleteUploads:
      return {"Unfinished uploads are still billed",
              "A multipart upload that never finished keeps its parts. S3 bills for them, though "
              "no listing of objects shows them.",
              "Add a lifecycle rule that aborts unfinished uploads."};
    case FindingId::kKmsWithoutBucketKey:
      return {"KMS is called for every object",
              "The bucket encrypts with KMS and has no S3 Bucket Key, so each read and write also "
              "pays for a KMS request.",
              "Turn on the Bucket Key in the bucket's default encryption."};
    case FindingId::kLifecycleArchivesLiveData:
      return {"A lifecycle rule will archive table files",
              "A rule moves files that a table needs to an archive class such as Glacier. Queries "
              "on the table will then fail.",
              "Narrow the rule so that it leaves the table out."};
    case FindingId::kLifecycleDeletesLiveData:
      return {"A lifecycle rule will delete table files",
              "A rule deletes files by their age, but a table needs its files however old they "
              "are. The table will lose rows or stop opening.",
              "Disable the rule, or narrow it so that it leaves the table out."};
    case FindingId::kLifecycleExpiresDataset:
      return {"A lifecycle rule will delete data outside tables",
              "A rule deletes files that belong to no Hudi, Iceberg or Delta table. That may be "
              "intended, but lowtide cannot tell who reads them.",
              "Check that nothing needs these files after they expire."};
    case FindingId::kLongTimeline:
      return {"A table's commit history is too long",
              "Hudi lists its recent commits (the timeline) for each write and query. Old commits "
              "are not being archived, so that list gets slower and costs more.",
              "Remove what blocks archiving, then run lowtide archive."};
    case FindingId::kMetadataMismatch:
      return {"Hudi's list of files is out of step",
              "Hudi's metadata table lists other files than the table really has. Queries that "
              "trust the list can fail, or return wrong rows.",
              "Rebuild the metadata table."};
    case FindingId::kMetadataUncompacted:
      return {"Hudi's metadata table needs compacting",
              "Hudi's metadata table, its index of files, has piled up log files. Each write and "
              "query that uses it must read them all.",
              "Remove what blocks its compaction, such as a failed write, then compact it."};
    case FindingId::kMissingFiles:
      return {"Files that a table needs are missing",
              "The table's metadata names files that are no longer there. Queries fail, or "
              "silently return fewer rows.",
              "Bring the files back with lowtide undelete while their old versions remain."};
    case FindingId::kMissingIndex:
      return {"An index would save reads",
              "Without this index in Hudi's metadata table, queries or upserts open files that "
              "they could skip.",
              "Turn the index on in the job's options."};
    case FindingId::kNatBytes:
      return {"S3 traffic may be passing through a NAT gateway",
              "The region pays for bytes through NAT gateways. Any of them that go to or from S3 "
              "would be free through a gateway endpoint.",
              "Add an S3 gateway endpoint to each VPC that runs jobs."};
    case FindingId::kNoMetadataTable:
      return {"A table has no index of its files",
              "Without Hudi's metadata table, each query lists the partitions in S3 to find its "
              "files. Each listing is a billed request.",
              "Turn the metadata table on, for the job and for its readers."};
    case FindingId::kNoPartitionPruning:
      return {"A query reads every partition",
              "The query has no filter that Spark can match to the partition columns, so it reads "
              "the whole table. That is paid for in cluster time.",
              "Add a filter on the partition column itself."};
    case FindingId::kNoncurrentVersions:
      return {"Old object versions are still billed",
              "A versioned bucket keeps each deleted or overwritten object as an old (noncurrent) "
              "version. S3 bills for it until a lifecycle rule removes it.",
              "Add a lifecycle rule that expires old versions."};
    case FindingId::kOldSavepoint:
      return {"An old savepoint is keeping files",
              "A Hudi savepoint keeps every file needed to return to one commit. Until it is "
              "deleted, those files cannot be cleaned.",
              "If you will not return to that commit, delete the savepoint."};
    case FindingId::kOrphanedFiles:
      return {"Data files belong to no commit",
              "These files lie in a table's folder, but no commit names them. Failed jobs leave "
              "such orphans, and ordinary cleaning never deletes them.",
              "Delete them with the orphans step of lowtide optimize."};
    case FindingId::kOutdatedHudi:
      return {"A table is in an old Hudi format",
              "The table's format dates from before Hudi 0.14, so it lacks later fixes to listing "
              "and pruning. lowtide can do little or nothing to such a table.",
              "Upgrade the job's Hudi, which upgrades the table at its next write."};
    case FindingId::kOverwrittenFiles:
      return {"Table files were overwritten",
              "A file has another size than the table recorded, so something else wrote over it. "
              "Queries can fail, or return wrong rows.",
              "Restore the file's earlier version, and stop whatever wrote over it."};
    case FindingId::kReplacedFilesRevived:
      return {"Replaced rows have come back",
              "A clustering or overwrite replaced these files, but Hudi archived that commit "
              "before they were deleted. Queries see their old rows again.",
              "Overwrite those partitions with the right rows."};
    case FindingId::kRequestsPerCommit:
      return {"A job makes too many requests per commit",
              "For each commit, the job reads and lists Hudi's own files far more often than is "
              "usual. Each request is billed.",
              "Shorten the table's commit history, and compact its metadata table."};
    case FindingId::kSmallFiles:
      return {"Data is split into many small files",
              "A query makes requests and starts work for each file that it reads, so many small "
              "files are slower and cost more than a few large ones.",
              "Merge them into larger files, if they are read often enough to repay it."};
    case FindingId::kThrottling:
      return {"S3 is throttling requests",
              "S3 answered \"503 Slow Down\" because one prefix got too many requests at once. "
              "Those answers are free, but jobs wait or fail.",
              "Have the job send fewer requests at once."};
    case FindingId::kTwinFiles:
      return {"One write left two copies of a file",
              "A Spark task ran twice, and both copies of its file remain. A query may read the "
              "copy that was never committed.",
              "Remove the copy that the commit does not name."};
    case FindingId::kUncleanedFiles:
      return {"A table keeps files that it no longer needs",
              "Updates and compactions replaced these files, and they are older than the history "
              "that the table keeps. Nothing has deleted them, so they are billed.",
              "Delete them with lowtide clean."};
    case FindingId::kUncompactedLogs:
      return {"Updates are piling up in log files",
              "A merge-on-read table keeps updates in log files until a compaction merges them. "
              "Until then, each query must read and merge them all.",
              "Merge them with lowtide compact."};
    case FindingId::kUnsupportedTable:
      return {"A table uses a feature that lowtide lacks",
              "Nothing need be wrong with the table, but lowtide cannot do all of its work there. "
              "It deletes nothing that it does not understand.",
              "Maintain this table with its own engine."};
    case FindingId::kUnusedDataset:
      return {"Data seems to be unused",
              "Nothing was written here for 90 days, and the access logs show no read of the data.",
              "Ask its owner whether it can be archived or deleted."};
    case FindingId::kWrongBloomFilter:
      return {"A bloom filter misses keys",
              "A file's bloom filter says that keys are absent which the file holds. An upsert "
              "then adds a second row instead of updating the first.",
              "Rebuild the index, or rewrite the file."};
    case FindingId::kWrongRecordIndex:
      return {"The record index is wrong",
              "Hudi's index from record keys to files does not match the data. Upserts can double "
              "rows, and lookups can miss them.",
              "Drop the record index, and let the job build it again."};
    case FindingId::kWrongStatistics:
      return {"Column statistics are wrong",
              "The least and greatest values recorded for a file do not match its rows. A query "
              "can then skip a file that it needs, and miss rows.",
              "Rebuild the column statistics."};
  }
  std::unreachable();
}

std::vector<FindingId> AllFindingIds() {
  std::vector<FindingId> ids;
  for (int i = 0; !Name(static_cast<FindingId>(i)).empty(); ++i) {
    ids.push_back(static_cast<FindingId>(i));
  }
  std::ranges::sort(ids, {}, [](FindingId id) { return Name(id); });
  return ids;
}

}  // namespace lowtide
