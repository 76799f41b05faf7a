"""--writers running, beside a job made up of timeline files. Spark's is in tests/interop."""

import io
import json
import re
import shutil

import fastavro
import pytest
from lab.buckets import files_under
from lab.front import acts
from lab.front.messages import Refusal
from lab.tables import spark_table

RUNNING = ("--writers", "running", "--apply")
KEEP = ("--keep-commits", 3)
DEAD = ("--dead-after", "0s")
CLEAN = re.compile(r"\.hoodie/(timeline/)?[\d_]+\.clean$")
LATER = "20261226000000000"


def copy(name, tmp_path):
    return spark_table(name).copy_to(tmp_path / "orders")


def words(text):
    return " ".join(text.split())


def recorded_cleans(bucket):
    paths = sorted(filter(CLEAN.match, bucket.sizes("orders")))
    return [next(fastavro.reader(io.BytesIO(bucket.get(f"orders/{path}")))) for path in paths]


def without_savepoint(table):
    for path in table.glob(".hoodie/**/*.savepoint*"):
        path.unlink()
    return table


@pytest.mark.parametrize(
    "name", ["v6_cow_untended", "v6_mor_untended", "v8_mor_untended", "v9_mor_untended"]
)
def test_it_deletes_what_hudis_cleaner_does(lowtide_local, tmp_path, name):
    table = copy(name, tmp_path)
    before, rows = set(files_under(table)), lowtide_local("scan", table).stdout
    expected = spark_table(name).facts["clean_deletes"]["keep_commits_3"]
    assert lowtide_local.json("clean", table, *KEEP, *RUNNING)["delete"] == expected
    assert sorted(before - set(files_under(table))) == expected
    assert sorted(lowtide_local("scan", table).stdout.split("\n")) == sorted(rows.split("\n"))
    assert lowtide_local.json("verify", table, "--deep")["findings"] == []
    after = files_under(table)
    assert lowtide_local.json("clean", table, *KEEP, *RUNNING)["delete"] == []
    assert files_under(table) == after
    first = spark_table(name).facts["completed_instants"][0][0]
    assert "have been cleaned" in lowtide_local("scan", table, "--as-of", first, status=2).stderr


@pytest.mark.parametrize("name", ["v6_cow_troubled", "v9_cow_troubled"])
def test_files_go_only_once_that_is_recorded(lowtide, lowtide_local, minio, bucket, tmp_path, name):
    """At each deletion the index agrees, and the earliest commit that is recorded stays whole."""
    table = without_savepoint(copy(name, tmp_path))
    uri = bucket.upload(table, "orders")
    onlooker = lowtide_local.on(minio.upstream)
    instants = spark_table(name).facts["completed_instants"]
    replaces = [time for time, action in instants if action == "replacecommit"]

    def rows(location, time):
        text = onlooker("scan", location, "--no-prune", "--as-of", time).stdout
        return sorted(text.split("\n"))

    def look(call):
        if call.operation == "DeleteObjects":
            assert onlooker.json("verify", uri)["findings"] == []
            call.forward()
            earliest = recorded_cleans(bucket)[-1]["earliestCommitToRetain"]
            assert rows(uri, earliest) == rows(table, earliest)

    hold = acts.Holds(acts.changed_keys, look)
    minio.acts.append(hold)
    done = lowtide.json("clean", uri, *KEEP, *DEAD, *RUNNING)
    hold.raise_failure()
    assert done["delete"] and not set(done["delete"]) & set(bucket.sizes("orders"))
    assert onlooker.json("verify", uri)["findings"] == []
    assert "2026-01-04/.hoodie_partition_metadata" in bucket.sizes("orders")

    # No clean passes a replacecommit while the files that it replaced are there.
    retained = [clean["earliestCommitToRetain"] for clean in recorded_cleans(bucket)]
    assert retained == [*sorted(replaces * 2), instants[-3][0]]
    changes = [acts.changed_keys(call)[0].rpartition(".")[2] for call in hold.held]
    order = [change for change in changes if change in ("clean", "deltacommit", "parquet")]
    stage = ["clean", "deltacommit", "parquet"]
    assert order == [*stage, "clean"] * len(replaces) + stage
    # The job would roll back a pending deltacommit, so its completed file comes first.
    assert all(changes[i + 1] == "requested" for i, c in enumerate(changes) if c == "deltacommit")


@pytest.mark.parametrize(
    ("name", "dies_at", "then"),
    [
        ("v6_cow_troubled", ".clean", "running"),
        ("v6_cow_troubled", ".parquet", "paused"),
        ("v9_cow_troubled", ".deltacommit", "running"),
        ("v9_cow_troubled", ".parquet", "running"),
        ("v6_cow_tended", ".parquet", "running"),
    ],
)
def test_a_second_run_finishes_one_that_was_killed(
    lowtide, minio, bucket, tmp_path, name, dies_at, then
):
    uri = bucket.upload(without_savepoint(copy(name, tmp_path)), "orders")
    flags = ("--keep-commits", 1, *DEAD)
    planned = set(lowtide.json("clean", uri, *flags, "--writers", "running")["delete"])

    def dies(call):
        if any(key.endswith(dies_at) for key in acts.changed_keys(call)):
            raise Refusal(403, "AccessDenied")

    minio.acts.append(dies)
    lowtide("clean", uri, *flags, *RUNNING, status=1)
    minio.acts.clear()
    assert lowtide.json("verify", uri)["findings"] == []
    lowtide("clean", uri, *flags, "--writers", then, "--apply")
    assert planned and not planned & set(bucket.sizes("orders"))
    instants = lowtide.json("timeline", uri)["instants"]
    assert {i["state"] for i in instants if i["action"] == "clean"} == {"completed"}
    assert lowtide.json("verify", uri)["findings"] == []


def pending_cleans(bucket):
    """The names of the files in each plan that a job would carry out."""
    paths = set(bucket.sizes("orders"))
    done = {re.search(r"\d{17}", path)[0] for path in filter(CLEAN.match, paths)}
    plans = [
        next(fastavro.reader(io.BytesIO(bucket.get(f"orders/{path}"))))
        for path in paths
        if CLEAN.match(path.removesuffix(".requested"))
        and re.search(r"\d{17}", path)[0] not in done
    ]
    by_partition = [plan["filePathsToBeDeletedPerPartition"] for plan in plans]
    return [
        {file["filePath"].rpartition("/")[2] for files in each.values() for file in files}
        for each in by_partition
    ]


@pytest.mark.parametrize("name", ["v6_cow_tended", "v9_cow_tended"])
def test_a_job_that_cleans_is_left_a_plan_of_what_the_index_lost(lowtide, minio, bucket, name):
    """Else a group that it replaces later keeps an old slice, which archival brings back."""
    uri = spark_table(name).upload(bucket, "orders")
    planned = lowtide.json("clean", uri, "--keep-commits", 1)["delete"]
    minio.acts.append(acts.denies("DeleteObjects"))
    lowtide("clean", uri, "--keep-commits", 1, *RUNNING, status=1)
    assert pending_cleans(bucket) == [{path.rpartition("/")[2] for path in planned}]


def test_the_job_is_left_no_plan_of_files_that_a_new_savepoint_needs(
    lowtide, minio, bucket, tmp_path
):
    table = without_savepoint(copy("v6_cow_troubled", tmp_path))
    uri = bucket.upload(table, "orders")
    before = set(bucket.sizes())
    first = spark_table("v6_cow_troubled").facts["completed_instants"][0][0]
    savepoint = f"orders/.hoodie/{first}.savepoint.inflight"
    minio.acts.append(acts.Holds(acts.changed_keys, lambda _: bucket.put(savepoint), step=1))
    assert "has appeared" in words(lowtide("clean", uri, *KEEP, *DEAD, *RUNNING, status=1).stderr)
    assert before <= set(bucket.sizes()) and pending_cleans(bucket) == []


def test_with_a_metadata_table_it_waits_for_the_pending_write(lowtide, minio, bucket):
    uri = spark_table("v6_mor_untended").upload(bucket, "orders")
    pending = f"orders/.hoodie/{LATER}.deltacommit.requested"
    bucket.put(pending)
    before = set(bucket.sizes())
    refusal = words(lowtide("clean", uri, *KEEP, *RUNNING, "--wait", "0s", status=3).stderr)
    assert f"deltacommit {LATER} is pending" in refusal and "--wait" in refusal
    assert set(bucket.sizes()) - before == {"orders/.hoodie/.locks/table_lock.json"}

    def looks(call):
        return call.params.get("Prefix") == "orders/.hoodie/"

    minio.acts.append(acts.Holds(looks, lambda _: bucket.delete(pending), step=3))
    assert lowtide.json("clean", uri, *KEEP, *RUNNING)["delete"]


def test_with_none_it_cleans_beside_the_pending_write(lowtide_local, tmp_path):
    table = copy("v6_cow_untended", tmp_path)
    pending = table / f".hoodie/{LATER}.commit.requested"
    pending.touch()
    assert lowtide_local.json("clean", table, *KEEP, *RUNNING, "--wait", "0s")["delete"]
    assert pending.exists()


def test_a_savepoint_that_appears_stops_it(lowtide, minio, bucket):
    source = spark_table("v6_cow_untended")
    uri = source.upload(bucket, "orders")
    before = set(bucket.sizes())
    savepoint = f"orders/.hoodie/{source.facts['completed_instants'][1][0]}.savepoint.inflight"
    minio.acts.append(acts.Holds(acts.changed_keys, lambda _: bucket.put(savepoint), step=1))
    assert "has appeared" in words(lowtide("clean", uri, *KEEP, *RUNNING, status=1).stderr)
    assert before <= set(bucket.sizes())


def test_the_other_steps_are_skipped_with_the_jobs_options(lowtide_local, tmp_path):
    table = copy("v6_mor_untended", tmp_path)
    (table / f".hoodie/{LATER}.deltacommit.requested").touch()
    limits = (*KEEP, "--min-commits", 5, "--max-commits", 7, *DEAD)
    timeline = set(files_under(table / ".hoodie"))
    for command, option in [("archive", "keep.max.commits=7"), ("rollback", "failed.writes=EAGER")]:
        flags = limits if command == "archive" else DEAD
        assert option in lowtide_local(command, table, *flags, *RUNNING, status=3).stderr
    run = lowtide_local("savepoint", table, "--create", "latest", *RUNNING, status=3)
    assert "--writers paused" in words(run.stderr)

    steps = lowtide_local.json("optimize", table, *limits, *RUNNING, status=1)["steps"]
    by_name = {step["step"]: step for step in steps}
    assert [by_name[name]["status"] for name in ("rollback", "clean", "archive")] == [
        "skipped",
        "applied",
        "skipped",
    ]
    assert by_name["archive"]["hudi_options"]["hoodie.keep.min.commits"] == "5"
    assert timeline <= set(files_under(table / ".hoodie"))

    (table / f".hoodie/{LATER}.deltacommit.requested").unlink()
    more = ("--only", "compact,cluster,index")
    steps = lowtide_local.json("optimize", table, *more, *RUNNING, status=3)["steps"]
    assert "applied" not in {step["status"] for step in steps}
    assert "hoodie.compact.inline=true" in steps[0]["reason"]
    run = lowtide_local("cluster", table, "--sort-by", "order_id", *RUNNING, status=3)
    assert "hoodie.clustering.inline=true" in run.stderr


def test_upsert_creates_nothing(lowtide_local, tmp_path):
    (tmp_path / "rows.csv").write_text("id\n1\n")
    (tmp_path / "new").mkdir()
    lowtide_local("upsert", "new", "rows.csv", "--key", "id", "--writers", "running", status=3)
    assert files_under(tmp_path / "new") == {}


def test_old_orphans_go(lowtide_local, tmp_path):
    table = copy("v6_cow_untended", tmp_path)
    real = max(table.glob("*/*.parquet"), key=lambda path: path.stem[-17:])
    orphan = real.with_name(f"lost-0_0-1-1_{int(real.stem[-17:]) - 1}.parquet")
    shutil.copyfile(real, orphan)
    flags = ("--orphans", "--orphans-after", "0s", "--keep-commits", 20)
    lowtide_local("clean", table, *flags, *RUNNING)
    assert real.exists() and not orphan.exists()


def test_a_saved_plan_survives_commits_and_deletes_no_more(lowtide_local, tmp_path):
    table = copy("v6_cow_untended", tmp_path)
    lowtide_local("optimize", table, *KEEP, "--save", "plan.json")
    [reviewed] = json.loads((tmp_path / "plan.json").read_text())["steps"]
    lowtide_local("scan", table, "--output", "rows.parquet")
    (tmp_path / "job.conf").write_text("hoodie.table.name=orders")
    paused = ("--writers", "paused", "--timeline-zone", "UTC")
    for _ in range(2):
        lowtide_local(
            "upsert", table, "rows.parquet", "--hudi-config", "job.conf", "--no-upkeep", *paused
        )
    due = lowtide_local.json("clean", table, *KEEP)["delete"]
    assert set(reviewed["delete"]) < set(due)

    plan = ("optimize", table, "--plan", "plan.json")
    assert "stale" in lowtide_local(*plan, *paused, "--apply", status=3).stderr
    before = set(files_under(table))
    lowtide_local(*plan, *RUNNING)
    assert sorted(before - set(files_under(table))) == reviewed["delete"]
    rest = lowtide_local.json("clean", table, *KEEP)["delete"]
    assert set(rest) == set(due) - set(reviewed["delete"])


def test_the_refusal_says_what_the_timeline_shows(lowtide_local, tmp_path):
    table = copy("v9_cow_untended", tmp_path)

    def refusal(*command):
        return words(lowtide_local(*command, table, *KEEP, "--apply", status=3).stderr)

    for command in ("clean", "optimize"):
        assert re.search(
            r"commits to the table about every 3\.\d s, most recently", refusal(command)
        )
        assert "shows no lock, so --writers running fits" in refusal(command)
        assert "running fits" in words(lowtide_local(command, table, *KEEP).stdout)
    assert "needs the job paused" in refusal("archive", "--min-commits", 5, "--max-commits", 7)

    conf = tmp_path / "job.conf"
    conf.write_text(
        "hoodie.write.concurrency.mode=optimistic_concurrency_control\n"
        "hoodie.write.lock.provider=org.apache.hudi.aws.transaction.lock.DynamoDBBasedLockProvider\n"
        "hoodie.write.lock.dynamodb.region=us-east-1\n"
    )
    assert "DynamoDB lock, so --writers lock fits" in refusal("clean", "--hudi-config", conf)
    (table / ".hoodie/.locks").mkdir()
    lock = {"expired": True, "validUntil": 1, "owner": "a-job"}
    (table / ".hoodie/.locks/table_lock.json").write_text(json.dumps(lock))
    assert "--writers storage-lock fits" in refusal("clean")
