"""Auditing and tending one Hudi table of very many files in a local folder, beside `find`.

usage: ./dev bench large_table [FILES [FOLDER]]

The table is made up. It has the properties, the schema and the write statistics of a Spark-written
one, and 900 commits that write each file group ten times in all. The data files are hard links to
a few files of one row. A table in FOLDER is kept for the next run: only a copy of it is changed.
"""

import datetime
import io
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pyarrow.parquet as pq
from lab.measure import Measurement, Scorecard, measure
from lab.program import Lowtide
from lab.tables import spark_table

MILLION = 1_000_000
COMMITS = 900
KEPT_COMMITS = 10
VERSIONS = 10
GROUPS_PER_PARTITION = 100
LINKS_PER_FILE = 30_000  # ext4 allows 65,000, and a copy doubles them.
APPLY = ("--writers", "paused", "--timeline-zone", "UTC", "--apply", "--json")


def make_table(root: Path, files: int) -> None:
    source = spark_table("v6_cow_untended").table
    (root / ".hoodie").mkdir(parents=True)
    (root / ".hoodie/hoodie.properties").write_bytes(
        (source / ".hoodie/hoodie.properties").read_bytes()
    )
    template = json.loads(min(source.glob(".hoodie/*.commit")).read_text())
    stat = next(iter(template["partitionToWriteStats"].values()))[0]
    one_row = io.BytesIO()
    pq.write_table(
        pq.read_table(source / stat["path"]).slice(0, 1).replace_schema_metadata(), one_row
    )
    content = one_row.getvalue()
    own = {"fileId": "<id>", "path": "<path>", "partitionPath": "<partition>"}
    stat_text = json.dumps(stat | own | {"fileSizeInBytes": len(content)}, indent=2)
    stat_text = stat_text.replace("\n", "\n    ")
    commit_text = json.dumps(template | {"partitionToWriteStats": "<stats>"}, indent=2)
    groups = files // VERSIONS
    start = datetime.datetime.now(datetime.UTC) - datetime.timedelta(days=366)
    linked = ""
    for n in range(COMMITS):
        instant = f"{start + datetime.timedelta(days=365 * n / COMMITS):%Y%m%d%H%M%S}000"
        stats: dict[str, list[str]] = {}
        for i in range(n * files // COMMITS, (n + 1) * files // COMMITS):
            group = i % groups
            partition = f"day-{group // GROUPS_PER_PARTITION:05d}"
            file_id = f"{group * 2654435761 % 2**32:08x}-0000-4000-8000-{group:012x}-0"
            path = f"{partition}/{file_id}_0-1-1_{instant}.parquet"
            if i < groups and group % GROUPS_PER_PARTITION == 0:
                (root / partition).mkdir()
                marker = f"commitTime={instant}\npartitionDepth=1\n"
                (root / partition / ".hoodie_partition_metadata").write_text(marker)
            if i % LINKS_PER_FILE == 0:
                linked = f"{root}/{path}"
                Path(linked).write_bytes(content)
            else:
                os.link(linked, f"{root}/{path}")
            text = stat_text.replace("<id>", file_id).replace("<path>", path)
            stats.setdefault(partition, []).append(text.replace("<partition>", partition))
        lists = (f'"{name}": [{", ".join(texts)}]' for name, texts in stats.items())
        commit = commit_text.replace('"<stats>"', "{" + ", ".join(lists) + "}")
        (root / f".hoodie/{instant}.commit.requested").touch()
        (root / f".hoodie/{instant}.inflight").touch()
        (root / f".hoodie/{instant}.commit").write_text(commit)


def names(root: Path, pattern: str) -> list[str]:
    return [path.name for path in root.glob(pattern)]


def check_audit(run: Measurement, files: int, retained: int) -> None:
    classes = run.json()["tables"][0]["storage"]
    live = files // VERSIONS
    counts = [classes[name]["objects"] for name in ("live", "retained", "cleanable", "orphaned")]
    assert counts == [live, retained, files - live - retained, 0], counts


def main(files: int, folder: Path | None) -> None:
    card = Scorecard(f"One made-up Hudi table of {files:,} files and {COMMITS} commits")
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        table = (folder or Path(scratch)) / f"table-{files}"
        if not table.exists():
            make_table(Path(scratch) / "new", files)
            (Path(scratch) / "new").rename(table)
        # Each file that a kept commit wrote keeps the one before it.
        retained = files - (COMMITS - KEPT_COMMITS) * files // COMMITS
        lowtide = Lowtide(Path(scratch))
        finds = [measure(["find", str(table), "-size", "+1G"]) for _ in range(2)]
        find = min(finds, key=lambda run: run.cpu_seconds)
        audit = lowtide.measure("audit", table, "--keep-commits", KEPT_COMMITS, "--json")
        check_audit(audit, files, retained)
        card.note("find -size", find)
        card.note("lowtide audit", audit)
        card.at_most("Audit: times find's CPU", audit.cpu_seconds / find.cpu_seconds, 3)
        card.at_most("Audit: peak memory", audit.peak_mib, 500 if files <= MILLION else 3072, "MiB")
        if files <= MILLION:
            copy = Path(scratch) / "copy"
            subprocess.run(["cp", "-al", table, copy], check=True)
            optimize = lowtide.measure("optimize", copy, "--keep-commits", KEPT_COMMITS, *APPLY)
            assert len(names(copy, "day-*/*.parquet")) == files // VERSIONS + retained
            assert len(names(copy, ".hoodie/*.commit")) <= 30, "the timeline was not archived"
            lowtide("verify", copy)
            card.note("lowtide optimize --apply", optimize)
            limit = 106 / 3 * files / MILLION
            card.at_most("optimize --apply: CPU", optimize.cpu_seconds, limit, "s")
            card.at_most("optimize --apply: peak memory", optimize.peak_mib, 700, "MiB")
    card.print()


if __name__ == "__main__":
    main(
        int(sys.argv[1]) if len(sys.argv) > 1 else MILLION,
        Path(sys.argv[2]).resolve() if len(sys.argv) > 2 else None,
    )
