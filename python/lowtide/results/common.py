"""What the results of many commands have."""

import html

from lowtide._typing import Self
from lowtide.errors import error_for
from lowtide.results.record import PlainJson, Record


class Ledger(Record):
    """The requests that a call made, counting every attempt."""

    list: int
    get: int
    head: int | None
    put: int
    delete: int
    total: int
    usd: float


class Result(Record):
    """A command's report. It prints as the command does."""

    schema: int
    requests: Ledger

    def __init__(self, data: PlainJson, status: int = 0, text: str = "") -> None:
        super().__init__(data)
        self.status = status
        """The program's exit status."""
        self._text = text

    @property
    def ok(self) -> bool:
        return self.status == 0

    def check(self) -> Self:
        """Raises the exception for `status`, unless that is 0."""
        if not self.ok:
            raise error_for(self.status, self._text.rstrip(), self)
        return self

    def __repr__(self) -> str:
        return self._text.rstrip()

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(self._text)}</pre>"


class Stored(Record):
    objects: int
    bytes: int
    usd_per_month: float


class Prices(Record):
    region: str
    date: str
    source: str
    notes: list[str]


class Fix(Record):
    command: str | None
    advice: str | None
    hudi_options: dict[str, str]
    sql: list[str]
    lifecycle: PlainJson | None


class Finding(Record):
    id: str
    title: str
    severity: str
    table: str | None
    usd_per_month: float | None
    summary: str
    evidence: PlainJson
    fix: Fix
    effects: "list[Finding]"
    location: str | None


class Keep(Record):
    policy: str
    keep: int


class KeepFrom(Keep):
    source: str


class Retention(KeepFrom):
    min_commits: int | None
    max_commits: int | None
    min_snapshots: int | None
    also: list[KeepFrom] | None
    overruled: Keep | None


class Undo(Record):
    until: str | None
    commands: list[str]
    note: str


class Deleting(Result):
    """Of a command that can delete."""

    journal: str | None
    undo: Undo | None
    history_error: str | None
    unmet_settings: list[str] | None


class UnreadLocation(Record):
    uri: str
    cause: str


class OverLocations(Result):
    """With several locations, `location` is None and `by_location` has each one's own figures."""

    location: str | None
    locations: list[str]
    unread_locations: list[UnreadLocation]
