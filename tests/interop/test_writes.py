"""lowtide and Hudi take turns on one table. A dictionary of rows says what both must read."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from lab.spark import BY_LISTING, INDEXES, ORDERS_SCHEMA, THROUGH_INDEXES, order

COLUMNS = pa.schema(
    {
        "order_id": pa.string(),
        "day": pa.string(),
        "customer": pa.string(),
        "amount": pa.decimal128(10, 2),
        "quantity": pa.int32(),
        "weight": pa.float64(),
        "placed_at": pa.timestamp("us", "UTC"),
        "tags": pa.list_(pa.string()),
        "note": pa.string(),
        "ts": pa.int64(),
    }
)
DAYS = ["2026-01-01", "2026-01-02", "2026-01-03"]
PAUSED = ["--writers", "paused", "--timeline-zone", "UTC"]
TYPES = {"cow": "COPY_ON_WRITE", "mor": "MERGE_ON_READ"}
EVENT_TIME = "org.apache.hudi.common.model.DefaultHoodieRecordPayload"


def rows_of(numbers, ts):
    return [order(f"ord-é{n:04d}", DAYS[n % 3], ts) for n in numbers]


def plain(row):
    """Spark gives times without a zone, in the process's own."""
    return {**row, "placed_at": row["placed_at"].timestamp()}


class Turns:
    """One table, its two writers and the rows that it should hold."""

    def __init__(self, lowtide, table):
        self.lowtide, self.table, self.model = lowtide, table, {}
        self.columns, self.spark_schema = COLUMNS, ORDERS_SCHEMA
        job = lowtide.home / "job.json"
        job.write_text(json.dumps(dict(table.options)))
        self.flags = ["--hudi-config", job, *PAUSED]

    def _named(self, rows):
        return [dict(zip(self.columns.names, row, strict=True)) for row in rows]

    def _apply(self, rows, operation):
        for row in map(plain, self._named(rows)):
            stored = self.model.get(row["order_id"])
            if operation == "delete":
                self.model.pop(row["order_id"], None)
            elif not stored or stored["ts"] <= row["ts"]:
                self.model[row["order_id"]] = row

    def ours(self, rows, operation="upsert", flags=None):
        batch = self.lowtide.home / "batch.parquet"
        pq.write_table(pa.Table.from_pylist(self._named(rows), self.columns), batch)
        self._apply(rows, operation)
        return self.lowtide.json(operation, self.table.uri, batch, *(flags or self.flags))

    def ours_flagged_as_deleted(self, rows):
        batch = self.lowtide.home / "batch.parquet"
        table = pa.Table.from_pylist(self._named(rows), self.columns)
        pq.write_table(table.append_column("_hoodie_is_deleted", [[True] * len(rows)]), batch)
        self._apply([row for row in rows if self.model[row[0]]["ts"] <= row[9]], "delete")
        self.lowtide("upsert", self.table.uri, batch, *self.flags)

    def theirs(self, rows, operation="upsert"):
        self.table.write(rows, operation, schema=self.spark_schema)
        self._apply(rows, operation)

    def check(self, options=THROUGH_INDEXES, where="true", keep=lambda row: True):
        found = [plain(row) for row in self.table.rows(options, where)]
        found = [{name: row[name] for name in self.columns.names} for row in found]
        expected = [
            {name: row.get(name) for name in self.columns.names} for row in self.model.values()
        ]
        assert sorted(found, key=lambda row: row["order_id"]) == sorted(
            filter(keep, expected), key=lambda row: row["order_id"]
        )


def start(lowtide, spark, bucket, kind, options=None):
    job = {
        **INDEXES,
        "hoodie.index.type": "BLOOM",
        "hoodie.datasource.write.table.type": TYPES[kind],
    }
    if spark.version == 6:
        job["hoodie.datasource.write.payload.class"] = EVENT_TIME
    return Turns(lowtide, spark.table(bucket, "warehouse/orders", job | (options or {})))


def create_flags(spark, kind, key="order_id", partition_by="day"):
    flags = ["--key", key, "--order-by", "ts", "--type", kind, "--table-version", spark.version]
    return flags + (["--partition-by", partition_by] if partition_by else [])


def test_spark_reads_and_writes_after_our_compaction(lowtide, spark, bucket):
    table = spark.sample(bucket, "mor_untended" if spark.version == 8 else "mor_tended")
    before = table.rows(drop=["_hoodie_file_name"])
    assert lowtide.json("compact", table.uri, "--apply", *PAUSED)["files_written"] > 0
    base_files_only = {"hoodie.datasource.query.type": "read_optimized", **THROUGH_INDEXES}
    assert table.rows(base_files_only, drop=["_hoodie_file_name"]) == before

    # The bloom index finds these keys only if our footers have their ranges and filters.
    changed = [order(row["order_id"], row["day"], 10**6) for row in before[::20]]
    table.write(changed, options={"hoodie.index.type": "BLOOM"})
    after = table.rows(THROUGH_INDEXES)
    assert [row["order_id"] for row in after] == [row["order_id"] for row in before]
    assert sum(row["ts"] == 10**6 for row in after) == len(changed)


@pytest.mark.quick("0.15.0")
def test_spark_continues_a_table_that_we_created(lowtide, spark, bucket):
    turns = start(lowtide, spark, bucket, "cow")
    turns.ours(rows_of(range(30), 10), flags=create_flags(spark, "cow"))
    turns.theirs(rows_of(range(25, 35), 20))
    turns.ours(rows_of(range(20, 28), 15) + rows_of(range(33, 40), 30))
    turns.check()


@pytest.mark.parametrize("creator", ["lowtide", "spark"])
@pytest.mark.parametrize("kind", ["mor", "cow"])
def test_taking_turns(lowtide, spark, bucket, kind, creator):
    retention = {
        "hoodie.cleaner.commits.retained": "6",
        "hoodie.keep.min.commits": "8",
        "hoodie.keep.max.commits": "10",
    }
    turns = start(lowtide, spark, bucket, kind, retention)
    if creator == "lowtide":
        turns.ours(rows_of(range(60), 100), flags=create_flags(spark, kind))
    else:
        turns.theirs(rows_of(range(60), 100), "insert")
    # Enough for our upkeep to compact, clean and archive, in the metadata table too.
    for n in range(11):
        turns.ours(rows_of(range(n, n + 6), 110 + n))
    turns.ours(rows_of(range(55, 65), 200) + rows_of([20, 21], 1))
    turns.ours(rows_of([30, 31, 32], 0), "delete")
    turns.check()

    turns.theirs(rows_of([1, 30, 40, 62, 70], 300))
    # Hudi 1.1 shows a late row in a log to an incremental read, so these come before its start.
    turns.ours(rows_of([1, 70], 250))
    since = turns.ours(rows_of([41], 250) + rows_of([31], 400))["instant"]
    turns.ours_flagged_as_deleted(rows_of([42], 500) + rows_of([43], 1))
    turns.ours(rows_of([2, 71], 600))
    turns.check(BY_LISTING)
    turns.check(where="ts >= 300", keep=lambda row: row["ts"] >= 300)
    incremental = {
        "hoodie.datasource.query.type": "incremental",
        "hoodie.datasource.read.begin.instanttime": str(int(since) + 1),
    }
    # From version 8 the start is a completion time, so it takes in the commit that began before it.
    newest = {600} if spark.version == 6 else {250, 400, 600}
    turns.check(incremental, keep=lambda row: row["ts"] in newest)
    lowtide("verify", turns.table.uri)


def test_writes_that_go_through_scratch_files(lowtide, spark, bucket):
    """A commit adds several logs to a file group, and the compaction reuses bloom filters."""
    turns = start(lowtide.with_env(LOWTIDE_SPILL_BYTES="8KB"), spark, bucket, "mor")
    turns.ours(rows_of(range(150), 10), flags=create_flags(spark, "mor"))
    assert turns.ours(rows_of(range(150), 20) + rows_of(range(50), 15))["log_files"] > len(DAYS)
    turns.ours(rows_of(range(0, 90, 3), 0), "delete")
    turns.check()
    turns.lowtide("compact", turns.table.uri, "--apply", *PAUSED)
    turns.theirs(rows_of(range(80, 160), 30))
    turns.check()


def test_a_wider_schema_a_complex_key_and_no_partitions(lowtide, spark, bucket):
    layout = {
        "hoodie.datasource.write.recordkey.field": "order_id,day",
        "hoodie.datasource.write.partitionpath.field": "",
    }
    turns = start(lowtide, spark, bucket, "mor", layout)
    turns.ours(rows_of(range(10), 1), flags=create_flags(spark, "mor", "order_id,day", ""))
    turns.columns = COLUMNS.set(4, pa.field("quantity", pa.int64())).append(
        pa.field("coupon", pa.string())
    )
    turns.spark_schema = ORDERS_SCHEMA.replace("quantity int", "quantity long") + ", coupon string"
    turns.ours([(*row, "ours") for row in rows_of([1, 2], 2)])
    turns.theirs([(*row, "theirs") for row in rows_of([2, 3, 11], 3)])
    turns.check()


def test_keys_meet_in_the_same_buckets(lowtide, spark, bucket):
    index = {"hoodie.index.type": "BUCKET", "hoodie.bucket.index.num.buckets": "5"}
    turns = start(lowtide, spark, bucket, "mor", index)
    turns.ours(rows_of(range(12), 1), flags=[*create_flags(spark, "mor"), *turns.flags])
    turns.theirs(rows_of(range(6, 30), 2))
    turns.ours(rows_of(range(20, 50), 3))
    turns.check()


@pytest.mark.quick
@pytest.mark.parametrize("version", [6, 8, 9])
@pytest.mark.parametrize("kind", TYPES)
def test_hudi_rs_reads_our_tables(lowtide_local, kind, version):
    from hudi import HudiTableBuilder

    table, batch = lowtide_local.home / "orders", lowtide_local.home / "batch.parquet"

    def write(operation, rows, *flags):
        named = [dict(zip(COLUMNS.names, row, strict=True)) for row in rows]
        pq.write_table(pa.Table.from_pylist(named, COLUMNS), batch)
        lowtide_local(operation, table, batch, *flags)
        return {row["order_id"]: row for row in named}

    layout = ["--key", "order_id", "--partition-by", "day", "--order-by", "ts", "--hive-style"]
    model = write(
        "upsert", rows_of(range(30), 1), *layout, "--type", kind, "--table-version", version
    )
    model |= write("upsert", rows_of(range(20, 40), 2))
    model |= write("upsert", rows_of(range(6), 3))
    for key in write("delete", rows_of([7, 8], 0)):
        del model[key]

    read = pa.Table.from_batches(HudiTableBuilder.from_base_uri(str(table)).build().read())
    assert sorted(read.select(COLUMNS.names).to_pylist(), key=lambda row: row["order_id"]) == [
        model[key] for key in sorted(model)
    ]
