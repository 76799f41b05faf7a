"""Work that goes through scratch files gives the rows of work that fits in memory."""

import json
import random
import resource
import signal
import subprocess

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from lab import moving_rows
from lab.feeds import event, postgres

MODEL = "org.apache.hudi.common.model."
LEFT_OUT = "__debezium_unavailable_value"
BUCKETS = {"hoodie.index.type": "BUCKET", "hoodie.bucket.index.num.buckets": "3"}


@pytest.fixture
def spilling(lowtide_local):
    """Holds some dozens of rows at a time."""
    return lowtide_local.with_env(LOWTIDE_SPILL_BYTES="16KB")


def changes(seed, count=300):
    """Most keys come several times, with ties, late rows, gaps and deletes among them."""
    choose = random.Random(seed)

    def row():
        ts, deleted = choose.randrange(1, 9), choose.random() < 0.15
        return {
            "id": f"order-{choose.randrange(120 + 20 * seed)}",
            "day": choose.choice(["d1", "d1", "d2"]),
            "ts": ts,
            "v": choose.choice([None, LEFT_OUT, "", f"v{choose.random()}"]),
            "paid": choose.choice([None, True, False]),
            "tags": choose.choice([None, [], ["a", None, str(ts)]]),
            "Op": "D" if deleted else "U",
            "_change_operation_type": "d" if deleted else "u",
            "_event_lsn": ts,
            "_event_seq": f"1.{ts}",
            "_event_bin_file": "bin.1",
            "_event_pos": ts,
            "_hoodie_is_deleted": deleted,
        }

    return pa.Table.from_pylist([row() for _ in range(count)])


def write(lowtide, table, rows, *flags, command="upsert"):
    # Rows are spilled between one batch of an input and the next.
    with pa.ipc.new_stream(lowtide.home / "in.arrow", rows.schema) as out:
        out.write_table(rows, max_chunksize=40)
    return lowtide.json(command, table, "in.arrow", "--no-upkeep", *flags)


def scan(lowtide, table):
    lowtide("scan", table, "--output", "out.parquet")
    rows = pq.read_table(lowtide.home / "out.parquet")
    rows = rows.drop_columns(["_hoodie_commit_time", "_hoodie_commit_seqno", "_hoodie_file_name"])
    return sorted(rows.to_pylist(), key=lambda row: (row["id"], row["_hoodie_partition_path"]))


def layout(lowtide, kind, version, options):
    # A merge-on-read file that took inserts would be rewritten, and so get no logs.
    limit = "0" if kind == "mor" else "1000000"
    options = options | {"hoodie.parquet.small.file.limit": limit}
    (lowtide.home / "job.json").write_text(json.dumps(options))
    flags = ["--key", "id", "--partition-by", "day", "--order-by", "ts", "--type", kind]
    return [*flags, "--table-version", version, "--hudi-config", "job.json"]


def counts(report):
    return {name: report[name] for name in ("rows_read", "inserts", "updates", "deletes")}


@pytest.mark.parametrize(
    ("payload", "kind", "version", "options"),
    [
        ("OverwriteWithLatestAvroPayload", "mor", 6, BUCKETS),
        ("DefaultHoodieRecordPayload", "cow", 8, {}),
        ("DefaultHoodieRecordPayload", "mor", 9, moving_rows.job_options("RECORD_INDEX", True)),
        ("EventTimeAvroPayload", "mor", 6, {}),
        ("AWSDmsAvroPayload", "mor", 6, moving_rows.job_options("GLOBAL_SIMPLE", False)),
        ("debezium.MySqlDebeziumAvroPayload", "mor", 6, {}),
        ("debezium.PostgresDebeziumAvroPayload", "mor", 6, {}),
        ("PartialUpdateAvroPayload", "mor", 6, {}),
        ("PartialUpdateAvroPayload", "cow", 9, moving_rows.job_options("GLOBAL_BLOOM", True)),
        ("OverwriteNonDefaultsWithLatestAvroPayload", "mor", 9, {}),
    ],
)
def test_each_payload_gives_the_same_rows(lowtide_local, spilling, payload, kind, version, options):
    options = options | {"hoodie.datasource.write.payload.class": MODEL + payload}
    first = layout(lowtide_local, kind, version, options)
    for turn in range(3 if kind == "mor" else 2):
        rows, flags = changes(turn), first if turn == 0 else []
        held = write(lowtide_local, "held", rows, *flags)
        assert counts(write(spilling, "spilled", rows, *flags)) == counts(held)
    keys = changes(3, 50).select(["id", "day"])
    write(lowtide_local, "held", keys, command="delete")
    write(spilling, "spilled", keys, command="delete")
    expected = scan(lowtide_local, "held")
    assert len(expected) > 60
    assert scan(spilling, "held") == expected
    if kind == "mor":
        assert spilling.json("compact", "spilled", "--apply")["files_written"] > 0
    assert scan(lowtide_local, "spilled") == expected


def test_a_large_batch_is_logged_in_several_files(spilling):
    rows = pa.table({"id": range(300), "ts": [1] * 300})
    write(spilling, "t", rows, "--key", "id", "--type", "mor")
    report = write(spilling, "t", rows)
    assert report["updates"] == 300
    assert report["log_files"] == len(list(spilling.home.glob("t/.*.log.*"))) > 1


def test_a_record_index_keeps_each_key_in_one_partition(lowtide_local, spilling):
    options = {"hoodie.metadata.record.index.enable": "true"}
    first = layout(spilling, "cow", 9, options)
    for turn in range(2):
        rows = changes(turn)
        rows = rows.set_column(1, "day", [[key[-1] for key in rows["id"].to_pylist()]])
        write(lowtide_local, "held", rows, *first)
        write(spilling, "spilled", rows, *first)
    assert scan(lowtide_local, "spilled") == scan(lowtide_local, "held")
    assert spilling.json("verify", "spilled", "--deep")["findings"] == []
    pq.write_table(changes(2), spilling.home / "moved.parquet")
    assert (
        "would be in the partitions"
        in spilling("upsert", "spilled", "moved.parquet", status=3).stderr
    )


def test_a_feed_completes_its_rows(lowtide_local, spilling):
    """Deletes lack their partitions, updates lack a value, and the second file comes last."""
    choose = random.Random(1)
    (spilling.home / "feed").mkdir()
    first = layout(spilling, "cow", 6, {})
    del first[4:6]
    for n in (0, 2, 1):
        lines = []
        for lsn in range(300 * n, 300 * n + 300):
            key, value = choose.randrange(120), choose.choice([LEFT_OUT, f"v{lsn}"])
            if choose.random() < 0.1:
                lines.append(event("d", {"id": key}, postgres(lsn + 1)))
            else:
                row = {"id": key, "day": f"d{key % 3}", "v": value}
                lines.append(event("u", row, postgres(lsn + 1)))
        (spilling.home / "feed" / f"orders+0+{300 * n:010}.json").write_text("".join(lines))
        for lowtide, table in (lowtide_local, "held"), (spilling, "spilled"):
            lowtide("upsert", table, "feed", "--changes", "debezium", *first)
        assert scan(lowtide_local, "spilled") == scan(lowtide_local, "held")


def test_logs_are_clustered(lowtide_local, spilling):
    first = layout(spilling, "mor", 9, {})
    for turn in range(2):
        write(lowtide_local, "t", changes(turn), *first)
    expected = scan(lowtide_local, "t")
    assert spilling.json("cluster", "t", "--sort-by", "v", "--apply")["files_written"] == 2
    assert scan(lowtide_local, "t") == expected


def with_files_up_to(size, lowtide, *arguments):
    """A limit on the size of files fills the scratch disk, and leaves the bucket alone."""

    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    command = lowtide.command(*arguments)
    return subprocess.run(
        command, cwd=lowtide.home, env=lowtide.env, capture_output=True, text=True, preexec_fn=limit
    )


def test_a_full_scratch_disk_loses_nothing(lowtide, bucket):
    spilling, table = lowtide.with_env(LOWTIDE_SPILL_BYTES="16KB"), bucket.uri("t")
    first = layout(lowtide, "mor", 6, {})
    write(lowtide, table, changes(0), *first)
    write(lowtide, table, changes(1))
    before = scan(lowtide, table)
    pq.write_table(changes(2), lowtide.home / "more.parquet")
    for command in (
        ("upsert", table, "more.parquet"),
        ("scan", table),
        ("verify", table, "--deep"),
        ("cluster", table, "--sort-by", "v", "--apply"),
        ("compact", table, "--apply"),
    ):
        run = with_files_up_to(8192, spilling, *command)
        assert run.returncode == 1, command
        assert "cannot write a scratch file in" in run.stderr
        assert "File too large. Free space there or set TMPDIR" in run.stderr
        assert scan(lowtide, table) == before
    assert spilling.json("compact", table, "--apply")["files_written"] == 2
    assert scan(lowtide, table) == before
    assert lowtide.json("verify", table, "--deep")["findings"] == []
