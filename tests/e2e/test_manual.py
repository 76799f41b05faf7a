"""The manual is true: its commands run as written, and its reference agrees with the program."""

import json
import re
from collections import defaultdict
from typing import get_args, get_type_hints

import generate_docs
import practice_lake
import pytest
import transcripts
from lab import ROOT, typed
from lab.program import PROGRAM
from lowtide import results

README = ROOT / "README.md"
REFERENCE = ROOT / "docs/reference"
PAGES = [README, ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


@pytest.fixture(scope="module")
def practice():
    with practice_lake.serving() as lake:
        yield lake


@pytest.mark.parametrize("page", [README, *transcripts.GUIDE], ids=lambda page: page.stem)
def test_a_page_works_as_written(practice, page):
    found = transcripts.differences(page, practice, practice_lake.environment())
    assert not found, f"{found}\nIf the program is right, run ./dev docs"


@pytest.mark.parametrize(
    ("shown", "printed", "matches"),
    [
        ("Deleted 3 files.\n", "Deleted\n   3 files.\n", True),
        ("Deleted 3 files.\n", "Deleted 4 files.\n", False),
        ("Deleted 3 files.\n", "Deleted 3 files.\nOne failed.\n", False),
        ("Deleted 3 files.\n", "One failed.\nDeleted 3 files.\n", False),
        ("a\n...\nc\n...\n", "a\nb\nc\n", True),
        ("...\nc\n...\na\n", "a\nb\nc\n", False),
        ("$20.00 until 2027-01-08\n", "$20.10 until 2031-05-01\n", True),
        ("$20.00\n", "$21.00\n", False),
        ("2.0 KiB\n", "2.0 MiB\n", False),
    ],
)
def test_only_times_elisions_and_rounding_may_differ(shown, printed, matches):
    assert transcripts.matches(shown, printed) == matches


def test_an_untrue_transcript_is_rewritten_around_its_elisions(practice):
    page = "```console\n$ printf '%s\\n' 'a 2' b c d\na {}\n...\nd\n```\n"
    env = practice_lake.environment()
    assert transcripts.replay(page.format(1), practice, env) == page.format(2)
    with pytest.raises(AssertionError, match="status 1"):
        transcripts.replay("```console\n$ false\n```\n", practice, env)


def test_the_guide_is_short():
    assert sum(len(page.read_text().split()) for page in transcripts.GUIDE) <= 10_000


def test_the_generated_reference_is_current():
    for page, text in generate_docs.generated(str(PROGRAM)).items():
        assert page.read_text() == text, "run ./dev docs"


def test_every_flag_that_a_page_names_exists(lowtide_local):
    commands = lowtide_local.json("completions", "bash")["commands"]
    flags = {flag["name"] for command in commands for flag in command["flags"]}
    of_others = {"help", "version", "transition-default-minimum-object-size"}
    for page in (page for page in PAGES if page.parent.name != "contributing"):
        named = re.findall(r"(?:`|lowtide [^`\n]* )--([a-z-]*[a-z])(?![\w-])", page.read_text())
        assert set(named) <= flags | of_others, page.name


def keys_of(hint, seen):
    """Each key that a type holds at any depth, with the class that declares it."""
    for part in get_args(hint):
        yield from keys_of(part, seen)
    if isinstance(hint, type) and issubclass(hint, results.Record) and hint not in seen:
        seen.add(hint)
        for name, field in get_type_hints(hint).items():
            if not name.startswith("_"):
                owner = next(c for c in hint.__mro__ if name in c.__annotations__)
                yield owner.__name__, name.removesuffix("_")
                yield from keys_of(field, seen)


def test_every_json_key_is_documented(lowtide_local):
    """conftest.py holds the real output in every test to the classes that this reads."""
    common, *sections = (REFERENCE / "json.md").read_text().split("\n## ")[1:]
    documentation = defaultdict(lambda: common)
    for command in lowtide_local.json("completions", "bash")["commands"]:
        if result := typed.class_of(command["name"].split()[0]):
            [section] = (s for s in sections if f"`{command['name']}`" in s.splitlines()[0])
            for key in keys_of(result, set()):
                documentation[key] += section
    assert len(documentation) > 500
    assert [
        key for key, text in documentation.items() if not re.search(rf"[`.]{key[1]}[`.]", text)
    ] == []


def test_the_evidence_of_findings_is_documented(practice):
    rows = (REFERENCE / "findings.md").read_text().partition("## Evidence")[2].splitlines()
    logs = "--access-logs s3://logs/s3/ --event-logs s3://logs/spark/ --queries-per-day 9999"
    with practice.visit(practice_lake.environment()) as place:
        command = f"lowtide audit --all-buckets --keep-commits 3 --catalog glue {logs} --json"
        findings = json.loads(transcripts.Shell(*place).run(command))["findings"]
    findings += [effect for finding in findings for effect in finding["effects"]]
    keys = {(f["id"], key) for f in findings if f["id"] != "cold-data" for key in f["evidence"]}
    assert len({name for name, _ in keys}) > 8
    assert [
        k for k in sorted(keys) if not any(f"`{k[0]}`" in r and f"`{k[1]}`" in r for r in rows)
    ] == []


def test_every_right_that_the_program_names_is_documented():
    sources = "".join(path.read_text() for path in (ROOT / "src").rglob("*.cpp"))
    action = r"\b(?:s3|glue|kms|iam|dynamodb):[A-Z]\w+"
    named = set(re.findall(action, sources))
    assert len(named) > 20
    assert named <= set(re.findall(action, (REFERENCE / "rights.md").read_text()))


def test_the_versions_are_those_that_are_tested():
    page, engines = (REFERENCE / "versions.md").read_text(), (ROOT / "dev").read_text()
    rows = re.findall(r"^\| \d \|.*\| ([\d., ]+) \|$", page, re.M)
    assert f"bundle_2.12:{{{','.join(rows).replace(' ', '')}}}" in engines
    for release in re.findall(r"(?:Iceberg|Delta Lake) ([\d.]+) on Spark", page):
        assert f":{release} " in engines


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
