"""Cleaning and archiving a year of neglect, beside Hudi's own cleaner and archiver.

usage: ./dev bench services [COMMITS]

The table has the properties and the schema of a Spark-written one, and commits that each rewrite
25 of 500 file groups. Only each group's last file holds rows: no service opens the others.
"""

import datetime
import io
import json
import shutil
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import psutil
import pyarrow.parquet as pq
from lab import servers, spark
from lab.buckets import Bucket
from lab.measure import Scorecard
from lab.program import Lowtide
from lab.tables import spark_table

RELEASE = "0.15.0"
PARTITIONS = 100
GROUPS = 500
FILES_PER_COMMIT = 25
APPLY = ("--keep-commits", 10, "--writers", "paused", "--timeline-zone", "UTC", "--apply", "--json")


def neglected_table(commits: int) -> Iterator[tuple[str, bytes]]:
    """Each file's path and content."""
    source = spark_table("v6_cow_untended").table
    yield ".hoodie/hoodie.properties", (source / ".hoodie/hoodie.properties").read_bytes()
    template = json.loads(min(source.glob(".hoodie/*.commit")).read_text())
    stat = next(iter(template["partitionToWriteStats"].values()))[0]
    one_row = io.BytesIO()
    pq.write_table(
        pq.read_table(source / stat["path"]).slice(0, 1).replace_schema_metadata(), one_row
    )
    start = datetime.datetime.now(datetime.UTC) - datetime.timedelta(days=366)
    for n in range(commits):
        instant = f"{start + datetime.timedelta(days=365 * n / commits):%Y%m%d%H%M%S}000"
        stats: dict[str, list[object]] = {}
        for i in range(n * FILES_PER_COMMIT, (n + 1) * FILES_PER_COMMIT):
            partition = f"day-{i % PARTITIONS:03d}"
            file_id = f"{i % GROUPS:08d}-0000-4000-8000-000000000000-0"
            path = f"{partition}/{file_id}_0-1-1_{instant}.parquet"
            content = one_row.getvalue() if i >= commits * FILES_PER_COMMIT - GROUPS else b"PAR1"
            own = {"fileId": file_id, "path": path, "partitionPath": partition}
            stats.setdefault(partition, []).append(stat | own | {"fileSizeInBytes": len(content)})
            if i < PARTITIONS:
                marker = f"commitTime={instant}\npartitionDepth=1\n"
                yield f"{partition}/.hoodie_partition_metadata", marker.encode()
            yield path, content
        commit = json.dumps(template | {"partitionToWriteStats": stats}, indent=2).encode()
        yield f".hoodie/{instant}.commit.requested", b""
        yield f".hoodie/{instant}.inflight", commit
        yield f".hoodie/{instant}.commit", commit


def ending(bucket: Bucket) -> tuple[set[str], set[str]]:
    """The data files and the active commits."""
    paths = {path for path in bucket.sizes("orders") if not path.endswith("/")}
    return {p for p in paths if p.endswith(".parquet")}, {p for p in paths if p.endswith(".commit")}


def main(commits: int) -> None:
    card = Scorecard(f"{commits:,} commits, {commits * FILES_PER_COMMIT:,} files")
    with (
        tempfile.TemporaryDirectory() as scratch,
        servers.minio(Path(scratch) / "data") as server,
        servers.meter(server) as meter,
    ):
        ours, theirs = Bucket.create(server, "ours"), Bucket.create(server, "theirs")
        ours.put_all(dict(neglected_table(commits)), "orders")
        # MinIO keeps each object as a folder, so this is a copy, and far quicker than uploading.
        shutil.copytree(f"{scratch}/data/ours/orders", f"{scratch}/data/theirs/orders")

        lowtide = Lowtide(Path(scratch)).on(meter)
        runs = [lowtide.measure(step, ours.uri("orders"), *APPLY) for step in ("clean", "archive")]
        our_counts = meter.counts()
        idle = []
        for step in ("clean", "archive"):
            lowtide(step, ours.uri("orders"), *APPLY)
            idle.append(meter.counts()["requests"])
        card.note("lowtide clean", runs[0])
        card.note("lowtide archive", runs[1])
        card.note("lowtide requests", by_class(our_counts))

        with spark.start(RELEASE, meter) as session:
            assert session.table(ours, "orders").read(spark.BY_LISTING).count() == GROUPS
            table = session.table(theirs, "orders", spark.BY_LISTING | spark.NO_SERVICES)
            jvm = psutil.Process(session.pid)
            meter.counts()
            started, cpu = time.perf_counter(), sum(jvm.cpu_times()[:2])
            table.service(lambda client: client.clean())
            table.service(lambda client: client.archive())
            seconds, cpu = time.perf_counter() - started, sum(jvm.cpu_times()[:2]) - cpu
            their_counts = meter.counts()
        assert ending(ours) == ending(theirs), "the two left different files or commits"

    card.note(f"Hudi {RELEASE}, in a started session", f"{seconds:.0f} s, {cpu:.0f} CPU s")
    card.note("Hudi requests", by_class(their_counts))
    share = our_counts["requests"] / their_counts["requests"]
    card.at_most("Share of Hudi's requests", 100 * share, 20, "%")
    card.at_most("Share of Hudi's CPU time", 100 * sum(r.cpu_seconds for r in runs) / cpu, 5, "%")
    card.at_most("Peak memory", max(run.peak_mib for run in runs), 1024, "MiB")
    card.at_most("Requests of a run with nothing to do", max(idle), 10)
    card.print()


def by_class(counts: Counter[str]) -> str:
    classes = ", ".join(f"{counts[n]:,} {n}" for n in ("LIST", "GET", "HEAD", "PUT", "DELETE"))
    return f"{counts['requests']:,}: {classes}"


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 2000)
