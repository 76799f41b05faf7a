"""The daily-orders workload as Parquet files, the same for every engine.

load.parquet holds 120 days of 10,000 orders. Each of 36 batches changes 1,500 orders of the
newest three days and adds 500 to the newest. The queries run after every sixth batch.
"""

import dataclasses
import datetime
import pathlib
from collections.abc import Iterator

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.parquet as pq

FIRST_DAY = datetime.date(2026, 1, 1)
CHANGED, ADDED = 1500, 500
LOAD_CHUNK = 1_200_000

# The options of the Spark job, which say the same as CREATE_FLAGS.
JOB = {
    "hoodie.table.name": "orders",
    "hoodie.datasource.write.recordkey.field": "order_id",
    "hoodie.datasource.write.partitionpath.field": "day",
    "hoodie.datasource.write.precombine.field": "ts",
    "hoodie.upsert.shuffle.parallelism": "2",
    "hoodie.insert.shuffle.parallelism": "2",
}
CREATE_FLAGS = ["--key", "order_id", "--partition-by", "day", "--order-by", "ts"]
SPARK_MODES = {
    "untuned": {
        "hoodie.metadata.enable": "false",
        "hoodie.clean.automatic": "false",
        "hoodie.archive.automatic": "false",
    },
    "tuned": {
        "hoodie.metadata.enable": "true",
        "hoodie.metadata.index.column.stats.enable": "true",
        "hoodie.metadata.index.bloom.filter.enable": "true",
        "hoodie.bloom.index.use.metadata": "true",
        "hoodie.index.type": "BLOOM",
        "hoodie.enable.data.skipping": "true",
        "hoodie.cleaner.commits.retained": "10",
        "hoodie.keep.min.commits": "20",
        "hoodie.keep.max.commits": "30",
    },
}

Ids = npt.NDArray[np.int64]


@dataclasses.dataclass(frozen=True)
class Step:
    """A write of `file`, named "load" or "upsert", or a query with the condition `where`."""

    name: str
    file: pathlib.Path | None = None
    where: str = ""


@dataclasses.dataclass(frozen=True)
class Workload:
    days: int = 120
    per_day: int = 10_000
    batches: int = 36

    @property
    def queries(self) -> dict[str, str]:
        """Conditions that Spark and lowtide both parse."""
        rows = self.days * self.per_day
        return {
            "one_day": f"day = '{FIRST_DAY + datetime.timedelta(self.days - 1)}'",
            "one_key": f"order_id = 'ord-{654_321 % rows:08d}'",
            "ts_range": f"ts >= {rows // 4} and ts < {rows // 4 + 5000}",
        }

    def steps(self, cache: pathlib.Path) -> Iterator[Step]:
        """The workload in order. Its files are written under `cache` unless they are there."""
        folder = cache / f"input-{self.days}x{self.per_day}x{self.batches}"
        if not folder.exists():
            draft = folder.with_suffix(".draft")
            self.write(draft)
            draft.rename(folder)
        yield Step("load", folder / "load.parquet")
        for n in range(1, self.batches + 1):
            yield Step("upsert", folder / f"batch-{n:02d}.parquet")
            if n % 6 == 0:
                yield from (Step(name, where=where) for name, where in self.queries.items())

    def write(self, folder: pathlib.Path) -> None:
        random, total = np.random.default_rng(1), self.days * self.per_day
        folder.mkdir(parents=True, exist_ok=True)
        schema = self._orders(np.arange(1), np.arange(1), np.random.default_rng(0)).schema
        with pq.ParquetWriter(folder / "load.parquet", schema) as load:
            for start in range(0, total, LOAD_CHUNK):
                ids = np.arange(start, min(start + LOAD_CHUNK, total))
                load.write_table(self._orders(ids, ids, random))
        for n in range(1, self.batches + 1):
            changed = total - 1 - random.choice(3 * self.per_day, CHANGED, replace=False)
            added = total + ADDED * (n - 1) + np.arange(ADDED)
            ts = total + (CHANGED + ADDED) * n + np.arange(CHANGED + ADDED)
            rows = self._orders(np.concatenate([changed, added]), ts, random)
            pq.write_table(rows, folder / f"batch-{n:02d}.parquet")

    def _orders(self, ids: Ids, ts: Ids, random: np.random.Generator) -> pa.Table:
        count = len(ids)
        days = np.array([str(FIRST_DAY + datetime.timedelta(n)) for n in range(self.days)])
        return pa.table(
            {
                "order_id": [f"ord-{i:08d}" for i in ids],
                "day": days[np.minimum(ids // self.per_day, self.days - 1)],
                "customer": [f"customer-{i:06d}" for i in random.integers(200_000, size=count)],
                "status": random.choice(["placed", "paid", "shipped", "delivered"], count),
                "amount": random.integers(100, 10**6, count) / 100,
                "quantity": random.integers(1, 40, count, dtype=np.int32),
                "note": [f"{i:016x}" for i in random.integers(2**62, size=count)],
                "ts": ts,
            }
        )
