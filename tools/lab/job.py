"""A real Spark job that writes a few made-up rows at a time, with a model of its table."""

import random
import re
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException

from lab.buckets import Bucket
from lab.program import Lowtide
from lab.spark import BY_LISTING, THROUGH_INDEXES, Options, Spark

Rows = dict[str, tuple[str, int]]
"""The day and the ordering value of each key."""

DAYS = ("d0", "d1")
COMPLETED_WRITE = re.compile(r"\.hoodie/(?:timeline/)?(\d+)(?:_\d+)?\.(?:delta|replace)?commit$")


class Job:
    def __init__(
        self, spark: Spark, bucket: Bucket, kind: str, indexed: bool, options: Options
    ) -> None:
        """`kind` is "cow" or "mor", and `indexed` gives the table a metadata table."""
        self.spark, self.indexed = spark, indexed
        own = {
            "hoodie.datasource.write.table.type": (
                "COPY_ON_WRITE" if kind == "cow" else "MERGE_ON_READ"
            ),
            "hoodie.compact.inline": str(kind == "mor").lower(),
            "hoodie.compact.inline.max.delta.commits": "2",
            "hoodie.metadata.enable": str(indexed).lower(),
            "hoodie.index.bloom.num_entries": "100",
            "hoodie.metadata.index.column.stats.file.group.count": "1",
            "hoodie.upsert.shuffle.parallelism": "1",
            "hoodie.insert.shuffle.parallelism": "1",
            "hoodie.delete.shuffle.parallelism": "1",
        }
        self.table = spark.table(bucket, "orders", {**own, **options})
        self.uri = bucket.uri("orders")
        self.rows: Rows = {}
        self.history: list[Rows] = []
        """The rows after each of its writes."""
        self._random = random.Random(1)
        self._thread = ThreadPoolExecutor(1)

    def write(self, operation: str = "upsert", days: tuple[str, ...] = DAYS) -> None:
        """Changes or adds two keys in each of `days`."""
        ts = len(self.history) + 1
        batch = {f"{day}-{n}": (day, ts) for day in days for n in self._random.sample(range(6), 2)}
        values = ", ".join(f"('{key}', '{day}', {ts}L)" for key, (day, _) in batch.items())
        columns = "string(nullif(a, '')) order_id, string(nullif(b, '')) day, nullif(c, 0L) ts"
        frame = self.spark.session.sql(f"select {columns} from values {values} as t(a, b, c)")
        self.table.write(frame.coalesce(1), operation)
        for key, (day, _) in list(self.rows.items()):
            if day in days if operation == "insert_overwrite" else key in batch:
                del self.rows[key]
        if operation != "delete":
            self.rows.update(batch)
        self.history.append(dict(self.rows))

    def start(self, operation: str = "upsert", days: tuple[str, ...] = DAYS) -> "Future[None]":
        return self._thread.submit(self.write, operation, days)

    @contextmanager
    def running(self, commits: int, overwrites: bool = False) -> Iterator["Future[None]"]:
        """Writes in the background, with gaps of up to a second and now and then up to five."""
        stop = threading.Event()

        def write_all() -> None:
            for number in range(commits):
                if stop.wait(self._random.choice([0, 0, 0, 1, 1, 5]) * self._random.random()):
                    return
                if overwrites and number % 7 == 1:
                    self.write("insert_overwrite", DAYS[:1])
                else:
                    self.write("delete" if number % 7 == 5 else "upsert")

        writing = self._thread.submit(write_all)
        try:
            yield writing
        finally:
            stop.set()
            writing.result()

    def commits(self) -> list[str]:
        """The times of the active ones."""
        return sorted(found[1] for found in map(COMPLETED_WRITE.match, self.table.sizes()) if found)

    def data_files(self) -> set[str]:
        return {path for path in self.table.sizes() if ".hoodie" not in path}

    def indexed_files(self) -> set[str]:
        """As Hudi's own reader of the metadata table lists them."""
        hudi = self.spark.session._jvm.org.apache.hudi
        hadoop = self.spark.session.sparkContext._jsc.hadoopConfiguration()
        settings = hudi.hadoop.fs.HadoopFSUtils.getStorageConf(hadoop)
        index = hudi.metadata.HoodieBackedTableMetadata(
            hudi.common.engine.HoodieLocalEngineContext(settings),
            hudi.storage.HoodieStorageUtils.getStorage(self.table.uri, settings),
            hudi.common.config.HoodieMetadataConfig.newBuilder().enable(True).build(),
            self.table.uri,
        )
        return {
            f"{day}/{file.getPath().getName()}"
            for day in index.getAllPartitionPaths()
            for file in index.getAllFilesInPartition(
                hudi.storage.StoragePath(f"{self.table.uri}/{day}")
            )
        }

    def read(self, options: Options) -> Rows:
        rows: list[Any] = self.table.read(options).select("order_id", "day", "ts").collect()
        assert len({row[0] for row in rows}) == len(rows), "a key is doubled"
        return {key: (day, ts) for key, day, ts in rows}

    def check_rows(self, lowtide: Lowtide) -> None:
        assert self.read(BY_LISTING) == self.rows
        if self.indexed:
            assert self.read(THROUGH_INDEXES) == self.rows
        assert lowtide.json("verify", self.uri, "--deep")["findings"] == []

    def check_time_travel(self) -> None:
        """Going back, each commit is a state that the job left, until Hudi refuses one."""
        for commit in reversed(self.commits()):
            try:
                assert self.read({**BY_LISTING, "as.of.instant": commit}) in self.history
            except (Py4JJavaError, PySparkException) as error:
                assert "Cleaner cleaned up the timestamp" in str(error)
                return
        raise AssertionError("no commit is refused")


def wait_until(condition: Any, writing: "Future[None]") -> None:
    """Or until the job's write has ended."""
    while not writing.done() and not condition():
        time.sleep(0.05)
