"""The results of `requests` and `jobs`."""

from lowtide.results.common import Finding, Prices, Result
from lowtide.results.record import Record


class DamagedLine(Record):
    file: str
    line: int
    reason: str
    start: str


class FileProblem(Record):
    file: str
    kind: str
    message: str


class LogInput(Record):
    files: int
    lines: int
    damaged_lines: int
    first_damaged: DamagedLine | None
    problems: list[FileProblem]


class Priced(Record):
    requests: int
    usd: float


class TotalRequests(Priced):
    billed: int
    usd_per_month: float | None


class HourRequests(Priced):
    by_path_kind: dict[str, Priced]


class TableRequests(HourRequests):
    commits: int
    by_class: dict[str, Priced]


class Window(Record):
    since: str | None
    until: str | None
    hours_covered: float
    hours_with_requests: int


class Growth(Record):
    before: float
    after: float
    change: float | None


class RequestGrowth(Record):
    requests_per_hour: Growth
    usd_per_month: Growth


class RequestComparison(Record):
    before: Window
    after: Window
    total: RequestGrowth
    by_class: dict[str, RequestGrowth]
    by_path_kind: dict[str, RequestGrowth]
    by_table: dict[str, RequestGrowth]
    by_requester: dict[str, RequestGrowth]


class AccessLogs(Record):
    window: Window
    total: TotalRequests
    not_requests: int
    approximate: bool
    by_class: dict[str, Priced]
    by_path_kind: dict[str, Priced]
    by_table: dict[str, TableRequests]
    outside_tables: Priced
    by_requester: dict[str, Priced]
    by_hour: dict[str, HourRequests]
    notes: list[str]
    input: LogInput | None


class AuditedAccessLogs(Record):
    """Only `input` is known if the logs hold no request to the location, or there are several."""

    window: Window | None
    total: TotalRequests | None
    not_requests: int | None
    approximate: bool | None
    by_class: dict[str, Priced] | None
    by_path_kind: dict[str, Priced] | None
    by_table: dict[str, TableRequests] | None
    outside_tables: Priced | None
    by_requester: dict[str, Priced] | None
    by_hour: dict[str, HourRequests] | None
    notes: list[str]
    input: LogInput | None


class Requests(Result, AccessLogs):
    comparison: RequestComparison | None
    findings: list[Finding]
    prices: Prices


class Application(Record):
    id: str | None
    name: str | None
    log: str
    spark_version: str | None
    start: str | None
    seconds: float | None
    finished: bool
    core_hours: float | None
    usd: float | None
    listing_seconds: float | None


class JobScan(Record):
    application: str | None
    execution_id: int
    query: str
    start: str
    location: str | None
    name: str | None
    partitions_read: int | None
    partitions_total: int | None
    files_read: int | None
    files_before_dynamic_pruning: int | None
    bytes_read: int | None
    partition_filters: list[str] | None
    data_filters: list[str] | None
    pruning: str
    task_seconds: float | None
    query_seconds: float | None
    query_listing_seconds: float | None


class AthenaQuery(Record):
    query: str
    workgroup: str
    example_id: str
    runs: int
    runs_unknown: int
    bytes_scanned: int | None
    bytes_billed: int | None
    usd: float | None


class Athena(Record):
    usd: float | None
    usd_per_tb: float
    days_covered: float | None
    usd_per_month: float | None
    queries: list[AthenaQuery]


class EventLogs(Record):
    usd_per_core_hour: float
    applications: list[Application]
    scans: list[JobScan]
    unknown_scans: dict[str, int]
    athena: Athena | None
    input: LogInput


class Jobs(Result, EventLogs):
    findings: list[Finding]
    prices: Prices
