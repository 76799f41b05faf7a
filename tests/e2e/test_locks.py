"""--writers lock, with DynamoDB on moto. Hudi's own lock providers are in tests/interop."""

import json
import uuid

import pytest
from lab.buckets import files_under
from lab.front import acts
from lab.front.identity import ACCOUNT, Identity
from lab.front.messages import Answer, Refusal
from lab.tables import spark_table

AWS = "org.apache.hudi.aws.transaction.lock"
CLIENT = "org.apache.hudi.client.transaction.lock"
CLEAN = ("--keep-commits", 3, "--apply")
LATER = "20261226000000000"


class Locks:
    """A DynamoDB table, and the options of a job that locks in it."""

    def __init__(self, moto, folder):
        self.client, self.name = moto.client("dynamodb"), f"locks-{uuid.uuid4().hex}"
        self.client.create_table(
            TableName=self.name,
            KeySchema=[{"AttributeName": "key", "KeyType": "HASH"}],
            AttributeDefinitions=[{"AttributeName": "key", "AttributeType": "S"}],
            BillingMode="PAY_PER_REQUEST",
        )
        self.conf = folder / "job.conf"
        self.options = {
            "hoodie.table.name": "orders",
            "hoodie.write.concurrency.mode": "optimistic_concurrency_control",
            "hoodie.write.lock.provider": f"{AWS}.DynamoDBBasedLockProvider",
            "hoodie.write.lock.dynamodb.table": self.name,
            "hoodie.write.lock.dynamodb.region": "us-east-1",
            "hoodie.write.lock.dynamodb.endpoint_url": moto.url,
        }

    def flags(self, changes=None):
        options = self.options | (changes or {})
        self.conf.write_text("".join(f"{k}={v}\n" for k, v in options.items() if v))
        return ("--writers", "lock", "--hudi-config", self.conf)

    def hold(self, lease_ms, key="orders", **more):
        item = {"key": key, "ownerName": "a-job", "leaseDuration": str(lease_ms), **more}
        item["recordVersionNumber"] = str(uuid.uuid4())
        self.client.put_item(TableName=self.name, Item={k: {"S": v} for k, v in item.items()})

    def items(self):
        items = self.client.scan(TableName=self.name)["Items"]
        return {item["key"]["S"]: {k: v["S"] for k, v in item.items()} for item in items}


@pytest.fixture
def locks(moto, tmp_path):
    return Locks(moto, tmp_path)


@pytest.fixture
def table(tmp_path):
    return spark_table("v6_cow_untended").copy_to(tmp_path / "orders")


def words(run):
    return " ".join((run.stdout + run.stderr).split())


def data_files(table):
    return {path for path in files_under(table) if not path.startswith(".hoodie/.locks/")}


def test_it_holds_the_item_at_each_change(lowtide, minio, moto, bucket, locks):
    uri = spark_table("v6_mor_untended").upload(bucket, "orders")
    held = []
    minio.acts.append(acts.Holds(acts.changed_keys, lambda _: held.append(locks.items())))
    flags = (*CLEAN, "--only", "clean,archive", "--min-commits", 5, "--max-commits", 7)
    steps = lowtide.json("optimize", uri, *flags, "--shorten-retention", *locks.flags())["steps"]
    assert [step["status"] for step in steps] == ["applied", "applied"]
    assert held and all(list(items) == ["orders"] for items in held)
    assert set(held[0]["orders"]) == {"key", "ownerName", "leaseDuration", "recordVersionNumber"}
    assert locks.items() == {}
    assert {name for _, name in moto.calls} == {"GetItem", "PutItem", "DeleteItem"}


def test_the_implicit_key_is_a_hash_of_the_location(lowtide, minio, lake, locks):
    spark_table("v6_cow_untended").upload(lake, "orders")
    provider = {
        "hoodie.write.lock.provider": f"{AWS}.DynamoDBBasedImplicitPartitionKeyLockProvider"
    }
    held = []
    minio.acts.append(acts.Holds(acts.changed_keys, lambda _: held.extend(locks.items()), step=0))
    lowtide("clean", "s3a://lake/orders/", *CLEAN, *locks.flags(provider))
    assert "9BBEA24B29C16651" in held and len(held) == 2


def test_a_lease_ends_only_if_its_version_stands_still(lowtide_moto, moto, table, locks):
    before = data_files(table)
    locks.hold(300)
    renews = acts.Holds(lambda call: call.operation == "GetItem", lambda _: locks.hold(300))
    moto.acts.append(renews)
    run = lowtide_moto("clean", table, *CLEAN, *locks.flags(), "--wait", "1s", status=3)
    assert "a-job still holds" in words(run) and data_files(table) == before
    moto.acts.clear()
    assert lowtide_moto.json("clean", table, *CLEAN, *locks.flags())["delete"]


def test_a_released_item_is_free_and_a_lost_answer_is_harmless(lowtide_moto, moto, table, locks):
    locks.hold(3_600_000, isReleased="1")
    lost = []

    def loses_an_answer(call):
        if call.operation == "PutItem" and not lost:
            lost.append(call.forward())
            raise Refusal(500, "InternalServerError")

    moto.acts.append(loses_an_answer)
    assert lowtide_moto.json("clean", table, *CLEAN, *locks.flags(), "--wait", "0s")["delete"]
    assert lost and locks.items() == {}


def test_it_deletes_nothing_once_the_lock_is_anothers(lowtide, minio, bucket, locks):
    uri = spark_table("v6_cow_untended").upload(bucket, "orders")
    before = set(bucket.sizes())
    minio.acts.append(acts.Holds(acts.changed_keys, lambda _: locks.hold(60_000), step=0))
    assert "lost the table's lock" in words(lowtide("clean", uri, *CLEAN, *locks.flags(), status=1))
    assert before <= set(bucket.sizes()) and locks.items()["orders"]["ownerName"] == "a-job"


@pytest.mark.parametrize(
    ("changes", "says"),
    [
        (
            {"hoodie.write.lock.provider": f"{CLIENT}.ZookeeperBasedLockProvider"},
            "--writers running",
        ),
        (
            {"hoodie.write.lock.provider": f"{CLIENT}.FileSystemBasedLockProvider"},
            "--writers running",
        ),
        ({"hoodie.write.lock.provider": "x.HiveMetastoreBasedLockProvider"}, "--writers running"),
        ({"hoodie.write.lock.provider": f"{CLIENT}.StorageBasedLockProvider"}, "has ever held"),
        ({"hoodie.write.lock.provider": ""}, "names no lock"),
        ({"hoodie.write.concurrency.mode": ""}, "is not LAZY"),
        ({"hoodie.table.name": ""}, "does not give the key"),
        ({"hoodie.table.name": "customers"}, "is for the table customers"),
        ({"hoodie.write.lock.dynamodb.table": "misspelt"}, "no such table"),
        ({"hoodie.write.lock.dynamodb.region": None}, "in which region"),
    ],
)
def test_a_lock_that_may_not_be_the_jobs_is_refused(lowtide_moto, table, locks, changes, says):
    before = data_files(table)
    assert says in words(lowtide_moto("clean", table, *CLEAN, *locks.flags(changes), status=3))
    assert data_files(table) == before


def test_it_needs_the_jobs_options(lowtide_local, table):
    for command in ("clean", "optimize"):
        run = lowtide_local(command, table, *CLEAN, "--writers", "lock", status=3)
        assert "--hudi-config" in words(run)


def test_the_storage_lock_is_taken_if_the_options_name_it(lowtide_local, table, locks):
    (table / ".hoodie/.locks").mkdir()
    lock = {"expired": True, "validUntil": 1, "owner": "a-job"}
    (table / ".hoodie/.locks/table_lock.json").write_text(json.dumps(lock))
    provider = {"hoodie.write.lock.provider": f"{CLIENT}.StorageBasedLockProvider"}
    assert lowtide_local.json("clean", table, *CLEAN, *locks.flags(provider))["delete"]


@pytest.mark.parametrize(
    ("command", "begins_at"),
    [
        ("upsert", None),
        ("upsert", ".deltacommit.inflight"),
        ("upsert", "0-1-1"),
        ("compact", ".requested"),
        ("cluster", None),
        ("cluster", ".deltacommit.inflight"),
    ],
)
def test_no_rows_are_committed_while_the_job_writes(
    lowtide, minio, bucket, locks, command, begins_at
):
    uri = spark_table("v6_mor_untended").upload(bucket, "orders")
    if command == "upsert":
        lowtide("scan", uri, "--limit", 1, "--output", "rows.parquet")
    columns = ("--columns", "_hoodie_file_name,order_id")
    rows = sorted(lowtide("scan", uri, *columns).stdout.split())

    def begin(_call=None):
        bucket.put(f"orders/.hoodie/{LATER}.deltacommit.requested")

    def is_step(call):
        return any(key.endswith(begins_at) for key in acts.changed_keys(call))

    minio.acts.append(acts.Holds(is_step, begin, step=0)) if begins_at else begin()
    flags = {
        "upsert": ["rows.parquet"],
        "compact": ["--apply"],
        "cluster": ["--sort-by", "ts", "--apply"],
    }
    more = (*locks.flags(), "--timeline-zone", "UTC", "--wait", "0s")
    run = lowtide(command, uri, *flags[command], *more, status=1 if begins_at else 3)
    assert LATER in words(run) or "another write began" in words(run)
    assert sorted(lowtide("scan", uri, *columns).stdout.split()) == rows
    instants = lowtide.json("timeline", uri)["instants"]
    assert [i["time"] for i in instants if i["state"] != "completed"] == [LATER]
    assert locks.items() == {}


def test_archival_waits_for_the_jobs_write(lowtide_moto, table, locks):
    keep = ("--keep-commits", 1, "--min-commits", 2, "--max-commits", 3, "--apply")
    lowtide_moto("clean", table, *keep, *locks.flags())
    pending = table / f".hoodie/{LATER}.commit.requested"
    pending.touch()
    before = data_files(table)

    run = lowtide_moto("archive", table, *keep, *locks.flags(), "--wait", "0s", status=3)

    assert LATER in words(run) and data_files(table) == before and locks.items() == {}
    pending.unlink()
    assert lowtide_moto.json("archive", table, *keep, *locks.flags())["commits"] > 0


def test_a_denial_and_doctor_name_the_right(lowtide_moto, moto, moto_bucket, table, locks):
    moto.acts.append(acts.refuses("PutItem", Refusal(400, "AccessDeniedException")))
    run = lowtide_moto("clean", table, *CLEAN, *locks.flags(), status=1)
    assert "dynamodb:PutItem" in words(run)
    asked = []

    def iam(call):
        if call.operation != "SimulatePrincipalPolicy":
            return None
        asked.extend(call.params["ResourceArns"])
        results = "".join(
            f"<member><EvalActionName>{action}</EvalActionName><EvalDecision>"
            f"{'implicitDeny' if action == 'dynamodb:PutItem' else 'allowed'}"
            "</EvalDecision></member>"
            for action in call.params["ActionNames"]
        )
        return Answer(200, f"<R><EvaluationResults>{results}</EvaluationResults></R>".encode())

    moto.acts.append(iam)
    Identity(moto)
    report = lowtide_moto.json("doctor", moto_bucket.uri(), "--hudi-config", locks.conf)
    assert f"arn:aws:dynamodb:us-east-1:{ACCOUNT}:table/{locks.name}" in asked
    assert report["job_lock"].endswith("its key is orders")
    assert report["commands"][-1]["denied"] == ["dynamodb:PutItem"]
