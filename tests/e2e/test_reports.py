"""The audit's other outputs: --baseline, --fail-over, --prometheus and --html."""

import html
import json
import re
import shutil
import subprocess

import pytest
from lab.logs import access_line
from lab.made_up_tables import write_table
from lab.program import Lowtide

GIB = 2**30
MARKUP_NAMES = ["<script>", '"><img src=x onerror=document.title=1>']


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
        ("--html nowhere/r.html", "--html: 'nowhere/r.html'"),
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


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    """The report on 2,000 tables, and its JSON."""
    home = tmp_path_factory.mktemp("page")
    for n in range(2000 - len(MARKUP_NAMES)):
        write_table(home / f"lake/table_{n}{'_long' * 30 * (n == 7)}", 1, 1, n * 2**20 + 1)
    for name in MARKUP_NAMES:
        write_table(home / "lake" / name, 1, 40, GIB)
    lines = (
        access_line("LIST", "<script>/.hoodie/", hour * 3600) * (hour + 1) for hour in range(24)
    )
    (home / "access").write_text("".join(lines))
    report = Lowtide(home).json("audit", "lake", "--access-logs", "access", "--html", "report.html")
    return home / "report.html", report


def test_the_page_is_one_small_file_with_the_totals(page):
    path, report = page
    text = path.read_text()
    assert len(text) < 2 * 2**20
    assert not re.search(r"<[^>]*\b(src|href)=|url\(|@import", text)
    assert text.count("<script") == 1
    for key in ("usd_per_month", "avoidable_usd_per_month"):
        assert f">${report['bill'][key]:.2f}<" in text


# Added to a copy of the page, it uses the page as a reader would and says what it saw.
PROBE = """<script>
const shown = selector => [...document.querySelectorAll(selector)].filter(e => e.checkVisibility());
const names = () => shown("#tables .row:not(.head)").map(row => row.firstChild.textContent);
const seen = {names: names(), images: document.images.length, title: document.title,
              columns: shown(".chart > div").map(column => column.offsetHeight)};
document.querySelector(".code button").click();
seen.selected = getSelection().toString();
search.value = "TABLE_1234";
search.dispatchEvent(new Event("input"));
seen.found = names();
search.value = "";
search.dispatchEvent(new Event("input"));
for (const details of document.querySelectorAll("details")) details.open = true;
seen.all = names().length;
seen.overflow = Math.max(...shown("body *").map(e => e.getBoundingClientRect().right)) - innerWidth;
seen.width = innerWidth;
parent.postMessage(JSON.stringify(seen), "*");
</script>"""


@pytest.fixture
def chromium(tmp_path):
    program = shutil.which("chromium") or pytest.skip("no chromium is on PATH")

    def run(*arguments):
        command = [
            program,
            "--headless",
            "--no-sandbox",
            "--disable-gpu",
            "--disable-background-networking",
            "--host-resolver-rules=MAP * ~NOTFOUND",
            f"--user-data-dir={tmp_path / 'profile'}",
        ]
        return subprocess.run(
            [*command, *arguments], capture_output=True, text=True, check=True, timeout=120
        ).stdout

    return run


def test_the_page_works_on_a_phone_and_a_desktop(page, chromium, tmp_path):
    # A frame can be narrower than the smallest window.
    widths = [360, 1200]
    frames = "".join(
        f'<iframe src="probed.html" width="{n}" height="800"></iframe>' for n in widths
    )
    (tmp_path / "probed.html").write_text(page[0].read_text() + PROBE)
    (tmp_path / "frames.html").write_text(
        '<pre id="out"></pre><script>onmessage = e => out.append(e.data + "\\n")</script>' + frames
    )
    dom = chromium("--virtual-time-budget=5000", "--dump-dom", (tmp_path / "frames.html").as_uri())
    answers = html.unescape(re.search(r'<pre id="out">(.*?)</pre>', dom, re.DOTALL).group(1))
    views = [json.loads(answer) for answer in answers.splitlines()]
    assert sorted(seen["width"] for seen in views) == widths
    for seen in views:
        assert sorted(seen["names"][:2]) == sorted(MARKUP_NAMES)
        assert (seen["images"], seen["title"][:8]) == (0, "lowtide:")
        assert (len(seen["names"]), seen["all"], seen["found"]) == (15, 2000, ["table_1234"])
        assert seen["overflow"] <= 0
        assert len(seen["columns"]) == 24 and seen["columns"] == sorted(set(seen["columns"]))
        assert seen["selected"].strip() == page[1]["findings"][0]["fix"]["command"]


def test_the_page_prints_on_a_few_sheets(page, chromium, tmp_path):
    chromium(f"--print-to-pdf={tmp_path / 'report.pdf'}", page[0].as_uri())
    assert 1 <= len(re.findall(rb"/Type /Page\b", (tmp_path / "report.pdf").read_bytes())) <= 4
