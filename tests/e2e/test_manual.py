"""The README's examples run, and the manual's links lead somewhere."""

import re
import shlex

from lab import ROOT
from lab.tables import spark_table


def test_the_readmes_examples(lowtide, versioned_bucket):
    spark_table("v6_cow_untended").upload(versioned_bucket, "orders")
    before = set(versioned_bucket.sizes())
    lines = re.findall(
        r"^lowtide (?:audit|optimize|scan) .*", (ROOT / "README.md").read_text(), re.MULTILINE
    )
    applied = False
    for line in lines:
        words = shlex.split(line.replace("s3://lake", versioned_bucket.uri()), comments=True)
        lowtide(*words[1:])
        applied = applied or "--apply" in words
        assert bool(before - set(versioned_bucket.sizes())) == applied
    assert applied and (lowtide.home / "report.html").exists()


def test_links_name_files_that_exist():
    pages = [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]
    links = [
        (page, link)
        for page in pages
        for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    ]
    assert len(links) > 50
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []
