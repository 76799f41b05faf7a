"""Spark, whose job runs in UTC, carries on after services that were told another zone, or none."""

from lab.spark import BY_LISTING, THROUGH_INDEXES, order

RETENTION = ("--keep-commits", 3, "--min-commits", 4, "--max-commits", 7)
JAKARTA = ("--writers", "paused", "--timeline-zone", "Asia/Jakarta")
UPKEEP = {
    "hoodie.clean.automatic": "true",
    "hoodie.archive.automatic": "true",
    "hoodie.compact.inline": "true",
    "hoodie.compact.inline.max.delta.commits": "1",
    "hoodie.metadata.compact.max.delta.commits": "1",
}


def test_upserts_are_visible_after_services_in_another_zone(spark, bucket, lowtide, tmp_path):
    table = spark.sample(bucket, "mor_untended")
    rows = table.rows()
    expected = sorted((row["order_id"], row["ts"]) for row in rows)

    def upsert_and_read(ts, options=None):
        nonlocal expected
        batch = [order(row["order_id"], row["day"], ts) for row in rows[ts % 25 :: 25]]
        batch.append(order(f"new-{ts}", rows[0]["day"], ts))
        table.write(batch, options=options)
        expected = sorted((dict(expected) | {row[0]: ts for row in batch}).items())
        for way in (THROUGH_INDEXES, BY_LISTING):
            assert (
                sorted(map(tuple, table.read(way).select("order_id", "ts").collect())) == expected
            )

    before = set(table.sizes())
    lowtide("optimize", table.uri, *RETENTION, *JAKARTA, "--apply")
    added = set(table.sizes()) - before
    assert any(path.startswith(".hoodie/metadata/") and "compaction" in path for path in added)
    upsert_and_read(10**6)
    upsert_and_read(10**6 + 1)

    lowtide("compact", table.uri, *JAKARTA, "--apply")
    lowtide("clean", table.uri, "--keep-commits", 1, "--writers", "paused", "--apply")
    upsert_and_read(10**6 + 2, UPKEEP)

    # Spark's three requested files now show its zone.
    batch = tmp_path / "batch.csv"
    batch.write_text(f"order_id,day\n{rows[0]['order_id']},{rows[0]['day']}\n")
    job = tmp_path / "job.conf"
    job.write_text("".join(f"{key}={value}\n" for key, value in table.options.items()))
    refusal = lowtide("delete", table.uri, batch, "--hudi-config", job, *JAKARTA, status=3).stderr
    assert "clock is at UTC" in " ".join(refusal.split())
    assert lowtide.json("verify", table.uri)["findings"] == []
