"""`requests` and `jobs`, and the audit's use of logs."""

import gzip
import json

import pyarrow as pa
import pytest
from lab import ROOT, tables
from lab.logs import access_line, event_log

HOUR, DAY = 3600, 86400
LIST_USD = 0.005 / 1000


def lists(count, second, prefix="t/.hoodie/", **options):
    return access_line("LIST", prefix, second, **options) * count


def test_requests_reads_an_s3_prefix_with_one_get_for_each_object(lowtide, bucket, meter):
    objects = {f"logs/{n}": lists(2, n * HOUR).encode() for n in range(24)}
    objects["logs/24.gz"] = gzip.compress(lists(2, 0, status=503).encode())
    bucket.put_all({**objects, "logs-old/0": lists(99, 0).encode()})
    report = lowtide.json("requests", bucket.uri("logs"))
    assert meter.counts()["GET"] == report["requests"]["get"] == 25
    assert report["by_class"]["list"] == {"requests": 50, "usd": pytest.approx(48 * LIST_USD)}
    assert report["window"]["hours_covered"] == 24
    assert report["total"]["usd_per_month"] == pytest.approx(2 * 730 * LIST_USD)
    assert report["by_table"]["s3://lake/t"]["by_path_kind"]["timeline"]["requests"] == 50
    assert lowtide.json("requests", bucket.uri("logs/1"))["total"]["requests"] == 2


def test_an_object_larger_than_one_range_is_read_whole(lowtide, bucket):
    line = access_line("GET", "k" * 1000)
    bucket.put("big.log", (line * 4000).encode())
    report = lowtide.json("requests", bucket.uri("big.log"))
    assert (report["total"]["requests"], report["requests"]["get"]) == (4000, 2)


def test_two_windows_of_different_lengths_are_compared_by_rate(lowtide_local, tmp_path):
    (tmp_path / "a.log").write_text("".join(lists(8 if n < 48 else 2, n * HOUR) for n in range(72)))
    flags = ("requests", "a.log", "--since", "2026-01-17", "--compare-since", "2026-01-15")
    comparison = lowtide_local.json(*flags)["comparison"]
    assert comparison["before"]["hours_covered"] == 48
    assert comparison["by_table"]["s3://lake/t"]["requests_per_hour"] == {
        "before": 8,
        "after": 2,
        "change": -0.75,
    }
    text = " ".join(lowtide_local(*flags).stdout.split())
    assert "from 8 to 2 an hour (-75.0%)" in text
    assert "the 24 hours that the logs cover, scaled to a month of 730" in text


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("requests missing.log", "missing.log: no such file"),
        ("requests a.log --since yesterday", "--since: 'yesterday' is not a time"),
        ("requests a.log --since 2026-02-01", "outside the logs"),
        ("requests a.log --since 2026-01-16 --until 2026-01-15", "--since must be before --until"),
        ("requests a.log --compare-since 2026-01-15", "overlap"),
        ("jobs a.log", "it is an S3 access log"),
        ("audit . --access-logs missing.log", "missing.log: no such file"),
        ("audit . --event-logs a.log", "it is an S3 access log"),
    ],
)
def test_bad_input_gets_one_line_and_status_2(lowtide_local, tmp_path, arguments, cause):
    (tmp_path / "a.log").write_text(lists(1, 0))
    run = lowtide_local(*arguments.split(), status=2)
    assert cause in run.stderr.splitlines()[0]


def test_damage_is_shown_safely_and_the_rest_reported(lowtide_local, tmp_path):
    (tmp_path / "a.log").write_text(lists(1, 0, "\x1b[2J/.hoodie/") + "\x1b[2Jjunk\n" + lists(1, 0))
    text = " ".join(lowtide_local("requests", "a.log").stdout.split())
    assert "2 requests cost" in text
    assert "a.log line 2" in text
    assert "\x1b" not in text


def test_an_unreadable_log_fails_the_run_but_not_the_report(lowtide, bucket, meter):
    bucket.put_all({"a": lists(1, 0).encode(), "secret": lists(1, 0).encode()})
    meter.set(deny="secret")
    report = lowtide.json("requests", bucket.uri(), status=1)
    assert report["total"]["requests"] == 1
    assert [problem["kind"] for problem in report["input"]["problems"]] == ["unreadable"]


def test_jobs_reads_an_unfinished_rolled_zstd_log_from_s3(lowtide, bucket):
    lines = list(event_log("s3a://lake/orders", 120, queries=2, tasks=30))[:-1]
    frames = [
        pa.compress("".join(lines[n : n + 10]).encode(), "zstd", asbytes=True)
        for n in range(0, len(lines), 10)
    ]
    parts = {
        "events_1_a.zstd": b"".join(frames[:5]),
        "events_2_a.zstd": b"".join(frames[5:]) + frames[0][:30],
    }
    bucket.put_all({**parts, "appstatus_a.inprogress": b""}, "spark/eventlog_v2_a")
    report = lowtide.json("jobs", bucket.uri("spark"))
    [application] = report["applications"]
    assert (application["finished"], application["core_hours"]) == (False, pytest.approx(1))
    assert application["usd"] == pytest.approx(report["usd_per_core_hour"])
    assert [scan["partitions_read"] for scan in report["scans"]] == [120, 120]
    assert "zstd stream is cut short" in report["input"]["problems"][0]["message"]
    [finding] = report["findings"]
    assert finding["evidence"]["avoidable_usd"] == pytest.approx(application["usd"] * 119 / 120)


def test_what_a_log_does_not_say_is_unknown(lowtide_local):
    log = ROOT / "tests/logs/hudi-0.15.0.lz4"
    scan = lowtide_local.json("jobs", log)["scans"][0]
    assert [scan[key] for key in ("partitions_read", "files_read", "partition_filters")] == [
        None
    ] * 3
    row = next(line for line in lowtide_local("jobs", log).stdout.splitlines() if "v6_mor" in line)
    assert row.split()[2:5] == ["unknown"] * 3


def test_jobs_ranks_athena_queries(lowtide_local, tmp_path):
    runs = [
        ("select 1 from a where d = 1", 2**39),
        ("select 1 from b", 2**39 + 1),
        ("select 1 from a where d = 2", 2**39),
    ]
    executions = [
        {
            "QueryExecutionId": f"q{n}",
            "Query": sql,
            "Statistics": {"DataScannedInBytes": size},
            "Status": {"State": "SUCCEEDED", "SubmissionDateTime": 1768435200.5 + n * DAY},
        }
        for n, (sql, size) in enumerate(runs)
    ]
    (tmp_path / "q.json").write_text(json.dumps({"QueryExecutions": executions}, indent=4))
    athena = lowtide_local.json("jobs", "q.json")["athena"]
    assert (athena["queries"][0]["runs"], athena["queries"][0]["usd"], athena["days_covered"]) == (
        2,
        5,
        3,
    )
    assert "$5.00 2 1.0 TiB select ? from a" in " ".join(
        lowtide_local("jobs", "q.json").stdout.split()
    )


def test_the_audit_joins_the_bucket_and_both_logs_by_table(lowtide, bucket, tmp_path):
    uri = tables.spark_table("v6_cow_tended").upload(bucket, "w/orders")
    tables.spark_table("v9_cow_tended").upload(bucket, "w/quiet")
    hot = lists(2000, 0, "w/orders/.hoodie/", bucket=bucket.name)
    (tmp_path / "access").write_text(hot + lists(5, 0, "elsewhere/", bucket=bucket.name))
    (tmp_path / "events").mkdir()
    for day in (0, 1):
        (tmp_path / f"events/{day}").write_text(
            "".join(event_log(bucket.uri("w/orders", "s3a"), 6, 1, 6, day * DAY))
        )

    flags = ("audit", bucket.uri("w"), "--access-logs", "access", "--event-logs", "events")
    report = lowtide.json(*flags)
    orders, quiet = (table["bill"] for table in report["tables"])
    assert (orders["requests"], orders["unpruned_scans"], quiet["requests"], quiet["scans"]) == (
        2000,
        2,
        0,
        0,
    )
    bill = report["bill"]
    assert bill["requests_usd_per_month"] == pytest.approx(2000 * LIST_USD * 730)
    assert bill["usd_per_month"] == pytest.approx(
        sum(bill[f"{part}_usd_per_month"] for part in ("storage", "requests", "spark"))
    )
    assert [(f["id"], f["table"]) for f in report["findings"]] == [
        ("hot-path", uri),
        ("no-partition-pruning", uri),
    ]
    assert bill["avoidable_usd_per_month"] == pytest.approx(
        sum(f["usd_per_month"] for f in report["findings"])
    )
    assert "requests $7.30" in lowtide(*flags).stdout


def test_the_daily_orders_samples(lowtide_local, sample):
    tuned = lowtide_local("requests", sample("samples/daily-orders/access-tuned.log.gz")).stdout
    assert "The main cost is the metadata table" in " ".join(tuned.split())
    findings = lowtide_local.json("jobs", sample("samples/daily-orders/events.zstd"))["findings"]
    assert sorted(finding["evidence"]["execution_id"] for finding in findings) == [1, 3]


def test_requests_are_attributed_to_tables_of_every_format(lowtide_local, tmp_path):
    requests = [
        ("PUT", f"delta/_delta_log/{7:020}.json"),
        ("LIST", "delta/_delta_log/"),
        ("GET", "delta/day=1/part-0.parquet"),
        ("PUT", "ice/metadata/v2.metadata.json"),
        ("GET", "ice/metadata/snap-1-1-a.avro"),
        ("GET", "ice/data/day=1/a.parquet"),
        ("GET", "docs/metadata/notes.txt"),
    ]
    log = tmp_path / "access.log"
    log.write_text("".join(access_line(method, key) for method, key in requests))
    report = lowtide_local.json("requests", log)
    assert set(report["by_table"]) == {"s3://lake/delta", "s3://lake/ice"}
    for table in report["by_table"].values():
        kinds = {kind: each["requests"] for kind, each in table["by_path_kind"].items()}
        assert (table["commits"], kinds["timeline"], kinds["data"]) == (1, 2, 1)
    assert report["outside_tables"]["requests"] == 1
