"""Auditing and cleaning neglected Iceberg tables, beside pyiceberg and Spark.

usage: ./dev bench iceberg [FILES [COMMITS [FILES_FOR_MEMORY]]]

The tables are made up, with the schemas of a Spark-written one. Each commit adds one manifest and
drops the one from a hundred commits before. The data files hold no rows: nothing here opens them.
"""

import json
import sys
import tarfile
import tempfile
import time
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import psutil
from lab import ROOT, iceberg, servers
from lab.buckets import Bucket
from lab.made_up_tables import AvroTemplate
from lab.measure import Scorecard, measure
from lab.program import Lowtide

LATENCY_MS = 30
WINDOW = 100
KEEP = 10
FILES_PER_CLEANED_COMMIT = 10
DATA = b"PAR1"

# Each manifest once and on pyiceberg's own threads, which is far quicker than its all_files().
LIST_WITH_PYICEBERG = """
import json, sys, time
from pyiceberg.table import StaticTable
from pyiceberg.utils.concurrent import ExecutorFactory
import pyiceberg.io.pyarrow
started = time.perf_counter()
table = StaticTable.from_metadata(sys.argv[1], json.loads(sys.argv[2]))
pool = ExecutorFactory.get_or_create()
lists = pool.map(lambda snapshot: snapshot.manifests(table.io), table.snapshots())
manifests = {each.manifest_path: each for listed in lists for each in listed}
entries = pool.map(lambda each: each.fetch_manifest_entry(table.io), manifests.values())
files = {entry.data_file.file_path for listed in entries for entry in listed}
print(json.dumps([len(files), time.perf_counter() - started]))
"""


def neglected_table(uri: str, commits: int, per_commit: int) -> Iterator[tuple[str, bytes]]:
    """Each file's path and content."""
    with tarfile.open(ROOT / "tests/open/iceberg_cow.tar.xz") as tar:
        source = {Path(each.name).name: f.read() for each in tar if (f := tar.extractfile(each))}
    first = json.loads(source["v2.metadata.json"])
    lists = AvroTemplate(source[first["snapshots"][0]["manifest-list"].rpartition("/")[2]])
    entries = AvroTemplate(source[lists.record["manifest_path"].rpartition("/")[2]])
    start = int(time.time() - 366 * 86400) * 1000
    manifests: list[Any] = []
    snapshots: list[str] = []
    log: list[Any] = []
    for n in range(1, commits + 1):
        job, when = uuid.UUID(int=n), start + n * 365 * 86_400_000 // commits
        records = []
        for i in range(per_commit):
            day = f"2026-01-{(n + i) % 28 + 1:02}"
            path = f"data/day={day}/{i:05}-0-{job}-0-00001.parquet"
            file = {"file_path": f"{uri}/{path}", "partition": {"day": day}}
            file = entries.record["data_file"] | file | {"file_size_in_bytes": len(DATA)}
            records.append(entries.record | {"snapshot_id": n, "data_file": file})
            yield path, DATA
        path, manifest = f"metadata/{job}-m0.avro", entries.write(records)
        yield path, manifest
        own = {"manifest_path": f"{uri}/{path}", "manifest_length": len(manifest)}
        counts = {"added_snapshot_id": n, "sequence_number": n, "added_files_count": per_commit}
        manifests = [*manifests, lists.record | own | counts][-WINDOW:]
        path = f"metadata/snap-{n}-1-{job}.avro"
        yield path, lists.write(manifests)

        snapshot = {"snapshot-id": n, "sequence-number": n, "timestamp-ms": when}
        snapshot |= {"parent-snapshot-id": n - 1} if n > 1 else {}
        more = {"summary": {"operation": "overwrite"}, "manifest-list": f"{uri}/{path}"}
        snapshots.append(json.dumps(snapshot | more))
        metadata = first | {
            "location": uri,
            "last-sequence-number": n,
            "last-updated-ms": when,
            "current-snapshot-id": n,
            "refs": {"main": {"snapshot-id": n, "type": "branch"}},
            "snapshot-log": [{"timestamp-ms": when, "snapshot-id": n}],
            "metadata-log": log[-100:],
            "snapshots": "SNAPSHOTS",
        }
        text = json.dumps(metadata).replace('"SNAPSHOTS"', f"[{','.join(snapshots)}]")
        yield f"metadata/v{n}.metadata.json", text.encode()
        log.append({"timestamp-ms": when, "metadata-file": f"{uri}/metadata/v{n}.metadata.json"})
    yield "metadata/version-hint.text", str(commits).encode()


def write_file(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def upload(bucket: Bucket, disk: Path, commits: int, per_commit: int) -> str:
    """MinIO keeps a small object as one file in a folder, and copying that beats uploading."""
    bucket.put("sample", DATA)
    stored = (disk / bucket.name / "sample/xl.meta").read_bytes()
    bucket.delete("sample")
    uri, metadata = bucket.uri("warehouse/orders"), {}
    for path, content in neglected_table(uri, commits, per_commit):
        if content is DATA:
            write_file(disk / bucket.name / "warehouse/orders" / path / "xl.meta", stored)
        else:
            metadata[path] = content
    bucket.put_all(metadata, "warehouse/orders")
    return uri


def audit(card: Scorecard, scratch: Path, server: servers.Server, files: int, commits: int) -> None:
    per_commit = files // commits
    uri = upload(Bucket.create(server, "audited"), scratch / "data", commits, per_commit)
    with servers.meter(server, LATENCY_MS) as meter:
        ours = Lowtide(scratch).on(meter).measure("audit", uri, "--json")
        counts = meter.counts()
        arguments = [f"{uri}/metadata/v{commits}.metadata.json"]
        arguments.append(json.dumps(iceberg.pyiceberg_properties(meter)))
        command = [sys.executable, "-c", LIST_WITH_PYICEBERG, *arguments]
        listed, seconds = measure(command, servers.offline_environment()).json()
    storage = ours.json()["tables"][0]["storage"]
    assert listed == commits * per_commit
    assert storage["live"]["objects"] == min(WINDOW, commits) * per_commit
    card.note(f"lowtide audit of {listed:,} files", ours)
    card.note("pyiceberg listing all snapshots' files, once started", f"{seconds:.1f} s")
    card.at_least("Times faster than pyiceberg", seconds / ours.seconds, 10)
    card.at_most("GETs beyond one for each manifest and list", counts["GET"] - 2 * commits, 30)


def clean(card: Scorecard, scratch: Path, server: servers.Server, commits: int) -> None:
    ours, theirs = Bucket.create(server, "ours"), Bucket.create(server, "theirs")
    for bucket in (theirs, ours):
        uri = upload(bucket, scratch / "data", commits, FILES_PER_CLEANED_COMMIT)
    with servers.meter(server) as meter:
        flags = ("--keep-commits", KEEP, "--orphans", "--orphans-after", "0s")
        lowtide = Lowtide(scratch).on(meter)
        run = lowtide.measure("clean", uri, *flags, "--writers", "paused", "--apply")
        our_requests = meter.counts()["requests"]
        with iceberg.start_spark(meter) as spark:
            session, java = spark.session, spark.session._jvm.org.apache.iceberg.spark
            iceberg.use_hadoop_catalog(session, theirs)
            session.sql("SELECT count(*) FROM warehouse.orders.snapshots").collect()
            jvm = psutil.Process(spark.pid)
            meter.counts()
            started, cpu = time.perf_counter(), sum(jvm.cpu_times()[:2])
            now = time.strftime("TIMESTAMP '%Y-%m-%d %H:%M:%S'", time.gmtime())
            session.sql(f"CALL system.expire_snapshots('orders', {now}, {KEEP})")
            # The action behind remove_orphan_files, which itself refuses files under a day old.
            table = java.Spark3Util.loadIcebergTable(session._jsparkSession, "orders")
            action = java.actions.SparkActions.get().deleteOrphanFiles(table)
            action.olderThan(int(time.time() * 1000)).execute()
            seconds, cpu = time.perf_counter() - started, sum(jvm.cpu_times()[:2]) - cpu
            their_requests = meter.counts()["requests"]
    left = [{key for key in each.sizes() if not key.endswith("/")} for each in (ours, theirs)]
    assert left[0] == left[1], "the two left different files"
    card.note("lowtide clean --orphans", f"{run}, {our_requests:,} requests")
    card.note(
        f"Spark with Iceberg {iceberg.RELEASE}, in a started session",
        f"{seconds:.0f} s, {cpu:.0f} CPU s, {their_requests:,} requests",
    )
    card.at_most("Share of Spark's requests", 100 * our_requests / their_requests, 100 / 3, "%")
    card.at_least("Times less CPU than Spark", cpu / run.cpu_seconds, 30)


def memory(card: Scorecard, scratch: Path, files: int) -> None:
    root = scratch / "orders"
    for path, content in neglected_table(str(root), WINDOW, files // WINDOW):
        write_file(root / path, b"" if content is DATA else content)
    run = Lowtide(scratch).measure("audit", root, "--json")
    live = run.json()["tables"][0]["storage"]["live"]["objects"]
    assert live == files // WINDOW * WINDOW
    card.at_most(
        f"Peak memory, auditing {live:,} files in a local folder", run.peak_mib, 500, "MiB"
    )


def main(files: int = 100_000, commits: int = 1000, files_for_memory: int = 1_000_000) -> None:
    card = Scorecard(f"Iceberg, {commits:,} commits")
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder).resolve()
        with servers.minio(scratch / "data") as server:
            audit(card, scratch, server, files, commits)
            clean(card, scratch, server, commits)
        memory(card, scratch, files_for_memory)
    card.print()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
