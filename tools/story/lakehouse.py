"""A made-up lakehouse that nobody has tended, written by lowtide with no indexes and no upkeep."""

import uuid
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from lab.buckets import Bucket
from lab.program import Lowtide

KIB = 2**10
FIRST_DAY = date(2025, 1, 1)
EMR_LOGS, ATHENA_RESULTS = "emr-logs/", "athena-results/"
LAYOUTS = {
    "orders": ("--type", "cow", "--table-version", 6),
    "payments": ("--type", "mor", "--table-version", 8),
    "shipments": ("--type", "cow", "--table-version", 9),
}
# Its job died in the middle of a write, and it has only been read since.
STALLED = "shipments"


@dataclass(frozen=True)
class Scale:
    days: int = 180
    rows_a_day: int = 3000
    earlier_upserts: int = 24
    # A day has this many rounds of upserts and queries. At most 12: each takes two hours.
    rounds: int = 12
    keep_commits: int = 10


class Lakehouse:
    """Three tables of the same rows, with a partition for each day."""

    def __init__(self, bucket: Bucket, scale: Scale, scratch: Path) -> None:
        self.bucket, self.scale, self._scratch = bucket, scale, scratch
        random, ids = np.random.default_rng(1), np.arange(scale.days * scale.rows_a_day)
        days = np.array([str(FIRST_DAY + timedelta(n)) for n in range(scale.days)])
        self.rows = pa.table(
            {
                "id": [f"{i:08d}" for i in ids],
                "day": days[ids // scale.rows_a_day],
                "ts": ids,
                "cents": random.integers(100, 10**6, len(ids)),
                "note": [random.bytes(16).hex() for _ in ids],
                "revision": np.zeros_like(ids),
            }
        )

    def uri(self, table: str) -> str:
        return self.bucket.uri(f"warehouse/{table}")

    def batch(self, number: int) -> Path:
        """Revises a tenth of the rows of the newest three days. It adds none and changes no other
        column, so a day can be repeated exactly and its queries give the same answers."""
        recent = self.rows.slice(len(self.rows) - 3 * self.scale.rows_a_day)
        chosen = np.random.default_rng(number).choice(len(recent), len(recent) // 10, replace=False)
        rows = recent.take(chosen).drop_columns("revision")
        path = self._scratch / f"batch-{number}.parquet"
        pq.write_table(rows.append_column("revision", pa.repeat(number, len(rows))), path)
        return path

    def neglect(self, lowtide: Lowtide) -> None:
        load = self._scratch / "load.parquet"
        pq.write_table(self.rows, load)
        batches = [self.batch(n + 1) for n in range(self.scale.earlier_upserts)]

        def create(table: str) -> None:
            layout = ("--key", "id", "--partition-by", "day", *LAYOUTS[table])
            lowtide("upsert", self.uri(table), load, *layout, "--no-index", "--no-upkeep")

        def write(table: str) -> None:
            if table == "orders":
                # A first load was thrown away, and lives on as noncurrent versions.
                create(table)
                self._delete_folder(f"warehouse/{table}")
            create(table)
            for batch in batches:
                lowtide("upsert", self.uri(table), batch, "--no-upkeep")
            upload = f"warehouse/{table}/{FIRST_DAY}/unfinished.parquet"
            self.bucket.abandon_upload(upload, load.stat().st_size // 20)

        with ThreadPoolExecutor(len(LAYOUTS)) as pool:
            list(pool.map(write, LAYOUTS))
        self._leave_dead_write(f"warehouse/{STALLED}")
        self._leave_logs_and_results()

    def _delete_folder(self, prefix: str) -> None:
        keys = [{"Key": f"{prefix}/{path}"} for path in self.bucket.sizes(prefix)]
        for start in range(0, len(keys), 1000):
            batch = {"Objects": keys[start : start + 1000]}
            self.bucket.s3.delete_objects(Bucket=self.bucket.name, Delete=batch)

    def _leave_dead_write(self, prefix: str) -> None:
        """What a killed Spark job leaves: a pending instant, data files, and no heartbeat."""
        instant = f"{datetime.now(UTC):%Y%m%d%H%M%S%f}"[:17]
        left = {
            f".hoodie/timeline/{instant}.{end}": b"" for end in ("commit.requested", "inflight")
        }
        for path in [path for path in self.bucket.sizes(prefix) if path.endswith(".parquet")][:5]:
            group = path.split("_")[0]
            left[f"{group}_0-1-1_{instant}.parquet"] = self.bucket.get(f"{prefix}/{path}")
        self.bucket.put_all(left, prefix)

    def _leave_logs_and_results(self) -> None:
        left = {}
        for n in range(self.scale.earlier_upserts):
            left[f"{EMR_LOGS}j-{n:013d}/steps/s-{n:013d}/stderr.gz"] = bytes(32 * KIB)
            result = f"{ATHENA_RESULTS}{uuid.UUID(int=n)}.csv"
            left |= {result: bytes(16 * KIB), f"{result}.metadata": bytes(100)}
        self.bucket.put_all(left)

    def billed_bytes(self) -> int:
        """Every version, marker and unfinished part, as boto3 lists them."""
        bucket = self.bucket
        parts = [
            bucket.s3.list_parts(Bucket=bucket.name, Key=upload["Key"], UploadId=upload["UploadId"])
            for upload in bucket.uploads()
        ]
        sized = bucket.versions() + [part for answer in parts for part in answer["Parts"]]
        return sum(int(entry["Size"]) for entry in sized) + sum(
            len(marker["Key"]) for marker in bucket.markers()
        )
