"""The manual is true: its commands run as written, and its reference agrees with the program."""

import re

import generate_docs
import practice_lake
import pytest
import transcripts
from lab import ROOT
from lab.program import PROGRAM

README = ROOT / "README.md"
PAGES = [README, ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


@pytest.fixture(scope="module")
def practice():
    with practice_lake.serving() as lake:
        yield lake


@pytest.mark.parametrize("page", [README, *transcripts.GUIDE], ids=lambda page: page.stem)
def test_a_page_works_as_written(practice, page):
    found = transcripts.differences(page, practice, practice_lake.environment())
    assert not found, f"{found}\nIf the program is right, run ./dev docs"


def test_the_generated_reference_is_current():
    for page, text in generate_docs.generated(str(PROGRAM)).items():
        assert page.read_text() == text, "run ./dev docs"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_links_lead_somewhere():
    links = [
        (page, (page.parent / path).resolve() if path else page, anchor)
        for page in PAGES
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text())
    ]
    broken = [
        (page.name, target.name, anchor)
        for page, target, anchor in links
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []
    assert {target for page, target, _ in links if page == README} >= set(PAGES) - {README}
