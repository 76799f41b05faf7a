"""The audit's other outputs: --baseline, --fail-over and --prometheus."""

import re
import shutil

import pytest
from lab.logs import access_line
from lab.made_up_tables import write_table

GIB = 2**30


@pytest.fixture
def lake(tmp_path):
    """With --keep-commits 2, `orders` has 11 GiB to clean."""
    write_table(tmp_path / "lake/orders", partitions=2, commits=14, file_bytes=GIB)
    write_table(tmp_path / 'lake/a "b"\\\nc', partitions=1, commits=1, file_bytes=GIB)
    return tmp_path / "lake"


def test_fail_over_exits_4_only_above_the_avoidable_amount(lowtide_local, lake):
    audit = ("audit", lake, "--keep-commits", 2)
    report = lowtide_local.json(*audit, "--fail-over", "0.26")
    assert report["bill"]["avoidable_usd_per_month"] == pytest.approx(11 * 0.023)
    assert (
        "over the limit of $0.25" in lowtide_local(*audit, "--fail-over", "0.25", status=4).stdout
    )
    lowtide_local("audit", lake, "--keep-commits", 20, "--fail-over", 0)


def test_baseline_shows_what_changed(lowtide_local, lake, tmp_path):
    audit = ("audit", lake, "--keep-commits", 2)
    (tmp_path / "old.json").write_text(lowtide_local(*audit, "--json").stdout)
    same = lowtide_local.json(*audit, "--baseline", "old.json")["baseline"]
    assert same["usd_per_month"]["change"] == 0
    assert same["tables"] == same["classes"] == same["new_findings"] == same["notes"] == []

    shutil.rmtree(lake / "orders")
    write_table(lake / "returns", partitions=1, commits=5, file_bytes=GIB)
    (tmp_path / "access").write_text(access_line("LIST", "returns/.hoodie/") * 900)
    flags = (*audit, "--baseline", "old.json", "--access-logs", "access")
    changes = lowtide_local.json(*flags)["baseline"]
    assert changes["usd_per_month"]["change"] == pytest.approx(-10 * 0.023, abs=1e-4)
    assert [(t["uri"], t["status"]) for t in changes["tables"]] == [
        (f"{lake}/orders", "gone"),
        (f"{lake}/returns", "new"),
    ]
    assert [(f["id"], f["table"]) for f in changes["new_findings"]] == [
        ("uncleaned-files", f"{lake}/returns")
    ]
    assert [f["table"] for f in changes["resolved_findings"]] == [f"{lake}/orders"]
    assert "for storage alone" in changes["notes"][0]
    assert "(-$0.23)" in lowtide_local(*flags).stdout


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--baseline other.json", "other.json: not what 'lowtide audit --json' prints"),
        ("--baseline missing.json", "missing.json"),
        ("--html nowhere/r.html", "--html: cannot write 'nowhere/r.html'"),
        ("--fail-over lots", "--fail-over"),
    ],
)
def test_a_bad_flag_stops_the_audit(lowtide_local, lake, tmp_path, flags, cause):
    (tmp_path / "other.json").write_text('{"schema": 1, "location": 5}')
    assert cause in lowtide_local("audit", lake, *flags.split(), status=2).stderr


def test_prometheus_has_the_figures_of_the_json(lowtide_local, lake, tmp_path):
    report = lowtide_local.json("audit", lake, "--keep-commits", 2, "--prometheus", "m.prom")
    samples, metric = {}, None
    for line in (tmp_path / "m.prom").read_text().splitlines():
        if line.startswith("#"):
            metric = line.split()[2]
            continue
        name, labels, value = re.fullmatch(
            r'(\w+)\{((?:\w+="(?:[^"\\]|\\["\\])*",?)+)\} (\S+)', line
        ).groups()
        key = (name, *re.findall(r'="((?:[^"\\]|\\.)*)"', labels)[1:])
        assert name == metric and key not in samples
        samples[key] = float(value)
    assert samples["lowtide_usd_per_month", "storage"] == report["usd_per_month"]
    assert ("lowtide_usd_per_month", "requests") not in samples
    assert samples["lowtide_table_storage_bytes", f"{lake}/orders", "cleanable"] == 11 * GIB
    assert (samples["lowtide_findings", "waste"], samples["lowtide_findings", "danger"]) == (1, 0)
