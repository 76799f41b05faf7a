"""The small made-up lake that the guide's pages run on. Run this file to get a shell on it.

Every time in the lake is set back from the present, so it looks the same on any date.
"""

import gzip
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from lab import ROOT, logs, servers, tables
from lab.buckets import THREADS, Bucket
from lab.program import PROGRAM

KIB = 2**10
DAY = timedelta(days=1)
INSTANT = re.compile(rb"20261225\d{9}")
EPOCH_MILLISECONDS = re.compile(rb"(?<=:)179\d{10}\b")
MTIME = "x-minio-source-mtime"
ICEBERG = "iceberg_python"

Objects = dict[str, tuple[bytes, datetime]]
"""Each key's content, and when it was written."""
Fill = Callable[[Bucket, datetime], None]


def hudi_table(archive: str, root: str, now: datetime, dead_write: bool = False) -> Objects:
    """A table that Spark wrote, as if its job had committed once a day until two days ago.

    It loses its metadata table, whose compressed files would still name the old times.
    """
    files = tables.archive_folder(f"tables/{archive}", "table")
    files = {path: body for path, body in files.items() if not path.startswith(".hoodie/metadata/")}
    properties = ".hoodie/hoodie.properties"
    files[properties] = re.sub(rb"hoodie\.table\.(metadata|checksum).*\n", b"", files[properties])
    files[properties] = files[properties].replace(archive.encode(), Path(root).name.encode())
    instants = sorted(set(INSTANT.findall(" ".join(files).encode())), reverse=True)
    if dead_write:
        del files[f".hoodie/{instants[0].decode()}.commit"]
    times = {instant: now - (n + 2.1) * DAY for n, instant in enumerate(instants)}

    def moved(text: bytes) -> bytes:
        return INSTANT.sub(lambda found: f"{times[found[0]]:%Y%m%d%H%M%S}000".encode(), text)

    objects = {}
    for path, body in files.items():
        named = INSTANT.search(path.encode())
        objects[f"{root}/{moved(path.encode()).decode()}"] = (
            body if path.endswith(".parquet") else moved(body),
            times[named[0] if named else instants[-1]],
        )
    return objects


def open_table(archive: str, now: datetime) -> Objects:
    """An Iceberg or Delta table that its own engine wrote, as if that was 20 days ago."""
    files, written = tables.open_table(archive)[0], now - 20 * DAY
    texts = [key for key in files if key.endswith((".json", ".crc"))]
    newest = max(int(time) for key in texts for time in EPOCH_MILLISECONDS.findall(files[key]))
    shift = int(written.timestamp() * 1000) - newest
    for key in texts:
        files[key] = EPOCH_MILLISECONDS.sub(lambda t: b"%d" % (int(t[0]) + shift), files[key])
    return {key: (body, written) for key, body in files.items()}


def plain_folders(now: datetime) -> Objects:
    objects = {}
    for n in range(3):
        objects[f"exports/year=2024/part-{n}.parquet"] = (bytes(300 * KIB), now - 400 * DAY)
        log = f"emr-logs/j-2AXXXXXXGAPL{n}/steps/s-1/stderr.gz"
        objects[log] = (bytes(100 * KIB), now - (60 * n + 10) * DAY)
    feed = {
        "LOAD00000001.csv": "1,Ada,Lisbon\n2,Budi,Jakarta\n3,Chen,Taipei\n",
        "20260115-103000123.csv": "U,2,Budi,Bandung\nD,3,Chen,Taipei\nI,4,Dara,Cork\n",
    }
    for name, rows in feed.items():
        objects[f"landing/shop/customers/{name}"] = (rows.encode(), now - DAY)
    return objects


def usage_logs(now: datetime) -> Objects:
    """A reader that lists all of orders again and again, and Spark queries that prune nothing."""
    table = "warehouse/orders"
    lines = [logs.access_line("GET", f"{table}/.hoodie/hoodie.properties")]
    for second in range(3600):
        lines.append(logs.access_line("LIST", f"{table}/.hoodie/", second, role="dashboard"))
        lines.append(logs.access_line("GET", f"{table}/2026-01-05/{second}.parquet", second))
    objects = {"s3/2026-01-15-00-00-00.gz": gzip.compress("".join(lines).encode(), 1, mtime=0)}
    for day in range(2):
        events = logs.event_log(f"s3://lake/{table}", 6, queries=2, tasks=40, second=day * 80_000)
        objects[f"spark/app-{day}.gz"] = gzip.compress("".join(events).encode(), 1, mtime=0)
    return {key: (body, now - DAY) for key, body in objects.items()}


def _send_mtime(params: dict[str, Any], **_: object) -> None:
    """MinIO takes an object's time from a header that boto3 has no parameter for."""
    if time := params["headers"].pop(f"x-amz-meta-{MTIME}", None):
        params["headers"][MTIME] = time


def _put(bucket: Bucket, objects: Objects) -> None:
    def put(key: str) -> None:
        body, written = objects[key]
        bucket.put(key, body, Metadata={MTIME: f"{written:%Y-%m-%dT%H:%M:%SZ}"})

    with ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(put, objects))


def fill_lake(bucket: Bucket, now: datetime) -> None:
    _put(
        bucket,
        hudi_table("v6_cow_untended", "warehouse/orders", now, dead_write=True)
        | hudi_table("v6_mor_untended", "warehouse/payments", now)
        | open_table(ICEBERG, now)
        | open_table("delta_cloned", now)
        | plain_folders(now),
    )
    for table in ("orders", "payments"):
        staged = f"warehouse/{table}/.hoodie/.temp/staged"
        bucket.put(staged, bytes(600 * KIB))
        bucket.delete(staged)


def fill_accident(bucket: Bucket, now: datetime) -> None:
    objects = hudi_table("v6_cow_untended", "orders", now)
    _put(bucket, objects)
    for key in objects:
        if key.startswith("orders/2026-01-03/"):
            bucket.delete(key)


class Restorable:
    """A versioned bucket that can be put back as `fill` leaves it."""

    def __init__(self, minio: servers.Server, name: str, fill: Fill) -> None:
        self.bucket, self.fill = Bucket.create(minio, name, versioned=True), fill
        self.original: set[tuple[str, str]] = set()

    def _versions(self) -> set[tuple[str, str]]:
        page = self.bucket.s3.list_object_versions(Bucket=self.bucket.name)
        assert not page["IsTruncated"]
        entries = page.get("Versions", []) + page.get("DeleteMarkers", [])
        return {(entry["Key"], entry["VersionId"]) for entry in entries}

    def restore(self) -> None:
        s3, name = self.bucket.s3, self.bucket.name
        s3.delete_bucket_lifecycle(Bucket=name)
        found = self._versions()
        if not self.original or not self.original <= found:
            self.bucket.empty()
            self.fill(self.bucket, datetime.now(UTC))
            self.original = self._versions()
        elif added := [{"Key": key, "VersionId": v} for key, v in found - self.original]:
            s3.delete_objects(Bucket=name, Delete={"Objects": added})


class PracticeLake:
    """Three buckets on MinIO, with Glue and DynamoDB on moto."""

    def __init__(self, minio: servers.Server, moto: servers.Server) -> None:
        self.minio, self.moto = minio, moto
        minio.s3.meta.events.register("before-call.s3.PutObject", _send_mtime)
        self.lake = Restorable(minio, "lake", fill_lake)
        self.accident = Restorable(minio, "accident", fill_accident)
        _put(Bucket.create(minio, "logs"), usage_logs(datetime.now(UTC)))
        self.glue = self.moto.client("glue")
        self.glue.create_database(DatabaseInput={"Name": "shop"})
        self.glue.create_table(DatabaseName="shop", TableInput={"Name": ICEBERG})
        self.moto.client("dynamodb").create_table(
            TableName="hudi_locks",
            KeySchema=[{"AttributeName": "key", "KeyType": "HASH"}],
            AttributeDefinitions=[{"AttributeName": "key", "AttributeType": "S"}],
            BillingMode="PAY_PER_REQUEST",
        )

    def reset(self) -> None:
        """Fills the lake, or undoes whatever has been done to it."""
        self.lake.restore()
        self.accident.restore()
        if not self.lake.bucket.uploads():
            unfinished = "warehouse/orders/2026-01-06/unfinished.parquet"
            self.lake.bucket.abandon_upload(unfinished, 200 * KIB)
        current = tables.open_table(ICEBERG)[1]["metadata_location"]
        pointer = {"table_type": "ICEBERG", "metadata_location": current}
        self.glue.update_table(
            DatabaseName="shop", TableInput={"Name": ICEBERG, "Parameters": pointer}
        )

    @contextmanager
    def visit(self, base: Mapping[str, str]) -> Iterator[tuple[Path, dict[str, str]]]:
        """A fresh lake. Gives a folder of the guide's files, and `base` with the way to it."""
        self.reset()
        with tempfile.TemporaryDirectory(prefix="lowtide-") as scratch:
            folder = Path(shutil.copytree(ROOT / "examples/practice", f"{scratch}/practice"))
            own = {
                "AWS_ENDPOINT_URL_GLUE": self.moto.endpoint,
                "AWS_ENDPOINT_URL_DYNAMODB": self.moto.endpoint,
                "XDG_STATE_HOME": f"{scratch}/.local/state",
            }
            yield folder, {**base, **self.minio.env, **own}


@contextmanager
def serving() -> Iterator[PracticeLake]:
    with ExitStack() as stack, ThreadPoolExecutor() as pool:
        minio, moto = pool.map(stack.enter_context, (servers.minio(), servers.moto()))
        yield PracticeLake(minio, moto)


def environment() -> dict[str, str]:
    """Has none of the user's AWS settings, and finds this checkout's program as `lowtide`."""
    base = servers.offline_environment()
    return base | {"PATH": f"{PROGRAM.parent}{os.pathsep}{base['PATH']}"}


def main() -> None:
    with serving() as lake, lake.visit(environment()) as (folder, env):
        print("This shell reaches a made-up lake at s3://lake, and not AWS. Type exit to leave.")
        # A start-up file could bring the user's real AWS settings back.
        subprocess.run(["bash", "--norc"], cwd=folder, env=env | {"PS1": "practice$ "})


if __name__ == "__main__":
    main()
