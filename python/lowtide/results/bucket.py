"""The results of `lifecycle`, `purge` and `doctor`."""

from lowtide.results.common import Deleting, Finding, OverLocations, Prices, Result, Stored
from lowtide.results.record import PlainJson, Record


class FirstYear(Record):
    net_usd: float
    storage_saved_usd: float
    transition_usd: float
    monitoring_usd: float
    read_usd: float
    early_deletion_usd: float
    net_usd_by_month: list[float]


class LoggedDays(Record):
    days: int
    since: str
    until: str


class TierRange(Record):
    prefix: str
    first_partition: str | None
    last_partition: str | None
    files: int
    bytes: int
    usd_per_month: float


class TierMove(Record):
    uri: str
    usd_per_month: float
    storage_class: str
    after_days: int
    larger_than: int
    files: int
    bytes: int
    files_read: int | None
    files_soon_deleted: int
    pays_back_in_month: int | None
    usd_per_month_if_read: float | None
    first_year: FirstYear
    first_year_usd_by_class: dict[str, float | None]
    logs: LoggedDays | None
    rules: int
    ranges: list[TierRange]


class Tiering(Record):
    usd_per_month: float
    first_year: FirstYear
    moves: list[TierMove]


class RuleChange(Record):
    id: str
    before: PlainJson | None
    after: PlainJson | None


class RecoveryWindow(Record):
    prefix: str
    days_before: int | None
    days_after: int | None


class OneDaySaving(Record):
    usd_per_month: float
    usd_once: float


class RulePlan(Record):
    version: int | None
    before: PlainJson | None
    after: PlainJson | None
    changes: list[RuleChange]
    recovery: list[RecoveryWindow]
    notes: list[str]
    refusals: list[str]
    warnings: list[str]
    tier: Tiering | None


class Rule(Record):
    id: str
    enabled: bool
    description: str
    rule: PlainJson
    covers: Stored
    depends_on_tags: bool
    tables: list[str]
    location: str | None


class Uncovered(Record):
    tables: list[str]
    current: Stored
    noncurrent: Stored
    delete_markers: Stored
    incomplete_uploads: Stored


class Forecast(Stored):
    days: int
    transition_usd: float
    early_deletion_usd: float


class LocationRules(RulePlan):
    """`show`, `check` and `plan` each fill in their own part."""

    location: str | None
    complete: bool | None
    gaps: list[str] | None
    prices: Prices | None
    findings: list[Finding] | None
    rules: list[Rule] | None
    uncovered: Uncovered | None
    rules_checked: int | None
    tables_checked: int | None
    unknown: list[str] | None
    forecast: list[Forecast] | None
    applied: bool | None
    skipped: list[str] | None
    one_day_saving: OneDaySaving | None
    export: str | None
    written: bool | None
    stored: PlainJson | None
    error: str | None


class Lifecycle(OverLocations, Deleting, LocationRules):
    by_location: dict[str, LocationRules] | None


class SkippedTable(Record):
    table: str
    reason: str
    location: str | None


class PurgeTotals(Record):
    location: str | None
    applied: bool
    delete: dict[str, Stored]
    keep: dict[str, Stored]
    early_deletion_usd: float
    complete: bool
    prices: Prices | None
    deleted: dict[str, Stored] | None
    changed_keys: int | None
    already_gone: int | None
    failed: int | None
    stopped_by: str | None


class Purge(OverLocations, Deleting, PurgeTotals):
    skipped: list[SkippedTable]
    notes: list[str]
    refusals: list[str]
    failures: list[str] | None
    by_location: dict[str, PurgeTotals] | None


class Encryption(Record):
    algorithm: str | None
    kms_key_id: str | None
    bucket_key: bool


class ObjectLock(Record):
    enabled: bool
    default_mode: str | None
    default_days: int


class Replication(Record):
    prefixes: list[str]


class ArchiveTier(Record):
    id: str
    prefix: str
    days: int


class CommandRights(Record):
    commands: str
    allowed: bool | None
    denied: list[str]
    unknown: list[str]


class Right(Record):
    action: str
    on: str | None
    allowed: bool | None
    simulated: bool
    why_unknown: str | None


class Doctor(Result):
    """What could not be read is None, and `unknown` has the cause under its name."""

    version: str
    location: str
    endpoint: str
    region: str
    caller: str | None
    signed_in_with: str
    versioning: str | None
    encryption: Encryption | None
    object_lock: ObjectLock | None
    replication: Replication | None
    archive_tiers: list[ArchiveTier] | None
    job_lock: str | None
    unknown: dict[str, str]
    commands: list[CommandRights]
    rights: list[Right]
