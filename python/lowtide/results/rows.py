"""The results of reading and writing rows, and a table's timeline."""

from lowtide.results.common import Ledger, Result
from lowtide.results.record import Record
from lowtide.results.services import Change


class ScanExtent(Record):
    partitions: int
    files: int
    bytes: int


class Stage(ScanExtent):
    stage: str
    how: str


class Unpruned(ScanExtent):
    estimated_requests: Ledger


class Explanation(Result):
    table: str
    columns: list[str]
    rows: int
    notes: list[str] | None
    partitions_total: int | None
    partitions_read: int
    files_read: int
    row_groups_read: int
    bytes_read: int
    stages: list[Stage]
    unpruned: Unpruned | None
    unused_partition_columns: list[str]


class Feed(Record):
    files: list[str]
    late: list[str]


class Upkeep(Record):
    skipped: str | None
    files_cleaned: int
    bytes_cleaned: int
    instants_archived: int
    compacted_metadata: bool
    slices_compacted: int
    failures: list[str]


class GlueSync(Record):
    table: str
    created: bool
    updated: bool
    partitions_added: int
    failure: str | None


class Write(Change):
    operation: str
    created: bool
    instant: str | None
    attempts: int
    rows_read: int
    inserts: int
    updates: int
    deletes: int
    partitions: int
    new_files: int
    log_files: int
    rewritten: list[str]
    bytes_rewritten: int
    bytes_written: int
    added_columns: list[str]
    widened_columns: list[str]
    notes: list[str]
    feed: Feed | None
    rolled_back: list[str]
    estimate: Ledger | None
    upkeep: Upkeep
    glue: GlueSync | None


class Instant(Record):
    time: str
    completion_time: str | None
    action: str
    state: str
    archived: bool
    operation: str | None
    duration_ms: int | None
    files: int | None
    rows: int | None
    inserts: int | None
    updates: int | None
    deletes: int | None
    bytes: int | None
    error: str | None


class IcebergSnapshot(Record):
    id: int
    parent: int | None
    time: str
    operation: str | None
    added_files: int
    removed_files: int
    refs: list[str]


class DeltaVersion(Record):
    version: int
    time: str
    operation: str | None
    added_files: int
    removed_files: int
    bytes: int


class TableHistory(Record):
    """Hudi has `instants`, Iceberg `snapshots` and Delta `versions`."""

    table: str
    format: str
    instants: list[Instant]
    archive_gap: str | None
    version: int | None
    metadata_location: str | None
    is_certain: bool | None
    snapshots: list[IcebergSnapshot]
    versions: list[DeltaVersion]


class Timeline(Result, TableHistory):
    other_formats: list[TableHistory]
