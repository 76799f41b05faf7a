"""`lowtide requests` on 10 million lines, beside DuckDB: access_logs.py [LINES]"""

import json
import random
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lab import ROOT, servers
from lab.buckets import Bucket
from lab.logs import access_line
from lab.measure import Scorecard, measure
from lab.program import Lowtide

FILES = 20
SMALL_OBJECTS = 2000
LATENCY_MS = 30

# The same grouping as ours, but for tables, which it takes to be two folders deep.
DUCKDB = r'''
import duckdb, json, sys
duckdb.sql("set enable_progress_bar = false")
rows = duckdb.execute("""
with fields as (
  select unnest(regexp_extract(line,
    '^\S+ \S+ \[([^:]+:\d\d)[^\]]*\] \S+ (\S+) \S+ (\S+) (\S+) "([^"]*)" (\d+)',
    ['hour', 'requester', 'operation', 'key', 'uri', 'status']))
  from read_csv(?, columns = {'line': 'varchar'}, delim = '\x01',
                quote = '', header = false, auto_detect = false)
), requests as (
  select hour, split_part(requester, '/', 2) as role, status < '500' as billed,
         if(operation = 'REST.GET.BUCKET', 'list', lower(split_part(operation, '.', 2))) as class,
         url_decode(if(key = '-', split_part(uri, 'prefix=', 2), key)) as path
  from fields
)
select class, count(*), hour, role, billed, split_part(path, '/', 2) as "table",
       case when contains(path, '/.hoodie/metadata') then 'metadata_table'
            when contains(path, '/.hoodie/.temp') then 'markers'
            when contains(path, '/.hoodie') then 'timeline'
            when class = 'list' then 'partition_listing' else 'data' end as kind
from requests group by all""", [sys.argv[1]]).fetchall()
by_class = {}
for name, count, *_ in rows:
    by_class[name] = by_class.get(name, 0) + count
print(json.dumps(by_class))
'''


def lines(first: int, count: int, all_distinct: bool) -> Iterator[str]:
    """A hundred requests a second, to one of 200 tables at a time. Every data file is new. With
    `all_distinct`, every line has a key, and a folder, of its own."""
    chance = random.Random(first)
    for n in range(first, first + count):
        second = n // 100
        table = f"warehouse/table_{second * 7 % 200}"
        partition = f"{table}/day={n if all_distinct else chance.randrange(30)}"
        file = f"{partition}/{chance.getrandbits(128):032x}-0_1-2-3_20260115000000000.parquet"
        mix = (
            ("GET", file),
            ("GET", file),
            ("HEAD", file),
            ("PUT", file),
            ("LIST", f"{partition}/"),
            ("LIST", f"{table}/.hoodie/"),
            ("GET", f"{table}/.hoodie/hoodie.properties"),
            ("HEAD", f"{table}/.hoodie/202601150{n % 30:08}.commit"),
            ("GET", f"{table}/.hoodie/metadata/files/.files-0000-0_2026.log.{n % 9}_1-0-1"),
            ("PUT", f"{table}/.hoodie/.temp/{second}/MARKERS{n % 20}"),
        )
        method, key = chance.choice(mix[:5] if all_distinct else mix)
        yield access_line(method, key, second, role=f"job-{second % 5}")


@contextmanager
def logs(count: int, all_distinct: bool) -> Iterator[Path]:
    """A file for each day. They differ only in their dates and in their partitions' names."""
    text = "".join(lines(0, count // FILES, all_distinct)).encode()
    with tempfile.TemporaryDirectory(dir=ROOT / ".cache") as folder:
        for day in range(1, FILES + 1):
            dated = text.replace(b"[15/Jan/", b"[%02d/Jan/" % day)
            Path(folder, f"{day}.log").write_bytes(dated.replace(b"/day%", b"/day%02d%%" % day))
        yield Path(folder)


def against_duckdb(card: Scorecard, lowtide: Lowtide, folder: Path) -> None:
    card.note("GB", sum(file.stat().st_size for file in folder.iterdir()) / 1e9)
    ours = lowtide.measure("requests", folder, "--json")
    peer = measure([sys.executable, "-c", DUCKDB, f"{folder}/*.log"])
    counted = {
        name: row["requests"] for name, row in ours.json()["by_class"].items() if row["requests"]
    }
    if counted != json.loads(peer.stdout):
        raise SystemExit(f"lowtide counted {counted}, and DuckDB {peer.stdout}")
    card.note("lowtide", ours)
    card.note("DuckDB", peer)
    card.at_least("Times faster", peer.seconds / ours.seconds, 3)
    card.note("Times less CPU", peer.cpu_seconds / ours.cpu_seconds)
    card.at_most("Peak memory", ours.peak_mib, 500, "MiB")


def distinct_keys(card: Scorecard, lowtide: Lowtide, folder: Path, count: int) -> None:
    ours = lowtide.measure("requests", folder, "--json")
    if ours.json()["total"]["requests"] != count:
        raise SystemExit("lowtide lost requests")
    card.note("lowtide, every key and folder distinct", ours)
    card.at_most("Its peak memory", ours.peak_mib, 500, "MiB")


def small_objects(card: Scorecard, lowtide: Lowtide) -> None:
    with servers.minio() as minio, servers.meter(minio, LATENCY_MS) as meter:
        bucket = Bucket.create(minio)
        bucket.put_all(
            {f"{n:05}": "".join(lines(n * 20, 20, False)).encode() for n in range(SMALL_OBJECTS)}
        )
        ours = lowtide.on(meter).measure("requests", bucket.uri(), "--json")
    card.note(f"{SMALL_OBJECTS:,} small objects at {LATENCY_MS} ms a request", ours)
    card.note("Their requests", ours.json()["requests"]["total"])
    card.note("Seconds of delay, if fetched one by one", SMALL_OBJECTS * LATENCY_MS / 1000)


def main() -> None:
    count = int(sys.argv[1]) // FILES * FILES if len(sys.argv) > 1 else 10_000_000
    card = Scorecard("Access logs")
    with tempfile.TemporaryDirectory() as home:
        lowtide = Lowtide(Path(home))
        card.note("Lines", count)
        with logs(count, all_distinct=False) as folder:
            against_duckdb(card, lowtide, folder)
        with logs(count, all_distinct=True) as folder:
            distinct_keys(card, lowtide, folder, count)
        small_objects(card, lowtide)
    card.print()


if __name__ == "__main__":
    main()
