"""`audit --history`: growth, savings, and what became of each plan. Tables are made up."""

import json
import os
import re
import shutil

import pytest
from lab.bills import Line, write_part
from lab.front import acts
from lab.made_up_tables import write_table
from lab.tables import spark_table

GIB = 2**30
RATE = 0.023
AUDIT = ("audit", "lake", "--keep-commits", 2, "--history", "past")
CLEAN = ("--keep-commits", 2, "--timeline-zone", "UTC", "--writers", "paused", "--apply")


def about(gib):
    """Metadata adds some bytes."""
    return pytest.approx(gib * RATE, abs=1e-5)


def causes(entry):
    names = ("growth", "savings", "price_change", "not_compared")
    return [entry[f"{name}_usd_per_month"] for name in names]


@pytest.fixture
def lake(tmp_path):
    """With --keep-commits 2, `orders` has 11 GiB to clean."""
    write_table(tmp_path / "lake/orders", partitions=2, commits=14, file_bytes=GIB)
    return tmp_path / "lake"


def test_the_first_night(lowtide_local, lake, tmp_path):
    report = lowtide_local.json(*AUDIT, "--html", "r.html")
    (entry,) = report["history"]
    assert (entry["time"], entry["usd_per_month"]) == (report["time"], about(15))
    assert (causes(entry), report["applied_plans"]) == ([None] * 4, [])
    assert "first audit in the history" in (tmp_path / "r.html").read_text()
    (record,) = (tmp_path / "past").iterdir()
    assert record.stat().st_size < 1000
    assert lowtide_local.json(*AUDIT[:-2])["history"] is None


@pytest.mark.parametrize(
    "command", ["optimize lake --only clean", "clean lake/orders"], ids=["optimize", "clean"]
)
def test_savings_show_in_a_growing_lake(lowtide_local, lake, tmp_path, command):
    (tmp_path / "old.json").write_text(lowtide_local(*AUDIT, "--json").stdout)
    lowtide_local(*command.split(), *CLEAN)
    # New data, with more waste in it than was freed.
    write_table(lake / "returns", partitions=1, commits=20, file_bytes=GIB)
    files = ("--html", "r.html", "--prometheus", "m.prom", "--baseline", "old.json")
    report = lowtide_local.json(*AUDIT, *files)
    assert causes(report["history"][1]) == [about(20), about(11), 0, 0]
    assert causes(report["baseline"]["storage_change"]) == causes(report["history"][1])
    (plan,) = report["applied_plans"]
    assert (plan["steps"], plan["places"]) == (["clean"], [f"{lake}/orders"])
    assert plan["predicted_usd_per_month"] == about(11)
    assert [found["savings_usd_per_month"] for found in plan["found"]] == [about(11)]
    page = (tmp_path / "r.html").read_text()
    assert (page.count("<polygon"), page.count("<line ")) == (2, 1)
    saved = re.search(r'savings_usd_per_month{.*"last"} (.*)', (tmp_path / "m.prom").read_text())
    assert float(saved[1]) == about(11)

    # The history now has the plan, so another machine sees it.
    text = " ".join(lowtide_local.with_env(XDG_STATE_HOME="/nowhere")(*AUDIT).stdout.split())
    assert "$0.35 to $0.55 a month (+$0.20). More data added $0.45. Savings took off $0.25" in text
    assert f"clean in {lake}/orders $0.25 $0.25 $0.25 on" in text


def test_what_frees_nothing_is_no_saving(lowtide_local, lake, tmp_path):
    lowtide_local(*AUDIT)
    longer = lowtide_local.json("audit", "lake", "--keep-commits", 20, "--history", "past")
    assert causes(longer["history"][-1]) == [0, 0, 0, 0]

    prices = {"version": 1, "classes": {"STANDARD": {"gb_month": RATE / 2}}}
    (tmp_path / "prices.json").write_text(json.dumps(prices))
    cheaper = lowtide_local.json(*AUDIT, "--prices", "prices.json")
    assert causes(cheaper["history"][-1]) == [0, 0, about(-7.5), 0]

    (lake / "orders/.hoodie/hoodie.properties").write_text("hoodie.table.ver")
    damaged = lowtide_local.json(*AUDIT, status=1)
    assert causes(damaged["history"][-1])[:2] == [0, 0]
    assert [entry["complete"] for entry in damaged["history"]] == [True, True, True, False]


def test_only_audits_of_the_same_things_are_compared(lowtide_local, lake, tmp_path):
    write_table(tmp_path / "other/t", partitions=3, commits=1, file_bytes=GIB)
    lowtide_local("audit", "other", "--history", "past")
    lowtide_local(*AUDIT, "--include", "none")
    alone = lowtide_local.json(*AUDIT)
    assert len(alone["history"]) == 1 and "2 audits of other" in alone["history_notes"][0]
    both = lowtide_local.json(*AUDIT, "other")
    assert causes(both["history"][-1]) == [0, 0, 0, about(3)]
    shutil.rmtree(tmp_path / "other/t")
    assert causes(lowtide_local.json(*AUDIT, "other")["history"][-1]) == [about(-3), 0, 0, 0]


def test_in_a_versioned_bucket_savings_come_when_versions_go(lowtide, versioned_bucket, bucket):
    spark_table("v6_cow_untended").upload(versioned_bucket, "orders")
    lake, history = versioned_bucket.uri(), ("--history", bucket.uri("past"))
    elsewhere = lowtide.with_env(XDG_STATE_HOME=str(lowtide.home / "other-machine"))
    audit = ("audit", lake, "--keep-commits", 2, *history)
    cleanable = lowtide.json(*audit)["storage"]["cleanable"]["usd_per_month"]
    elsewhere("optimize", lake, "--only", "clean", *CLEAN, *history)
    lowtide(*audit)
    elsewhere("purge", lake, "--noncurrent-days", 0, "--apply", *history)
    clean, purge = lowtide.json(*audit)["applied_plans"]
    assert clean["predicted_usd_per_month"] == pytest.approx(cleanable)
    found = [each["savings_usd_per_month"] for each in clean["found"]]
    assert found == [0, pytest.approx(cleanable, rel=0.01)]
    predicted = purge["predicted_usd_per_month"]
    assert purge["found"][0]["savings_usd_per_month"] == pytest.approx(predicted, rel=0.01)
    assert len(bucket.sizes("past")) == 5


def test_a_deleted_dataset_is_saved_once(lowtide, versioned_bucket):
    audit = ("audit", versioned_bucket.uri(), "--history", "past")
    versioned_bucket.put("logs/a.log", bytes(2**20))
    lowtide(*audit)
    versioned_bucket.delete("logs/a.log")
    lowtide(*audit)
    versioned_bucket.empty()
    savings = [entry["savings_usd_per_month"] for entry in lowtide.json(*audit)["history"]]
    assert savings == [None, 0, pytest.approx(RATE / 1024, rel=0.001)]


def test_colder_storage_is_a_saving(lowtide_moto, moto_bucket):
    audit = ("audit", moto_bucket.uri(), "--history", "past")
    moto_bucket.put("raw/a", bytes(2**20))
    lowtide_moto(*audit)
    moto_bucket.empty()
    moto_bucket.put("raw/a", bytes(2**20), StorageClass="STANDARD_IA")
    moto_bucket.put("raw/b", bytes(2**20))
    growth, savings, *_ = causes(lowtide_moto.json(*audit)["history"][-1])
    assert (growth * 1024, savings * 1024) == pytest.approx((RATE, RATE - 0.0125))


def test_drift_in_the_bills_rates_is_no_saving(lowtide_moto, moto_bucket, tmp_path):
    moto_bucket.put("raw/a", bytes(2**20), StorageClass="STANDARD_IA")
    moto_bucket.put("raw/b", bytes(2**20))

    def audit(standard, infrequent):
        rates = {"TimedStorage-ByteHrs": standard, "TimedStorage-SIA-ByteHrs": infrequent}
        lines = [Line(usage, 1, rate, moto_bucket.name) for usage, rate in rates.items()]
        bill = write_part(tmp_path / "bill.csv", lines)
        report = lowtide_moto.json("audit", moto_bucket.uri(), "--bill", bill, "--history", "past")
        return [usd and usd * 1024 for usd in causes(report["history"][-1])]

    audit(0.022, 0.0125)
    assert audit(0.023, 0.0125) == [0, 0, pytest.approx(0.001), 0]
    assert audit(0.023, 0.0105) == [0, 0, pytest.approx(-0.002), 0]
    moto_bucket.empty()
    moto_bucket.put("raw/a", bytes(2**20), StorageClass="STANDARD_IA")
    moto_bucket.put("raw/b", bytes(2**20), StorageClass="STANDARD_IA")
    assert audit(0.023, 0.0105) == pytest.approx([0, RATE - 0.0125, -0.002, 0])


def test_a_history_that_fails_is_named(lowtide, minio, lake, bucket, tmp_path):
    lowtide(*AUDIT)
    (record,) = (tmp_path / "past").iterdir()
    (tmp_path / "past/audit-today.json").write_text("the user's own")
    assert len(lowtide.json(*AUDIT)["history"]) == 2
    record.write_text(record.read_text()[:100])
    report = lowtide.json(*AUDIT, status=1)
    assert len(report["history"]) == 2 and str(record) in report["history_notes"][0]
    os.truncate(record, 2**26 + 1)
    assert "at most 64.0 MiB" in lowtide.json(*AUDIT, status=1)["history_notes"][0]
    assert "is a file" in lowtide(*AUDIT[:-1], record, status=2).stderr

    minio.acts.append(acts.denies("PutObject"))
    report = lowtide.json(*AUDIT[:-1], bucket.uri("past"), status=1)
    assert report["tables"] and "s3:PutObject" in report["history_notes"][0]
