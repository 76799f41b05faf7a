"""What scripts depend on: each command's flags, exit statuses, and JSON keys with their types."""

import json
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import reduce
from typing import Any

from lab import inventory, logs
from lab.buckets import Bucket
from lab.program import Lowtide
from lab.tables import spark_table

KEEP = "--keep-commits 3 --min-commits 5 --max-commits 7 --dead-after 0s"
APPLY = "--writers paused --timeline-zone UTC --apply"
# In order. LAKE stands for the bucket, and "a > b" saves a's output as b.
RUNS = f"""\
audit LAKE {KEEP} --access-logs access.log --event-logs events --queries-per-day 9 > audit.json
audit LAKE --baseline audit.json --fail-over 0
audit LAKE --inventory inventory
audit LAKE --keep-commits none
requests access.log --compare access.log
jobs events
lifecycle show LAKE --rules rules.json
lifecycle check LAKE --rules rules.json
lifecycle plan LAKE --expire logs/=30 --apply
optimize LAKE {KEEP} --also compact,index
timeline LAKE/cow --archived
verify LAKE/cow --deep
scan LAKE/cow --limit 1 --columns order_id
scan LAKE/cow --explain --totals
savepoint LAKE/cow
rollback LAKE/cow --dead-after 0s {APPLY}
clean LAKE/cow {KEEP} --apply
clean LAKE/cow {KEEP} --orphans {APPLY} --journal journal.jsonl
archive LAKE/cow {KEEP} {APPLY}
undelete LAKE/cow --run journal.jsonl {APPLY}
savepoint LAKE/mor --create latest {APPLY}
compact LAKE/mor {APPLY}
cluster LAKE/mor --sort-by ts
restore LAKE/mor --to 2999-01-01
index LAKE/mor --build files {APPLY}
index LAKE/mor
upsert LAKE/new rows.csv --key id --dry-run
upsert LAKE/new rows.csv --key id
delete LAKE/new rows.csv
purge LAKE --noncurrent-days 0 --abort-days 0 --apply
scan LAKE/damaged
undelete LAKE/mismatched {APPLY}
verify LAKE/incomplete
purge LAKE --noncurrent-days 0""".splitlines()


def _words(command_line: str) -> str:
    return " ".join(command_line.split()[: 2 if command_line.startswith("lifecycle") else 1])


def _shape(value: Any) -> Any:
    """`value` with types for values, lists of one item, and "*" for keys that are data."""
    if isinstance(value, dict):
        named = ({k if re.fullmatch(r"\w+", k) else "*": _shape(v)} for k, v in value.items())
        return reduce(_merged, named, {})
    if isinstance(value, list):
        return [reduce(_merged, map(_shape, value), None)]
    return {str: "string", bool: "boolean", int: "number", float: "number"}.get(type(value))


def _merged(a: Any, b: Any) -> Any:
    if isinstance(a, dict) and isinstance(b, dict):
        return {key: _merged(a.get(key), b.get(key)) for key in a | b}
    if isinstance(a, list) and isinstance(b, list):
        return [_merged(a[0], b[0])]
    return b if a is None else a


def _prepare(lowtide: Lowtide, bucket: Bucket) -> None:
    spark_table("v9_cow_troubled").upload(bucket, "cow")
    spark_table("v6_mor_untended").upload(bucket, "mor")
    bucket.put("cow/.hoodie/.temp/old", b"old")
    bucket.delete("cow/.hoodie/.temp/old")
    rule = {"ID": "age", "Status": "Enabled", "Filter": {}, "Expiration": {"Days": 30}}
    files = {
        "access.log": logs.access_line("GET", "cow/.hoodie/hoodie.properties", bucket=bucket.name),
        "events": "".join(logs.event_log(bucket.uri("cow"), partitions=4, queries=1, tasks=1)),
        "rules.json": json.dumps({"Rules": [rule]}),
        "rows.csv": "id,amount\n1,2\n",
    }
    for name, text in files.items():
        (lowtide.home / name).write_text(text)
    rows = [inventory.rows_of(bucket)]
    inventory.write_report(lowtide.home, bucket.name, rows, "CSV", datetime.now(UTC))


def _damage(lowtide: Lowtide, bucket: Bucket) -> None:
    bucket.put("damaged/.hoodie/hoodie.properties", b"hoodie.table.ver")
    lowtide("upsert", bucket.uri("incomplete"), "rows.csv", "--key", "id", "--no-index")
    [path] = (path for path in bucket.sizes("incomplete") if path.endswith(".parquet"))
    bucket.delete(f"incomplete/{path}")

    # A cleaned file is put back by hand, which the files index does not learn, and a live one lost.
    table = bucket.uri("mismatched")
    for _ in range(2):
        lowtide("upsert", table, "rows.csv", "--key", "id")
    old, live = sorted(
        (f"mismatched/{path}" for path in bucket.sizes("mismatched") if path.endswith(".parquet")),
        key=lambda path: path.rpartition("_")[2],
    )
    content = bucket.get(old)
    lowtide("clean", table, "--keep-versions", "1", *APPLY.split())
    bucket.put(old, content)
    bucket.delete(live)


def observe(lowtide: Lowtide, bucket: Bucket) -> dict[str, Any]:
    """Runs every command on `bucket`, which is empty and versioned."""
    _prepare(lowtide, bucket)
    statuses: dict[str, int] = {}
    shapes: dict[str, Any] = {}
    for line in RUNS:
        if line.endswith("/damaged"):
            _damage(lowtide, bucket)
        words, _, saved_as = line.replace("LAKE", bucket.uri()).partition(" > ")
        run = lowtide(*words.split(), "--json", status=None)
        if saved_as:
            (lowtide.home / saved_as).write_text(run.stdout)
        statuses[line] = run.returncode
        shapes = _merged(shapes, {_words(line): _shape(json.loads(run.stdout))})
    flags = {}
    for command in shapes:
        listed = re.findall(
            r"^ +(--[\w-]+)( \S)?", lowtide(*command.split(), "--help").stdout, re.M
        )
        flags[command] = {flag: "value" if value else "switch" for flag, value in listed}
    return {"flags": flags, "statuses": statuses, "json": shapes}


def broken(recorded: Any, found: Any, path: str = "") -> Iterator[str]:
    """What `found` has lost or changed. It may add keys, and give a type to what was null."""
    if isinstance(recorded, dict) and isinstance(found, dict):
        for key, value in recorded.items():
            if key in found:
                yield from broken(value, found[key], f"{path}/{key}")
            else:
                yield f"{path}/{key} is gone"
    elif isinstance(recorded, list) and isinstance(found, list):
        yield from broken(recorded[0], found[0], f"{path}[]")
    elif recorded is not None and recorded != found:
        yield f"{path} was {recorded}, and is {found}"
