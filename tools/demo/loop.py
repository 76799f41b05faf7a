"""The demo's steps, each shown as it runs, and the check that they lost nothing."""

import shlex
import time
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import pyarrow.compute as pc
import pyarrow.parquet as pq
from lab.program import Lowtide

from demo.lake import ACCESS_LOG, DAY, EPHEMERAL, LABEL, Lake
from demo.tables import Hudi

LOG_DAYS = 30


@dataclass(frozen=True)
class Outcome:
    """The JSON of the two audits."""

    before: Any
    after: Any


def say(text: str) -> None:
    print("\n" + "\n".join(f"# {line}" for line in text.splitlines()), flush=True)


def _show(lowtide: Lowtide, *arguments: str) -> None:
    print(f"$ lowtide {shlex.join(arguments)}", flush=True)
    print(lowtide(*arguments).stdout, end="", flush=True)


def audit(lake: Lake, lowtide: Lowtide, page: str) -> Any:
    """Leaves the web page `page` in lowtide's folder."""
    command = ["audit", *(bucket.uri() for bucket in lake.buckets), "--access-logs", ACCESS_LOG]
    _show(lowtide, *command, "--history", "history", "--html", page)
    return lowtide.json(*command)


def _let_rules_act(lake: Lake) -> None:
    """S3 deletes what is past its rule within days. MinIO does once a listing has shown it."""

    def stored() -> int:
        return sum(len(bucket.versions()) for bucket in lake.buckets)

    counts = [stored()]
    while len(counts) < 2 or counts[-1] < counts[-2]:
        time.sleep(0.5)
        counts.append(stored())


def run(lake: Lake, lowtide: Lowtide) -> Outcome:
    """On a lake that has been filled. Fails if a row or a needed file is lost."""
    commits = len(lake.orders.snapshots)
    with lake.job(seconds_between_commits=0.5):
        say("1. What does the lake cost, and how much of that is waste?")
        before = audit(lake, lowtide, "before.html")
        say(
            "2. Remove the waste, while the job goes on writing to orders.\n"
            "Unlike S3, MinIO has no rule for unfinished uploads, so expect a warning about that."
        )
        _show(lowtide, "optimize", *(bucket.uri() for bucket in lake.buckets), "--apply")
        say(f"Only you know how long logs and query results are needed. Here, {LOG_DAYS} days.")
        expire = [word for folder in EPHEMERAL for word in ("--expire", f"{folder}={LOG_DAYS}")]
        _show(lowtide, "lifecycle", "plan", lake.analytics.uri(), *expire, "--apply")
        _let_rules_act(lake)
        say("3. What does it cost now?")
        after = audit(lake, lowtide, "after.html")
    outcome = Outcome(before, after)
    say(_savings(outcome))
    say(
        f"The job made {len(lake.orders.snapshots) - commits} commits meanwhile.\n"
        f"{check_nothing_is_lost(lake, lowtide)}\n{LABEL}"
    )
    return outcome


def _savings(outcome: Outcome) -> str:
    before, now = outcome.before["usd_per_month"], outcome.after["usd_per_month"]
    later = now - outcome.after["due"]["usd_per_month"]
    predicted = outcome.before["avoidable_usd_per_month"]
    first, second, third = (f"about ${round(usd, -1):,.0f}" for usd in (before, now, later))
    return (
        f"Storage cost {first} a month, and costs {second} now.\n"
        "The files deleted from the versioned bucket can be brought back for a week.\n"
        f"After that it costs {third}: {1 - later / before:.1%} less, where the first audit "
        f"predicted {predicted / before:.1%}.\n"
        "Requests cost what they did: the dashboard's owner has to make it poll less often."
    )


def check_nothing_is_lost(lake: Lake, lowtide: Lowtide) -> str:
    """Holds the buckets, as boto3 lists them, against what the jobs wrote. Says what it checked."""
    now = datetime.now(UTC)
    needed = {
        (file.bucket, file.key)
        for file in lake.folder_files
        if not file.key.startswith(EPHEMERAL) or now - file.written < LOG_DAYS * DAY
    }
    for table in lake.tables:
        needed |= {(table.bucket, f"{table.root}/{path}") for path in table.needed(now)}
    stored = {(bucket, key) for bucket in lake.buckets for key in bucket.sizes()}
    if lost := sorted(bucket.uri(key) for bucket, key in needed - stored):
        raise AssertionError(f"needed files are gone: {', '.join(lost)}")

    rows, output = 0, lowtide.home / "amounts.parquet"
    for table in lake.tables:
        lowtide("verify", table.uri)
        files = table.live.values()
        written = sum(file.rows for file in files), sum(file.amount for file in files)
        rows += written[0]
        if isinstance(table, Hudi):
            lowtide("scan", table.uri, "--columns", "amount", "--output", output)
            amounts = pq.read_table(output)["amount"]
            if (len(amounts), pc.sum(amounts).as_py()) != written:
                raise AssertionError(f"{table.uri} has other rows than its job wrote")
    return (
        f"Nothing was lost: all {len(needed)} needed files are there, with {rows:,} rows.\n"
        "Each table passes lowtide verify, and the Hudi tables read back as they were written."
    )
