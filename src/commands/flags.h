#pragma once

#include "commands/flag.h"
#include "storage/connector.h"

// Every flag. The command line, lowtide.toml and the completions read these declarations, and
// ./dev docs writes Python's keywords and the command reference from them.

namespace lowtide::flag {

// Every command

inline constexpr Flag kJson("json", "", Kind::kSwitch, Scope::kRun, Reuse::kNever,
                            "Print one JSON object");
inline constexpr Flag kConfig("config", "FILE", Kind::kFile, Scope::kCommandLine,
                              Reuse::kInPlansAndCommands,
                              "Settings to read in place of ./lowtide.toml");
inline constexpr Flag kPrices("prices", "FILE", Kind::kFile, Scope::kRun, Reuse::kNever,
                              "Prices to use in place of the built-in ones");
inline constexpr Flag kProfile =
    Flag("profile", "NAME", Kind::kText, Scope::kRun, Reuse::kInCommands, "AWS profile")
        .Sets(&StoreOptions::profile);
inline constexpr Flag kRegion =
    Flag("region", "REGION", Kind::kText, Scope::kRun, Reuse::kInCommands,
         "The bucket's region, which is otherwise discovered")
        .Sets(&StoreOptions::region);
inline constexpr Flag kEndpointUrl = Flag("endpoint-url", "URL", Kind::kText, Scope::kRun,
                                          Reuse::kInCommands, "An S3-compatible server")
                                         .Sets(&StoreOptions::endpoint_url);
inline constexpr Flag kRequesterPays =
    Flag("requester-pays", "", Kind::kSwitch, Scope::kRun, Reuse::kInCommands,
         "Accept the charges of a requester-pays bucket")
        .Sets(&StoreOptions::requester_pays);
inline constexpr Flag kSse =
    Flag("sse", "AES256|aws:kms", Kind::kChoice, Scope::kRun, Reuse::kInPlansAndCommands,
         "Ask for this encryption with each write, as a bucket may demand")
        .OneOf("AES256|aws:kms|aws:kms:dsse")
        .Sets(&StoreOptions::sse);

// Which tables

inline constexpr Flag kAllBuckets("all-buckets", "", Kind::kSwitch, Scope::kCommandLine,
                                  Reuse::kNever,
                                  "Every bucket of the account, beside any LOCATION");
inline constexpr Flag kInclude =
    Flag("include", "GLOB", Kind::kList, Scope::kLocation, Reuse::kInPlans,
         "Only the tables whose path matches, such as 'sales/*'")
        .Repeated();
inline constexpr Flag kExclude = Flag("exclude", "GLOB", Kind::kList, Scope::kLocation,
                                      Reuse::kInPlans, "Leave out the tables whose path matches")
                                     .Repeated();
inline constexpr Flag kCatalog("catalog", "glue|URL", Kind::kText, Scope::kRun, Reuse::kInPlans,
                               "Where Iceberg tables are registered: Glue, or a REST catalog");

// What a table keeps

inline constexpr Flag kKeepCommits("keep-commits", "N", Kind::kInteger, Scope::kTable,
                                   Reuse::kInPlans,
                                   "Keep enough history to query the last N commits");
inline constexpr Flag kKeepVersions("keep-versions", "N", Kind::kInteger, Scope::kTable,
                                    Reuse::kInPlans,
                                    "Keep the last N versions of each Hudi data file");
inline constexpr Flag kKeepHours("keep-hours", "N", Kind::kInteger, Scope::kTable, Reuse::kInPlans,
                                 "Keep enough history to query the last N hours");
inline constexpr Flag kMinCommits("min-commits", "N", Kind::kInteger, Scope::kTable,
                                  Reuse::kInPlans,
                                  "Archiving leaves N commits on Hudi's timeline (default 20)");
inline constexpr Flag kMaxCommits(
    "max-commits", "N", Kind::kInteger, Scope::kTable, Reuse::kInPlans,
    "Archiving starts above N commits on Hudi's timeline (default 30)");
inline constexpr Flag kShortenRetention(
    "shorten-retention", "", Kind::kSwitch, Scope::kTable, Reuse::kInPlans,
    "Let a --keep-* flag for many tables keep less history than a table is set to");
inline constexpr Flag kHudiConfig("hudi-config", "FILE", Kind::kJobOptions, Scope::kTable,
                                  Reuse::kInPlans,
                                  "The job's Hudi options: properties, hudi-defaults.conf or JSON");
inline constexpr Flag kDeadAfter(
    "dead-after", "DURATION", Kind::kDuration, Scope::kTable, Reuse::kInPlans,
    "An unfinished write counts as failed once idle this long (default 2d)");
inline constexpr Flag kOrphansAfter(
    "orphans-after", "DURATION", Kind::kDuration, Scope::kTable, Reuse::kInPlans,
    "A file that no commit wrote counts as orphaned at this age (default 3d)");

// Making a change

inline constexpr Flag kApply("apply", "", Kind::kSwitch, Scope::kCommandLine, Reuse::kNever,
                             "Make the change; without it, only print the plan");
inline constexpr Flag kWriters =
    Flag("writers", "HOW", Kind::kChoice, Scope::kTable, Reuse::kNever,
         "What the table's jobs are doing: paused (none runs), running (lowtide only cleans), lock "
         "(they take the lock in --hudi-config) or storage-lock (they take Hudi's lock on S3)")
        .OneOf("paused|running|lock|storage-lock");
inline constexpr Flag kWait(
    "wait", "DURATION", Kind::kDuration, Scope::kTable, Reuse::kNever,
    "How long to wait for a gap in the job's writes, or for its lock (default 5m)");
inline constexpr Flag kTimelineZone(
    "timeline-zone", "ZONE", Kind::kText, Scope::kTable, Reuse::kInPlans,
    "The time zone of the table's job, such as UTC, Asia/Jakarta or +07:00");
inline constexpr Flag kSseKmsKeyId =
    Flag("sse-kms-key-id", "ID", Kind::kText, Scope::kRun, Reuse::kInPlans,
         "Encrypt what is written with this KMS key")
        .Sets(&StoreOptions::sse_kms_key_id);
inline constexpr Flag kMaxDeleteBytes("max-delete-bytes", "SIZE", Kind::kSize, Scope::kTable,
                                      Reuse::kInPlans, "Refuse a plan that deletes more than this");
inline constexpr Flag kJournal(
    "journal", "FILE", Kind::kFile, Scope::kRun, Reuse::kNever,
    "Record deletions here (default: a new file in ~/.local/state/lowtide/journals)");

// optimize

inline constexpr Flag kSave("save", "PLAN", Kind::kFile, Scope::kRun, Reuse::kNever,
                            "Write the plan to a file, for review");
inline constexpr Flag kPlan("plan", "PLAN", Kind::kFile, Scope::kRun, Reuse::kNever,
                            "Do just what a saved plan says, or refuse if it is out of date");
inline constexpr Flag kAlso =
    Flag("also", "STEPS", Kind::kList, Scope::kLocation, Reuse::kInPlans,
         "Also run these steps: any of tier,purge,orphans,compact,cluster,index")
        .Repeated();
inline constexpr Flag kOnly =
    Flag("only", "STEPS", Kind::kList, Scope::kLocation, Reuse::kInPlans,
         "Run only these steps (default lifecycle,rollback,clean,archive)")
        .Repeated();

// lifecycle and purge

inline constexpr Flag kNoncurrentDays(
    "noncurrent-days", "N", Kind::kInteger, Scope::kLocation, Reuse::kInPlans,
    "Keep old object versions for N days, to undo deletions (default 7)");
inline constexpr Flag kAbortDays("abort-days", "N", Kind::kInteger, Scope::kLocation,
                                 Reuse::kInPlans,
                                 "Abort uploads that are unfinished after N days (default 1)");
inline constexpr Flag kAllObjects("all-objects", "", Kind::kSwitch, Scope::kLocation,
                                  Reuse::kInPlans,
                                  "Cover every object in the location, not only the tables");
inline constexpr Flag kShortenRecovery(
    "shorten-recovery", "", Kind::kSwitch, Scope::kLocation, Reuse::kInPlans,
    "Allow fewer days to undo a deletion than an existing rule gives");
inline constexpr Flag kExpire =
    Flag("expire", "PREFIX=DAYS", Kind::kList, Scope::kLocation, Reuse::kInPlans,
         "Delete a folder's files at this age, as in logs/=30, or a prefix's, as in logs/2025*=30")
        .Repeated();
inline constexpr Flag kAllowData(
    "allow-data", "", Kind::kSwitch, Scope::kRun, Reuse::kInPlans,
    "Let --expire delete Parquet, ORC or Avro files that are in no table");
inline constexpr Flag kRules(
    "rules", "FILE", Kind::kFile, Scope::kRun, Reuse::kNever,
    "Rules in place of the bucket's: JSON, XML, a Terraform plan or a CloudFormation template");
inline constexpr Flag kResource("resource", "NAME", Kind::kText, Scope::kRun, Reuse::kNever,
                                "Which of the resources in --rules has this bucket's rules");
inline constexpr Flag kTier("tier", "", Kind::kSwitch, Scope::kLocation, Reuse::kNever,
                            "Also move cold data to a cheaper class that needs no restore");
inline constexpr Flag kMaxTagReads("max-tag-reads", "N", Kind::kInteger, Scope::kRun, Reuse::kNever,
                                   "Read the tags of at most N files of each table (default 1000)");
inline constexpr Flag kExport = Flag("export", "FORMAT", Kind::kChoice, Scope::kRun, Reuse::kNever,
                                     "Print all rules as json, terraform or cloudformation")
                                    .OneOf("json|terraform|cloudformation");

// audit

inline constexpr Flag kAll("all", "", Kind::kSwitch, Scope::kRun, Reuse::kNever,
                           "Print every table and finding, not one screen");
inline constexpr Flag kInventory("inventory", "MANIFEST", Kind::kLocation, Scope::kRun,
                                 Reuse::kNever,
                                 "An S3 Inventory, or its folder, in place of a listing");
inline constexpr Flag kAccessLogs("access-logs", "LOCATION", Kind::kLocation, Scope::kRun,
                                  Reuse::kInPlans,
                                  "S3 server access logs, to price requests by table");
inline constexpr Flag kEventLogs("event-logs", "LOCATION", Kind::kLocation, Scope::kRun,
                                 Reuse::kNever, "Spark event logs and Athena's query history");
inline constexpr Flag kBill("bill", "LOCATION", Kind::kLocation, Scope::kRun, Reuse::kNever,
                            "AWS's Cost and Usage Report, to compare with and take rates from");
inline constexpr Flag kQueriesPerDay(
    "queries-per-day", "N", Kind::kNumber, Scope::kTable, Reuse::kNever,
    "How many queries a day have no partition filter, to judge indexes without logs");
inline constexpr Flag kHtml("html", "FILE", Kind::kFile, Scope::kRun, Reuse::kNever,
                            "Also write the report as one web page");
inline constexpr Flag kPrometheus("prometheus", "FILE", Kind::kFile, Scope::kRun, Reuse::kNever,
                                  "Also write metrics in Prometheus's text format");
inline constexpr Flag kCsv(
    "csv", "FILE", Kind::kFile, Scope::kRun, Reuse::kNever,
    "Also write a row for each table and dataset, safe to open in a spreadsheet");
inline constexpr Flag kHistory("history", "LOCATION", Kind::kLocation, Scope::kRun, Reuse::kNever,
                               "Record an applied plan in this folder, for later audits to check");
inline constexpr Flag kFailOnDanger("fail-on-danger", "", Kind::kSwitch, Scope::kRun, Reuse::kNever,
                                    "Exit 4 if any finding is a danger to data");
inline constexpr Flag kBaseline("baseline", "REPORT.json", Kind::kFile, Scope::kRun, Reuse::kNever,
                                "Show what changed since this output of audit --json");
inline constexpr Flag kFailOver("fail-over", "USD", Kind::kNumber, Scope::kRun, Reuse::kNever,
                                "Exit 4 if more than this is avoidable each month");

// Logs

inline constexpr Flag kSince("since", "TIME", Kind::kTimeOrAge, Scope::kRun, Reuse::kInPlans,
                             "Start of the window: 2026-01-15, 2026-01-15T10:00Z, or 7d (ago)");
inline constexpr Flag kUntil("until", "TIME", Kind::kTimeOrAge, Scope::kRun, Reuse::kInPlans,
                             "End of the window; that moment is not included");
inline constexpr Flag kCompareSince("compare-since", "TIME", Kind::kTimeOrAge, Scope::kRun,
                                    Reuse::kNever, "Start of a window to compare with");
inline constexpr Flag kCompareUntil("compare-until", "TIME", Kind::kTimeOrAge, Scope::kRun,
                                    Reuse::kNever,
                                    "End of the window to compare with (default --since)");
inline constexpr Flag kCompare("compare", "LOCATION", Kind::kLocation, Scope::kRun, Reuse::kNever,
                               "Other logs to compare with");

// scan

inline constexpr Flag kWhere("where", "EXPR", Kind::kText, Scope::kTable, Reuse::kNever,
                             "A SQL condition on the rows");
inline constexpr Flag kColumns = Flag("columns", "A,B", Kind::kList, Scope::kTable, Reuse::kNever,
                                      "Only these columns, in this order")
                                     .Repeated();
inline constexpr Flag kAsOf("as-of", "TIME", Kind::kTime, Scope::kTable, Reuse::kNever,
                            "The table as it was at a commit time, or a date and time");
inline constexpr Flag kRowsSince("since", "TIME", Kind::kTime, Scope::kTable, Reuse::kNever,
                                 "Only rows that were last written after this time");
inline constexpr Flag kLimit("limit", "N", Kind::kInteger, Scope::kTable, Reuse::kNever,
                             "Stop after this many rows");
inline constexpr Flag kOutput("output", "FILE", Kind::kFile, Scope::kRun, Reuse::kNever,
                              "Write the rows to a .parquet, .csv, .jsonl or .arrow file. CSV "
                              "holds the exact values: for Excel, add --spreadsheet");
inline constexpr Flag kSpreadsheet(
    "spreadsheet", "", Kind::kSwitch, Scope::kRun, Reuse::kNever,
    "In CSV, put ' before text that a spreadsheet would run as a formula or convert");
inline constexpr Flag kExplain("explain", "", Kind::kSwitch, Scope::kRun, Reuse::kNever,
                               "Run the scan, and show which files it skipped and what it cost");
inline constexpr Flag kTotals(
    "totals", "", Kind::kSwitch, Scope::kRun, Reuse::kNever,
    "With --explain --json, size the whole table even if that takes requests");
inline constexpr Flag kNoPrune("no-prune", "", Kind::kSwitch, Scope::kTable, Reuse::kNever,
                               "List and read everything, to check or compare");

// Table services

inline constexpr Flag kArchived("archived", "", Kind::kSwitch, Scope::kTable, Reuse::kNever,
                                "Include the commits that Hudi has archived");
inline constexpr Flag kDeep(
    "deep", "", Kind::kSwitch, Scope::kTable, Reuse::kNever,
    "Also read every live file, and check its keys, statistics and bloom filters");
inline constexpr Flag kOrphans("orphans", "", Kind::kSwitch, Scope::kTable, Reuse::kNever,
                               "Also delete data files that no commit wrote, as failed jobs leave");
inline constexpr Flag kFull("full", "", Kind::kSwitch, Scope::kTable, Reuse::kNever,
                            "Look at every partition, not only those written since the last clean");
inline constexpr Flag kMinLogs("min-logs", "N", Kind::kInteger, Scope::kTable, Reuse::kNever,
                               "Skip file groups with fewer than N log files (default 1)");
inline constexpr Flag kMaxBytes(
    "max-bytes", "SIZE", Kind::kSize, Scope::kTable, Reuse::kNever,
    "The most that a new compaction reads; the files that gain most go first");
inline constexpr Flag kTargetSize(
    "target-size", "SIZE", Kind::kSize, Scope::kTable, Reuse::kInPlans,
    "Cluster the files under half this size into files of this size (default 120MB)");
inline constexpr Flag kSortBy =
    Flag("sort-by", "A,B", Kind::kList, Scope::kTable, Reuse::kInPlans,
         "Cluster rows in the order of these columns, those of large files too")
        .Repeated();
inline constexpr Flag kTo(
    "to", "TIME", Kind::kTime, Scope::kCommandLine, Reuse::kNever,
    "The commit to return to: its commit time, or the last by a date and time");
inline constexpr Flag kBuild =
    Flag("build", "A,B", Kind::kList, Scope::kTable, Reuse::kNever,
         "Build these indexes: any of files, column_stats, bloom_filters and record_index")
        .Repeated();
inline constexpr Flag kDrop =
    Flag("drop", "A,B", Kind::kList, Scope::kTable, Reuse::kNever,
         "Remove these indexes; removing files removes the whole metadata table")
        .Repeated();
inline constexpr Flag kCompact("compact", "", Kind::kSwitch, Scope::kTable, Reuse::kNever,
                               "Merge the log files of the metadata table");
inline constexpr Flag kCreate("create", "INSTANT|latest", Kind::kText, Scope::kTable, Reuse::kNever,
                              "Make a savepoint of this commit, so that cleaning keeps its files");
inline constexpr Flag kComment("comment", "TEXT", Kind::kText, Scope::kTable, Reuse::kNever,
                               "Why the savepoint is made");
inline constexpr Flag kDelete("delete", "INSTANT", Kind::kText, Scope::kTable, Reuse::kNever,
                              "Delete this commit's savepoint");
inline constexpr Flag kRun(
    "run", "JOURNAL", Kind::kFile, Scope::kRun, Reuse::kNever,
    "Restore what one run of lowtide deleted, from the journal that it named");

// upsert and delete

inline constexpr Flag kDryRun("dry-run", "", Kind::kSwitch, Scope::kRun, Reuse::kNever,
                              "Show the inserts, updates, files and cost, and change nothing");
inline constexpr Flag kNoUpkeep("no-upkeep", "", Kind::kSwitch, Scope::kTable, Reuse::kNever,
                                "Do not compact, clean or archive after the commit");
inline constexpr Flag kGlueTable("glue-table", "DB.TABLE", Kind::kText, Scope::kTable,
                                 Reuse::kNever,
                                 "Create or update this Glue table, and add new partitions");
inline constexpr Flag kKey("key", "A,B", Kind::kList, Scope::kTable, Reuse::kNever,
                           "To create the table: the columns of the record key");
inline constexpr Flag kPartitionBy("partition-by", "A,B", Kind::kList, Scope::kTable, Reuse::kNever,
                                   "To create the table: its partition columns");
inline constexpr Flag kOrderBy("order-by", "A", Kind::kText, Scope::kTable, Reuse::kNever,
                               "To create the table: of two rows with one key, keep the one with "
                               "the greater value in this column");
inline constexpr Flag kType("type", "cow|mor", Kind::kChoice, Scope::kTable, Reuse::kNever,
                            "To create the table: copy-on-write (default) or merge-on-read");
inline constexpr Flag kTableVersion("table-version", "6|8|9", Kind::kChoice, Scope::kTable,
                                    Reuse::kNever, "To create the table: its version (default 6)");
inline constexpr Flag kHiveStyle("hive-style", "", Kind::kSwitch, Scope::kTable, Reuse::kNever,
                                 "To create the table: name its folders COLUMN=VALUE");
inline constexpr Flag kNoIndex("no-index", "", Kind::kSwitch, Scope::kTable, Reuse::kNever,
                               "To create the table: give it no metadata table");
inline constexpr Flag kText("text", "A,B", Kind::kList, Scope::kTable, Reuse::kNever,
                            "Columns that are plain text: not numbers, times or marks of deletes");
inline constexpr Flag kSchema(
    "schema", "DDL", Kind::kText, Scope::kTable, Reuse::kNever,
    "Names and types, as \"id bigint, amount decimal(10,2)\"; names a CSV file with no header");
inline constexpr Flag kChanges(
    "changes", "dms|debezium", Kind::kChoice, Scope::kTable, Reuse::kNever,
    "The input is a change feed; from a folder, only new files are applied");
inline constexpr Flag kMaxFileSize("max-file-size", "SIZE", Kind::kSize, Scope::kTable,
                                   Reuse::kNever,
                                   "Start a new data file at this size (default 120MB)");

}  // namespace lowtide::flag
