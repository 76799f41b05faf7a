import io
import json
import zipfile

import fastavro
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from lab.buckets import files_under
from lab.tables import spark_table

APPLY = ["--writers", "paused", "--timeline-zone", "UTC", "--apply"]
ALL = ["files", "column_stats", "bloom_filters"]


@pytest.fixture
def copy(tmp_path):
    return lambda name: spark_table(name).copy_to(tmp_path / name)


def names(lowtide, table):
    return [index["name"] for index in lowtide.json("index", table)["indexes"]]


def rows(lowtide, table, *flags):
    return sorted(lowtide("scan", table, *flags).stdout.splitlines())


def test_status_takes_three_requests(lowtide, bucket):
    source = spark_table("v9_cow_tended")
    status = lowtide.json("index", source.upload(bucket))
    stored = files_under(source.table / ".hoodie/metadata/files")
    files = next(index for index in status["indexes"] if index["name"] == "files")
    assert (files["objects"], files["bytes"]) == (len(stored), sum(map(len, stored.values())))
    assert status["current"] and status["requests"]["total"] == 3
    assert status["options"]["writer"]["hoodie.metadata.index.bloom.filter.enable"] == "true"
    assert status["options"]["reader"]["hoodie.enable.data.skipping"] == "true"


@pytest.mark.parametrize("name", ["v6_cow_untended", "v8_cow_untended", "v9_cow_untended"])
def test_builds_only_when_applied_and_drops_without_a_trace(lowtide_local, copy, name):
    table = copy(name)
    before, expected = files_under(table), rows(lowtide_local, table, "--where", "ts < 50")
    plan = lowtide_local.json("index", table, "--build", "column_stats,bloom_filters")
    assert plan["build"] == ALL and "--writers" in plan["needs"]
    assert plan["files_to_read"] == sum(path.endswith(".parquet") for path in before)
    lowtide_local("index", table, "--build", "files", "--apply", status=3)
    assert files_under(table) == before

    lowtide_local("index", table, "--build", ",".join(ALL), *APPLY)
    assert names(lowtide_local, table) == sorted(ALL)
    assert rows(lowtide_local, table, "--where", "ts < 50") == expected
    assert lowtide_local.json("verify", table, "--deep")["findings"] == []
    again = lowtide_local.json("index", table, "--build", "files", *APPLY)
    assert again["build"] == [] and again["requests"]["put"] == 0

    lowtide_local("index", table, "--drop", "files", "--max-delete-bytes", "1KB", *APPLY, status=3)
    dropped = lowtide_local.json("index", table, "--drop", "files", *APPLY)
    assert dropped["options"]["writer"] == {"hoodie.metadata.enable": "false"}
    assert not any(path.startswith(".hoodie/metadata/") for path in files_under(table))
    assert names(lowtide_local, table) == []


def test_adds_statistics_of_log_files(lowtide_local, copy):
    table = copy("v6_mor_untended")
    expected = rows(lowtide_local, table, "--where", "ts > 900")
    lowtide_local("index", table, "--build", "column_stats", *APPLY)
    assert rows(lowtide_local, table, "--where", "ts > 900") == expected
    assert lowtide_local.json("verify", table, "--deep")["findings"] == []


def test_partition_stats_go_with_column_stats(lowtide_local, copy):
    table = copy("v9_cow_tended")
    dropped = lowtide_local.json("index", table, "--drop", "column_stats", *APPLY)
    assert dropped["drop"] == ["column_stats", "partition_stats"]
    assert dropped["options"]["writer"]["hoodie.metadata.index.column.stats.enable"] == "false"
    assert names(lowtide_local, table) == ["bloom_filters", "files"]
    definitions = json.loads((table / ".hoodie/.index_defs/index.json").read_text())
    assert definitions == {"indexDefinitions": {}}


def test_rebuilds_a_metadata_table_that_missed_a_commit(lowtide_local, copy):
    table = copy("v6_cow_flat")
    last = max(path.stem for path in (table / ".hoodie").glob("*.commit"))
    for path in (table / ".hoodie/metadata/.hoodie").glob(f"{last}.*"):
        path.unlink()
    status = lowtide_local.json("index", table)
    assert status["current"] is False and last in status["fault"]
    assert lowtide_local.json("index", table, "--build", "files", *APPLY)["build"] == ALL
    assert lowtide_local.json("verify", table, "--deep")["findings"] == []


def test_a_drop_or_rebuild_never_reveals_a_stray_file(lowtide_local, copy):
    table = copy("v6_cow_tended")
    real = min(table.glob("*/*.parquet"), key=lambda path: path.stem[-17:])
    stray = real.with_name(f"stray-0_0-1-1_{int(real.stem[-17:]) + 1}.parquet")
    stray.write_bytes(real.read_bytes())
    before = files_under(table)
    for rebuild in ([], ["--build", "files"]):
        run = lowtide_local("index", table, "--drop", "files", *rebuild, *APPLY, status=3)
        assert stray.name in run.stderr and files_under(table) == before


def test_fastavro_reads_a_compaction(lowtide_local, copy):
    table = copy("v8_mor_untended")
    before = files_under(table)
    logs = lowtide_local.json("index", table, "--compact", *APPLY)["logs_to_compact"]
    new = {path: data for path, data in files_under(table).items() if path not in before}
    plan, commit = (
        next(fastavro.reader(io.BytesIO(next(new[path] for path in new if path.endswith(end)))))
        for end in (".compaction.requested", ".commit")
    )
    assert sum(len(operation["deltaFilePaths"]) for operation in plan["operations"]) == logs > 0
    written = {
        f".hoodie/metadata/{stat['path']}": stat["fileSizeInBytes"]
        for stats in commit["partitionToWriteStats"].values()
        for stat in stats
    }
    assert written == {path: len(new[path]) for path in new if path.endswith(".hfile")}


def test_refuses_mistakes_and_a_pending_write(lowtide_local, copy):
    table = copy("v6_cow_troubled")
    before = files_under(table)
    assert "bloom_filters" in lowtide_local("index", table, "--build", "bloom", status=2).stderr
    assert "it has: " in lowtide_local("index", table, "--drop", ".hoodie", status=2).stderr
    for change in (["--build", "bloom_filters"], ["--compact"]):
        assert "pending" in lowtide_local("index", table, *change, *APPLY, status=3).stderr
    assert files_under(table) == before


def test_compacts_but_never_silently_drops_a_record_index(lowtide_local, sample, tmp_path):
    zipfile.ZipFile(sample("tables/public/mor_v9_txns_simple_meta.zip")).extractall(tmp_path)
    table = next(tmp_path.glob("*/.hoodie/hoodie.properties")).parent.parent
    expected = rows(lowtide_local, table)
    assert "--drop " in lowtide_local("index", table, "--drop", "files", status=3).stderr
    lowtide_local("index", table, "--compact", *APPLY)
    indexes = lowtide_local.json("index", table)["indexes"]
    assert {index["log_files"] for index in indexes} == {0}
    assert "record_index" in names(lowtide_local, table)
    assert rows(lowtide_local, table) == expected


def test_indexes_that_pass_through_scratch_files_agree_with_the_rows(lowtide_local, tmp_path):
    """Keys of every length and ending, and enough of them to sort in several runs."""
    lowtide, count = lowtide_local, 51_000
    keys = pa.array([f"{'k' * (n % 700)}{n}{'é' * (n % 2)}" for n in range(count)])
    pq.write_table(pa.table({"id": keys, "n": range(count)}), tmp_path / "all.parquet")
    pq.write_table(pa.table({"id": keys[:50_500]}), tmp_path / "gone.parquet")
    table = tmp_path / "t"
    lowtide("upsert", table, tmp_path / "all.parquet", "--key", "id")
    lowtide("index", table, "--build", "record_index", *APPLY)
    assert lowtide.json("delete", table, tmp_path / "gone.parquet")["deletes"] == 50_500
    assert lowtide.json("index", table, "--compact", *APPLY)["logs_to_compact"] > 0
    assert lowtide.json("verify", table, "--deep")["findings"] == []
    wanted = f"id in ('{keys[50_499]}', '{keys[50_500]}')"
    found = lowtide.json("scan", table, "--where", wanted, "--columns", "n")
    assert found["data"] == [{"n": 50_500}]
