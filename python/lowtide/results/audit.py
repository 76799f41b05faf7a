"""The result of `audit`."""

from lowtide.results.bill import BillComparison
from lowtide.results.common import Finding, Prices, Result, Retention, Stored
from lowtide.results.logs import AuditedAccessLogs, EventLogs, Priced
from lowtide.results.record import Record


class Charges(Record):
    """None for a part whose logs were not given."""

    usd_per_month: float
    avoidable_usd_per_month: float
    storage_usd_per_month: float
    requests_usd_per_month: float | None
    spark_usd_per_month: float | None


class TableCharges(Charges):
    requests: int | None
    by_path_kind: dict[str, Priced] | None
    scans: int | None
    unpruned_scans: int | None


class AllCharges(Charges):
    athena_usd_per_month: float | None
    notes: list[str]


class Shape(Record):
    partitions: int
    live_slices: int
    active_commits: int
    pending_instants: int
    timeline_files: int
    commits_per_day: float | None
    last_commit: str | None
    last_clean: str | None
    indexes: list[str]


class FolderAudit(Record):
    uri: str
    location: str
    team: str | None
    usd_per_month: float
    avoidable_usd_per_month: float
    storage: dict[str, Stored]


class TableAudit(FolderAudit):
    name: str | None
    formats: list[str]
    status: str
    error: str | None
    version: int | None
    type: str | None
    retention: Retention | None
    shape: Shape | None
    bill: TableCharges | None


class StoredByAge(Stored):
    from_days: int


class DatasetAudit(FolderAudit):
    kind: str
    files: int
    by_age: list[StoredByAge]


class Gap(Record):
    kind: str
    uri: str
    cause: str


class Inventory(Record):
    manifest: str
    format: str
    created: str
    age_hours: int
    files: int
    rows: int
    verified: bool
    warnings: list[str]
    cannot_show: list[str]


class DueOnDate(Stored):
    date: str


class Due(Stored):
    """What the bucket's lifecycle rules will remove."""

    usd_per_month_after: float
    by_date: list[DueOnDate]


class Totals(Record):
    time: str
    complete: bool
    gaps: list[Gap]
    notes: list[str]
    inventory: Inventory | None
    versioning: str | None
    prices: Prices | None
    usd_per_month: float
    avoidable_usd_per_month: float
    due: Due
    storage: dict[str, Stored]
    tables_left_out: int
    left_out: Stored
    bill: AllCharges
    access_logs: AuditedAccessLogs | None
    event_logs: EventLogs | None


class LocationAudit(Totals):
    location: str
    standard_usd_per_gib_month: float
    colder_classes_usd_per_month: float


class TeamAudit(Record):
    tables: int
    datasets: int
    usd_per_month: float
    avoidable_usd_per_month: float
    storage: dict[str, Stored]
    bill: Charges


class Selection(Record):
    include: list[str]
    exclude: list[str]
    all_buckets: bool


class CostChange(Record):
    """Why storage costs more or less than at an earlier audit. None if there was none."""

    growth_usd_per_month: float | None
    savings_usd_per_month: float | None
    price_change_usd_per_month: float | None
    not_compared_usd_per_month: float | None


class PastAudit(CostChange):
    time: str
    complete: bool
    bytes: int
    usd_per_month: float
    old_usd_per_month: float
    avoidable_usd_per_month: float
    requests_usd_per_month: float | None


class FoundSavings(Record):
    time: str
    savings_usd_per_month: float


class AppliedPlan(Record):
    time: str
    command: str
    steps: list[str]
    places: list[str]
    predicted_usd_per_month: float
    found: list[FoundSavings]
    shared: bool


class Difference(Record):
    before: float
    after: float
    change: float


class StoredDifference(Record):
    status: str
    bytes: Difference
    usd_per_month: Difference


class ClassDifference(StoredDifference):
    class_: str


class TableDifference(StoredDifference):
    uri: str


class ChangedFinding(Record):
    id: str
    severity: str
    table: str | None
    usd_per_month: float | None


class Baseline(Record):
    time: str
    usd_per_month: Difference
    avoidable_usd_per_month: Difference
    by_part: dict[str, Difference]
    storage_change: CostChange
    classes: list[ClassDifference]
    tables: list[TableDifference]
    new_findings: list[ChangedFinding]
    resolved_findings: list[ChangedFinding]
    notes: list[str]


class NextStep(Record):
    """Dealing with every finding of one kind. `table`, `action` and `command` are the first's."""

    id: str
    title: str
    severity: str
    table: str | None
    count: int
    usd_per_month: float
    action: str
    command: str | None


class Audit(Result, Totals):
    location: str | None
    """None if there are several."""
    selection: Selection
    locations: list[LocationAudit]
    teams: dict[str, TeamAudit]
    tables: list[TableAudit]
    datasets: list[DatasetAudit]
    deleted_tables: list[FolderAudit]
    findings: list[Finding]
    next_steps: list[NextStep]
    aws_bill: BillComparison | None
    baseline: Baseline | None
    history: list[PastAudit] | None
    since_first_audit: CostChange | None
    applied_plans: list[AppliedPlan] | None
    history_notes: list[str] | None
    history_error: str | None
    unmet_settings: list[str] | None
