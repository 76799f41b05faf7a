"""A day of upserts and queries, counted by a proxy that stands before the bucket."""

import re
from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pyarrow.compute as pc
from lab import servers
from lab.program import Lowtide

from story.lakehouse import LAYOUTS, STALLED, Lakehouse


@dataclass
class Day:
    """`runs` and `requests` are by the kind of work: "upserts" or "queries"."""

    runs: Counter[str] = field(default_factory=Counter)
    requests: Counter[str] = field(default_factory=Counter)
    cpu_seconds: float = 0


def _queries(lake: Lakehouse, round_number: int) -> dict[str, pc.Expression]:
    """Two of these in turn: one day, one key, a range of time. Each is lowtide's condition, with
    the same in PyArrow."""
    ts = len(lake.rows) * (round_number + 1) // (lake.scale.rounds + 1)
    end = ts + lake.scale.rows_a_day // 2
    key, day = lake.rows["id"][ts].as_py(), lake.rows["day"][-1].as_py()
    queries = [
        (f"day = '{day}'", pc.field("day") == day),
        (f"id = '{key}'", pc.field("id") == key),
        (f"ts >= {ts} and ts < {end}", (pc.field("ts") >= ts) & (pc.field("ts") < end)),
    ]
    del queries[round_number % 3]
    return dict(queries)


def _restamped(lines: str, hour: int) -> str:
    """The day takes seconds. Its log says yesterday's hours, so that a month is 30 such days."""
    stamp = f"[{datetime.now(UTC) - timedelta(days=1):%d/%b/%Y}:{hour:02}:"
    return re.sub(r"\[\d\d/\w{3}/\d{4}:\d\d:", stamp, lines)


def run_day(lake: Lakehouse, lowtide: Lowtide, access_log: Path, upkeep: bool) -> Day:
    """Writes the day's requests to `access_log`. Fails if a query gives a wrong answer."""
    day, raw_log, rounds = Day(), access_log.with_suffix(".raw"), lake.scale.rounds
    with (
        servers.meter(lake.bucket.server, access_log=raw_log) as meter,
        raw_log.open() as logged,
        access_log.open("w") as log,
    ):

        def run(kind: str, hour: int, *arguments: object) -> str:
            spent = lowtide.on(meter).measure(*arguments)
            day.runs[kind] += 1
            day.requests[kind] += meter.counts()["requests"]
            day.cpu_seconds += spent.cpu_seconds
            log.write(_restamped(logged.read(), hour))
            return spent.stdout

        for n in range(rounds):
            first_hour, last_hour = 24 * n // rounds, 24 * (n + 1) // rounds - 1
            batch = lake.batch(lake.scale.earlier_upserts + n + 1)
            for table in LAYOUTS:
                if table != STALLED:
                    flags = [] if upkeep else ["--no-upkeep"]
                    run("upserts", first_hour, "upsert", lake.uri(table), batch, *flags)
                for where, condition in _queries(lake, n).items():
                    scan = ("scan", lake.uri(table), "--where", where, "--columns", "cents")
                    found = sorted(map(int, run("queries", last_hour, *scan).split()[1:]))
                    if found != sorted(lake.rows.filter(condition)["cents"].to_pylist()):
                        raise AssertionError(f"{table} gave the wrong rows for {where}")
    return day
