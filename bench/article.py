"""Halodoc's savings, tested with Spark: a day on the neglected daily-orders table, the same day
after just what the audit advises, and that day once more with lowtide doing the upserts.

It takes about 17 CPU minutes. The logs, the audit and each finished day stay in .cache/article.
"""

import argparse
import json
import math
import os
import re
import shlex
import shutil
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import duckdb
import psutil
from lab import CACHE, servers
from lab import spark as spark_lab
from lab.buckets import Bucket
from lab.daily_orders import FIRST_DAY, JOB, SPARK_MODES, Workload
from lab.measure import Scorecard, print_columns
from lab.program import Lowtide

PREFIX = "warehouse/orders"
DERIVED = "derived_date"
WARM_UP_UPSERTS = 2
DAYS_A_MONTH = 730 / 24
# List prices of us-east-1.
USD_A_REQUEST = {"LIST": 5e-6, "PUT": 5e-6, "GET": 4e-7, "HEAD": 4e-7}
USD_A_GIB_MONTH = 0.023
# What only the user can tell lowtide.
SETTINGS = 'writers = "paused"\ntimeline-zone = "UTC"\n'


class Orders:
    """The workload's queries, and their answers worked out with DuckDB."""

    def __init__(self, workload: Workload, files: list[Path]) -> None:
        self.workload, self.files = workload, files
        self.old_day = workload.days // 3
        # A row that was never changed has the ts of its day, and old days are never changed.
        midnight = int(datetime.combine(FIRST_DAY, datetime.min.time(), UTC).timestamp())
        date = f"cast(from_unixtime({midnight} + ts * 86400 div {workload.per_day}) as date)"
        derived = f"{date} = '{FIRST_DAY + timedelta(self.old_day)}'"
        self.queries = {**workload.queries, DERIVED: derived}

    def of_hour(self, hour: int) -> list[str]:
        """The query on a derived date, and two of the workload's three in turn."""
        usual = list(self.workload.queries)
        return [DERIVED, usual[2 * hour % 3], usual[(2 * hour + 1) % 3]]

    def answer(self, query: str, writes: int) -> float:
        """After the first `writes` files."""
        derived = f"ts // {self.workload.per_day} = {self.old_day}"
        where = derived if query == DERIVED else self.queries[query]
        # The newest rows of the orders that ever matched.
        sql = f"""
            with written as not materialized (from read_parquet($files))
            select sum(amount) from (
                from written where order_id in (select order_id from written where {where})
                qualify row_number() over (partition by order_id order by ts desc) = 1
            ) where {where}"""
        files = [str(file) for file in self.files[:writes]]
        return float(duckdb.execute(sql, {"files": files}).fetchall()[0][0])


@dataclass
class Setup:
    """The options of the job and the queries, and the queries' filters."""

    filters: dict[str, str]
    options: dict[str, str]
    pruned_query_options: dict[str, str] = field(default_factory=dict)

    def options_of(self, query: str) -> dict[str, str]:
        names_partition = re.search(r"\bday\b", self.filters[query])
        return self.options | (self.pruned_query_options if names_partition else {})


@dataclass
class Day:
    """`runs`, `requests` and `cpu_seconds` are by the name of the step."""

    runs: Counter[str] = field(default_factory=Counter)
    requests: Counter[str] = field(default_factory=Counter)
    cpu_seconds: dict[str, float] = field(default_factory=dict)
    classes: Counter[str] = field(default_factory=Counter)
    stored_bytes: int = 0

    @property
    def storage_usd(self) -> float:
        return self.stored_bytes / 2**30 * USD_A_GIB_MONTH

    @property
    def usd(self) -> float:
        """A month of such days."""
        daily = sum(self.classes[name] * usd for name, usd in USD_A_REQUEST.items())
        return daily * DAYS_A_MONTH + self.storage_usd

    @property
    def cpu(self) -> float:
        return sum(self.cpu_seconds.values())


def jvm_cpu_seconds(pid: int) -> float:
    """Without the JIT compiler's threads, whose work would fall mostly on the first day."""
    jvm = psutil.Process(pid)
    seconds = float(sum(jvm.cpu_times()[:2]))
    for thread in jvm.threads():
        name = Path(f"/proc/{pid}/task/{thread.id}/comm")
        try:
            compiles = "CompilerThre" in name.read_text()
        except OSError:  # It has just ended.
            continue
        seconds -= thread.user_time + thread.system_time if compiles else 0
    return seconds


@dataclass(frozen=True)
class Lab:
    spark: spark_lab.Spark
    minio: servers.Server
    meter: servers.Meter
    lowtide: Lowtide
    orders: Orders

    def write(self, bucket: Bucket, setup: Setup, file: Path, operation: str = "upsert") -> None:
        rows = self.spark.session.read.parquet(file.resolve().as_uri())
        self.spark.table(bucket, PREFIX, JOB | setup.options).write(rows, operation)

    def upsert_command(self, bucket: Bucket, setup: Setup, file: Path) -> list[object]:
        """lowtide's, with the job's options."""
        (self.lowtide.home / "job.json").write_text(json.dumps(JOB | setup.options))
        return ["upsert", bucket.uri(PREFIX), file, "--hudi-config", "job.json"]

    def query(self, bucket: Bucket, setup: Setup, name: str) -> float:
        rows = self.spark.table(bucket, PREFIX).read(setup.options_of(name))
        total = rows.where(setup.filters[name]).selectExpr("sum(amount)")
        self.spark.session.sparkContext.setJobDescription(name)
        return float(total.collect()[0][0])

    def neglected_table(self, setup: Setup, writes: int) -> Bucket:
        """Spark loads it. lowtide, which is quicker, makes all but the last of its old upserts."""
        bucket = Bucket.create(self.minio, "origin")
        load, *batches = self.orders.files[:writes]
        self.write(bucket, setup, load, "bulk_insert")
        for batch in batches[:-WARM_UP_UPSERTS]:
            self.lowtide(*self.upsert_command(bucket, setup, batch), "--no-upkeep")
        for batch in batches[-WARM_UP_UPSERTS:]:
            self.write(bucket, setup, batch)
        for name in ("one_day", DERIVED):
            self.query(bucket, setup, name)
        return bucket

    def run_day(self, bucket: Bucket, setup: Setup, writes: range, by_lowtide: bool) -> Day:
        """Leaves its requests in BUCKET.log, dated as if each write had begun an hour."""
        day, home = Day(), self.lowtide.home
        answers: list[tuple[str, int, float]] = []
        yesterday = datetime.now(UTC) - timedelta(days=1)
        self.meter.counts()
        with (home / "meter.log").open() as logged, (home / f"{bucket.name}.log").open("w") as log:
            logged.seek(0, os.SEEK_END)
            for hour, n in enumerate(writes):
                for step in ("upsert", *self.orders.of_hour(hour)):
                    seconds = -jvm_cpu_seconds(self.spark.pid)
                    if step != "upsert":
                        found = self.query(bucket, setup, step)
                        answers.append((step, n + 1, found))
                    elif by_lowtide:
                        upsert = self.upsert_command(bucket, setup, self.orders.files[n])
                        seconds += self.lowtide.on(self.meter).measure(*upsert).cpu_seconds
                    else:
                        self.write(bucket, setup, self.orders.files[n])
                    seconds += jvm_cpu_seconds(self.spark.pid)
                    counts = self.meter.counts()
                    day.runs[step] += 1
                    day.requests[step] += counts["requests"]
                    day.cpu_seconds[step] = day.cpu_seconds.get(step, 0) + seconds
                    day.classes.update(counts)
                stamp = f"[{yesterday:%d/%b/%Y}:{hour:02}:"
                log.write(re.sub(r"\[\d\d/\w{3}/\d{4}:\d\d:", stamp, logged.read()))
                note(f"hour {hour}: {day.requests.total():,} requests, {day.cpu:.0f} CPU s")
        for step, written, found in answers:
            if not math.isclose(found, expected := self.orders.answer(step, written)):
                raise AssertionError(f"{step} gave {found}, and DuckDB gives {expected}")
        day.stored_bytes = sum(version["Size"] for version in bucket.versions())
        return day


def note(text: str) -> None:
    print(f"  {text}", file=sys.stderr, flush=True)


def copy_of(source: Bucket, name: str) -> Bucket:
    bucket = Bucket.create(source.server, name, versioned=True)
    for key in source.sizes():
        bucket.put(key, source.get(key))
    return bucket


def with_effects(findings: list[Any]) -> Iterator[Any]:
    for finding in findings:
        yield finding
        yield from with_effects(finding["effects"])


def follow(audit: Any, setup: Setup, lowtide: Lowtide) -> Setup:
    """Runs every command that the audit gives, and takes every option and filter."""
    advised = Setup(dict(setup.filters), dict(setup.options))
    for finding in with_effects(audit["findings"]):
        fix, evidence = finding["fix"], finding["evidence"]
        note(f"{finding['id']}: {fix['command'] or 'no command'}")
        if fix["command"]:
            lowtide(*shlex.split(fix["command"])[1:], "--apply")
        advised.options |= fix["hudi_options"] or {}
        advised.pruned_query_options |= evidence.get("pruned_query_options") or {}
        if missing := evidence.get("missing_partition_filter"):
            advised.filters[evidence["query"]] += f" AND {missing}"
    note(json.dumps(asdict(advised)))
    return advised


def print_days(days: dict[str, Day]) -> None:
    rows: dict[str, Callable[[Day], str]] = {
        "Requests": lambda day: f"{day.requests.total():,}",
        "LIST / PUT among them": lambda day: f"{day.classes['LIST']:,} / {day.classes['PUT']:,}",
        "S3 cost a month": lambda day: f"${day.usd:.3f}",
        "Storage in that": lambda day: f"${day.storage_usd:.3f}",
        "CPU seconds": lambda day: f"{day.cpu:.0f}",
    }
    print_columns(days, rows)
    before, *_ = days.values()
    for step, runs in before.runs.items():
        cells = (
            f"{day.requests[step] / runs:,.0f}, {day.cpu_seconds[step] / runs:.1f}"
            for day in days.values()
        )
        print(f"| Each of {runs} {step}: requests, CPU seconds | " + " | ".join(cells) + " |")
    print()

    card = Scorecard("Saved, beside the article")
    for name, day in list(days.items())[1:]:
        for what, now, then, article in (
            ("requests", day.requests.total(), before.requests.total(), 66.3),
            ("S3 cost", day.usd, before.usd, 41.5),
            ("CPU", day.cpu, before.cpu, 34.2),
        ):
            card.at_least(f"{name}: {what}", 100 * (1 - now / then), article, "%")
    card.print()


def run(lab: Lab, history: int, hours: int, days: dict[str, Day]) -> None:
    """Adds each day to `days` as it ends."""
    home = lab.lowtide.home

    def record(name: str, day: Day) -> None:
        days[name] = day
        (home / "days.json").write_text(json.dumps({n: vars(d) for n, d in days.items()}, indent=1))

    neglected = Setup(lab.orders.queries, SPARK_MODES["untuned"])
    first = range(1 + history, 1 + history + hours)
    second = range(first.stop, first.stop + hours)
    lake = copy_of(lab.neglected_table(neglected, first.start), "lake")
    record("Neglected", lab.run_day(lake, neglected, first, by_lowtide=False))

    lab.spark.session.sparkContext._jsc.sc().listenerBus().waitUntilEmpty()
    shutil.copy(home / "lake.log", home / "neglected.log")
    logs = ("--access-logs", "neglected.log", "--event-logs", "events")
    audit = lab.lowtide.json("audit", lake.uri(), *logs)
    (home / "audit.json").write_text(json.dumps(audit, indent=1))
    advised = follow(audit, neglected, lab.lowtide)
    twin = copy_of(lake, "twin")
    record("Advised", lab.run_day(lake, advised, second, by_lowtide=False))
    record("Advised, lowtide upserts", lab.run_day(twin, advised, second, by_lowtide=True))
    left = lab.lowtide.json("audit", lake.uri())["findings"]
    note(f"Findings on the bucket after the advised day: {[each['id'] for each in left]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--release", choices=list(spark_lab.RELEASES), default="0.15.0")
    parser.add_argument("--days", type=int, default=Workload.days, help="partitions")
    parser.add_argument("--rows-a-day", type=int, default=Workload.per_day)
    parser.add_argument("--history", type=int, default=Workload.batches, help="earlier upserts")
    parser.add_argument("--hours", type=int, choices=range(1, 25), default=24, metavar="1..24")
    arguments = parser.parse_args()
    workload = Workload(
        arguments.days, arguments.rows_a_day, arguments.history + 2 * arguments.hours
    )
    files = [step.file for step in workload.steps(CACHE / "daily-orders") if step.file]

    home = CACHE / "article"
    shutil.rmtree(home, ignore_errors=True)
    (home / "events").mkdir(parents=True)
    (home / "lowtide.toml").write_text(SETTINGS)
    events = {"spark.eventLog.enabled": "true", "spark.eventLog.dir": (home / "events").as_uri()}
    # A compiler thread that ended would leave its time in the JVM's.
    os.environ["JAVA_TOOL_OPTIONS"] = "-XX:-UseDynamicNumberOfCompilerThreads"
    days: dict[str, Day] = {}
    try:
        with (
            servers.minio() as minio,
            servers.meter(minio, access_log=home / "meter.log") as meter,
            spark_lab.start(arguments.release, meter, events) as spark,
        ):
            lab = Lab(spark, minio, meter, Lowtide(home).on(minio), Orders(workload, files))
            run(lab, arguments.history, arguments.hours, days)
    finally:
        if days:
            print_days(days)


if __name__ == "__main__":
    main()
