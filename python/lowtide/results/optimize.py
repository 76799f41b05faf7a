"""The result of `optimize`, which is a plan that can be applied."""

from lowtide import options
from lowtide._plans import SavedPlan
from lowtide._typing import Unpack
from lowtide.errors import UsageError
from lowtide.results.bucket import OneDaySaving, RulePlan
from lowtide.results.common import Deleting, OverLocations
from lowtide.results.record import PlainJson, Record
from lowtide.results.services import (
    Blocker,
    CleanDetails,
    Clustering,
    Compaction,
    DeadWrite,
    IndexPlan,
    RemovedClustering,
)


class Step(CleanDetails, IndexPlan, RulePlan):
    """From `delete` on, an attribute is None or empty unless the step's own command has it."""

    step: str
    table: str | None
    location: str | None
    status: str
    reason: str | None
    needs: list[str]
    bytes: int
    usd_per_month: float
    delete: list[str]
    left: list[PlainJson | str]
    hudi_options: dict[str, str] | None
    instants: list[str]
    rollback: list[str]
    writes: list[DeadWrite]
    unfinished_rollbacks: list[str]
    archive: list[str]
    commits: int | None
    active_commits: int | None
    min_commits: int | None
    max_commits: int | None
    compact_metadata: bool | None
    metadata_instants: int | None
    blocker: Blocker | None
    compactions: list[Compaction]
    clusterings: list[Clustering]
    remove: list[RemovedClustering]
    target_bytes: int | None
    noncurrent_days: int | None
    noncurrent: int | None
    delete_markers: int | None
    incomplete_uploads: int | None
    scopes: list[str]
    early_deletion_usd: float | None


class PlanTotals(Record):
    location: str | None
    applied: bool
    bytes: int
    usd_per_month: float
    one_day_saving: OneDaySaving | None


class Optimize(OverLocations, Deleting, PlanTotals):
    needs: list[str]
    refusals: list[str]
    gaps: list[str]
    notes: list[str]
    steps: list[Step]
    by_location: dict[str, PlanTotals] | None

    _saved: SavedPlan | None = None

    def apply(self, **keywords: Unpack[options.Optimize]) -> "Optimize":
        """Does what `steps` shows, and never more. `keywords` add to those that made the plan, such
        as the `writers` that `needs` asks for. Raises RefusedError if the plan is out of date."""
        from lowtide._commands import run

        plan = self._plan()
        with plan.as_keywords() as saved:
            return run(Optimize, "optimize", plan.locations, {**saved, **keywords, "apply": True})

    def save(self, path: options.File) -> None:
        """Writes the plan for `optimize(plan=path)` or the program's --plan."""
        self._plan().save(path)

    def _plan(self) -> SavedPlan:
        if self._saved is None:
            raise UsageError("this is not a plan that can be applied; call optimize without apply")
        return self._saved
