"""The results of the commands that look after one table."""

from lowtide.results.common import Deleting, Finding, Result, Retention
from lowtide.results.record import Record


class Change(Deleting):
    """A service's plan, or what it did."""

    table: str
    applied: bool
    needs: list[str] | None


class KeptFile(Record):
    """Another table needs it."""

    path: str
    bytes: int | None
    needed_by: str


class LeftFile(Record):
    path: str
    bytes: int
    reason: str


class CleanDetails(Record):
    """Each format fills in its own part."""

    format: str | None
    retention: Retention | None
    earliest_retained: str | None
    resumed: list[str]
    pinned: list[str]
    already_gone: list[str]
    kept_for_others: list[KeptFile]
    partitions_scanned: int | None
    snapshots: list[int]
    refs: list[str]
    spared: list[KeptFile]
    left_outside: int | None
    kept: list[KeptFile]
    too_new: int | None


class Orphans(CleanDetails):
    delete: list[str]
    bytes: int
    left: list[LeftFile]


class Clean(Change, CleanDetails):
    delete: list[str]
    bytes: int
    usd_per_month: float
    retention: Retention
    orphans: Orphans | None


class Blocker(Record):
    kind: str
    instant: str | None
    summary: str
    remedy: str
    command: str | None


class Archive(Change):
    archive: list[str]
    bytes: int
    commits: int
    active_commits: int
    min_commits: int
    max_commits: int
    retention: Retention
    compact_metadata: bool
    metadata_instants: int
    blocker: Blocker | None


class UndoneWrite(Record):
    instant: str
    action: str
    files: int
    bytes: int
    log_slices: int


class DeadWrite(UndoneWrite):
    last_active: str | None
    keeps_plan: bool
    resumed: bool


class PendingWrite(Record):
    instant: str
    action: str
    state: str
    last_active: str
    heartbeat: str | None


class Rollback(Change):
    rollback: list[str]
    delete: list[str]
    bytes: int
    usd_per_month: float | None
    writes: list[DeadWrite]
    left: list[PendingWrite]
    unfinished_rollbacks: list[str]
    kept_for_others: list[KeptFile]


class Slice(Record):
    partition: str
    file_id: str
    base_bytes: int
    log_files: int
    log_bytes: int


class Compaction(Record):
    pending: str | None
    slices: list[Slice]


class Rewrite(Change):
    left: list[str]
    completed: list[str]
    files_written: int
    bytes_written: int


class Compact(Rewrite):
    compactions: list[Compaction]


class ClusterGroup(Record):
    partition: str
    file_ids: list[str]
    files: int
    bytes: int


class Clustering(Record):
    pending: str | None
    sort_by: list[str]
    groups: list[ClusterGroup]


class RemovedClustering(Record):
    instant: str
    reason: str


class Cluster(Rewrite):
    clusterings: list[Clustering]
    remove: list[RemovedClustering]
    target_bytes: int
    rows_written: int


class Extent(Record):
    objects: int
    bytes: int


class IndexStatus(Extent):
    name: str
    building: bool
    kept_by_lowtide: bool
    file_groups: int
    log_files: int
    live_bytes: int


class IndexPlan(Record):
    build: list[str] | None
    drop: list[str] | None
    withheld: list[str] | None
    files_to_read: int | None
    logs_to_compact: int | None


class Index(Change, IndexPlan):
    options: dict[str, dict[str, str]]
    delete: list[str] | None
    bytes: int | None
    indexes: list[IndexStatus] | None
    current: bool | None
    fault: str | None
    last_compaction: str | None
    deltacommits_since_compaction: int | None
    metadata_table: Extent | None


class SavepointInfo(Record):
    instant: str
    completed: bool
    created_by: str
    created_at: str | None
    comment: str
    files: int
    bytes: int
    pinned_files: int
    pinned_bytes: int
    missing: list[str]


class Savepoint(Change):
    savepoints: list[SavepointInfo] | None
    create: SavepointInfo | None
    delete: SavepointInfo | None


class Restore(Change):
    to: str
    instant: str | None
    writes: list[UndoneWrite]
    delete: list[str]
    bytes: int
    indexes_built: list[str]
    indexes_dropped: list[str]


class Verification(Record):
    """After `undelete`, it has only `error` if the table could not be checked."""

    table: str
    instants: int
    data_files: int
    index_checked: bool
    dead_writes: int
    orphaned_files: int
    visible_orphans: int
    files_read: int | None
    rows_read: int | None
    findings: list[Finding]
    error: str | None


class Verify(Result, Verification):
    pass


class WithheldFile(Record):
    path: str
    version_id: str
    reason: str


class Undelete(Change):
    restore: list[str]
    bytes: int
    expired: list[str]
    withheld: list[WithheldFile]
    notes: list[str]
    restored: list[str] | None
    failures: list[str] | None
    verify: Verification | None
