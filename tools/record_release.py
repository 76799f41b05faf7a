"""Records what this build promises and writes, as tests/compatibility/VERSION.

usage: ./dev run python tools/record_release.py
"""

import io
import json
import tarfile
import tempfile
from pathlib import Path

from lab import ROOT, interface, servers
from lab.buckets import Bucket
from lab.program import Lowtide

TABLES = {"v6_cow": (6, "cow"), "v8_mor": (8, "mor"), "v9_cow": (9, "cow")}
SETTINGS = """\
keep-commits = 1
min_commits = 2
max-commits = 3
dead-after = "12h"
exclude = ["scratch/*"]

[table."v9_*"]
keep-versions = 1
"""


def write_table(lowtide: Lowtide, uri: str, version: int, kind: str) -> None:
    """Tended for 12 commits, so that it has cleans, an archive and compacted indexes."""
    layout = ("--key", "id", "--partition-by", "day", "--order-by", "ts", "--type", kind)
    keep = ("--keep-commits", 3, "--min-commits", 5, "--max-commits", 7)
    batch = lowtide.home / "batch.csv"
    for ts in range(12):
        batch.write_text(f"id,day,ts\nk{ts % 4},2026-01-0{ts % 2 + 1},{ts}\n")
        lowtide("upsert", uri, batch, *layout, "--table-version", version, *keep)
    lowtide("delete", uri, batch)


def pack(bucket: Bucket, archive: Path) -> None:
    with tarfile.open(archive, "w:xz") as out:
        for path, size in bucket.sizes().items():
            member = tarfile.TarInfo(path)
            member.size = size
            out.addfile(member, io.BytesIO(bucket.get(path)))


def main() -> None:
    with servers.minio() as minio, tempfile.TemporaryDirectory() as home:
        lowtide = Lowtide(Path(home)).on(minio)
        folder = ROOT / "tests/compatibility" / lowtide("--version").stdout.split()[-1]
        folder.mkdir(parents=True)
        observed = interface.observe(lowtide, Bucket.create(minio, versioned=True))
        (folder / "interface.json").write_text(json.dumps(observed, indent=1) + "\n")

        bucket = Bucket.create(minio, "recorded", versioned=True)
        for name, (version, kind) in TABLES.items():
            write_table(lowtide, bucket.uri(name), version, kind)
        pack(bucket, folder / "tables.tar.xz")
        (folder / "lowtide.toml").write_text(SETTINGS)
        (lowtide.home / "lowtide.toml").write_text(SETTINGS)
        lowtide("optimize", bucket.uri(), "--save", folder / "plan.json")
        apply = ("--plan", folder / "plan.json", "--apply", "--journal", folder / "journal.jsonl")
        lowtide("optimize", bucket.uri(), *apply)


if __name__ == "__main__":
    main()
