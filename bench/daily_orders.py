"""The daily-orders workload with all its queries: lowtide beside Spark, untuned and tuned.

Each engine talks to one MinIO through the same counting proxy. Spark takes about ten minutes a
release. --no-spark runs lowtide alone, and --days with --batches shorten the workload.
"""

import argparse
import re
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

import psutil
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from lab import CACHE, servers
from lab.buckets import Bucket
from lab.daily_orders import CREATE_FLAGS, JOB, SPARK_MODES, Workload
from lab.measure import Scorecard, print_columns
from lab.program import Lowtide

INPUTS = CACHE / "daily-orders"
SCANNED = INPUTS / "spark-tuned"  # What bench/scan.py would otherwise have Spark write again.
PREFIX = "warehouse/orders"
MAX_REQUESTS = 1800
MAX_CENTS = 0.545
# S3 Standard in us-east-1, for each thousand. Deletes are free.
USD_PER_THOUSAND = {"PUT": 0.005, "LIST": 0.005, "GET": 0.0004, "HEAD": 0.0004}
# One cycle of cleaning, archival and compaction of the metadata table fits in this many commits.
WINDOW = 20

# A request's kind is that of the first pattern that its key or prefix matches.
PATH_KINDS = {
    "metadata table": r"\.hoodie/metadata",
    "lock": r"\.hoodie/\.locks",
    "markers and heartbeat": r"\.hoodie/\.(temp|heartbeat)",
    "properties and timeline": r"\.hoodie",
    "data files": r"\.parquet",
    "batch deletes": "",
}


@dataclass
class Run:
    """What one engine spent, by the name of the step."""

    requests: dict[str, list[int]] = field(default_factory=dict)
    classes: Counter[str] = field(default_factory=Counter)
    cpu_seconds: float = 0
    seconds: float = 0
    peak_mib: float = 0
    answers: list[float] = field(default_factory=list)
    stored_bytes: int = 0

    def count(self, step: str, meter: servers.Meter) -> None:
        counts = meter.counts()
        self.requests.setdefault(step, []).append(counts["requests"])
        self.classes.update(counts)

    @property
    def total(self) -> int:
        return self.classes["requests"]

    @property
    def usd(self) -> float:
        return sum(self.classes[kind] * usd for kind, usd in USD_PER_THOUSAND.items()) / 1000


@dataclass(frozen=True)
class Lab:
    minio: servers.Server
    meter: servers.Meter
    lowtide: Lowtide
    access_log: Path


def run_lowtide(lab: Lab, workload: Workload, queries: bool = True) -> Run:
    bucket, run = Bucket.create(lab.minio), Run()
    output = lab.lowtide.home / "amounts.parquet"
    lab.meter.counts()
    for step in workload.steps(INPUTS):
        if step.file:
            flags = CREATE_FLAGS if step.name == "load" else []
            spent = lab.lowtide.measure("upsert", bucket.uri(PREFIX), step.file, *flags)
        elif queries:
            scan = ["--where", step.where, "--columns", "amount", "--output", str(output)]
            spent = lab.lowtide.measure("scan", bucket.uri(PREFIX), *scan)
            run.answers.append(pc.sum(pq.read_table(output)["amount"]).as_py())
        else:
            continue
        run.count(step.name, lab.meter)
        run.cpu_seconds += spent.cpu_seconds
        run.seconds += spent.seconds
        run.peak_mib = max(run.peak_mib, spent.peak_mib)
    run.stored_bytes = sum(bucket.sizes(PREFIX).values())
    return run


def run_spark(lab: Lab, workload: Workload, release: str, mode: str) -> Run:
    """One session for all steps. Its CPU time is the JVM's, start included."""
    from lab import spark as spark_lab

    bucket, run, options = Bucket.create(lab.minio), Run(), SPARK_MODES[mode]
    steps = list(workload.steps(INPUTS))
    lab.meter.counts()
    start = time.monotonic()
    with spark_lab.start(release, lab.meter) as spark:
        table = spark.table(bucket, PREFIX, {**JOB, **options})
        for step in steps:
            if step.file:
                rows = spark.session.read.parquet(f"file://{step.file.resolve()}")
                table.write(rows, "bulk_insert" if step.name == "load" else "upsert")
            else:
                found = table.read(options).where(step.where).selectExpr("sum(amount)")
                run.answers.append(found.collect()[0][0])
            run.count(step.name, lab.meter)
        jvm = psutil.Process(spark.pid)
        run.cpu_seconds = sum(jvm.cpu_times()[:2])
        run.peak_mib = jvm.memory_info().rss / 2**20
        run.seconds = time.monotonic() - start
    run.stored_bytes = sum(bucket.sizes(PREFIX).values())
    if (release, mode, workload) == ("0.15.0", "tuned", Workload()) and not SCANNED.exists():
        bucket.download(PREFIX, SCANNED.with_suffix(".draft")).rename(SCANNED)
    return run


def mean(values: list[int]) -> float:
    return sum(values) / len(values)


def print_runs(runs: dict[str, Run]) -> None:
    rows: dict[str, Callable[[Run], str]] = {
        "Requests in all": lambda run: f"{run.total:,}",
        "LIST / PUT among them": lambda run: f"{run.classes['LIST']:,} / {run.classes['PUT']:,}",
        "Price of the requests": lambda run: f"${run.usd:.5f}",
        "Current bytes at the end": lambda run: f"{run.stored_bytes / 1e6:.1f} MB",
        "CPU seconds": lambda run: f"{run.cpu_seconds:.1f}",
        "Seconds": lambda run: f"{run.seconds:.1f}",
        "Memory": lambda run: f"{run.peak_mib:,.0f} MiB",
    }
    print_columns(runs, rows)
    for step in runs["lowtide"].requests:
        cells = (f"{mean(run.requests[step]):,.1f}" for run in runs.values())
        print(f"| Requests: {step} | " + " | ".join(cells) + " |")
    print()


def judge(card: Scorecard, ours: Run, peers: list[Run]) -> None:
    card.at_most("Requests in all", ours.total, MAX_REQUESTS)
    card.at_most("Their price", 100 * ours.usd, MAX_CENTS, "cents")
    if not peers:
        return
    for peer in peers:
        for found, expected in zip(ours.answers, peer.answers, strict=True):
            if abs(found - expected) > 1e-9 * abs(expected):
                raise AssertionError(f"a query gave {found}, and Spark gave {expected}")
    fewer = 1 - ours.stored_bytes / min(peer.stored_bytes for peer in peers)
    card.at_least("Fewer bytes than Spark's best", 100 * fewer, 41.5, "%")
    ratio = min(peer.cpu_seconds for peer in peers) / ours.cpu_seconds
    card.at_least("Spark's best CPU time over ours", ratio, 40, "times")


def note_where_requests_go(card: Scorecard, lab: Lab, skipped: int, upserts: int) -> None:
    """From the lines of the proxy's access log that follow the first `skipped`."""
    kinds: Counter[tuple[str, str]] = Counter()
    for line in lab.access_log.read_text().splitlines()[skipped:]:
        request = re.search(r'"(\w+) (\S+) HTTP', line)
        assert request, line
        path = request[2].replace("%2F", "/")
        kind = next(kind for kind, pattern in PATH_KINDS.items() if re.search(pattern, path))
        kinds[kind, "LIST" if "list-type" in path else request[1]] += 1
    for kind in PATH_KINDS:
        methods = sorted((method, n) for (of, method), n in kinds.items() if of == kind)
        card.note(f"  {kind}", ", ".join(f"{n / upserts:.1f} {method}" for method, n in methods))


def measure_growth(card: Scorecard, lab: Lab, workload: Workload, commits: int) -> None:
    """The requests of an upsert, with its upkeep, as the table gets wider or older."""
    wide = replace(workload, days=10 * workload.days, batches=2 * WINDOW)
    narrow = run_lowtide(lab, replace(wide, days=workload.days), queries=False)
    large = run_lowtide(lab, wide, queries=False)
    usual = mean(narrow.requests["upsert"][-WINDOW:])
    card.note(f"Requests an upsert, commits {WINDOW + 1} to {2 * WINDOW}", usual)
    at_most = round(1.1 * usual, 1)
    card.at_most("With ten times the partitions", mean(large.requests["upsert"][-WINDOW:]), at_most)
    card.at_most("Memory to load ten times the rows", large.peak_mib, 2048, "MiB")

    # The same batches over and over with rising ts, so that only the table's age changes.
    bucket, run, batch = Bucket.create(lab.minio), Run(), lab.lowtide.home / "batch.parquet"
    load, *batches = (step.file for step in workload.steps(INPUTS) if step.file)
    lab.lowtide("upsert", bucket.uri(PREFIX), load, *CREATE_FLAGS)
    skipped = 0
    for n in range(commits + WINDOW):
        if n == commits:
            skipped = len(lab.access_log.read_text().splitlines())
        rows = pq.read_table(batches[n % len(batches)])
        ts = pa.repeat(10**9 + n, len(rows))
        pq.write_table(rows.set_column(rows.schema.get_field_index("ts"), "ts", ts), batch)
        lab.meter.counts()
        lab.lowtide("upsert", bucket.uri(PREFIX), batch)
        run.count("upsert", lab.meter)
    # Archival begins at the thirty-first commit, so the window above has only half its usual share.
    steady = mean(run.requests["upsert"][: 3 * WINDOW][-WINDOW:])
    card.note(f"Commits {2 * WINDOW + 1} to {3 * WINDOW}", steady)
    aged = mean(run.requests["upsert"][-WINDOW:])
    card.at_most(f"After {commits} commits", aged, round(1.1 * steady, 1))
    note_where_requests_go(card, lab, skipped, WINDOW)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--release", action="append", choices=["0.15.0", "1.0.2", "1.1.1"])
    parser.add_argument("--no-spark", action="store_true")
    parser.add_argument("--no-growth", action="store_true", help="skip wider and older tables")
    parser.add_argument("--days", type=int, default=Workload.days)
    parser.add_argument("--batches", type=int, default=Workload.batches)
    parser.add_argument("--commits", type=int, default=500, help="the age of the older table")
    arguments = parser.parse_args()
    workload = Workload(days=arguments.days, batches=arguments.batches)
    releases = [] if arguments.no_spark else arguments.release or ["1.1.1"]

    card = Scorecard("Daily orders")
    with tempfile.TemporaryDirectory() as scratch, servers.minio() as minio:
        access_log = Path(scratch) / "access.log"
        with servers.meter(minio, access_log=access_log) as meter:
            lab = Lab(minio, meter, Lowtide(Path(scratch)).on(meter), access_log)
            runs = {"lowtide": run_lowtide(lab, workload)}
            for release in releases:
                for mode in SPARK_MODES:
                    runs[f"Hudi {release} {mode}"] = run_spark(lab, workload, release, mode)
            print_runs(runs)
            ours, *peers = runs.values()
            judge(card, ours, peers)
            if not arguments.no_growth:
                measure_growth(card, lab, workload, arguments.commits)
    card.print()


if __name__ == "__main__":
    main()
