"""What lowtide tells its user to run or to store is safe, and works as pasted."""

import datetime
import json
import shlex
import tarfile
import uuid

import pytest
from lab import ROOT
from lab.buckets import files_under
from lab.tables import spark_table

ARCHIVES = sorted([*ROOT.glob("tests/tables/*.tar.xz"), *ROOT.glob("tests/field/*.tar.xz")])
LIMITS = ("--keep-commits", 3, "--min-commits", 4, "--max-commits", 5)
PAUSED = ("--writers", "paused", "--timeline-zone", "UTC", "--apply")
QUERY = str(uuid.UUID(int=7))
THEIRS = {
    "ID": "theirs",
    "Status": "Enabled",
    "Filter": {"Prefix": "kept/"},
    "NoncurrentVersionExpiration": {"NoncurrentDays": 35},
    "AbortIncompleteMultipartUpload": {"DaysAfterInitiation": 3},
}
# For each finding, the commands that can address it, and the key under which each plans its work.
WORK = {
    "uncleaned-files": {"clean": "delete"},
    "dead-write": {"rollback": "rollback", "cluster": "clusterings"},
    "uncompacted-logs": {"compact": "compactions"},
    "old-savepoint": {"savepoint": "delete"},
    "no-metadata-table": {"index": "build"},
    "missing-index": {"index": "build"},
    "long-timeline": {
        "archive": "archive",
        "clean": "delete",
        "cluster": "clusterings",
        "compact": "compactions",
        "rollback": "rollback",
        "savepoint": "delete",
    },
}


def flattened(findings):
    return [each for one in findings for each in (one, *flattened(one["effects"]))]


def findings(lowtide, *arguments):
    return {each["id"]: each for each in flattened(lowtide.json("audit", *arguments)["findings"])}


def words(command):
    program, *rest = shlex.split(command)
    assert program == "lowtide" and not {"--apply", "--writers"} & set(rest), command
    return rest


def rules(bucket):
    return bucket.s3.get_bucket_lifecycle_configuration(Bucket=bucket.name)["Rules"]


def store(bucket, configuration):
    bucket.s3.put_bucket_lifecycle_configuration(
        Bucket=bucket.name, LifecycleConfiguration=configuration
    )


def prefixes(bucket, action):
    return [rule["Filter"]["Prefix"] for rule in rules(bucket) if action in rule]


def unpacked(archive, folder):
    with tarfile.open(archive) as opened:
        opened.extractall(folder, filter="data")
    return folder / "table"


def small_table(bucket, prefix):
    """With one noncurrent version, beneath a delete marker."""
    uri = spark_table("v6_cow_flat").upload(bucket, prefix)
    bucket.put(f"{prefix}/.hoodie/.temp/old", b"old")
    bucket.delete(f"{prefix}/.hoodie/.temp/old")
    return uri


def overwrite(bucket, key):
    bucket.put(key, b"old")
    bucket.put(key, b"new")


def day_after(moment, days):
    return str(moment.date() + datetime.timedelta(days=days))


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda path: path.name.split(".")[0])
def test_every_printed_fix_plans_work_on_its_finding(lowtide_local, tmp_path, archive):
    table = unpacked(archive, tmp_path / "it's a lake")
    before = files_under(table)
    pasted = set()
    for flags in ((), (*LIMITS, "--dead-after", "0s", "--queries-per-day", 1_000_000)):
        found = findings(lowtide_local, table, *flags)
        for name, finding in found.items():
            fix = finding["fix"]
            assert fix["advice"], name
            if fix["command"]:
                pasted.add((name, fix["command"]))
            elif name in WORK:
                assert {"unsupported-table", "outdated-hudi"} & found.keys(), finding
    for name, command in sorted(pasted):
        plan = lowtide_local.json(*words(command))
        assert plan[WORK[name][words(command)[0]]], command
    assert files_under(table) == before


def test_a_clustering_that_never_ran_is_named_as_the_cause(lowtide_local, tmp_path):
    table = unpacked(ROOT / "tests/field/v6_cow_keyless_pending.tar.xz", tmp_path)
    instants = lowtide_local.json("timeline", table)["instants"]
    [time] = (each["time"] for each in instants if each["state"] == "requested")
    finding = findings(lowtide_local, table, *LIMITS)["long-timeline"]
    assert f"the clustering {time} was scheduled and has not run" in finding["summary"]
    assert finding["evidence"]["blocker"]["instant"] == time
    assert f"op => 'execute', instants => '{time}')" in finding["fix"]["advice"]
    assert words(finding["fix"]["command"]) == ["cluster", str(table)]


def test_a_command_never_keeps_less_than_the_table_does(lowtide_local, tmp_path):
    table = spark_table("v6_cow_tended").copy_to(tmp_path / "lake" / "orders")
    for flags in (("--keep-versions", 1), ("--keep-commits", 1)):
        found = findings(
            lowtide_local, table.parent, *flags, "--min-commits", 4, "--max-commits", 5
        )
        command = found["long-timeline"]["fix"]["command"] or ""
        assert "--keep" not in command, "a flag for one table would override its own retention"


def test_a_rollback_knows_the_jobs_heartbeat(lowtide_local, tmp_path):
    table = spark_table("v6_cow_troubled").copy_to(tmp_path / "orders")
    (tmp_path / "job.conf").write_text("hoodie.client.heartbeat.interval_in_ms=1\n")
    found = findings(lowtide_local, table, "--hudi-config", "job.conf", "--dead-after", "0s")
    command = words(found["dead-write"]["fix"]["command"])
    assert command[-2:] == ["--hudi-config", "job.conf"]
    assert lowtide_local.json(*command)["rollback"]


def test_an_audit_that_could_not_look_does_not_say_no_findings(lowtide, bucket, meter, tmp_path):
    spark_table("v6_cow_flat").upload(bucket, "orders")
    meter.set(deny=r"hoodie\.properties$")
    text = lowtide("audit", bucket.uri(), "--html", "report.html", status=1).stdout
    for report in (text, (tmp_path / "report.html").read_text()):
        assert "No findings" not in report and "the part that could be read" in report


def test_a_command_reaches_the_server_that_the_audit_did(lowtide, bucket, meter):
    uri = spark_table("v6_cow_untended").upload(bucket)
    endpoint = meter.env["AWS_ENDPOINT_URL"]
    fix = findings(lowtide, uri, "--endpoint-url", endpoint)["uncleaned-files"]["fix"]
    assert words(fix["command"])[-2:] == ["--endpoint-url", endpoint]


@pytest.mark.parametrize("folder", ["", "Unsaved/2026/01/02/"])
def test_the_data_of_a_create_table_as_is_never_expired(lowtide_moto, moto_bucket, folder):
    bucket = moto_bucket
    result = f"athena-results/{folder}{QUERY}.csv"
    data = f"athena-results/tables/{QUERY}/20260102_101010_00001_abcde_{QUERY}"
    manifest = f"athena-results/tables/{QUERY}-manifest.csv"
    bucket.put_all({result: b"1", f"{result}.metadata": b"1", data: b"PAR1....", manifest: b"1"})
    [finding] = lowtide_moto.json("audit", bucket.uri())["findings"]
    lowtide_moto(*words(finding["fix"]["command"]), "--apply")
    assert rules(bucket) == finding["fix"]["lifecycle"]["Rules"]
    expired = tuple(rule["Filter"]["Prefix"] for rule in rules(bucket) if "expire" in rule["ID"])
    assert result.startswith(expired) and not data.startswith(expired)
    assert lowtide_moto.json("audit", bucket.uri())["findings"] == []

    stored = rules(bucket)
    whole = ("lifecycle", "plan", bucket.uri(), "--expire", "athena-results/=30", "--apply")
    assert "--allow-data" in lowtide_moto(*whole, status=3).stdout
    assert rules(bucket) == stored
    (lowtide_moto.home / "lowtide.toml").write_text("allow-data = true\n")
    lowtide_moto(*whole)
    assert "athena-results/" in prefixes(bucket, "Expiration")


def test_the_buckets_fixes_keep_its_other_rules(lowtide_moto, moto_bucket):
    bucket = moto_bucket
    for name in ("kept", "orders"):
        small_table(bucket, name)
    bucket.put("emr/j-2AXXXXXXGAPLF/steps/s-1/stderr.gz", b"log")
    bucket.abandon_upload("upload", 10)
    store(bucket, {"Rules": [THEIRS]})
    found = findings(lowtide_moto, bucket.uri(), "--html", "report.html")
    assert len(found) == 4
    assert (lowtide_moto.home / "report.html").read_text().count("theirs") >= 4
    for name, finding in found.items():
        store(bucket, {"Rules": [THEIRS]})
        applied = lowtide_moto(*words(finding["fix"]["command"]), "--apply")
        assert "under kept/ are left as they are" in applied.stdout
        by_command = rules(bucket)
        store(bucket, finding["fix"]["lifecycle"])
        assert rules(bucket) == by_command and THEIRS in by_command
        assert prefixes(bucket, "NoncurrentVersionExpiration").count("kept/") == 1
        left = findings(lowtide_moto, bucket.uri())
        assert name not in left or left[name]["severity"] == "advice"


def test_fixes_work_beside_a_long_rule_for_the_whole_bucket(lowtide_moto, moto_bucket):
    small_table(moto_bucket, "orders")
    moto_bucket.put("emr/j-2AXXXXXXGAPLF/steps/s-1/stderr.gz", b"log")
    store(moto_bucket, {"Rules": [THEIRS | {"Filter": {"Prefix": ""}}]})
    found = findings(lowtide_moto, moto_bucket.uri())
    assert found.keys() == {"noncurrent-versions", "delete-markers", "ephemeral-data"}
    for name, finding in found.items():
        command = words(finding["fix"]["command"])
        assert ("--shorten-recovery" in command) == (name == "noncurrent-versions")
        assert "+ lowtide-" in lowtide_moto(*command).stdout


def test_no_fix_covers_a_table_that_has_lost_a_file(lowtide, versioned_bucket):
    bucket = versioned_bucket
    for name in ("hurt", "orders"):
        small_table(bucket, name)
    for path in bucket.sizes("hurt"):
        if path.endswith(".parquet"):
            bucket.delete(f"hurt/{path}")
    found = findings(lowtide, bucket.uri())
    assert lowtide.json(*words(found["missing-files"]["fix"]["command"]))["restore"]
    fix = found["noncurrent-versions"]["fix"]
    assert [rule["Filter"]["Prefix"] for rule in fix["lifecycle"]["Rules"]] == ["", "orders/"]
    lowtide(*words(fix["command"]), "--apply")
    assert prefixes(bucket, "NoncurrentVersionExpiration") == ["orders/"]


def test_a_refused_export_writes_nothing_to_the_users_file(lowtide, versioned_bucket):
    small_table(versioned_bucket, "orders")
    run = ("lifecycle", "plan", versioned_bucket.uri(), "--expire", "orders/=30")
    refused = lowtide(*run, "--export", "terraform", status=3)
    assert refused.stdout == "" and "Refused" in refused.stderr


def test_a_deletion_can_be_undone_for_a_week(lowtide, versioned_bucket):
    bucket = versioned_bucket
    uri = spark_table("v6_cow_untended").upload(bucket, "orders")
    files = bucket.sizes("orders").keys()
    plan = lowtide.json("optimize", bucket.uri(), "--keep-commits", 3)
    assert plan["one_day_saving"]["usd_once"] == pytest.approx(plan["usd_per_month"] * 6 / 30)
    done = lowtide.json("optimize", bucket.uri(), "--keep-commits", 3, *PAUSED)
    assert rules(bucket)[-1]["NoncurrentVersionExpiration"] == {"NoncurrentDays": 7}
    first = min(marker["LastModified"] for marker in bucket.markers())
    assert done["undo"]["until"].startswith(day_after(first, 8))
    [command] = done["undo"]["commands"]
    assert words(command)[:2] == ["undelete", uri]
    restore = lowtide.json(*words(command))["restore"]
    assert len(restore) == len(files - bucket.sizes("orders").keys()) > 0

    audit = lowtide.json("audit", bucket.uri())
    saving = lowtide.json("lifecycle", "plan", bucket.uri())["one_day_saving"]["usd_per_month"]
    assert saving == pytest.approx(audit["storage"]["noncurrent"]["usd_per_month"] * 6 / 7)

    assert "--writers paused" in done["undo"]["note"]
    at_once = (bucket.uri(), "--noncurrent-days", 0)
    plan = lowtide("optimize", *at_once, "--only", "lifecycle,purge")
    assert "The purge cannot be undone" in plan.stdout
    purged = lowtide("purge", *at_once, "--apply")
    assert "gone for good" in purged.stdout
    assert all(version["IsLatest"] for version in bucket.versions())


def test_a_deletion_without_versions_says_that_it_is_final(lowtide, bucket):
    uri = spark_table("v6_cow_untended").upload(bucket)
    assert "cannot be undone" in lowtide("clean", uri, "--keep-commits", 3, *PAUSED).stdout


def test_a_clean_is_dated_by_when_it_ran(lowtide, bucket):
    uri = spark_table("v6_cow_untended").upload(bucket)
    lowtide("clean", uri, "--keep-commits", 3, "--writers", "paused", "--apply")
    listed = bucket.s3.list_objects_v2(Bucket=bucket.name)["Contents"]
    [ran] = (each["LastModified"] for each in listed if each["Key"].endswith(".clean"))
    found = lowtide.json("audit", uri, "--keep-commits", 1, "--shorten-retention")["findings"]
    [summary] = (each["summary"] for each in found if each["id"] == "uncleaned-files")
    assert f"Its last clean was on {ran:%Y-%m-%d}." in summary


def test_a_deleted_table_is_a_danger_until_it_is_back(lowtide, versioned_bucket):
    bucket = versioned_bucket
    uri = spark_table("v6_cow_flat").upload(bucket, "orders")
    lowtide("optimize", bucket.uri(), "--only", "lifecycle", "--apply")
    for key in bucket.sizes():
        bucket.delete(key)
    [finding] = lowtide.json("audit", bucket.uri())["findings"]
    assert (finding["id"], finding["severity"], finding["table"]) == (
        "deleted-table",
        "danger",
        uri,
    )
    first = min(marker["LastModified"] for marker in bucket.markers())
    assert finding["evidence"]["date"] == day_after(first, 8)
    assert finding["evidence"]["date"] in finding["summary"]
    assert lowtide.json("lifecycle", "check", bucket.uri(), status=4)["findings"] == [finding]
    lowtide(*words(finding["fix"]["command"]), *PAUSED)
    assert findings(lowtide, bucket.uri()) == {}


@pytest.mark.parametrize("stray", [True, False], ids=["stray properties", "a real table"])
def test_others_data_in_a_tables_folder_keeps_its_versions(lowtide, versioned_bucket, stray):
    bucket = versioned_bucket
    small_table(bucket, "warehouse/orders")
    others = ["warehouse/exports/report.csv", "warehouse/customers.csv"]
    if stray:
        name = ".hoodie/hoodie.properties"
        bucket.put(f"warehouse/{name}", bucket.get(f"warehouse/orders/{name}"))
    else:
        spark_table("v6_cow_flat").upload(bucket, "warehouse")
    for key in others:
        overwrite(bucket, key)

    advised = findings(lowtide, bucket.uri())["noncurrent-versions"]["fix"]["lifecycle"]["Rules"]
    assert [rule["Filter"]["Prefix"] for rule in advised] == ["", "warehouse/orders/"]
    planned = lowtide.json("lifecycle", "plan", bucket.uri(), "--apply")
    assert "not the table's" in json.dumps(planned["notes"])
    assert prefixes(bucket, "NoncurrentVersionExpiration") == ["warehouse/orders/"]

    def old():
        return {version["Key"] for version in bucket.versions() if not version["IsLatest"]}

    purge = ("purge", bucket.uri(), "--noncurrent-days", 0, "--apply")
    lowtide(*purge)
    assert old() == set(others)
    lowtide(*purge, "--all-objects")
    assert old() == set()


@pytest.mark.parametrize(("prefix", "status"), [("orders/", 1), ("logs/", 0)])
def test_a_check_that_could_not_tell_fails(lowtide, bucket, tmp_path, prefix, status):
    spark_table("v6_cow_flat").upload(bucket, "orders")
    rule = {
        "ID": "tagged",
        "Status": "Enabled",
        "Filter": {"And": {"Prefix": prefix, "Tags": [{"Key": "a", "Value": "b"}]}},
        "Expiration": {"Days": 3},
    }
    (tmp_path / "rules.json").write_text(json.dumps({"Rules": [rule]}))
    run = ("lifecycle", "check", bucket.uri(), "--rules", "rules.json", "--max-tag-reads", 0)
    assert lowtide.json(*run, status=status)["complete"] == (status == 0)
