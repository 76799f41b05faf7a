"""The web pages of `audit` and `bill`, as Chromium shows and prints them."""

import json
import random
import re
import shutil
import zlib
from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest
from lab.bills import Line, write_part
from lab.browser import PAPER, chromium
from lab.buckets import Bucket
from lab.logs import access_line, event_log
from lab.made_up_tables import write_table
from lab.program import Lowtide

GIB = 2**30
DAY = 86400
MARKUP_NAMES = ["<script>", '"><img src=x onerror=document.title=1>']
LABEL = 'Made-up prices: a byte costs what "a MiB" does on AWS. </style><img src=x>'
USD_PER_BYTE = 0.023 / 1024


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    program = shutil.which("chromium") or pytest.skip("no chromium is on PATH")
    with chromium(program, tmp_path_factory.mktemp("profile")) as opened:
        yield opened


def put_troubled_lake(bucket, home):
    """`orders` has an abandoned upload that costs far more than the rest of it."""
    for name, commits in [("orders", 14), ("lost", 1), ("corrupt", 2), ("broken", 1)]:
        write_table(home / name, 1, commits, 70_001)
    next((home / "lost").glob("*/*.parquet")).unlink()
    max((home / "corrupt/.hoodie").glob("*.commit")).write_text("{")
    (home / "broken/.hoodie/hoodie.properties").write_text("")
    for name in ("orders", "lost", "corrupt", "broken"):
        bucket.upload(home / name, f"warehouse/{name}")
    bucket.abandon_upload("warehouse/orders/day=0/big.parquet", 6_000_000)
    bucket.put("exports/_temporary/0/part-0.csv", bytes(300_007))
    for key, size in [("raw/a.csv", 900_001), ("warehouse/orders/note", 400_003)]:
        bucket.put(key, bytes(size))
        bucket.delete(key)
    actions = {
        "raw/": {"NoncurrentVersionExpiration": {"NoncurrentDays": 3}},
        "warehouse/lost/": {"Expiration": {"Days": 90}},
    }
    rules = [
        {"ID": at, "Status": "Enabled", "Filter": {"Prefix": at}, **does}
        for at, does in actions.items()
    ]
    bucket.s3.put_bucket_lifecycle_configuration(
        Bucket=bucket.name, LifecycleConfiguration={"Rules": rules}
    )


@pytest.fixture(scope="module")
def troubled(moto, tmp_path_factory):
    """A page with more of everything than its first page has room for, and its JSON."""
    home = tmp_path_factory.mktemp("troubled")
    lake, feeds = Bucket.create(moto, versioned=True), Bucket.create(moto)
    put_troubled_lake(lake, home)
    teams = {"sales": "warehouse/*"}
    for n in range(8):
        feeds.put(f"feed_{n}/rows.csv", bytes(100_003 * (n + 1)))
        teams[f"team {n} with {'a very long name ' * n}"] = f"feed_{n}"
    (home / "lowtide.toml").write_text(
        "".join(f'[team."{name}"]\npaths = ["{path}"]\n' for name, path in teams.items())
    )
    prices = {"label": LABEL, "classes": {"STANDARD": {"gb_month": USD_PER_BYTE * GIB}}}
    (home / "prices.json").write_text(json.dumps(prices))
    with (home / "access").open("w") as log:
        for hour in range(4):
            listing = access_line("LIST", "warehouse/orders/.hoodie/", hour * 3600, lake.name)
            read = access_line("GET", "raw/a.csv", hour * 3600, lake.name)
            log.write(listing * 300 * (hour + 1) + read * 200)
    (home / "events").mkdir()
    for day in (0, 2):
        log = event_log(lake.uri("warehouse/orders"), 120, queries=2, tasks=30, second=day * DAY)
        (home / f"events/app-{day}").write_text("".join(log))
    run = Lowtide(home).on(moto)
    audit = ("audit", lake.uri(), feeds.uri(), "--prices", "prices.json", "--history", "past")
    audit += ("--keep-commits", 2, "--orphans-after", "0s")
    audit += ("--access-logs", "access", "--event-logs", "events")
    (home / "first.txt").write_text(run(*audit, status=1).stdout)
    (first,) = (home / "past").iterdir()
    month_ago = (datetime.now(UTC) - timedelta(30)).strftime("%Y-%m-%dT%H:%M:%S.000Z")
    first.write_text(json.dumps(json.loads(first.read_text()) | {"time": month_ago}))
    feeds.put("feed_0/more.csv", bytes(777_777))
    report = run.json(*audit, "--html", "page.html", status=1)
    for bucket in (lake, feeds):
        bucket.empty()
        bucket.s3.delete_bucket(Bucket=bucket.name)
    return home / "page.html", report


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """A page of 10,000 tables and folders, and its JSON. Most cost under a cent."""
    home = tmp_path_factory.mktemp("large")
    sizes = random.Random(1)
    for name in MARKUP_NAMES:
        write_table(home / "lake" / name, 1, 40, 10 * GIB)
    for n in range(208):
        write_table(home / f"lake/table_{n}{'_long' * 30 * (n == 7)}", 1, 4, sizes.randrange(GIB))
    for n in range(9790):
        folder = home / f"lake/{'odd' if n % 2 else 'even'}_{n}"
        folder.mkdir()
        with (folder / "rows.csv").open("wb") as file:
            file.truncate(sizes.randrange(GIB // (3 if n % 2 else 6)))
    (home / "lowtide.toml").write_text(
        '[team.odd]\npaths = ["odd_*"]\n[team.even]\npaths = ["even_*"]\n'
    )
    report = Lowtide(home).json("audit", "lake", "--keep-commits", 1, "--html", "page.html")
    shutil.rmtree(home / "lake")
    return home / "page.html", report


def cents(text):
    if text == "\N{EN DASH}":
        return 0
    assert re.fullmatch(r"[-+]?\$\d{1,3}(,\d{3})*\.\d\d", text), text
    return int(re.sub(r"[^-\d]", "", text))


def texts(browser, selector):
    """What is shown of each element."""
    return browser.evaluate(
        f"[...document.querySelectorAll({json.dumps(selector)})]"
        ".filter(e => e.checkVisibility()).map(e => e.innerText.trim())"
    )


def rows(browser, section):
    """The rows that are shown, without the total."""
    head = texts(browser, f"{section} th")
    cells = texts(browser, f"{section} tbody td")
    return [
        dict(zip(head, cells[n : n + len(head)], strict=True))
        for n in range(0, len(cells), len(head))
    ]


SHOWN_TABLES = """[...document.querySelectorAll("table:has(tfoot)")].map(table => [...table.rows]
  .filter(row => row.checkVisibility())
  .map(row => [...row.cells].map(cell => cell.innerText.trim())))"""
# A box that is too small for its amount shows it when pointed at.
PLOTS = """[...document.querySelectorAll(".plot")]
  .map(plot => [...plot.querySelectorAll("b")].map(b => b.textContent))"""


def check_tables_add_up(browser):
    """Down each column of dollars, and across the parts of each cost. Returns how many columns."""
    columns = 0
    for *body, total in browser.evaluate(SHOWN_TABLES):
        head = [] if "$" in "".join(body[0]) else body.pop(0)
        for column, text in enumerate(total):
            if "$" in text:
                assert sum(cents(row[column]) for row in body) == cents(text), (head, column)
                columns += 1
        parts = {"Storage", "Requests", "Spark", "Athena", "Transfer", "Other"} & set(head)
        for row in [*body, total] if parts else []:
            cells = dict(zip(head, row, strict=True))
            cost = cents(cells.get("A month") or cells["Cost"])
            assert sum(cents(cells[part]) for part in parts) == cost, cells
            assert cents(cells.get("Can be saved", "$0.00")) <= max(cost, 0), cells
    return columns


def totals(browser, section):
    return [cents(text) for text in texts(browser, f"{section} tfoot td") if "$" in text]


def check_page_adds_up(browser, report):
    bill, saved, *due, after = map(cents, texts(browser, ".equation b"))
    assert bill == round(100 * report["bill"]["usd_per_month"])
    assert saved == round(100 * report["bill"]["avoidable_usd_per_month"])
    assert bill - saved - sum(due) == after
    assert [cents(text) for text in texts(browser, "h1 b")] == [bill, saved]
    for section in ("#owners", "#teams", "#tables"):
        assert totals(browser, section)[-2:] == [bill, saved]
    assert sum(map(cents, texts(browser, "#savings tbody .n"))) == saved
    assert sum(map(cents, texts(browser, "#bill tbody .n"))) == bill
    assert totals(browser, "#storage") == [cents(texts(browser, "#bill tbody .n")[0])]
    cards = [cents(text.split()[0]) for text in texts(browser, ".finding h3 b")]
    assert sum(cards) == saved
    assert set(totals(browser, ".finding")) <= set(cards)
    plots = browser.evaluate(PLOTS)
    assert sum(cents(plot[0]) for plot in plots) == bill
    assert all(sum(map(cents, tiles)) == cents(whole) for whole, *tiles in plots)
    assert check_tables_add_up(browser) >= 8


def test_every_total_adds_up(browser, troubled):
    path, report = troubled
    browser.open(path)
    check_page_adds_up(browser, report)
    assert len(texts(browser, ".equation b")) == 4
    storage, requests, spark, *rest = totals(browser, "#tables")
    assert totals(browser, "#locations") == [storage, requests, spark, *rest]
    assert [cents(text) for text in texts(browser, "#bill tbody .n")] == [storage, requests, spark]
    assert (totals(browser, "#trend"), totals(browser, "#requests")) == ([storage], [requests])

    # Each figure is also near its true value, which adding up does not show.
    teams = {name.strip(): team["bill"] for name, team in report["teams"].items()}
    for row in rows(browser, "#teams"):
        team = teams[row["Team"]]
        assert abs(cents(row["Can be saved"]) - 100 * team["avoidable_usd_per_month"]) < 1
    by_title = Counter()
    for finding in report["findings"]:
        by_title[finding["title"]] += 100 * (finding["usd_per_month"] or 0)
    savings = texts(browser, "#savings tbody:not(.others) .n")
    for title, text in zip(texts(browser, "#savings a"), savings, strict=True):
        assert abs(cents(text) - by_title[title]) < 1, title


def test_a_table_counts_its_abandoned_upload_as_avoidable(browser, troubled):
    path, report = troubled
    (orders,) = (table for table in report["tables"] if table["uri"].endswith("/orders"))
    waste = ("incomplete_uploads", "noncurrent", "delete_markers", "cleanable")
    assert orders["storage"]["incomplete_uploads"]["usd_per_month"] == pytest.approx(
        134.77, abs=0.01
    )
    assert orders["avoidable_usd_per_month"] == pytest.approx(
        sum(orders["storage"][each]["usd_per_month"] for each in waste)
    )
    parts = report["tables"] + report["datasets"] + report["deleted_tables"]
    assert sum(part["avoidable_usd_per_month"] for part in parts) == pytest.approx(
        report["avoidable_usd_per_month"]
    )
    browser.open(path)
    (row,) = (row for row in rows(browser, "#tables") if row["Table or folder"].endswith("orders"))
    assert abs(cents(row["Can be saved"]) - 100 * orders["bill"]["avoidable_usd_per_month"]) < 1


def test_the_text_takes_what_is_due_from_the_whole_bill(troubled):
    path, report = troubled
    text = " ".join(path.with_name("first.txt").read_text().split())
    headline = re.search(r"The bill is about (.*?) of it", text)[1]
    bill, *parts, _ = map(cents, re.findall(r"\$[\d.]*\d", headline))
    assert len(parts) == 3 and sum(parts) == bill
    after = cents(re.search(r"That alone lowers the bill to (\S+)", text)[1])
    assert abs(bill - 100 * report["due"]["usd_per_month"] - after) < 1


def pages(pdf):
    """Counts them, and fails if one has little more than its footer."""
    contents = re.findall(rb"/Contents (\d+) 0 R", pdf)
    for number in contents:
        stream = pdf.split(b"\n%s 0 obj" % number)[1].split(b"stream\n", 1)[1]
        assert zlib.decompressobj().decompress(stream).count(b"BT\n") > 3
    return len(contents)


def test_the_first_page_prints_on_one_sheet(browser, troubled):
    browser.open(troubled[0])
    assert texts(browser, ".notice") == [LABEL]
    assert browser.evaluate("document.images.length") == 0
    (first_page,) = texts(browser, "#summary")
    assert re.search(r"incomplete.*dangers to data.*Also: .*By team.*Growth", first_page, re.DOTALL)
    assert not any(finding["id"] in first_page for finding in troubled[1]["findings"])
    assert 2 <= pages(browser.pdf("A4")) <= 8
    browser.evaluate("detail.remove()")
    assert [pages(browser.pdf(paper)) for paper in PAPER] == [1, 1]


# The amounts that are on more than one line or stick out of their box, and the page's overflow.
MISFITS = r"""{
  const misfits = [], walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  for (let node; node = walker.nextNode();) {
    const parent = node.parentElement, range = new Range();
    if (!/^[-+]?[$][\d,.]+$/.test(node.data.trim()) || !parent.checkVisibility()) continue;
    range.selectNode(node);
    const lines = range.getClientRects();
    const box = parent.closest("td, div, h1, a").getBoundingClientRect();
    if (lines.length > 1 || lines[0].right > Math.min(box.right, innerWidth) + 1)
      misfits.push(node.data);
  }
  [misfits, document.documentElement.scrollWidth - innerWidth]
}"""


@pytest.mark.parametrize("width", [360, 390, 1200])
def test_no_amount_breaks_and_nothing_overflows(browser, troubled, width):
    browser.open(troubled[0], width)
    assert browser.evaluate(MISFITS) == [[], 0]


def test_text_has_contrast_in_light_and_dark(browser, troubled):
    least_contrast = r"""{
      const luminance = colour => colour.match(/[\d.]+/g).slice(0, 3)
        .map(c => ((c / 255 + 0.055) / 1.055) ** 2.4)
        .reduce((sum, c, i) => sum + c * [0.2126, 0.7152, 0.0722][i], 0.05);
      const own = e => getComputedStyle(e).backgroundColor;
      const paper = e => own(e).startsWith("rgba") ? paper(e.parentElement) : own(e);
      const ratios = [...document.querySelectorAll("a, b, p, td, th, span, small, h2, button, pre")]
        .map(e => luminance(getComputedStyle(e).color) / luminance(paper(e)));
      [luminance(paper(document.body)) < 0.5, Math.min(...ratios.map(r => Math.max(r, 1 / r)))]
    }"""
    for dark in (False, True):
        browser.open(troubled[0], dark=dark)
        is_dark, least = browser.evaluate(least_contrast)
        assert is_dark == dark and least >= 4.5


def test_the_page_is_one_small_file(large):
    text = large[0].read_text()
    assert len(text) < 5 * 2**20
    assert not re.search(r'<[^>]*\b(src="|href="[^#])|url\(|@import', text)
    assert text.count("<script") == 1


def test_ten_thousand_rows_sort_and_filter_by_keyboard(browser, large):
    path, report = large
    browser.open(path)
    check_page_adds_up(browser, report)
    assert browser.evaluate("[document.images.length, document.title.slice(0, 8)]") == [
        0,
        "lowtide:",
    ]
    # Rounded one by one, the rows of `even` would all be $0.00.
    teams = {row["Team"]: cents(row["A month"]) for row in rows(browser, "#teams")}
    assert abs(teams["even"] - 100 * report["teams"]["even"]["usd_per_month"]) < 1

    assert texts(browser, ".tile span")[-2:] == ["4,895 smaller"] * 2

    def names():
        return [row["Table or folder"] for row in rows(browser, "#tables")]

    assert (sorted(names()[:2]), names()[20:]) == (sorted(MARKUP_NAMES), ["9,980 more"])
    browser.evaluate("document.querySelector('#tables input').focus()")
    browser.type("ODD_")
    assert texts(browser, "#tables [role=status]") == ["4,895 of 10,000 match"]
    assert totals(browser, "#tables")[0] == teams["odd"]
    for heading, key, reverse in [("Table or folder", "n", False), ("Size", "bytes", True)]:
        for _ in range(9):
            if browser.evaluate("document.activeElement.innerText") != heading:
                browser.press("Tab")
        browser.press("Enter")
        odd = [
            {"n": int(found[1]), "bytes": folder["storage"]["other"]["bytes"]}
            for folder in report["datasets"]
            if (found := re.search(r"/odd_(\d+)$", folder["uri"]))
        ]
        odd.sort(key=lambda each: each[key], reverse=reverse)
        assert names() == [f"odd_{each['n']}" for each in odd[:20]] + ["4,875 more"]
    browser.evaluate("document.querySelector('#tables .scroll + p button').click()")
    assert len(names()) == 121
    check_tables_add_up(browser)

    browser.evaluate("document.querySelector('.tile[data-find=\"<script>\"]').focus()")
    browser.press("Enter")
    assert names() == ["<script>"]
    browser.evaluate("document.querySelector('.code button').click()")
    assert (
        browser.evaluate("getSelection().toString().trim()")
        == report["findings"][0]["fix"]["command"]
    )


def test_it_reads_and_adds_up_without_scripts(browser, large):
    path, report = large
    browser.open(path, scripts=False)
    assert texts(browser, "button") == []
    assert texts(browser, ".finding .others td")[0] == "208 more"
    check_page_adds_up(browser, report)
    browser.evaluate("document.querySelector('#health .unfold input').click()")
    assert len(texts(browser, "#health tbody tr")) == 210
    assert (
        browser.evaluate("document.querySelectorAll('#tables tbody:not(.others) tr').length")
        == 10_000
    )


def test_the_page_of_the_bill_adds_up(browser, lowtide_local, tmp_path):
    usages = ("TimedStorage-ByteHrs", "Requests-Tier1", "DataTransfer-Out-Bytes")
    lines = [Line(usage, cost=1.004 + n, resource=f"b{n}") for n in range(30) for usage in usages]
    lines.append(Line("", cost=-7.777, resource="", line_type="Credit"))
    lowtide_local("bill", write_part(tmp_path / "bill.csv", lines), "--html", "bill.html")
    browser.open(tmp_path / "bill.html")
    assert check_tables_add_up(browser) == 6
    s3 = round(100 * sum(line.cost for line in lines))
    assert totals(browser, "main") == [s3, s3, 46512, 46512, 46512, -778]
    browser.resize(390)
    assert browser.evaluate(MISFITS) == [[], 0]


def test_the_text_says_which_avoidable_it_means(troubled):
    path, _ = troubled
    text = path.with_name("first.txt").read_text()
    assert "Avoidable in all" in text and "Avoidable storage" in text
    assert not re.search(r"Avoidable(?! in all| storage)", text)
