import csv
import io
import json
import os
import pty
import subprocess
import zipfile

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from lab.tables import NAMES, public_sample, spark_table

PUBLIC = public_sample("tables/public")
PUBLIC_NAMES = sorted(path.stem for path in PUBLIC.glob("*.zip")) if PUBLIC else ["absent"]


def in_order(rows):
    return sorted(rows.to_pylist(), key=lambda row: repr(sorted(row.items())))


def scanned(lowtide, table, *flags):
    lowtide("scan", table, *flags, "--output", "rows.parquet")
    return pq.read_table(lowtide.home / "rows.parquet")


@pytest.mark.parametrize("name", PUBLIC_NAMES)
def test_public_tables_read_as_in_spark(lowtide_local, sample, tmp_path, name):
    zipfile.ZipFile(sample(f"tables/public/{name}.zip")).extractall(tmp_path / "zip")
    table = next(p.parent for p in tmp_path.glob("zip/*/.hoodie") if "__MACOSX" not in p.parts)
    if "lance" in name:
        assert (
            "lance"
            in lowtide_local("scan", table, status=None).stderr.lower().split(table.name)[-1]
        )
        return
    ours = scanned(lowtide_local, table)
    if "empty" in name:
        assert len(ours) == 0
        return
    spark = pq.read_table(sample(f"tables/public/expected/{name}.parquet"))
    assert sorted(ours.column_names) == sorted(spark.column_names)
    if "epochmillis" in name or "unixtimestamp" in name:
        # Spark shows the column of a timestamp generator as text.
        spark = spark.cast(ours.select(spark.column_names).schema)
    assert in_order(ours) == in_order(spark)

    # The last column is the partition column, where there is one.
    column = spark.column_names[-1]
    if "nonpart" not in name:
        value = spark[column][0].as_py()
        matching = spark.filter(pc.field(column) == value)
        assert in_order(
            scanned(lowtide_local, table, "--where", f"{column} = '{value}'")
        ) == in_order(matching)

    # Some of these tables were filled by inserts, which double keys.
    keys = ["_hoodie_partition_path", "_hoodie_record_key"]
    extra = 0 if "no_metafields" in name else len(spark) - len(spark.group_by(keys).aggregate([]))
    deep = lowtide_local.json("verify", table, "--deep", status=4 if extra else 0)
    found = {finding["id"]: finding["evidence"] for finding in deep["findings"]}
    assert deep["rows_read"] == len(spark)
    if not extra:
        assert not found
        return
    doubled = found.pop("doubled-keys")
    assert doubled["extra_rows"] == extra
    # A record index can hold only one of a key's places, and must not hide the others.
    assert set(found) <= {"wrong-record-index"}
    key = doubled["keys"][0]["key"]
    assert in_order(
        scanned(lowtide_local, table, "--where", f"_hoodie_record_key = '{key}'")
    ) == in_order(spark.filter(pc.field("_hoodie_record_key") == key))


@pytest.mark.parametrize("name", NAMES)
def test_deep_verify_finds_nothing_in_sparks_tables(lowtide_local, name):
    table = spark_table(name)
    report = lowtide_local.json("verify", table.table, "--deep")
    assert report["rows_read"] == table.facts["rows"]


def test_each_output_holds_the_same_rows(lowtide, bucket):
    table = spark_table("v6_mor_tended")
    uri = table.upload(bucket)
    spark = pq.read_table(table.expected / "latest.parquet")
    assert in_order(scanned(lowtide, uri)) == in_order(spark)
    lowtide("scan", uri, "--output", "rows.ARROW")
    assert in_order(pa.ipc.open_file(lowtide.home / "rows.ARROW").read_all()) == in_order(spark)

    amounts = {row["order_id"]: str(row["amount"]) for row in spark.to_pylist()}
    lowtide("scan", uri, "--output", "rows.jsonl")
    lines = (lowtide.home / "rows.jsonl").read_text().splitlines()
    piped = lowtide("scan", uri)
    assert f"{len(spark)} rows" in piped.stderr
    for rows in (
        [json.loads(line, parse_float=str) for line in lines],
        csv.DictReader(io.StringIO(piped.stdout)),
        lowtide.json("scan", uri)["data"],
    ):
        assert {row["order_id"]: row["amount"] for row in rows} == amounts


def test_a_terminal_gets_aligned_columns(lowtide_local):
    screen, terminal = pty.openpty()
    table = spark_table("v6_cow_untended").table
    command = lowtide_local.command(
        "scan", table, "--columns", "day,ts", "--where", "ts in (9, 10)"
    )
    subprocess.run(command, env=lowtide_local.env, stdout=terminal, check=True)
    assert os.read(screen, 1000).decode().splitlines() == [
        "day         ts",
        "2026-01-01   9",
        "2026-01-01  10",
    ]


def test_explain_counts_what_the_server_saw(lowtide, meter, bucket):
    uri = spark_table("v9_cow_tended").upload(bucket)
    meter.counts()
    day = lowtide.json("scan", uri, "--where", "day = '2026-01-02'", "--explain")
    seen = meter.counts()
    assert (
        (seen["LIST"], seen["GET"]) == (day["requests"]["list"], day["requests"]["get"]) == (2, 3)
    )
    assert (day["partitions_total"], day["partitions_read"], day["files_read"]) == (None, 1, 1)
    assert day["rows"] == 100
    assert 0 < day["bytes_read"] <= seen["bytes_out"]

    totals = lowtide.json("scan", uri, "--where", "day = '2026-01-02'", "--explain", "--totals")
    assert (totals["partitions_total"], totals["unpruned"]["files"]) == (6, 6)
    text = lowtide("scan", uri, "--where", "quantity > 0", "--explain").stdout
    assert "Whole table (estimate)" in text
    assert "partition column day" in " ".join(text.split())


def test_a_damaged_file_is_named_and_leaves_no_output(lowtide_local, tmp_path):
    table = spark_table("v8_cow_untended").copy_to(tmp_path / "orders")
    file = max(table.glob("2026-01-04/*.parquet"), key=lambda path: path.stem.split("_")[2])
    file.write_bytes(file.read_bytes()[:-100])
    (tmp_path / "rows.csv").write_text("kept")
    assert str(file) in lowtide_local("scan", table, "--output", "rows.csv", status=1).stderr
    assert [path.read_text() for path in tmp_path.glob("rows.csv*")] == ["kept"]
    assert str(file) in lowtide_local("scan", table, status=1).stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--where", "ts > 1 and custmer = 'x'"], "position 12"),
        (["--where", ""], "expected a column"),
        (["--columns", "day,amuont"], "the nearest is amount"),
        (["--as-of", "2020-01-01"], "the earliest time left is"),
        (["--since", "last week"], "is not a time"),
        (["--limit", "-1"], "--limit"),
        (["--output", "rows.xlsx"], ".parquet"),
    ],
)
def test_a_mistake_is_one_line(lowtide_local, flags, message):
    run = lowtide_local("scan", spark_table("v6_cow_tended").table, *flags, status=2)
    assert (run.stdout, run.stderr.count("\n")) == ("", 1)
    assert message in run.stderr
