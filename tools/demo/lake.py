"""A made-up lake in two buckets that nobody has tended, and a job that keeps writing to it."""

import gzip
import json
import threading
import uuid
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from lab import logs
from lab.buckets import THREADS, Bucket
from lab.servers import Server

from demo.tables import Delta, Hudi, Iceberg, Table

REQUEST_SCALE = 100
LABEL = (
    "Demo: made-up data at scaled prices. "
    f"Each MiB is priced as a TiB, and each request as {REQUEST_SCALE}."
)
PRICES = {
    "label": LABEL,
    "date": "2026-10-18",
    "classes": {
        "STANDARD": {
            "gb_month": 0.023 * 2**20,
            "put_per_1000": 0.005 * REQUEST_SCALE,
            "get_per_1000": 0.0004 * REQUEST_SCALE,
        }
    },
}
SETTINGS = f"""\
prices = "demo-prices.json"
catalog = "glue"  # Knows the Iceberg table.

[table."warehouse/orders"]  # Its job never stops, and takes no lock.
writers = "running"
keep-commits = {Hudi.KEEP_COMMITS}
min-commits = 1000
max-commits = 1500

[table."warehouse/payments"]  # Its nightly job is not running now.
writers = "paused"
keep-commits = {Hudi.KEEP_COMMITS}

[team.sales]
paths = ["warehouse/orders", "exports"]

[team.finance]
paths = ["warehouse/payments"]

[team.logistics]
paths = ["warehouse/shipments"]

[team.analytics]
paths = ["delta/events", "landing", "emr-logs", "athena-results"]
"""
ACCESS_LOG = "access.log.gz"
EPHEMERAL = ("emr-logs/", "athena-results/")
DAY = timedelta(days=1)
JOB_ROWS = 10


@dataclass(frozen=True)
class Upload:
    bucket: Bucket
    key: str
    body: bytes
    written: datetime
    deleted: datetime | None = None


def _dating_client(server: Server) -> Any:
    """Its requests take `Time=`, which MinIO then gives to the object or the delete marker."""

    def keep(params: dict[str, Any], context: dict[str, Any], **_: object) -> None:
        context["time"] = params.pop("Time")

    def send(params: dict[str, Any], context: dict[str, Any], **_: object) -> None:
        params["headers"]["x-minio-source-mtime"] = f"{context['time']:%Y-%m-%dT%H:%M:%SZ}"

    s3 = server.client("s3")
    s3.meta.events.register("provide-client-params.s3.*", keep)
    s3.meta.events.register("before-call.s3.*", send)
    return s3


class Lake:
    """`warehouse` is versioned, and `analytics` is not. Both start empty."""

    def __init__(self, warehouse: Bucket, analytics: Bucket, rows_a_file: int = 2000) -> None:
        self.warehouse, self.analytics, self._rows = warehouse, analytics, rows_a_file
        self.buckets = (warehouse, analytics)
        self.orders = Hudi(warehouse, "warehouse/orders")
        self.payments = Hudi(warehouse, "warehouse/payments")
        self.shipments = Iceberg(warehouse, "warehouse/shipments")
        self.events = Delta(analytics, "delta/events")
        self.tables = (self.orders, self.payments, self.shipments, self.events)
        self.now = datetime.now(UTC)
        self.folder_files = list(self._folders())

    def fill(self, glue: Any, home: Path) -> None:
        """Also leaves lowtide.toml, the prices and an access log in `home`."""
        s3 = _dating_client(self.warehouse.server)

        def send(upload: Upload) -> None:
            named = {"Bucket": upload.bucket.name, "Key": upload.key}
            s3.put_object(**named, Body=upload.body, Time=upload.written)
            if upload.deleted:
                s3.delete_object(**named, Time=upload.deleted)

        with ThreadPoolExecutor(THREADS) as pool:
            list(pool.map(send, [*self.folder_files, *self._tables()]))
        pointer = {"table_type": "ICEBERG", "metadata_location": self.shipments.metadata_location}
        glue.create_database(DatabaseInput={"Name": "demo"})
        glue.create_table(
            DatabaseName="demo", TableInput={"Name": self.shipments.name, "Parameters": pointer}
        )
        (home / "lowtide.toml").write_text(SETTINGS)
        (home / "demo-prices.json").write_text(json.dumps(PRICES, indent=2))
        (home / ACCESS_LOG).write_bytes(gzip.compress("".join(self._requests()).encode(), 1))

    @contextmanager
    def job(self, seconds_between_commits: float) -> Iterator[None]:
        """Commits to `orders` in the background."""
        stop = threading.Event()

        def write() -> None:
            while not stop.wait(seconds_between_commits):
                files = self.orders.commit(datetime.now(UTC), {self._day(0): JOB_ROWS})
                for path, body in files.items():
                    self.warehouse.put(f"{self.orders.root}/{path}", body)

        with ThreadPoolExecutor(1) as thread:
            writing = thread.submit(write)
            try:
                yield
            finally:
                stop.set()
            writing.result()

    def _day(self, days_ago: int) -> str:
        return str((self.now - days_ago * DAY).date())

    def _tables(self) -> Iterator[Upload]:
        def dated(table: Table, files: Mapping[str, bytes], time: datetime) -> list[Upload]:
            return [Upload(table.bucket, f"{table.root}/{p}", files[p], time) for p in files]

        # Each was loaded once. Then each night's job rewrote a day, and nothing was ever cleaned.
        for table, days, nights, rows in (
            (self.orders, 50, 14, self._rows),
            (self.payments, 40, 45, self._rows // 2),
            (self.shipments, 40, 18, self._rows),
            (self.events, 45, 20, self._rows),
        ):
            for night in range(nights, -1, -1):
                time = self.now - (night + 3.5) * DAY
                ages = range(days) if night == nights else [night % days]
                written = {self._day(nights + 4 + age): rows for age in ages}
                yield from dated(table, table.commit(time, written), time)
        for hours in range(Hudi.KEEP_COMMITS + 1, 0, -1):
            time = self.now - timedelta(hours=hours)
            yield from dated(self.orders, self.orders.commit(time, {self._day(0): JOB_ROWS}), time)

        time = self.now - 2.5 * DAY
        rewritten = dict.fromkeys(list(self.payments.live)[:4], self._rows // 2)
        yield from dated(self.payments, self.payments.killed_write(time, rewritten), time)

        # A first load of orders was thrown away, and lives on as noncurrent versions.
        loaded, deleted = self.now - 40 * DAY, self.now - 30 * DAY
        days_then = {self._day(41 + age): self._rows for age in range(20)}
        for path, body in Hudi(self.warehouse, self.orders.root).commit(loaded, days_then).items():
            if path.endswith(".parquet"):
                yield Upload(self.warehouse, f"{self.orders.root}/{path}", body, loaded, deleted)

    def _folders(self) -> Iterator[Upload]:
        csv = b"id,page\n" + b"1042,/checkout\n" * (self._rows * 20)
        for n in range(16):
            age, result = 5 * n + 2, f"{EPHEMERAL[1]}{uuid.UUID(int=n, version=4)}.csv"
            files = {
                f"landing/clicks/{self._day(age)}/clicks.csv": csv,
                f"exports/sales/day={self._day(age)}/sales.csv": csv[: len(csv) // 2],
                f"{EPHEMERAL[0]}j-{n:013}/steps/s-{n:013}/stderr.gz": bytes(self._rows * 150),
                result: csv[: len(csv) // 3],
                f"{result}.metadata": bytes(100),
            }
            for key, body in files.items():
                yield Upload(self.analytics, key, body, self.now - age * DAY)

    def _requests(self) -> Iterator[str]:
        """Yesterday's: queries, arriving files, and a dashboard that polls a table's timeline."""
        midnight = (int(self.now.timestamp()) // 86_400 - 1) * 86_400 - logs.START
        read = [
            (table.bucket.name, f"{table.root}/{file.path}")
            for table in self.tables
            for file in table.live.values()
        ]
        for n in range(0, 86_400, 4):
            second, (bucket, key) = midnight + n, read[n // 4 % len(read)]
            yield logs.access_line("GET", key, second, bucket, "analyst", 206)
            key = f"landing/clicks/{self._day(1)}/{n}.csv"
            yield logs.access_line("PUT", key, second, self.analytics.name, "ingest")
            if n % 8 == 0:
                key = f"{self.orders.root}/.hoodie/"
                yield logs.access_line("LIST", key, second, self.warehouse.name, "dashboard")
