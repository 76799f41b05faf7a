"""upsert and delete, through the real program. PyArrow reads the files that they leave."""

import datetime
import gzip
import io
import json
import resource
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from lab.tables import spark_table

CREATE = ["--key", "id", "--partition-by", "day", "--order-by", "ts"]
DAY = datetime.date(2026, 1, 15)


def orders(ids, ts, day=DAY):
    return pa.table({"id": ids, "day": [day] * len(ids), "ts": [ts] * len(ids)})


def parquet(table):
    sink = io.BytesIO()
    pq.write_table(table, sink)
    return sink.getvalue()


def arrow(table, new_writer):
    sink = io.BytesIO()
    with new_writer(sink, table.schema) as writer:
        writer.write_table(table)
    return sink.getvalue()


def newest_rows(folder):
    """Of a copy-on-write table with no pending write: ts by key."""
    by_instant = sorted(folder.glob("*/*.parquet"), key=lambda path: path.stem.split("_")[-1])
    newest = {path.name.split("_")[0]: path for path in by_instant}
    rows = [row for path in newest.values() for row in pq.read_table(path).to_pylist()]
    assert len({row["id"] for row in rows}) == len(rows)
    return {row["id"]: row["ts"] for row in rows}


def write(lowtide, name, content):
    (lowtide.home / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def test_reads_every_format_from_files_s3_and_standard_input(lowtide, bucket, tmp_path):
    table = bucket.uri("orders")
    bucket.put("in/a b.parquet", parquet(orders(["s3"], 2)))
    files = [
        write(lowtide, "a.csv", "id,day,ts\n007,2026-01-15,1\n"),
        write(lowtide, "a.csv.gz", gzip.compress(b"id,day,ts\ngz,2026-01-15,1\n")),
        write(lowtide, "a.arrow", arrow(orders(["file"], 3), pa.ipc.new_file)),
        bucket.uri("in/a b.parquet"),
    ]
    created = lowtide.json("upsert", table, *files, *CREATE)
    assert (created["created"], created["inserts"]) == (True, 4)

    lines = json.dumps({"id": "007", "day": "2026-01-15", "ts": 5}).encode()
    for piped in (lines, arrow(orders(["stream"], 4), pa.ipc.new_stream)):
        subprocess.run(
            lowtide.command("upsert", table, "-"), input=piped, env=lowtide.env, check=True
        )
    gone = write(lowtide, "gone.csv", "day,id\n2026-01-15,gz\n")
    assert "1 delete in 1 partition" in " ".join(lowtide("delete", table, gone).stdout.split())

    stored = newest_rows(bucket.download("orders", tmp_path / "copy"))
    assert stored == {"007": 5, "s3": 2, "file": 3, "stream": 4}
    lowtide("verify", table)


def test_a_dry_run_changes_nothing_and_the_ledger_is_what_the_server_saw(lowtide, bucket, meter):
    table = bucket.uri("orders")
    lowtide("upsert", table, write(lowtide, "a", parquet(orders(["a", "b"], 1))), *CREATE)
    batch = write(lowtide, "b", parquet(orders(["b", "c"], 2)))
    before = bucket.snapshot()
    plan = lowtide.json("upsert", table, batch, "--dry-run")
    assert bucket.snapshot() == before
    assert (plan["applied"], plan["inserts"], plan["updates"], len(plan["rewritten"])) == (
        False,
        1,
        1,
        1,
    )
    assert plan["estimate"]["usd"] > 0

    meter.counts()
    done = lowtide.json("upsert", table, batch)
    assert done["requests"]["total"] == meter.counts()["requests"] <= 30


@pytest.mark.parametrize(
    "content, message",
    [
        ("id,day,ts\na,d,1\n,d,1\n", "bad.csv: row 2 (line 3), column 'id'"),
        ("id,day,ts\na,../x,1\n", "column 'day': '../x' cannot be a partition"),
        ("id,ts\na,1\n", "bad.csv: column 'day' is missing"),
        ("id,day,ts\n".encode("utf-16"), "not UTF-8"),
        (parquet(orders(["a"], 1))[:-20], "bad.csv"),
        ("", "bad.csv: it is empty"),
    ],
    ids=range(6),
)
def test_bad_input_is_named_and_creates_nothing(lowtide_local, content, message):
    run = lowtide_local(
        "upsert", "lake/t", write(lowtide_local, "bad.csv", content), *CREATE, status=2
    )
    assert message in run.stderr
    assert [path.name for path in lowtide_local.home.iterdir()] == ["bad.csv"]


def test_usage_errors(lowtide_local):
    rows = write(lowtide_local, "a.csv", "id,day,ts\na,d,1\n")
    assert "--key" in lowtide_local("upsert", "t", rows, status=2).stderr
    assert "missing.csv" in lowtide_local("upsert", "t", "missing.csv", *CREATE, status=2).stderr
    assert (
        "--table-version"
        in lowtide_local("upsert", "t", rows, *CREATE, "--table-version", "7", status=2).stderr
    )
    lowtide_local("delete", "t", rows, status=2)


def test_another_jobs_table_needs_its_flags(lowtide_local):
    source = spark_table("v9_cow_tended")
    table = source.copy_to(lowtide_local.home / "orders")
    rows = pq.read_table(source.expected / "latest.parquet").slice(0, 3)
    batch = write(lowtide_local, "batch.parquet", parquet(rows))
    job = [
        "--hudi-config",
        write(lowtide_local, "job.json", json.dumps(source.facts["writer_options"])),
    ]
    assert "--hudi-config" in lowtide_local("upsert", table, batch, status=3).stderr
    assert "--writers" in lowtide_local("upsert", table, batch, *job, status=3).stderr
    assert "--writers" in lowtide_local.json("upsert", table, batch, *job, "--dry-run")["needs"]
    done = lowtide_local.json(
        "upsert", table, batch, *job, "--writers", "paused", "--timeline-zone", "UTC"
    )
    assert (done["inserts"], done["updates"]) == (0, 3)
    lowtide_local("verify", table)


def test_processes_that_race_lose_no_row(lowtide, bucket, tmp_path):
    def upsert(n):
        batch = write(lowtide, f"{n}.parquet", parquet(orders(["shared", f"own-{n}"], n)))
        lowtide("upsert", bucket.uri("orders"), batch, *CREATE)

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(upsert, range(3)))
    stored = newest_rows(bucket.download("orders", tmp_path / "copy"))
    assert stored == {"shared": 2, "own-0": 0, "own-1": 1, "own-2": 2}


def test_a_write_that_runs_out_of_disk_leaves_the_last_snapshot(lowtide_local):
    def small_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    lowtide, table = lowtide_local, lowtide_local.home / "orders"
    lowtide("upsert", table, write(lowtide, "a", parquet(orders(["a"], 1))), *CREATE)
    large = lowtide.home / write(lowtide, "b", parquet(orders([f"k{n}" for n in range(20_000)], 2)))
    command = lowtide.command("upsert", table, large)
    run = subprocess.run(command, env=lowtide.env, preexec_fn=small_disk, capture_output=True)
    assert (run.returncode, b"nothing was committed" in run.stderr) == (1, True)
    assert newest_rows(table) == {"a": 1}
    assert lowtide.json("upsert", table, large)["inserts"] == 20_000
    lowtide("verify", table)


def test_tells_glue_of_the_table_its_columns_and_its_partitions(lowtide_moto, moto, moto_bucket):
    lowtide, table, glue = lowtide_moto, moto_bucket.uri("orders"), moto.client("glue")
    flag = ["--glue-table", "shop.orders"]
    first = write(lowtide, "a.csv", "id,day,ts\na,2026-01-15,1\n")
    assert lowtide.json("upsert", table, first, *CREATE, "--hive-style", *flag)["glue"]["created"]
    second = write(lowtide, "b.jsonl", '{"id": "b", "day": "2026-01-16", "ts": 1, "tags": ["x"]}')
    changes = lowtide.json("upsert", table, second, *flag)["glue"]
    assert (changes["updated"], changes["partitions_added"]) == (True, 1)

    shown = glue.get_table(DatabaseName="shop", Name="orders")["Table"]
    columns = [(column["Name"], column["Type"]) for column in shown["StorageDescriptor"]["Columns"]]
    assert columns[5:] == [("id", "string"), ("ts", "bigint"), ("tags", "array<string>")]
    assert [(key["Name"], key["Type"]) for key in shown["PartitionKeys"]] == [("day", "date")]
    partitions = glue.get_partitions(DatabaseName="shop", TableName="orders")["Partitions"]
    assert sorted((p["Values"], p["StorageDescriptor"]["Location"]) for p in partitions) == [
        ([day], f"{table}/day={day}") for day in ("2026-01-15", "2026-01-16")
    ]

    lowtide("upsert", moto_bucket.uri("elsewhere"), first, *CREATE, *flag, status=3)
    assert not moto_bucket.sizes("elsewhere")


def test_small_cleans_wait_for_ten_commits_and_audit_finds_no_fault_in_that(lowtide_local):
    lowtide, cleaned = lowtide_local, []
    for ts in range(1, 23):
        batch = write(lowtide, "in.parquet", parquet(orders(["a"], ts)))
        cleaned.append(lowtide.json("upsert", "t", batch, *CREATE)["upkeep"]["files_cleaned"])
        if ts == 21:
            audit = lowtide.json("audit", "t")
            assert audit["storage"]["cleanable"]["objects"] == 9
            assert "uncleaned-files" not in {finding["id"] for finding in audit["findings"]}
    assert cleaned == [0] * 11 + [1] + [0] * 9 + [10]
    assert lowtide.json("upsert", "t", batch, "--keep-commits", 9)["upkeep"]["files_cleaned"] == 2
    assert newest_rows(lowtide.home / "t") == {"a": 22}
