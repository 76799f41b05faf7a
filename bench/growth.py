"""Each command at a usual size and at ten times that, on local folders and a simulated bucket.

usage: ./dev bench growth [CASE...]
"""

import json
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from lab import logs, servers
from lab.daily_orders import CREATE_FLAGS, Workload
from lab.made_up_tables import write_table
from lab.measure import Measurement
from lab.program import Lowtide

# Sorting, and caches that no longer hold the work, add a little to ten times.
MOST_GROWTH = 15
# Ratios of shorter times are noise.
LEAST_SECONDS = 0.1
CHANGE = "--writers paused --timeline-zone UTC --apply"

Runs = Iterator[tuple[str, Measurement]]


def run_all(lowtide: Lowtide, *lines: str) -> Runs:
    """Each line is "LABEL | COMMAND", or a command whose first word is its label."""
    for line in lines:
        label, _, command = line.rpartition(" | ")
        yield label or command.split()[0], lowtide.measure(*command.split())


def tables(lowtide: Lowtide, size: int) -> Runs:
    for n in range(size):
        write_table(lowtide.home / f"lake/t{n}", partitions=30, commits=40, file_bytes=2**20)
    rule = {"Status": "Enabled", "Expiration": {"Days": 30}}
    rules = [rule | {"ID": f"r{n}", "Filter": {"Prefix": f"logs{n}/"}} for n in range(size)]
    (lowtide.home / "rules.json").write_text(json.dumps({"Rules": rules}))
    yield from run_all(
        lowtide,
        "audit lake --html report.html",
        "lifecycle show | lifecycle show lake --rules rules.json",
        "lifecycle check | lifecycle check lake --rules rules.json",
        "lifecycle plan | lifecycle plan lake --rules rules.json",
        "optimize --save | optimize lake --keep-commits 10 --save plan.json",
    )


def _services(lowtide: Lowtide, partitions: int, commits: int) -> Runs:
    write_table(lowtide.home / "table", partitions, commits, file_bytes=2**20)
    (lowtide.home / "table/.hoodie/20260116000000000.commit.requested").touch()
    yield from run_all(
        lowtide,
        "audit table",
        "verify table",
        "timeline table",
        f"rollback table --dead-after 0s {CHANGE}",
        f"clean table --keep-commits 10 --orphans {CHANGE}",
        f"archive table --keep-commits 10 {CHANGE}",
        f"savepoint table --create latest {CHANGE}",
    )


def partitions(lowtide: Lowtide, size: int) -> Runs:
    return _services(lowtide, size, commits=40)


def commits(lowtide: Lowtide, size: int) -> Runs:
    return _services(lowtide, partitions=10, commits=size)


def _writes(lowtide: Lowtide, *layout: str) -> Runs:
    """Of load.parquet, and of a tenth of its rows again."""
    rows = pq.read_table(lowtide.home / "load.parquet")
    pq.write_table(rows.take(np.arange(0, len(rows), 10)), lowtide.home / "tenth.parquet")
    yield from run_all(
        lowtide,
        f"upsert, to create | upsert table load.parquet --type mor --no-index {' '.join(layout)}",
        "index table --build files,column_stats,bloom_filters --apply",
        "upsert table tenth.parquet",
        "scan table --output rows.csv",
        "upsert, from CSV | upsert table rows.csv --dry-run",
        "compact table --apply",
        "verify --deep | verify table --deep",
        "delete table tenth.parquet",
    )


def rows(lowtide: Lowtide, size: int) -> Runs:
    Workload(days=10, per_day=size // 10, batches=0).write(lowtide.home)
    return _writes(lowtide, *CREATE_FLAGS)


def columns(lowtide: Lowtide, size: int) -> Runs:
    values = {f"c{n}": np.arange(200) * (n + 1) for n in range(size)}
    pq.write_table(pa.table(values), lowtide.home / "load.parquet")
    return _writes(lowtide, "--key", "c0")


def keys(lowtide: Lowtide, size: int) -> Runs:
    with servers.synthetic(size) as server:
        yield from run_all(lowtide.on(server), "audit s3://lake", "purge s3://lake --all-objects")


def lines(lowtide: Lowtide, size: int) -> Runs:
    with (lowtide.home / "access.log").open("w") as log:
        log.writelines(logs.access_line("GET", f"t{n % 50}/f{n}", n // 10) for n in range(size))
    with (lowtide.home / "events").open("w") as log:
        log.writelines(logs.event_log("s3://lake/t", 100, queries=size // 25, tasks=1))
    return run_all(lowtide, "requests access.log", "jobs events")


CASES: dict[Callable[[Lowtide, int], Runs], int] = {
    tables: 20,
    partitions: 1000,
    commits: 140,
    rows: 100_000,
    columns: 300,
    keys: 100_000,
    lines: 50_000,
}


def measure_case(case: Callable[[Lowtide, int], Runs], size: int) -> dict[str, Measurement]:
    with tempfile.TemporaryDirectory() as home:
        return dict(case(Lowtide(Path(home)), size))


def main(names: list[str]) -> None:
    start = min(Lowtide(Path.cwd()).measure("--version").cpu_seconds for _ in range(5))
    missed = []
    print("| Usual size | Command | CPU s | At ten times | Peak MiB | At ten times |")
    print("|---" * 6 + "|")
    for case, size in CASES.items():
        if names and case.__name__ not in names:
            continue
        usual, large = measure_case(case, size), measure_case(case, 10 * size)
        heading = f"{size:,} {case.__name__}"
        for (name, a), b in zip(usual.items(), large.values(), strict=True):
            growth = max(b.cpu_seconds - start, 0) / max(a.cpu_seconds - start, LEAST_SECONDS)
            if growth > MOST_GROWTH:
                missed.append(f"{name} by {case.__name__} ({growth:.0f} times)")
            times = f"{a.cpu_seconds:.2f} | {b.cpu_seconds:.2f}"
            print(f"| {heading} | {name} | {times} | {a.peak_mib:.0f} | {b.peak_mib:.0f} |")
            heading = ""
        sys.stdout.flush()
    print(f"\nThe program's start, {start:.2f} CPU s, is left out of the growth.")
    print(f"Grew more than {MOST_GROWTH} times: {', '.join(missed) or 'nothing'}.")


if __name__ == "__main__":
    main(sys.argv[1:])
