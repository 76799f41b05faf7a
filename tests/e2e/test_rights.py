"""Each documented policy suffices for its commands, and each of its actions is needed."""

import json
import re

import pytest
from lab import ROOT
from lab.tables import open_table, spark_table

POLICIES = dict(
    re.findall(
        r"## (\w+)\n[^#]*?```json\n(.*?)```", (ROOT / "docs/reference/rights.md").read_text(), re.S
    )
)
CHANGE = ("--writers", "paused", "--timeline-zone", "UTC", "--dead-after", "0s", "--apply")
KEEP = ("--keep-commits", 3, "--min-commits", 5, "--max-commits", 7)


def statements(job, bucket):
    return json.loads(POLICIES[job].replace(":::lake", f":::{bucket.name}"))["Statement"]


class Role:
    """Holds one job's policy on top of the auditing one."""

    def __init__(self, job, lowtide, meter, bucket):
        self.own = statements(job, bucket)
        self.base = [] if job == "Auditing" else statements("Auditing", bucket)
        self.lowtide, self.meter = lowtide, meter
        self.needed = set()

    def enforce(self, without=None):
        own = [s | {"Action": [a for a in s["Action"] if a != without]} for s in self.own]
        self.meter.set(policy=json.dumps({"Statement": self.base + own}))

    def runs(self, *command, needs=()):
        """The command names each action in `needs` when it lacks it, and succeeds with them all."""
        for action in needs:
            self.enforce(without=action)
            run = self.lowtide(*command, status=None)
            assert re.search(rf"{action}\b", run.stdout + run.stderr), run
            self.needed.add(action)
        self.enforce()
        output = self.lowtide(*command).stdout
        assert "denied" not in output
        return output

    def assert_least(self):
        assert self.needed == {action for statement in self.own for action in statement["Action"]}


@pytest.fixture
def role(lowtide, meter, versioned_bucket):
    return lambda job: Role(job, lowtide, meter, versioned_bucket)


@pytest.fixture
def lake(versioned_bucket):
    spark_table("v6_cow_untended").upload(versioned_bucket, "warehouse/orders")
    versioned_bucket.abandon_upload("warehouse/orders/2026-01-01/part", 10)
    return versioned_bucket


def data_files(bucket):
    return sum("/.hoodie" not in key for key in bucket.sizes())


def test_auditing(role, lake, tmp_path):
    auditor = role("Auditing")
    location, table = lake.uri("warehouse"), lake.uri("warehouse/orders")
    listing = [
        "s3:ListBucketVersions",
        "s3:ListBucketMultipartUploads",
        "s3:ListMultipartUploadParts",
    ]
    auditor.runs(
        "audit", location, needs=[*listing, "s3:GetObject", "s3:GetLifecycleConfiguration"]
    )
    auditor.runs("timeline", table, needs=["s3:ListBucket"])
    auditor.runs("audit", location, needs=["s3:GetBucketVersioning"])
    for body in (b"old", b"new"):
        lake.put("warehouse/orders/.hoodie/note", body)
    holds = ["s3:GetReplicationConfiguration", "s3:GetBucketObjectLockConfiguration"]
    auditor.runs("purge", location, "--noncurrent-days", 0, needs=holds)
    tiering = {"ID": "cold", "Status": "Enabled", "Filter": {}}
    tiering["Transitions"] = [{"Days": 30, "StorageClass": "INTELLIGENT_TIERING"}]
    (tmp_path / "rules.json").write_text(json.dumps({"Rules": [tiering]}))
    check = ("lifecycle", "check", location, "--rules", "rules.json")
    auditor.runs(*check, needs=["s3:GetIntelligentTieringConfiguration"])
    auditor.assert_least()
    for name in ("v6_mor_tended", "v9_cow_troubled"):
        spark_table(name).upload(lake)
    for command in ("audit", "lifecycle show", "lifecycle check", "lifecycle plan", "optimize"):
        auditor.runs(*command.split(), location)
    auditor.runs("verify", lake.uri("warehouse/v6_mor_tended"))
    auditor.runs("clean", table, *KEEP)
    auditor.runs("purge", location)


def test_auditing_reads_iceberg_and_delta(role, lake):
    for name in ("iceberg_cow", "delta_vectors"):
        lake.put_all(open_table(name)[0])
    role("Auditing").runs("audit", lake.uri("warehouse"))


def test_tending(role, lake):
    tender = role("Tending")
    location, table = lake.uri("warehouse"), lake.uri("warehouse/orders")
    before = data_files(lake)
    tender.runs("lifecycle", "plan", location, "--apply", needs=["s3:PutLifecycleConfiguration"])
    tender.runs("clean", table, *KEEP, *CHANGE, needs=["s3:PutObject", "s3:DeleteObject"])
    assert data_files(lake) < before
    tender.runs("verify", table, "--deep", needs=["s3:GetObject"])
    tender.assert_least()
    spark_table("v9_mor_untended").upload(lake)
    tender.runs("optimize", location, "--also", "orphans,compact,index", *KEEP, *CHANGE)
    tender.runs("savepoint", table, "--create", "latest", *CHANGE)


def test_purging(role, lake):
    purger = role("Purging")
    for body in (b"old", b"new"):
        lake.put("warehouse/orders/note", body)
    purge = ("purge", lake.uri("warehouse"), "--noncurrent-days", 0, "--abort-days", 0, "--apply")
    purger.runs(*purge, needs=["s3:AbortMultipartUpload"])
    lake.put("warehouse/orders/note", b"newer")
    purger.runs(*purge, needs=["s3:DeleteObjectVersion"])
    purger.assert_least()
    assert (len(lake.versions()), lake.uploads()) == (len(lake.sizes()), [])


def test_undeleting(role, lake):
    rescuer = role("Undeleting")
    files = lake.sizes()
    for key in files:
        if "/2026-01-01/" in key or key.endswith("hoodie.properties"):
            lake.delete(key)
    needs = ["s3:GetObjectVersion", "s3:PutObject", "s3:GetObject"]
    rescuer.runs("undelete", lake.uri("warehouse/orders"), *CHANGE, needs=needs)
    rescuer.assert_least()
    assert "warehouse/orders/.hoodie/hoodie.properties" in lake.sizes()
