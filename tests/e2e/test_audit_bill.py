"""`audit --bill` on a simulated account, whose bill is worked out apart from lowtide."""

import json
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

import pytest
from lab import billed_account, inventory
from lab.billed_account import FIRST_LOGGED_DAY, GIB, KIB, LAST_DAY, SimulatedBucket, bill_of
from lab.bills import Line, as_table, deliver, write_part
from lab.buckets import Bucket
from lab.front import acts
from pytest import approx

MONTH_DAYS = 730 / 24
AUDITING = [
    "s3:ListBucket",
    "s3:ListBucketVersions",
    "s3:ListBucketMultipartUploads",
    "s3:GetBucketVersioning",
    "s3:GetLifecycleConfiguration",
]
CLASS_CODES = {
    "STANDARD": "Storage-ByteHrs",
    "STANDARD_IA": "-SIA-",
    "GLACIER_IR": "-GIR-",
    "GLACIER": "Glacier",
    "INTELLIGENT_TIERING": "-INT-",
}


def create(moto, simulated):
    where = {"CreateBucketConfiguration": {"LocationConstraint": simulated.region}}
    moto.s3.create_bucket(
        Bucket=simulated.name, **({} if simulated.region == "us-east-1" else where)
    )
    moto.s3.put_bucket_versioning(
        Bucket=simulated.name, VersioningConfiguration={"Status": "Enabled"}
    )
    return Bucket(moto, simulated.name)


def encrypt(bucket, bucket_key):
    rule = {"ApplyServerSideEncryptionByDefault": {"SSEAlgorithm": "aws:kms"}}
    rules = {"Rules": [rule | {"BucketKeyEnabled": bucket_key}]}
    bucket.s3.put_bucket_encryption(Bucket=bucket.name, ServerSideEncryptionConfiguration=rules)


@pytest.fixture(scope="module")
def simulated_account(moto, tmp_path_factory):
    buckets = [
        SimulatedBucket("billed-east", "us-east-1", uses_kms=True).live(1, 400 * KIB, ["STANDARD"]),
        SimulatedBucket("billed-europe", "eu-central-1").live(
            2, 400 * KIB, ["STANDARD", "STANDARD_IA"]
        ),
    ]
    logs = tmp_path_factory.mktemp("logs")
    for simulated in buckets:
        simulated.fill(create(moto, simulated))
        (logs / simulated.name).write_text(simulated.access_log())
    encrypt(Bucket(moto, "billed-east"), bucket_key=False)
    return buckets, logs


@pytest.fixture
def account(simulated_account, moto):
    """The buckets and their logs. moto alone would answer for any region."""
    regions = {simulated.name: simulated.region for simulated in simulated_account[0]}
    moto.acts.append(lambda call: acts.lies_in(regions[call.params["Bucket"]])(call))
    return simulated_account


def charges_of(report, bucket):
    (own,) = [each for each in report["aws_bill"]["buckets"] if each["bucket"] == bucket]
    return {charge["storage_class"] or charge["charge"]: charge for charge in own["charges"]}


def findings_of(report, finding_id):
    return [finding for finding in report["findings"] if finding["id"] == finding_id]


def logged(simulated):
    return [r for r in simulated.requests if FIRST_LOGGED_DAY <= r.day < LAST_DAY]


def true_monthly_usd(simulated):
    """At list prices: what the bucket held at the end, and its requests in the days of the logs."""
    held = simulated.held_on(LAST_DAY)
    usd = {
        name: sum(gb * simulated.price(usage) for usage, gb in held.items() if code in usage)
        for name, code in (CLASS_CODES | {"monitoring": "Monitoring"}).items()
    }
    used = [use for request in logged(simulated) for use in request.used()]
    for name, tier in (("put_requests", "Tier1"), ("get_requests", "Tier2")):
        total = sum(simulated.price(usage) for usage, _ in used if usage.endswith(tier))
        usd[name] = total * MONTH_DAYS / (LAST_DAY - FIRST_LOGGED_DAY).days
    return usd


@pytest.mark.parametrize(
    ("layout", "discount", "apart"),
    [("legacy", 0, False), ("2.0", 0.12, False), ("legacy, for Athena", 0.3, True)],
)
def test_every_charge_that_it_explains_agrees(
    lowtide_moto, account, tmp_path, layout, discount, apart
):
    buckets, logs = account
    folder = deliver(tmp_path, bill_of(buckets, discount, apart), layout)
    uris = [f"s3://{simulated.name}" for simulated in buckets]
    report = lowtide_moto.json("audit", *uris, "--bill", folder, "--access-logs", logs)
    assert report["aws_bill"]["days"] == {"first": "2025-12-25", "last": "2026-01-23"}
    unexplained = 0
    for simulated in buckets:
        charges = charges_of(report, simulated.name)
        for name, usd in true_monthly_usd(simulated).items():
            charge = charges.pop(name)
            assert charge["status"] == "agrees", charge
            assert charge["billed_usd_per_month"] == approx(usd * (1 - discount), rel=0.001)
            assert charge["our_usd_per_month"] == approx(usd * (1 - discount), rel=0.01)
            # This one owes nothing to the bill. A listing hides tiers, and a log hides classes.
            hidden = name == "INTELLIGENT_TIERING" or (
                name == "get_requests" and "retrieval" in charges
            )
            assert (charge["our_list_usd_per_month"] == approx(usd, rel=0.01)) != hidden, name
        assert set(charges) == {"transfer"} | (
            {"retrieval"} if "europe" in simulated.name else set()
        )
        assert all(c["status"] == "not_measured" and c["cause"] for c in charges.values())
        unexplained += sum(charge["billed_usd_per_month"] for charge in charges.values())
    assert report["aws_bill"]["unexplained_usd_per_month"] == approx(unexplained, rel=0.001)


def test_savings_are_at_the_real_rates(lowtide_moto, account, tmp_path):
    folder = deliver(tmp_path, bill_of(account[0], 0.25), "2.0")
    listed = lowtide_moto.json("audit", "s3://billed-europe")
    real = lowtide_moto.json("audit", "s3://billed-europe", "--bill", folder, "--html", "page.html")
    assert listed["aws_bill"] is None and listed["avoidable_usd_per_month"] > 0
    for key in ("usd_per_month", "avoidable_usd_per_month"):
        assert real[key] == approx(0.75 * listed[key], rel=0.001)
    assert real["prices"]["source"] == "AWS's bill"
    assert charges_of(real, "billed-europe")["get_requests"]["status"] == "not_measured"
    assert real["aws_bill"]["other_buckets_usd_per_month"] > 0
    assert "Storage in GLACIER_IR" in (tmp_path / "page.html").read_text()


def test_it_names_what_it_cannot_explain(lowtide_moto, account, tmp_path):
    east = account[0][0]
    unseen = billed_account.Stored("unseen", 100 * GIB, "STANDARD", date(2026, 1, 2))
    path = write_part(
        tmp_path / "bill.csv", bill_of([replace(east, objects=[*east.objects, unseen])])
    )
    report = lowtide_moto.json("audit", "s3://billed-east", "s3://billed-europe", "--bill", path)
    standard = charges_of(report, "billed-east")["STANDARD"]
    assert standard["status"] == "differs" and "deleted after 2026-01-23" in standard["cause"]
    assert standard["billed_usd_per_month"] - standard["our_usd_per_month"] == approx(2.3, rel=1e-4)
    assert "does not name this bucket" in charges_of(report, "billed-europe")["STANDARD"]["cause"]
    text = " ".join(lowtide_moto("audit", "s3://billed-east/raw", "--bill", path).stdout.split())
    assert "$2.30 is not explained; probably the audit covers only a part" in text


def test_with_no_resource_ids_it_compares_all_of_s3(lowtide_moto, account, tmp_path):
    buckets, _ = account
    lines = as_table(bill_of(buckets, 0.25)).drop_columns("line_item_resource_id")
    path = write_part(tmp_path / "bill.parquet", lines)
    uris = [f"s3://{simulated.name}" for simulated in buckets]
    report = lowtide_moto.json("audit", *uris, "--bill", path)
    assert {charges_of(report, None)[name]["status"] for name in CLASS_CODES} == {"agrees"}
    assert "no resource IDs" in report["aws_bill"]["notes"][0]
    listed = lowtide_moto.json("audit", *uris)
    assert report["usd_per_month"] == approx(0.75 * listed["usd_per_month"], rel=0.001)
    write_part(path, lines.drop_columns("line_item_usage_amount"))
    said = lowtide_moto("audit", *uris, "--bill", path, status=2).stderr
    assert "line_item_usage_amount" in said


def test_kms_is_bounded_by_the_buckets_requests(lowtide_moto, moto, account, tmp_path):
    buckets, _ = account
    lines = bill_of(buckets)
    others = Line("us-east-1-KMS-Requests", 1e7, 30, "key", product="awskms", operation="Decrypt")
    path = write_part(tmp_path / "bill.csv", [*lines, others])
    audit = ("audit", "s3://billed-east", "s3://billed-europe", "--bill", path)
    (finding,) = findings_of(lowtide_moto.json(*audit), "kms-without-bucket-key")
    recent = [line for line in lines if LAST_DAY - timedelta(30) <= line.day < LAST_DAY]
    truth = sum(x.cost for x in recent if x.operation == "Decrypt") * MONTH_DAYS / 30
    assert truth <= finding["evidence"]["at_most_usd_per_month"] < 2 * truth < 1
    assert (finding["evidence"]["buckets"], finding["usd_per_month"]) == (["billed-east"], None)
    text = " ".join(lowtide_moto(*audit).stdout.split())
    assert '"KMS is called for every object" could save at most $0.0' in text
    encrypt(Bucket(moto, "billed-east"), bucket_key=True)
    report = lowtide_moto.json(*audit)
    encrypt(Bucket(moto, "billed-east"), bucket_key=False)
    assert findings_of(report, "kms-without-bucket-key") == []


def test_terabytes_from_an_inventory_and_the_bound_on_nat(lowtide_moto, moto, tmp_path):
    simulated = SimulatedBucket("billed-large", "us-east-1").live(3, 900 * GIB, ["STANDARD"])
    bucket = create(moto, simulated)
    others = Line("NatGateway-Bytes", 1e8, 4.5e6, "nat", product="AmazonEC2")
    path = write_part(tmp_path / "bill.parquet", [*bill_of([simulated]), others])
    created = datetime(2026, 1, 25, tzinfo=UTC)
    rows = [simulated.inventory_rows()]
    manifest = inventory.write_report(tmp_path, bucket.name, rows, "Parquet", created)
    audit = ("audit", bucket.uri(), "--inventory", manifest, "--bill", path)
    report = lowtide_moto.json(*audit)
    held = [c for c in charges_of(report, bucket.name).values() if c["status"] != "not_measured"]
    assert [charge["status"] for charge in held] == ["agrees"] * 6
    truth = true_monthly_usd(simulated)
    assert report["usd_per_month"] == approx(sum(truth[n] for n in CLASS_CODES), rel=0.01)
    (alone,) = findings_of(report, "nat-bytes")
    assert alone["evidence"]["at_most_usd_per_month"] > 4.5e6

    (tmp_path / "access.log").write_text(simulated.access_log())
    (finding,) = findings_of(lowtide_moto.json(*audit, "--access-logs", "access.log"), "nat-bytes")
    gb = {
        route: sum(
            r.size for r in simulated.requests if r.route == route and r.day >= FIRST_LOGGED_DAY
        )
        / GIB
        * MONTH_DAYS
        / 10
        for route in ("nat", "internet")
    }
    # Callers on the internet look like the gateway, and those with an endpoint do not.
    bound = finding["evidence"]["at_most_usd_per_month"]
    assert bound == approx((gb["nat"] + gb["internet"]) * 0.045, rel=0.01) and gb["nat"] > 0


def test_a_rate_that_the_bill_lacks_gets_only_the_discount_on_everything(lowtide_local, tmp_path):
    (tmp_path / "lake").mkdir()
    with (tmp_path / "lake/data.bin").open("wb") as file:
        file.truncate(100 * GIB)
    requests = Line("Requests-Tier1", 1e6, 5, net=4.5, invoice="1")
    colder = Line("TimedStorage-SIA-ByteHrs", 100, 1.25, "logs", net=0.5, invoice="1")
    elsewhere = Line("EUC1-TimedStorage-ByteHrs", 100, 2.45, "logs", net=1.0, invoice="1")
    standard = Line("TimedStorage-ByteHrs", 100 / 31, 2.3 / 31, net=1.5 / 31, invoice="1")

    def audit(*lines):
        path = write_part(tmp_path / "bill.csv", lines)
        return lowtide_local.json("audit", "lake", "--bill", path)

    assert audit(requests, colder, elsewhere)["usd_per_month"] == approx(2.3 * 0.9)
    report = audit(requests, colder, elsewhere, standard)
    assert report["usd_per_month"] == approx(1.5)
    assert charges_of(report, "lake")["STANDARD"]["status"] == "agrees"


def test_encryption_is_read_only_if_kms_is_billed(lowtide, meter, bucket, tmp_path):
    calls = Line("us-east-1-KMS-Requests", 1e6, 3, "key", product="awskms", operation="Decrypt")
    allowed = [{"Effect": "Allow", "Action": AUDITING, "Resource": "arn:aws:s3:::*"}]
    meter.set(policy=json.dumps({"Statement": allowed}))
    lowtide("audit", bucket.uri(), "--bill", write_part(tmp_path / "bill.csv", [Line()]))
    write_part(tmp_path / "bill.csv", [Line(), calls])
    report = lowtide.json("audit", bucket.uri(), "--bill", "bill.csv", status=1)
    assert "s3:GetEncryptionConfiguration" in report["aws_bill"]["unchecked"][0]
