"""The package gives what the program does."""

import inspect
import json
import os
import pickle
import re
import signal
import subprocess
import sys
import threading
import time
from datetime import timedelta
from typing import get_args, get_type_hints

import lowtide as lt
import pyarrow as pa
import pytest
from lab import ROOT, bills, servers, typed
from lab.lakes import comparable, write_access_logs
from lab.tables import spark_table

TENDING = {"keep_commits": 2, "writers": "paused", "timeline_zone": "UTC"}


def test_an_audit_is_the_commands(lowtide_local, orders):
    report = lt.audit(orders.parent, keep_commits=2)

    expected = lowtide_local.json("audit", orders.parent, "--keep-commits", 2)
    assert comparable(json.loads(report.to_json())) == comparable(expected)
    assert report.requests.total == expected["requests"]["total"]
    assert report.storage["cleanable"].bytes == expected["storage"]["cleanable"]["bytes"] > 0
    assert report.tables[0].retention.source == "flags"
    assert report.findings[0].fix.command == expected["findings"][0]["fix"]["command"]
    assert pickle.loads(pickle.dumps(report)) == report
    assert "Expired table history" in repr(report)


def test_several_locations_with_teams_and_a_history(orders, tmp_path):
    both = [orders.parent, spark_table("v8_cow_untended").copy_to(tmp_path / "other/returns")]
    (tmp_path / "lowtide.toml").write_text('[team.sales]\npaths = ["orders"]\n')
    first = lt.audit(both, keep_commits=2, history="past", csv="rows.csv", fail_on_danger=True)
    done = lt.optimize(both, only="clean", apply=True, **TENDING)
    report = lt.audit(both, keep_commits=2, history="past")

    assert done.locations == [each.location for each in report.locations] == list(map(str, both))
    assert first.teams["sales"].storage["cleanable"].bytes == done.by_location[str(both[0])].bytes
    assert report.history[1].savings_usd_per_month == pytest.approx(done.usd_per_month)
    [plan] = report.applied_plans
    assert plan.found[0].savings_usd_per_month == pytest.approx(plan.predicted_usd_per_month)
    with pytest.raises(lt.UsageError, match="all_buckets"):
        lt.audit()


def test_optimize_changes_nothing_until_applied(orders):
    before = set(orders.rglob("*.parquet"))
    job = {"hoodie.cleaner.commits.retained": 2}
    plan = lt.optimize(orders, hudi_config=job)
    assert not plan.applied and set(orders.rglob("*.parquet")) == before

    done = lt.optimize(orders, hudi_config=job, writers="paused", timeline_zone="UTC", apply=True)

    (clean,) = [step for step in done.steps if step.step == "clean"]
    assert (
        {orders / path for path in clean.delete} == before - set(orders.rglob("*.parquet")) != set()
    )
    assert lt.audit(orders, keep_commits=2).storage["cleanable"].bytes == 0


def test_a_plan_is_a_value_that_can_be_applied_later(orders):
    before = set(orders.rglob("*.parquet"))
    job = {"hoodie.cleaner.commits.retained": 3}
    plan = pickle.loads(pickle.dumps(lt.optimize(orders, hudi_config=job, only="clean")))
    job["hoodie.cleaner.commits.retained"] = 1
    assert "--plan" not in repr(plan) and "Saved" not in repr(plan)
    with pytest.raises(lt.RefusedError, match="writers"):
        plan.apply()
    with pytest.raises(lt.RefusedError):
        plan.apply(hudi_config=job, writers="paused", timeline_zone="UTC")

    done = plan.apply(writers="paused", timeline_zone="UTC")

    gone = before - set(orders.rglob("*.parquet"))
    assert done.applied and {orders / path for path in plan.steps[0].delete} == gone != set()
    with pytest.raises(lt.UsageError, match="not a plan"):
        done.apply()


@pytest.mark.parametrize("at_once", [True, False])
def test_the_program_applies_a_plan_that_was_made_with_a_dict(lowtide_local, orders, at_once):
    job = {"hoodie.cleaner.commits.retained": 2, "hoodie.aws.secret.key": "made-up"}
    plan = lt.optimize(orders, hudi_config=job, only="clean", save="p.json" if at_once else None)
    if not at_once:
        plan.save("p.json")
    assert "made-up" not in (lowtide_local.home / "p.json.hudi-config.json").read_text()

    paused = ("--writers", "paused", "--timeline-zone", "UTC")
    done = lowtide_local.json("optimize", orders, "--plan", "p.json", *paused, "--apply")

    assert done["steps"][0]["delete"] == plan.steps[0].delete != []


def test_a_misspelt_attribute_is_an_error_for_a_type_checker(tmp_path):
    code = "import lowtide\nreveal_type(lowtide.audit('.').tables[0].storage['live'].bytes)\n"
    (tmp_path / "use.py").write_text(code + "lowtide.audit('.').findngs\nlowtide.audti\n")
    flags = ["--python-version=3.10", "--ignore-missing-imports", "--no-site-packages"]
    env = os.environ | {"MYPYPATH": str(ROOT / "python"), "PYTHONPATH": ""}
    said = subprocess.run(
        ["mypy", *flags, "use.py"], env=env, capture_output=True, text=True
    ).stdout
    assert re.search(r'Revealed type is "(builtins.)?int"', said), said
    assert '"findngs"' in said and '"audti"' in said and "Found 2 errors" in said, said


def test_keywords_are_the_commands_flags(lowtide_local):
    functions = {name.replace("_", " "): getattr(lt, name) for name in lt.__all__ if name.islower()}
    functions |= {name: f for name, f in vars(lt.Table).items() if not name.startswith("_")}
    functions["scan"] = functions["explain"]
    commands = re.findall(
        r"^  ([a-z]+) ", lowtide_local("--help").stdout.split("To start:")[0], re.MULTILINE
    )
    commands = set(commands) - {"lifecycle", "completions"} | {
        f"lifecycle {c}" for c in ("show", "check", "plan")
    }
    assert len(commands) == 24
    for command in commands:
        help_text = lowtide_local(*command.split(), "--help").stdout
        flags = set(re.findall(r"^ +--([a-z-]+)", help_text, re.MULTILINE))
        (keywords,) = get_args(get_type_hints(functions[command])["keywords"])
        names = keywords.__optional_keys__ | inspect.signature(functions[command]).parameters.keys()
        names -= {"self", "location", "rows", "keywords", "progress"}
        assert {name.replace("_", "-") for name in names} == flags - {
            "json",
            "output",
            "spreadsheet",
            "explain",
        }, command
        assert f"Example:\n  lowtide {command} " in help_text


def test_results_have_what_their_types_say(s3, versioned_bucket, tmp_path):
    table = lt.Table(spark_table("v9_mor_untended").upload(versioned_bucket))
    lake, paused = (
        versioned_bucket.uri(),
        {"writers": "paused", "timeline_zone": "UTC", "apply": True},
    )
    results = [
        lt.audit(lake, keep_commits=1),
        lt.optimize(lake),
        lt.doctor(lake, requester_pays=True),
        lt.lifecycle_show(lake),
        lt.lifecycle_check(lake),
        lt.lifecycle_plan(lake, export="terraform"),
        lt.requests(write_access_logs(tmp_path / "logs", 3)),
        lt.jobs(ROOT / "tests/logs"),
        lt.bill(bills.write_part(tmp_path / "bill.csv", [bills.Line()])),
        lt.audit(lake, bill=tmp_path / "bill.csv"),
        table.explain("day = '2026-01-01'"),
        table.compact(**paused),
        table.cluster(sort_by=["ts"], target_size="64MB", **paused),
        table.restore(to=table.timeline().instants[-2].time, **paused),
        table.savepoint(create="latest", **paused),
        table.savepoint(),
        table.clean(keep_commits=1, **paused),
        table.archive(keep_commits=1, **paused),
        table.rollback(dead_after=timedelta(hours=1)),
        table.index(build=["files", "column_stats"], **paused),
        table.index(),
        table.undelete(),
        table.timeline(archived=True),
        table.verify(deep=True),
        lt.purge(lake, noncurrent_days=0, apply=True),
        lt.Table("new").upsert(pa.table({"id": [1]}), key="id"),
    ]
    for result in results:
        assert result.ok and repr(result)
        name = {"Write": "upsert", "Explanation": "scan"}.get(type(result).__name__)
        assert typed.faults(name or type(result).__name__, result.to_dict()) == set()
        assert result.to_dict().keys() <= vars(result).keys()
    assert "aws_s3_bucket_lifecycle_configuration" in results[5].to_json()
    assert {index.name for index in table.index().indexes} >= {"files", "column_stats"}


def test_a_notebook_shows_names_as_text(tmp_path):
    spark_table("v6_cow_untended").copy_to(tmp_path / "lake/<img src=x>")
    shown = lt.audit("lake")._repr_html_() + lt.Table("lake/<img src=x>").scan()._repr_html_()
    assert shown.count("&lt;img src=x&gt;") >= 2 and "<img" not in shown


def test_each_exit_status_has_its_exception(orders):
    table = lt.Table(orders)
    with pytest.raises(lt.RefusedError, match="give writers paused"):
        table.clean(keep_commits=2, timeline_zone="UTC", apply=True)
    with pytest.raises(lt.FoundError) as over:
        lt.audit(orders, keep_commits=2, fail_over=0)
    assert over.value.status == 4 and over.value.result.avoidable_usd_per_month > 0

    for file in orders.glob("2026-01-01/*.parquet"):
        file.write_bytes(bytes(file.stat().st_size))
    with pytest.raises(lt.FailedError, match="2026-01-01/"):
        table.scan().to_arrow()
    found = table.verify(deep=True)
    assert found.status == 4 and found.findings[0].severity == "danger"
    with pytest.raises(lt.FoundError):
        found.check()


class Exports:
    def __init__(self, value):
        self.value = value

    def __arrow_c_stream__(self, requested_schema=None):
        return self.value


def used_stream():
    stream = Exports(pa.table({"id": [1]}).__arrow_c_stream__())
    pa.table(stream)
    return stream


@pytest.mark.parametrize(
    ("call", "named"),
    [
        (lambda t: lt.audit(None), "LOCATION"),
        (lambda t: lt.audit("a\0b"), "LOCATION"),
        (lambda t: lt.audit("\udc80"), "location"),
        (lambda t: lt.audit("nowhere"), "nowhere"),
        (lambda t: lt.audit(".", keep_comits=3), "keep_comits"),
        (lambda t: lt.audit(".", apply=True), "apply"),
        (lambda t: lt.audit(".", keep_commits=0), "keep_commits"),
        (lambda t: lt.audit(".", keep_commits=10**40), "keep_commits"),
        (lambda t: lt.audit(".", keep_commits=[1, 2]), "keep_commits"),
        (lambda t: lt.audit(".", fail_over=float("nan")), "fail_over"),
        (lambda t: lt.audit(".", html=True), "html"),
        (lambda t: lt.audit(".", include=[]), "include"),
        (lambda t: lt.audit(".", progress="yes"), "progress"),
        (lambda t: lt.Table(".", apply=True), "apply"),
        (lambda t: t.clean(apply="no"), "apply"),
        (lambda t: t.rollback(dead_after=timedelta(hours=-1)), "dead_after"),
        (lambda t: t.scan(where="custmer = 'x'"), "where"),
        (lambda t: t.scan(where=""), "where"),
        (lambda t: t.scan(where="(" * 100_000), "where"),
        (lambda t: t.scan(columns=["nope"]), "columns"),
        (lambda t: t.scan(columns=[object()]), "columns"),
        (lambda t: t.scan(limit=-1), "limit"),
        (lambda t: t.scan(as_of="then"), "as_of"),
        (lambda t: t.scan(apply=True), "apply"),
        (lambda t: t.dataset().to_table(filter="ts > 1"), "filter"),
        (lambda t: t.upsert(None), "rows"),
        (lambda t: t.upsert([{"id": 1}]), "rows"),
        (lambda t: t.upsert(Exports(None)), "rows"),
        (lambda t: t.upsert(Exports(7)), "rows"),
        (lambda t: t.upsert(Exports(pa.schema([]).__arrow_c_schema__())), "rows"),
        (lambda t: t.upsert(used_stream()), "Arrow stream"),
        (lambda t: t.upsert(Exports(pa.chunked_array([[1]]).__arrow_c_stream__())), "Arrow stream"),
    ],
)
def test_a_wrong_argument_is_named(orders, call, named):
    with pytest.raises(lt.UsageError, match=named):
        call(lt.Table(orders))


def test_a_long_call_lets_threads_run_and_tells_its_progress(monkeypatch):
    ticks, lines, done = [], [], threading.Event()

    def tick():
        while not done.wait(0.01):
            ticks.append(len(lines))

    with servers.synthetic(5000, latency_ms=150) as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        threading.Thread(target=tick).start()
        report = lt.audit("s3://lake", progress=lines.append)
        done.set()
    assert report.storage["other"].objects == 5000
    assert len(set(ticks)) > 1 and lines[0].startswith("listed ")


def interrupt(lowtide, code, once):
    """Runs `code`, and presses Ctrl-C `once` that is true."""
    command = [sys.executable, "-c", f"import lowtide, pyarrow as pa\n{code}"]
    with subprocess.Popen(command, env=lowtide.env, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not once():
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
        assert process.communicate()[1].splitlines()[-1] == "KeyboardInterrupt"


def test_ctrl_c_leaves_the_table_whole_and_unlocked(s3, lowtide, bucket):
    table = lt.Table(bucket.uri("t"))
    table.upsert(pa.table({"id": [1], "v": [1]}), key="id")
    s3.set(latency=300)

    code = f"lowtide.Table({table.location!r}).upsert(pa.table({{'id': [1], 'v': [2]}}))"
    interrupt(
        lowtide,
        code,
        lambda: (
            sum(
                key.endswith("commit.requested")
                for key in bucket.sizes("t/.hoodie")
                if "/" not in key
            )
            == 2
        ),
    )

    s3.reset()
    assert table.scan(columns="v").to_arrow().to_pylist() == [{"v": 1}]
    assert json.loads(bucket.get("t/.hoodie/.locks/table_lock.json"))["expired"]
    assert len(table.upsert(pa.table({"id": [1], "v": [3]})).rolled_back) == 1
    assert table.verify(deep=True).ok


def test_ctrl_c_stops_another_librarys_read(s3, lowtide, bucket, tmp_path):
    uri = spark_table("v6_cow_untended").upload(bucket)
    s3.set(latency=800)
    code = f"scan = lowtide.Table({uri!r}).scan(); open({str(tmp_path / 'planned')!r}, 'w')\n"
    code += "try: pa.RecordBatchReader.from_stream(scan).read_all()\n"
    code += "except OSError: open('stopped', 'w'); __import__('time').sleep(0)"

    def reading():
        return (tmp_path / "planned").exists() and not time.sleep(0.15)

    interrupt(lowtide, code, reading)
    assert (tmp_path / "stopped").exists()


def test_importing_loads_nothing_heavy():
    code = (
        "import lowtide, sys; print({'pyarrow', 'pyspark', 'lowtide._native'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_the_versions_agree(lowtide_local):
    assert lowtide_local("--version").stdout == f"lowtide {lt.__version__}\n"


def test_cold_data_has_a_typed_plan(tmp_path):
    file = tmp_path / "lake/raw/dt=1/a.csv"
    file.parent.mkdir(parents=True)
    file.write_bytes(bytes(2**20))
    os.utime(file, (0, 0))
    (tmp_path / "stack.yaml").write_text("Resources: {Lake: {Type: 'AWS::S3::Bucket'}}")

    tier = lt.lifecycle_plan("lake", tier=True, rules="stack.yaml", resource="Lake").tier

    assert [(move.storage_class, move.files) for move in tier.moves] == [("INTELLIGENT_TIERING", 1)]
