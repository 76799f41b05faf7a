"""clean, archive, rollback and savepoint, as the program runs them."""

import json
import os
import subprocess
import time
from pathlib import Path

import pytest
from lab.buckets import files_under
from lab.tables import spark_table

PAUSED = ("--writers", "paused", "--timeline-zone", "UTC", "--dead-after", "0s")
KEEP = ("--keep-commits", 3)
LOCK = ".hoodie/.locks/table_lock.json"


@pytest.fixture
def untended(tmp_path):
    return spark_table("v6_cow_untended").copy_to(tmp_path / "orders")


@pytest.fixture
def troubled(tmp_path):
    return spark_table("v9_cow_troubled").copy_to(tmp_path / "orders")


def test_clean_plans_then_deletes_and_journals(lowtide, versioned_bucket, meter):
    source = spark_table("v9_mor_untended")
    uri = source.upload(versioned_bucket, "orders")
    expected = source.facts["clean_deletes"]["keep_commits_3"]
    before, paths = versioned_bucket.snapshot(), set(versioned_bucket.sizes("orders"))

    plan = lowtide.json("clean", uri, *KEEP)
    assert (plan["applied"], plan["delete"]) == (False, expected)
    assert plan["needs"] == ["--writers"]
    text = " ".join(lowtide("clean", uri, *KEEP).stdout.split())
    assert "stay billed" in text and "--writers paused" in text
    assert versioned_bucket.snapshot() == before

    done = lowtide.json("clean", uri, *KEEP, *PAUSED, "--apply")
    assert (done["applied"], done["delete"]) == (True, expected)
    assert sorted(paths - set(versioned_bucket.sizes("orders"))) == expected
    journal = [json.loads(line) for line in Path(done["journal"]).read_text().splitlines()]
    assert sorted(entry["uri"] for entry in journal) == [f"{uri}/{path}" for path in expected]
    assert json.loads(versioned_bucket.get(f"orders/{LOCK}"))["expired"]

    archive = lowtide.json(
        "archive", uri, *KEEP, "--min-commits", 5, "--max-commits", 7, *PAUSED, "--apply"
    )
    assert archive["active_commits"] == 5
    for command, flags in (("clean", KEEP), ("archive", ()), ("rollback", ())):
        meter.counts()
        assert lowtide.json(command, uri, *flags, *PAUSED, "--apply")["bytes"] == 0
        counts = meter.counts()
        assert counts["requests"] <= 10 and counts["PUT"] == counts["DELETE"] == 0
    assert lowtide.json("verify", uri)["findings"] == []


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (PAUSED, 3, "--keep-commits"),
        (KEEP, 3, "--writers"),
        ((*KEEP, "--writers", "storage-lock", "--timeline-zone", "UTC"), 3, "ever held"),
        ((*KEEP, *PAUSED, "--max-delete-bytes", "1KB"), 3, "--max-delete-bytes"),
        ((*KEEP, "--writers", "none"), 2, "--writers"),
        ((*KEEP, "--writers", "paused", "--timeline-zone", "Mars"), 2, "--timeline-zone"),
        ((*KEEP, "--keep-hours", 5, *PAUSED), 2, "give one"),
        (("--keep-commits", 0, *PAUSED), 2, "--keep-commits"),
        (("--hudi-config", "absent.conf", *PAUSED), 2, "absent.conf"),
        ((*KEEP, *PAUSED, "--journal", "."), 2, "--journal"),
    ],
)
def test_a_refusal_is_one_line_and_changes_nothing(
    lowtide_local, untended, arguments, status, message
):
    before = files_under(untended)
    run = lowtide_local("clean", untended, *arguments, "--apply", status=status)
    assert message in run.stderr.splitlines()[0]
    assert files_under(untended) == before


def test_retention_comes_from_the_jobs_options_or_the_settings(lowtide_local, untended, tmp_path):
    (tmp_path / "job.json").write_text('{"hoodie.cleaner.fileversions.retained": "2"}')
    expected = spark_table("v6_cow_untended").facts["clean_deletes"]
    plan = lowtide_local.json("clean", untended, "--hudi-config", "job.json")
    assert plan["retention"]["source"] == "hudi-config"
    assert plan["delete"] == expected["keep_versions_2"]

    (tmp_path / "lowtide.toml").write_text("keep-versions = 2\n")
    assert lowtide_local.json("clean", untended)["delete"] == expected["keep_versions_2"]
    assert lowtide_local.json("clean", untended, *KEEP)["delete"] == expected["keep_commits_3"]


def test_rollback_waits_until_the_write_is_dead(lowtide_local, troubled):
    apply = ("--writers", "paused", "--timeline-zone", "UTC", "--apply")
    assert lowtide_local.json("rollback", troubled)["left"][0]["state"] == "alive"
    assert "was active" in lowtide_local("rollback", troubled, *apply, status=3).stderr

    for path in troubled.rglob("*"):
        os.utime(path, (time.time() - 3 * 86400,) * 2)
    done = lowtide_local.json("rollback", troubled, *apply)
    assert done["delete"] == spark_table("v9_cow_troubled").facts["uncommitted_files"]
    assert not [path for path in files_under(troubled) if done["rollback"][0] in path]


def test_a_savepoint_blocks_archival_until_it_is_deleted(lowtide_local, troubled):
    limits = ("--keep-versions", 1, "--min-commits", 2, "--max-commits", 3)
    (savepoint,) = lowtide_local.json("savepoint", troubled)["savepoints"]
    assert savepoint["pinned_bytes"] > 0
    blocker = lowtide_local.json("archive", troubled, *limits)["blocker"]
    assert (blocker["kind"], blocker["instant"]) == ("savepoint", savepoint["instant"])

    lowtide_local("savepoint", troubled, "--delete", savepoint["instant"])
    assert savepoint["instant"] in lowtide_local("savepoint", troubled).stdout
    lowtide_local("savepoint", troubled, "--delete", savepoint["instant"], *PAUSED, "--apply")
    assert "no clean has removed" in lowtide_local("archive", troubled, *limits).stdout
    lowtide_local("savepoint", troubled, "--delete", "yesterday", status=2)


def test_orphans_go_only_when_asked_for(lowtide_local, troubled):
    orphans = spark_table("v9_cow_troubled").facts["uncommitted_files"]
    dead = Path(orphans[0]).stem.rsplit("_", 1)[1]
    for path in troubled.glob(f".hoodie/timeline/{dead}*"):
        path.unlink()
    clean = ("clean", troubled, "--keep-commits", 100, *PAUSED, "--apply")
    assert lowtide_local.json(*clean, "--orphans-after", "0s")["delete"] == []
    assert len(lowtide_local.json(*clean, "--orphans")["orphans"]["left"]) == len(orphans)
    assert lowtide_local.json(*clean, "--orphans", "--orphans-after", "0s")["delete"] == orphans
    assert lowtide_local.json("verify", troubled)["findings"] == []


def test_finishing_a_copys_clean_spares_the_original(lowtide, bucket, versioned_bucket, meter):
    source = spark_table("v6_cow_untended")
    original = source.upload(bucket, "orders")
    meter.set(deny="^(POST|DELETE) ")
    failed = lowtide("clean", original, *KEEP, *PAUSED, "--apply", status=1)
    assert "s3:DeleteObject" in failed.stderr and "journal" in failed.stderr
    meter.reset()
    paths = bucket.sizes("orders")
    versioned_bucket.put_all({path: bucket.get(f"orders/{path}") for path in paths}, "orders")

    done = lowtide.json("clean", versioned_bucket.uri("orders"), *KEEP, *PAUSED, "--apply")
    assert done["resumed"] and done["delete"] == source.facts["clean_deletes"]["keep_commits_3"]
    assert bucket.sizes("orders") == paths


def test_of_several_processes_one_cleans(lowtide, bucket, meter):
    uri = spark_table("v6_cow_untended").upload(bucket, "orders")
    meter.set(latency=20)
    command = lowtide.command("clean", uri, *KEEP, *PAUSED, "--apply")
    runs = [subprocess.Popen(command, env=lowtide.env, stdout=subprocess.DEVNULL) for _ in range(4)]
    statuses = {run.wait() for run in runs}
    assert 0 in statuses and statuses <= {0, 3}
    assert len([path for path in bucket.sizes("orders") if ".clean" in path]) == 3


@pytest.mark.parametrize("name", ["plain", 'a "quoted" \\ café'])
def test_the_journal_names_each_file_whatever_its_folder_is_called(lowtide_local, tmp_path, name):
    table = spark_table("v6_cow_untended").copy_to(tmp_path / name)
    sizes = {str(path): path.stat().st_size for path in table.rglob("*")}

    done = lowtide_local.json("clean", table, *KEEP, *PAUSED, "--apply")
    lines = map(json.loads, Path(done["journal"]).read_text().splitlines())
    gone = {uri: size for uri, size in sizes.items() if not Path(uri).exists()}
    assert done["delete"]
    assert {line["uri"]: line["bytes"] for line in lines} == {
        uri: size for uri, size in gone.items() if not uri.endswith(".crc")
    }
    assert "cannot be undone" in done["undo"]["note"]


@pytest.mark.parametrize(
    "start",
    [
        '{"partitionToWriteStats": {"p": [{"path": "p/a_1-0-1_20200101000000000.parquet"}]},',
        '{"huge": 123456789012345678901234567890,',
        "\ufeff{",
    ],
    ids=["repeated key", "long integer", "byte order mark"],
)
def test_a_commit_in_unusual_json_accounts_for_the_same_files(lowtide_local, untended, start):
    def classes():
        storage = lowtide_local.json("audit", untended, *KEEP)["tables"][0]["storage"]
        return {name: figures["objects"] for name, figures in storage.items()}

    before = classes()
    for commit in untended.glob(".hoodie/*.commit"):
        commit.write_text(start + commit.read_text().removeprefix("{"))
    assert classes() == before
    lowtide_local("verify", untended)
    limits = ("--min-commits", 5, "--max-commits", 7)
    assert lowtide_local.json("archive", untended, *KEEP, *limits, *PAUSED, "--apply")["archive"]
    lowtide_local("verify", untended)
