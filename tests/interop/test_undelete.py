"""Spark is the judge of what undelete restores, and of what purge may take."""

import pytest
from lab.spark import BY_LISTING, THROUGH_INDEXES, order

PAUSED = ["--writers", "paused", "--apply"]


def assert_nothing_is_lost(lowtide, table):
    """Whatever Hudi itself deleted is not needed, so a purge leaves only current objects."""
    plan = lowtide.json("undelete", table.uri)
    assert (plan["restore"], plan["expired"], plan["withheld"]) == ([], [], [])
    purged = lowtide.json("purge", table.uri, "--noncurrent-days", "0", "--apply")
    assert purged["deleted"]["noncurrent"]["objects"] > 0
    assert table.bucket.markers() == []
    assert all(version["IsLatest"] for version in table.bucket.versions())


@pytest.mark.quick("0.15.0")
def test_spark_reads_a_table_restored_after_an_age_rule(spark, lowtide, versioned_bucket):
    table = spark.sample(versioned_bucket, "cow_tended")
    old = set(table.sizes())
    table.write([order("new-1", "2026-01-02", 10**6)])
    rows = table.rows(BY_LISTING)
    assert_nothing_is_lost(lowtide, table)

    # The rule takes all that is older than the last write.
    for path in old & set(table.sizes()):
        versioned_bucket.delete(f"{table.prefix}/{path}")
    lowtide("purge", table.uri, "--noncurrent-days", "0", "--apply")
    restored = lowtide.json("undelete", table.uri, *PAUSED)
    assert any(path.endswith(".commit") for path in restored["restored"])
    assert table.rows(BY_LISTING) == rows
    assert table.rows(THROUGH_INDEXES) == rows
    table.write([order("new-2", "2026-01-03", 10**6)])
    assert table.read().count() == len(rows) + 1


@pytest.mark.releases("0.15.0", "1.1.1")
def test_a_restore_and_an_overwrite_lose_nothing(spark, lowtide, versioned_bucket):
    table = spark.table(versioned_bucket, "orders")
    table.write([order("a", "2026-01-01", 1)])
    first = table.rows()[0]["_hoodie_commit_time"]
    table.service(lambda client: client.savepoint(first, "user", "comment"))
    table.write([order("a", "2026-01-01", 2), order("b", "2026-01-02", 2)])
    table.service(lambda client: client.restoreToSavepoint(first))
    assert_nothing_is_lost(lowtide, table)

    # MinIO still lists a deleted partition's folder, on which building a metadata table fails.
    table.write([order("c", "2026-01-03", 3)], options=BY_LISTING, mode="overwrite")
    assert_nothing_is_lost(lowtide, table)
    assert [row["order_id"] for row in table.rows()] == ["c"]
