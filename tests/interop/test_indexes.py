"""Spark uses, and goes on writing, the metadata tables that lowtide builds and compacts."""

import pytest
from lab.spark import BY_LISTING, NO_SERVICES, order

APPLY = ["--writers", "paused", "--timeline-zone", "UTC", "--apply"]
ALL = "files,column_stats,bloom_filters"
FILTERS = [
    "ts between 100 and 140",
    "order_id = 'ord-00000007'",
    "amount > 9950 and weight < 15",
    "placed_at < timestamp'2026-01-01 00:01:00' and note is null",
    "ts >= 900",
]
# The job's own services, all due at its next commit.
TENDING = {
    "hoodie.index.type": "BLOOM",
    "hoodie.metadata.compact.max.delta.commits": "1",
    "hoodie.clean.automatic": "true",
    "hoodie.archive.automatic": "true",
    "hoodie.cleaner.commits.retained": "1",
    "hoodie.clean.commits.retained": "1",
    "hoodie.keep.min.commits": "2",
    "hoodie.keep.max.commits": "3",
}


def files_read(table, options, where):
    frame = table.read(options).where(where)
    frame.collect()
    scan = frame._jdf.queryExecution().executedPlan().collectLeaves().head()
    return scan.metrics().apply("numFiles").value()


def assert_indexes_change_no_result(table, options, filters=FILTERS):
    listed = table.read(BY_LISTING).cache()
    for where in filters:
        expected = sorted(listed.where(where).select("order_id", "ts").collect())
        indexed = table.read(options).where(where).select("order_id", "ts").collect()
        assert expected and sorted(indexed) == expected, where
    listed.unpersist(blocking=True)


def timeline(table, folder=".hoodie"):
    names = (path.removeprefix(f"{folder}/").removeprefix("timeline/") for path in table.sizes())
    return {name for name in names if name[0].isdigit() and "/" not in name}


def upsert_and_check(table, options, ts, job):
    """Changes a row of each partition and adds one, finding the keys through the indexes."""
    before = {row["order_id"]: row for row in table.rows(BY_LISTING)}
    changed = {row["day"]: key for key, row in before.items()}
    batch = [order(key, day, ts) for day, key in changed.items()]
    batch.append(order(f"new-{ts}", "2026-01-02", ts))
    table.write(batch, options={**options["writer"], **job})
    after = sorted((row["order_id"], row["ts"]) for row in table.rows(options["reader"]))
    expected = {key: row["ts"] for key, row in before.items()} | {row[0]: ts for row in batch}
    assert after == sorted(expected.items())


def assert_job_can_tend(table, lowtide, options):
    data, metadata = timeline(table), timeline(table, ".hoodie/metadata/.hoodie")
    upsert_and_check(table, options, 6000, TENDING)
    assert any(name.endswith(".clean") for name in timeline(table) - data)
    assert data - timeline(table), "nothing was archived"
    new = timeline(table, ".hoodie/metadata/.hoodie") - metadata
    assert any(name.endswith(".commit") for name in new), "the metadata table was not compacted"
    status = lowtide.json("index", table.uri)
    assert status["current"] and set(ALL.split(",")) <= {i["name"] for i in status["indexes"]}
    assert lowtide.json("verify", table.uri, "--deep")["findings"] == []


def assert_hbase_finds_every_key(spark, table):
    """Hudi 0.14 reads HFiles with HBase, which is stricter than Hudi's own reader."""
    jvm = spark.session._jvm
    hbase = jvm.org.apache.hudi.org.apache.hadoop.hbase
    conf = spark.session.sparkContext._jsc.hadoopConfiguration()
    files = [path for path in table.sizes() if path.endswith(".hfile")]
    assert len(files) == 3
    for name in files:
        path = jvm.org.apache.hadoop.fs.Path(f"{table.uri}/{name}")
        reader = hbase.io.hfile.HFile.createReader(path.getFileSystem(conf), path, conf)
        scanner, seeker = (reader.getScanner(False, False) for _ in range(2))
        cells, more = 0, scanner.seekTo()
        while more:
            if cells % 10 == 0:
                row = hbase.CellUtil.cloneRow(scanner.getCell())
                assert seeker.seekTo(hbase.KeyValue(row, b"", b"", b"")) == 0
            cells, more = cells + 1, scanner.next()
        assert cells == reader.getEntries() > 0
        reader.close()


@pytest.mark.quick("0.15.0")
def test_spark_uses_and_keeps_a_built_metadata_table(spark, bucket, lowtide):
    table = spark.sample(bucket, "cow_untended")
    options = lowtide.json("index", table.uri, "--build", ALL, *APPLY)["options"]
    if spark.version == 6:
        assert_hbase_finds_every_key(spark, table)
    assert_indexes_change_no_result(table, options["reader"])
    assert files_read(table, options["reader"], FILTERS[1]) == 1
    assert files_read(table, BY_LISTING, FILTERS[1]) == 6

    upsert_and_check(table, options, 5000, {**NO_SERVICES, "hoodie.index.type": "BLOOM"})
    assert_job_can_tend(table, lowtide, options)


def test_spark_goes_on_after_an_added_index_a_clean_and_a_compaction(spark, bucket, lowtide):
    table = spark.sample(bucket, "mor_untended")
    options = lowtide.json("index", table.uri, "--build", ALL, *APPLY)["options"]
    retention = ["--keep-commits", 3, "--min-commits", 5, "--max-commits", 6]
    assert lowtide.json("clean", table.uri, *retention, *APPLY)["delete"]
    assert_indexes_change_no_result(table, options["reader"], FILTERS[-1:])
    upsert_and_check(table, options, 5000, {**NO_SERVICES, "hoodie.index.type": "BLOOM"})

    before = lowtide.json("index", table.uri)["last_compaction"]
    lowtide("index", table.uri, "--compact", *APPLY)
    assert lowtide.json("index", table.uri)["last_compaction"] != before
    lowtide("archive", table.uri, *retention, *APPLY)
    assert_indexes_change_no_result(table, options["reader"])
    lowtide("clean", table.uri, "--keep-commits", 2, *APPLY)
    assert_job_can_tend(table, lowtide, options)


def test_spark_finds_keys_in_a_compacted_record_index(spark, bucket, lowtide):
    job = {"hoodie.metadata.record.index.enable": "true", "hoodie.index.type": "RECORD_INDEX"}
    job["hoodie.record.index.update.partition.path"] = "false"
    two_groups = {
        f"hoodie.metadata.record.index.{end}.filegroup.count": "2" for end in ("min", "max")
    }
    table = spark.table(bucket, "orders", {**job, **two_groups, **NO_SERVICES})
    keys = [f"key-{n:02d}" for n in range(20)]
    table.write([order(key, "2026-01-01", 1) for key in keys])
    assert lowtide.json("index", table.uri, "--compact", *APPLY)["logs_to_compact"] >= 3

    # The index is global: only a key that it finds stays in its first partition.
    table.write([order(key, "2026-01-02", 2) for key in keys])
    found = [(row["order_id"], row["_hoodie_partition_path"], row["ts"]) for row in table.rows()]
    assert found == [(key, "2026-01-01", 2) for key in keys]


@pytest.mark.releases("0.15.0", "1.1.1")
def test_spark_reads_an_index_log_of_several_blocks(spark, bucket, lowtide):
    """A block holds 50,000 deletes."""
    table = spark.table(bucket, "orders", {})
    keys = [f"key-{n:05d}" for n in range(50_020)]
    (lowtide.home / "all.csv").write_text("\n".join(["id", *keys]))
    (lowtide.home / "gone.csv").write_text("\n".join(["id", *keys[5:-5]]))
    lowtide("upsert", table.uri, "all.csv", "--key", "id", "--table-version", spark.version)
    lowtide("index", table.uri, "--build", "record_index", *APPLY)
    lowtide("delete", table.uri, "gone.csv")
    records = spark.session.read.format("hudi").load(f"{table.uri}/.hoodie/metadata")
    assert sorted(row.key for row in records.where("type = 5").collect()) == keys[:5] + keys[-5:]
