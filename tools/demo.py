"""Retells Halodoc's article on a local MinIO. docs/demo.md gives the method."""

import argparse
import shutil
import tempfile
from pathlib import Path

from lab import ROOT, servers
from lab.buckets import Bucket
from story import spark_tables
from story.lakehouse import Scale
from story.plot import tell
from story.summary import summary

REPORTS = Path("build/demo")


def story() -> None:
    (ROOT / REPORTS).mkdir(parents=True, exist_ok=True)
    with servers.minio() as minio, tempfile.TemporaryDirectory(prefix="lowtide-demo-") as home:
        outcome = tell(Bucket.create(minio, "lake", versioned=True), Scale(), Path(home))
        for report in Path(home).glob("*.html"):
            shutil.copy(report, ROOT / REPORTS)
    print(f"\n# The audits as web pages: {REPORTS}/before.html and {REPORTS}/after.html\n")
    print(summary(outcome))


if __name__ == "__main__":
    demos = {"story": story, "loop": spark_tables.main}
    parser = argparse.ArgumentParser(prog="./dev demo")
    parser.add_argument("name", nargs="?", choices=list(demos), default="story")
    demos[parser.parse_args().name]()
