"""What holds for a table of any format. A new format adds its tables to TABLES."""

import json
from dataclasses import dataclass
from itertools import count

import pytest
from lab import ROOT, tables

OPEN = sorted(path.name.removesuffix(".tar.xz") for path in (ROOT / "tests/open").glob("*.xz"))
TABLES = ["v6_cow_untended", "v9_cow_tended", *OPEN]
ONE_OF_EACH = ["v6_cow_untended", "iceberg_mor", "delta_plain"]
TEND = ("--only", "clean,orphans", "--keep-commits", 2, "--shorten-retention")
TEND += ("--orphans-after", "0s", "--writers", "paused", "--apply")
PURGE = ("--all-objects", "--noncurrent-days", 0, "--apply")


@dataclass
class Table:
    format: str
    root: str
    live: list[str]

    @property
    def uri(self):
        return f"s3://lake/{self.root}"


def upload(lowtide, lake, name):
    if name in OPEN:
        objects, facts = tables.open_table(name)
        lake.put_all(objects)
        return Table(facts["format"], facts["root"], facts["live"])
    uri = tables.spark_table(name).upload(lake)
    lowtide("scan", uri, "--columns", "_hoodie_file_name", "--output", "names.csv")
    rows = (lowtide.home / "names.csv").read_text().split()
    live = [key for key in lake.sizes() if key.rsplit("/", 1)[-1] in rows]
    return Table("hudi", f"warehouse/{name}", live)


def expiry(tmp_path, prefix):
    rule = {"ID": "old", "Status": "Enabled", "Filter": {"Prefix": prefix}}
    path = tmp_path / "rules.json"
    path.write_text(json.dumps({"Rules": [rule | {"Expiration": {"Days": 30}}]}))
    return path


@pytest.mark.parametrize("name", TABLES)
def test_classes_add_up_and_needed_files_are_protected(lowtide, lake, tmp_path, name):
    table = upload(lowtide, lake, name)
    sizes = lake.sizes()
    report = lowtide.json("audit", "s3://lake")
    assert sum(part["bytes"] for part in report["storage"].values()) == sum(sizes.values())
    audited = next(each for each in report["tables"] if each["uri"] == table.uri)
    assert (audited["formats"], audited["status"]) == ([table.format], "audited")
    assert audited["storage"]["live"]["bytes"] >= sum(sizes[key] for key in table.live) > 0

    rules = expiry(tmp_path, "warehouse/")
    check = lowtide.json("lifecycle", "check", "s3://lake", "--rules", rules, status=4)
    dangers = {(finding["id"], finding["table"]) for finding in check["findings"]}
    assert ("lifecycle-deletes-live-data", table.uri) in dangers
    expire = ("--expire", f"{table.root}/=30", "--allow-data", "--apply")
    lowtide("lifecycle", "plan", "s3://lake", *expire, status=3)

    lost = table.live[0]
    body = lake.get(lost)
    lake.delete(lost)
    faults = lowtide.json("verify", table.uri, status=4)["findings"]
    assert "missing-files" in {finding["id"] for finding in faults}
    lowtide("purge", "s3://lake", *PURGE)
    restored = lowtide.json("undelete", table.uri, "--writers", "paused", "--apply")["restored"]
    assert restored == [lost.removeprefix(f"{table.root}/")]
    assert lake.get(lost) == body
    assert lowtide.json("timeline", table.uri)["format"] == table.format


@pytest.mark.parametrize("name", ONE_OF_EACH)
def test_a_deleted_table_is_reported_and_comes_back(lowtide, lake, name):
    table = upload(lowtide, lake, name)
    for key in lake.sizes():
        lake.delete(key)
    findings = lowtide.json("audit", "s3://lake")["findings"]
    assert ("deleted-table", table.uri) in {(each["id"], each["table"]) for each in findings}
    lowtide("purge", "s3://lake", *PURGE)
    lowtide("undelete", table.uri, "--writers", "paused", "--apply")
    assert set(table.live) <= set(lake.sizes())


@pytest.mark.parametrize("name", ONE_OF_EACH)
def test_a_second_run_changes_nothing_and_the_first_can_be_undone(lowtide, lake, name):
    table = upload(lowtide, lake, name)
    before = set(lake.sizes())
    journal = lowtide.json("optimize", "s3://lake", *TEND)["journal"]
    deleted = before - set(lake.sizes())
    assert deleted and not deleted & set(table.live)
    after = lake.snapshot()
    lowtide("optimize", "s3://lake", *TEND)
    assert lake.snapshot() == after
    lowtide("undelete", table.uri, "--run", journal, "--writers", "paused", "--apply")
    assert deleted <= set(lake.sizes())


@pytest.mark.parametrize("name", ONE_OF_EACH)
def test_a_kill_at_each_write_loses_no_row(lowtide, lake, meter, name):
    for writes in count():
        lake.empty()
        table = upload(lowtide, lake, name)
        meter.set(cut=writes)
        finished = lowtide("optimize", "s3://lake", *TEND, status=None).returncode == 0
        meter.reset()
        assert set(table.live) <= set(lake.sizes())
        lake.delete(f"{table.root}/.hoodie/.locks/table_lock.json")  # As if its lease had run out.
        lowtide("optimize", "s3://lake", *TEND)
        lowtide("verify", table.uri)
        if finished:
            break
    assert writes > 0


@pytest.mark.parametrize("name", ONE_OF_EACH)
def test_a_saved_plan_is_applied_as_reviewed(lowtide, lake, tmp_path, name):
    upload(lowtide, lake, name)
    plan = tmp_path / "plan.json"
    steps = lowtide.json("optimize", "s3://lake", *TEND[:-1], "--save", plan)["steps"]
    reviewed = {f"{step['table']}/{path}" for step in steps for path in step["delete"]}
    before = set(lake.sizes())
    lowtide("optimize", "s3://lake", "--plan", plan, "--writers", "paused", "--apply")
    assert {lake.uri(key) for key in before - set(lake.sizes())} == reviewed != set()


@pytest.mark.parametrize("name", ONE_OF_EACH)
def test_a_plan_says_where_a_deletion_is_final(lowtide, lake, name):
    table = upload(lowtide, lake, name)
    policy = ("--keep-commits", 1) if table.format == "hudi" else ("--keep-hours", 0)
    keep = (*policy, "--shorten-retention")
    for status in ("Enabled", "Suspended"):
        lake.s3.put_bucket_versioning(Bucket=lake.name, VersioningConfiguration={"Status": status})
        for command in (["clean", table.uri], ["optimize", "s3://lake", "--only", "clean"]):
            said = " ".join(lowtide(*command, *keep).stdout.split())
            assert "add --apply" in said
            assert ("cannot be undone" in said) == (status == "Suspended")


def test_undoing_an_iceberg_clean_leaves_its_snapshots_expired(lowtide, lake):
    table = upload(lowtide, lake, "iceberg_mor")
    done = lowtide.json("optimize", "s3://lake", *TEND)
    assert "stay expired" in done["undo"]["note"] and "Hudi" not in done["undo"]["note"]
    lowtide("undelete", table.uri, "--run", done["journal"], "--apply")
    findings = lowtide.json("audit", "s3://lake", "--keep-commits", 2)["findings"]
    [found] = (each for each in findings if each["id"] == "uncleaned-files")
    assert found["evidence"]["snapshots"] == 0
    assert "expire_snapshots" not in json.dumps(found["fix"])
    assert found["fix"]["advice"].startswith("Clean the table")


@pytest.mark.parametrize("name", ONE_OF_EACH[1:])
def test_scan_says_that_it_reads_only_hudi(lowtide, lake, name):
    said = lowtide("scan", upload(lowtide, lake, name).uri, status=None).stderr
    assert "Hudi tables only" in " ".join(said.split())
