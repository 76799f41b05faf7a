"""cluster and the small-files finding, through the real program."""

import random
import shlex

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from lab.buckets import files_under
from lab.tables import archive_folder, spark_table

PAUSED = ("--writers", "paused", "--timeline-zone", "UTC")
APPLY = (*PAUSED, "--apply")


def rows(lowtide, table):
    """With their meta columns, but for the file's name."""
    found = lowtide.json("scan", table)["data"]
    return sorted(str(row | {"_hoodie_file_name": ""}) for row in found)


def small_files(lowtide, folder, count, *flags, size="1KB"):
    """A made-up table of `count` rows in two partitions: by default, a file for each."""
    r = random.Random(count)
    columns = {
        "id": [f"{r.getrandbits(128):032x}" for _ in range(count)],
        "day": [f"d{n % 2}" for n in range(count)],
        "amount": [r.choice([None, r.randrange(-500, 500)]) for _ in range(count)],
        "note": [r.randbytes(1000 if size == "1KB" else 0).hex() for _ in range(count)],
    }
    pq.write_table(pa.table(columns), folder / "rows.parquet")
    table = folder / "orders"
    new = ("--key", "id", "--partition-by", "day", "--max-file-size", size, *flags)
    lowtide("upsert", table, folder / "rows.parquet", *new)
    return table


def field_table(name, folder):
    for path, content in archive_folder(f"field/{name}", "table").items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content)
    return folder


def test_plans_then_reads_each_file_once_and_a_second_run_is_idle(lowtide, bucket, meter, tmp_path):
    table = bucket.upload(small_files(lowtide, tmp_path, 30), "orders")
    expected, before = rows(lowtide, table), bucket.snapshot()
    [plan] = lowtide.json("cluster", table)["clusterings"]
    assert [(group["partition"], group["files"]) for group in plan["groups"]] == [
        ("d0", 15),
        ("d1", 15),
    ]
    assert "--apply" in lowtide("cluster", table).stdout
    assert bucket.snapshot() == before

    meter.counts()
    done = lowtide.json("cluster", table, "--apply")
    counts = meter.counts()
    assert (done["files_written"], done["rows_written"]) == (2, 30)
    assert counts["GET"] <= 30 + 10 and counts["PUT"] <= 2 + 14 and counts["LIST"] <= 8
    assert rows(lowtide, table) == expected
    assert lowtide.json("verify", table, "--deep")["files_read"] == 2
    assert "Nothing to cluster" in lowtide("cluster", table, "--apply").stdout


def test_sorts_into_files_of_the_target_size_once(lowtide_local, tmp_path):
    table = small_files(lowtide_local, tmp_path, 4000, "--type", "mor", size="1GB")
    expected = rows(lowtide_local, table)
    sort = ("cluster", table, "--target-size", "30KB", "--apply", "--sort-by")
    done = lowtide_local.json(*sort, "AMOUNT,id", "--where", "day = 'd1'")
    paths = sorted(table.glob(f"*/*_{done['completed'][0]}.parquet"))
    assert {path.parent.name for path in paths} == {"d1"} and len(paths) > 1
    assert all(18_000 < path.stat().st_size < 42_000 for path in paths[:-1])
    written = [row for path in paths for row in pq.read_table(path).to_pylist()]
    order = [(row["amount"] is not None, row["amount"] or 0, row["id"]) for row in written]
    assert order == sorted(order) and len(order) == 2000
    assert rows(lowtide_local, table) == expected

    [rest] = lowtide_local.json(*sort, "amount,id")["clusterings"]
    assert [group["partition"] for group in rest["groups"]] == ["d0"]
    assert lowtide_local.json(*sort, "amount,id")["clusterings"] == []
    assert lowtide_local.json(*sort, "id")["rows_written"] == 4000
    lowtide_local("verify", table, "--deep")


def test_the_record_index_follows_the_keys(lowtide_local, tmp_path):
    table = small_files(lowtide_local, tmp_path, 12, "--table-version", 8)
    lowtide_local("index", table, "--build", "record_index", "--apply")
    lowtide_local("cluster", table, "--apply")
    lowtide_local("verify", table, "--deep")
    again = lowtide_local.json("upsert", table, tmp_path / "rows.parquet")
    assert (again["inserts"], again["updates"]) == (0, 12)


def test_max_bytes_leaves_the_rest_to_the_next_run(lowtide_local, tmp_path):
    table = small_files(lowtide_local, tmp_path, 12)
    limit = 3.5 * max(path.stat().st_size for path in table.glob("*/*.parquet"))
    plan = lowtide_local.json("cluster", table, "--max-bytes", int(limit))
    assert [group["files"] for group in plan["clusterings"][0]["groups"]] == [3]
    assert plan["left"][0].startswith("9 more file groups")


def test_leaves_the_file_groups_of_a_pending_compaction(lowtide_local, tmp_path):
    table = spark_table("v6_mor_tended").copy_to(tmp_path / "t")
    waiting = lowtide_local.json("compact", table)["compactions"][0]["slices"]
    plan = lowtide_local.json("cluster", table, "--sort-by", "ts")
    taken = {name for group in plan["clusterings"][0]["groups"] for name in group["file_ids"]}
    assert not taken & {each["file_id"] for each in waiting}
    assert f"{len(waiting)} file groups in a pending compaction" in plan["left"][0]


def test_a_damaged_file_is_named_and_no_plan_is_left(lowtide_local, tmp_path):
    table = small_files(lowtide_local, tmp_path, 6)
    damaged = max(table.glob("d1/*.parquet"))
    damaged.write_bytes(b"x" * damaged.stat().st_size)
    before = set(table.glob("d?/*"))
    error = lowtide_local("cluster", table, "--apply", status=1).stderr
    assert damaged.name in error and "rolled back" in error
    assert set(table.glob("d?/*")) == before and not list(table.glob(".hoodie/*replacecommit*"))


def test_refusals_change_nothing(lowtide_local, tmp_path):
    (tmp_path / "bucket.conf").write_text(
        "hoodie.index.type=BUCKET\nhoodie.bucket.index.num.buckets=3"
    )
    (tmp_path / "flink.conf").write_text("connector=hudi\nwrite.operation=upsert")
    buckets = small_files(lowtide_local, tmp_path, 30, "--hudi-config", "bucket.conf")
    plain = spark_table("v9_cow_untended").copy_to(tmp_path / "plain")
    troubled = spark_table("v6_cow_troubled").copy_to(tmp_path / "troubled")
    before = [files_under(table) for table in (buckets, plain, troubled)]
    for table, flags, status, message in [
        (buckets, (), 3, "bucket index"),
        (plain, ("--sort-by", "ts", "--hudi-config", "flink.conf"), 3, "FLINK_STATE"),
        (troubled, ("--sort-by", "ts"), 3, "lowtide rollback"),
        (plain, ("--sort-by", "amont"), 2, "amount"),
        (plain, ("--sort-by", "tags"), 2, "no order"),
        (plain, ("--where", "ts > 3"), 2, "ts is not a partition column; use day"),
        (plain, ("--target-size", "0"), 2, "--target-size"),
    ]:
        assert message in lowtide_local("cluster", table, *flags, *APPLY, status=status).stderr
    unstated = lowtide_local("cluster", plain, "--sort-by", "ts", "--apply", status=3)
    assert "--writers" in unstated.stderr
    assert [files_under(table) for table in (buckets, plain, troubled)] == before


@pytest.mark.parametrize("name", ["v6_cow_dms", "v6_cow_legacy_dates", "v6_mor_global_bloom"])
def test_takes_any_payload_calendar_or_global_index(lowtide_local, tmp_path, name):
    table = field_table(name, tmp_path / name)
    expected = rows(lowtide_local, table)
    done = lowtide_local.json("cluster", table, "--sort-by", "_hoodie_record_key", *APPLY)
    assert done["rows_written"] == len(expected) > 0
    assert rows(lowtide_local, table) == expected


@pytest.mark.parametrize("runnable", [True, False])
def test_runs_or_removes_the_plan_that_a_job_abandoned(lowtide_local, tmp_path, runnable):
    table = field_table("v6_cow_keyless_pending", tmp_path / "t")
    plans = table.glob(".hoodie/*.replacecommit.requested")
    [plan] = (path for path in plans if not path.with_suffix("").exists())
    time, expected = plan.name.split(".")[0], rows(lowtide_local, table)
    if not runnable:
        plan.write_bytes(plan.read_bytes().replace(b"SortAndSize", b"SomeoneElse"))
        assert "left to its job" in lowtide_local.json("cluster", table)["left"][0]
    done = lowtide_local.json(
        "cluster", table, *APPLY, *(() if runnable else ("--dead-after", "0s"))
    )
    assert (time in done["completed"]) == runnable == plan.exists()
    assert [each["instant"] for each in done["remove"]] == ([] if runnable else [time])
    instants = lowtide_local.json("timeline", table)["instants"]
    assert {instant["state"] for instant in instants} == {"completed"}
    assert rows(lowtide_local, table) == expected
    lowtide_local("verify", table)


def test_optimize_clusters_as_its_saved_plan_says(lowtide_local, tmp_path):
    table = small_files(lowtide_local, tmp_path, 8)
    assert "cluster" not in [
        step["step"] for step in lowtide_local.json("optimize", table)["steps"]
    ]
    lowtide_local("optimize", table, "--only", "cluster", "--sort-by", "id", "--save", "plan.json")
    [step] = lowtide_local.json("optimize", table, "--plan", "plan.json", "--apply")["steps"]
    assert step["status"] == "applied" and step["clusterings"][0]["sort_by"] == ["id"]
    assert len(list(table.glob(f"*/*_{step['instants'][0]}.parquet"))) == 2


def test_small_files_is_advised_only_past_its_break_even(lowtide_local, tmp_path):
    table = small_files(lowtide_local, tmp_path, 122, "--no-index")

    def audit(*flags):
        return {each["id"]: each for each in lowtide_local.json("audit", table, *flags)["findings"]}

    unknown, rare = audit()["small-files"], audit("--queries-per-day", 0.01)["small-files"]
    assert unknown["usd_per_month"] is None and "repaid after" in unknown["summary"]
    assert (rare["severity"], rare["usd_per_month"], rare["fix"]["command"]) == (
        "advice",
        None,
        None,
    )

    busy = audit("--queries-per-day", 1000)
    finding = busy["small-files"]
    once = 122 * 0.0004 / 1000 + 22 * 0.005 / 1000 + finding["evidence"]["rewrite"]["storage_usd"]
    saved = 1000 * 730 / 24 * 120 * 3 * 0.0004 / 1000
    assert finding["severity"] == "waste" and finding["usd_per_month"] == pytest.approx(
        saved - once
    )
    assert "is counted under the finding about small files" in busy["no-metadata-table"]["summary"]
    lowtide_local(*shlex.split(finding["fix"]["command"])[1:], "--apply")
    assert "small-files" not in audit("--queries-per-day", 1000)
