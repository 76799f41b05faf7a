"""--writers lock beside a real Spark job that takes Hudi's DynamoDB or storage-based lock.

$LOWTIDE_SOAK_COMMITS sets the length of the soak test, which is 200 commits.
"""

import itertools
import os
import re
import time
import zipfile
from collections import Counter

import pytest
from lab import ROOT
from lab.front import acts
from lab.job import DAYS, Job, wait_until
from lab.servers import ACCESS_KEY, REGION, SECRET_KEY
from lab.spark import JARS

COMMITS = int(os.environ.get("LOWTIDE_SOAK_COMMITS", "200"))
BRIEF = bool(os.environ.get("LOWTIDE_BRIEF"))
SHARES = {
    "hoodie.write.concurrency.mode": "optimistic_concurrency_control",
    "hoodie.aws.access.key": ACCESS_KEY,
    "hoodie.aws.secret.key": SECRET_KEY,
    "hoodie.clean.automatic": "false",
    "hoodie.archive.automatic": "false",
    "hoodie.compact.inline": "false",
    "hoodie.metadata.compact.max.delta.commits": "4",
}
KEEP = ("--keep-commits", 2, "--min-commits", 3, "--max-commits", 4)
COMPLETES_A_WRITE = re.compile(r"orders/\.hoodie/(timeline/)?[\d_]+\.(delta|replace)?commit$")
STORES_A_PLAN = re.compile(r"orders/\.hoodie/(timeline/)?\d+\.\w+\.requested$")

pytestmark = pytest.mark.releases("0.15.0", "1.1.1")
each_table = pytest.mark.parametrize(
    ("kind", "indexed"),
    [("cow", True), ("mor", True), ("cow", False), ("mor", False)],
    ids=["cow-index", "mor-index", "cow-listing", "mor-listing"],
)


@pytest.fixture(scope="session")
def _dynamodb_provider(spark, tmp_path_factory):
    """Hudi 0.15.0's, which a later release can load only once it is compiled against that."""
    if spark.release == "0.15.0":
        return
    folder = tmp_path_factory.mktemp("provider")
    with zipfile.ZipFile(JARS / "hudi-locks/hudi-aws-0.15.0-sources.jar") as jar:
        for name in filter(re.compile(r".*/DynamoD[Bb]BasedLock\w+\.java").match, jar.namelist()):
            default = "LockConfiguration.DEFAULT_ACQUIRE_LOCK_WAIT_TIMEOUT_MS"
            source = jar.read(name).decode().replace(default, "60000")
            (folder / name.rpartition("/")[2]).write_text(source)
    spark.add_classes(*folder.iterdir())


@pytest.fixture
def dynamodb(moto, bucket, _dynamodb_provider):
    provider = "org.apache.hudi.aws.transaction.lock.DynamoDBBasedLockProvider"
    return SHARES | {
        "hoodie.write.lock.provider": provider,
        "hoodie.write.lock.dynamodb.partition_key": bucket.name,
        "hoodie.write.lock.dynamodb.region": REGION,
        "hoodie.write.lock.dynamodb.endpoint_url": moto.url,
    }


class Beside:
    """lowtide's commands on the job's table, which keep the job's model right."""

    def __init__(self, lowtide, job):
        self.lowtide, self.job = lowtide, job
        conf = lowtide.home / "job.conf"
        conf.write_text("".join(f"{name}={value}\n" for name, value in job.table.options.items()))
        self.flags = ("--writers", "lock", "--hudi-config", conf, "--timeline-zone", "UTC")
        self.rows = {}
        self.done = Counter()

    def upsert(self):
        """Into the job's file groups, with keys of its own."""
        ts = self.done["upsert"] + 1
        batch = {f"{day}-ours-{ts % 3}": (day, ts) for day in DAYS}
        lines = [f"{key},{day},{ts}\n" for key, (day, _) in batch.items()]
        (self.lowtide.home / "batch.csv").write_text("order_id,day,ts\n" + "".join(lines))
        flags = ("--no-upkeep", "--wait", "1m", *self.flags)
        run = self.lowtide("upsert", self.job.uri, "batch.csv", *flags, status=None)
        if run.returncode:  # The job left no gap that was long enough.
            assert re.search("other writers won|after a wait of", " ".join(run.stderr.split())), run
            self.done["upsert gave way"] += 1
            return
        self.rows |= batch
        self.done["upsert"] += 1

    def service(self, name, *flags):
        """It may give way to the job."""
        flags = (*flags, *self.flags, "--wait", "1m", "--apply")
        run = self.lowtide(name, self.job.uri, *flags, status=None)
        yielding = "job goes first|run the command again|after a wait of"
        gave_way = re.search(yielding, " ".join(run.stderr.split()))
        assert run.returncode == 0 or gave_way, run.stdout + run.stderr
        self.done[f"{name} gave way" if run.returncode else name] += 1

    def commands(self):
        return {
            "upsert": self.upsert,
            "compact": lambda: self.service("compact"),
            "cluster": lambda: self.service("cluster", "--sort-by", "order_id"),
            "clean": lambda: self.service("clean", *KEEP),
            "archive": lambda: self.service("archive", *KEEP),
        }

    def check(self):
        print(len(self.job.history), "commits of the job's;", dict(self.done))
        self.job.rows |= self.rows
        self.job.check_rows(self.lowtide)


def soak(job, lowtide, commits):
    job.write()
    beside = Beside(lowtide, job)
    commands = itertools.cycle(beside.commands().values())
    with job.running(commits - 1) as writing:
        while not writing.done():
            next(commands)()
            time.sleep(0.5)
    for command in beside.commands().values():
        command()
    assert beside.done["upsert"] > max(commits // 40, beside.done["upsert gave way"])
    assert lowtide.json("clean", job.uri, *KEEP, "--full")["delete"] == []
    beside.check()


@each_table
def test_soak_under_dynamodb(spark, bucket, lowtide, dynamodb, kind, indexed):
    soak(Job(spark, bucket, kind, indexed, dynamodb), lowtide, COMMITS)


@pytest.mark.quick("0.15.0")
def test_short_soak_under_dynamodb(spark, bucket, lowtide, dynamodb):
    soak(Job(spark, bucket, "mor", False, dynamodb), lowtide, commits=3)


@pytest.mark.releases("1.1.1")
def test_soak_under_the_storage_lock(spark, bucket, lowtide, minio):
    spark.add_classes(ROOT / "tools/lab/S3StorageLockClient.java")
    provider = "org.apache.hudi.client.transaction.lock.StorageBasedLockProvider"
    lock = {"hoodie.write.lock.provider": provider, "hoodie.lab.endpoint": minio.endpoint}
    soak(Job(spark, bucket, "mor", True, SHARES | lock), lowtide, COMMITS)


def is_step(call):
    """Each change or, if BRIEF, those that begin or complete an instant of the table's."""
    keys = acts.changed_keys(call)
    if not keys or not BRIEF:
        return keys
    return call.operation == "PutObject" and (
        STORES_A_PLAN.match(keys[0]) or keys[0].endswith(".clean") or keys[0].endswith("commit")
    )


@each_table
def test_the_job_starts_at_each_step(spark, bucket, lowtide, minio, moto, dynamodb, kind, indexed):
    """One request of ours is held until the job waits for the lock, or has ended its write."""
    job = Job(spark, bucket, kind, indexed, dynamodb)
    job.write()
    beside = Beside(lowtide, job)
    asked, writes = [], []
    moto.watchers.append(lambda request: asked.append(request.headers.get("x-amz-target", "")))

    def start_job(call):
        # The one request that cannot be guarded: the job then fails if it changes the same rows.
        unseen = spark.version < 9 and COMPLETES_A_WRITE.match(acts.changed_keys(call)[0])
        asked.clear()
        writes.append(job.start(days=(f"new{len(writes)}",) if unseen else DAYS))
        waits = ["DynamoDB_20120810.GetItem"] * 2
        wait_until(lambda: asked[-2:] == waits, writes[-1])

    for name, command in beside.commands().items():
        for step in itertools.count():
            if name in ("compact", "clean", "archive"):
                beside.upsert()
            hold = acts.Holds(is_step, start_job, step)
            minio.acts[:] = [hold]
            command()
            minio.acts.clear()
            hold.raise_failure()
            if not hold.held:
                break
            print(name, step, acts.changed_keys(hold.held[0])[0])
            writes[-1].result()
    assert len(writes) >= 6
    beside.check()
