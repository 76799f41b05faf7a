"""`lowtide jobs` on an event log of 1 GB, beside a Python loop over json.loads."""

import sys
import tempfile
from pathlib import Path

import pyarrow as pa
from lab import ROOT
from lab.logs import event_log
from lab.measure import Scorecard, measure
from lab.program import Lowtide

QUERIES, TASKS = 1600, 200

# It parses each line, and does no more than count the queries.
PYTHON_LOOP = """
import io, json, sys
if sys.argv[1].endswith(".zstd"):
    import pyarrow
    lines = io.BufferedReader(pyarrow.input_stream(sys.argv[1], "zstd"), 1 << 20)
else:
    lines = open(sys.argv[1], "rb", 1 << 20)
print(sum(json.loads(line)["Event"].endswith("SQLExecutionStart") for line in lines))
"""


def make_log(name: str, compression: str | None) -> Path:
    path = ROOT / ".cache/bench" / name
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(".draft")
        with pa.output_stream(draft, compression, buffer_size=1 << 20) as out:
            for line in event_log("s3a://lake/warehouse/orders", 120, QUERIES, TASKS):
                out.write(line.encode())
        draft.rename(path)
    return path


def main() -> None:
    card = Scorecard("Event logs")
    logs = {"Plain": make_log("events", None), "zstd": make_log("events.zstd", "zstd")}
    card.note("GB, unpacked", logs["Plain"].stat().st_size / 1e9)
    with tempfile.TemporaryDirectory() as home:
        lowtide = Lowtide(Path(home))
        for name, path in logs.items():
            lowtide.measure("jobs", path)  # Both then read from the page cache.
            ours = lowtide.measure("jobs", path, "--json")
            peer = measure([sys.executable, "-c", PYTHON_LOOP, str(path)])
            if not len(ours.json()["scans"]) == int(peer.stdout) == QUERIES:
                raise SystemExit("the counts of queries differ")
            card.note(f"{name}: lowtide", ours)
            card.note(f"{name}: Python", peer)
            card.at_least(f"{name}: times faster", peer.seconds / ours.seconds, 10)
            card.note(f"{name}: times less CPU", peer.cpu_seconds / ours.cpu_seconds)
            card.at_most(f"{name}: peak memory", ours.peak_mib, 300, "MiB")
    card.print()


if __name__ == "__main__":
    main()
