"""The main loop alone, on tables that Spark wrote: audit, optimize, audit."""

import os
import shlex
import tempfile
from pathlib import Path

from lab import servers
from lab.buckets import Bucket
from lab.program import Lowtide
from lab.tables import spark_table

TABLES = {
    "orders": "v6_cow_untended",
    "payments": "v8_mor_untended",
    "shipments": "v9_cow_troubled",
    "customers": "v9_cow_tended",
}
MIB = 2**20
# The tables are a few commits long, and their dead write was uploaded a moment ago.
SETTINGS = """\
keep-commits = 3
min-commits = 5
max-commits = 7
dead-after = "0s"
timeline-zone = "UTC"
"""


def fill(bucket: Bucket) -> None:
    """Spark-written tables, in a bucket where every overwrite and deletion stays billed."""
    for name, archive in TABLES.items():
        spark_table(archive).upload(bucket, f"warehouse/{name}")
        for attempt in range(2):
            staged = f"warehouse/{name}/.hoodie/.temp/staged-{attempt}"
            bucket.put(staged, os.urandom(MIB))
            bucket.delete(staged)
        bucket.abandon_upload(f"warehouse/{name}/2026-01-06/unfinished.parquet", MIB // 2)


def show(lowtide: Lowtide, comment: str, *arguments: str) -> None:
    print(f"\n# {comment}\n$ lowtide {shlex.join(arguments)}\n")
    print(lowtide(*arguments).stdout, end="", flush=True)


def main() -> None:
    with servers.minio() as minio, tempfile.TemporaryDirectory(prefix="lowtide-demo-") as home:
        bucket = Bucket.create(minio, "lake", versioned=True)
        fill(bucket)
        Path(home, "lowtide.toml").write_text(SETTINGS)
        print(f"# A local MinIO holds {len(TABLES)} tables that Spark wrote.\n$ cat lowtide.toml")
        print(SETTINGS, end="")
        lowtide = Lowtide(Path(home)).on(minio)
        lake = bucket.uri()
        show(lowtide, "What does the lake waste?", "audit", lake)
        show(lowtide, "Remove it.", "optimize", lake, "--writers", "paused", "--apply")
        show(lowtide, "Deleted files stay billed until their versions expire.", "audit", lake)
