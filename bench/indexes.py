"""The memory of building, updating, compacting and reading each index, as the index grows.

Each case runs on a local table of made-up rows, at a size and at a quarter of it. The two indexes
of files get their size from hard links to one base file.
"""

import argparse
import tempfile
import uuid
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from lab import CACHE
from lab.measure import Scorecard
from lab.program import Lowtide

MAX_MIB = 512
APPLY = ("--writers", "paused", "--apply")
CREATE = ("--key", "id", "--partition-by", "day", "--no-index")
FILES_PER_PARTITION = 100


def write_rows(lowtide: Lowtide, ids: range, columns: int, days: int = 1) -> Path:
    numbers, path = np.arange(ids.start, ids.stop), lowtide.home / "rows.parquet"
    values = {f"c{n}": numbers for n in range(columns)}
    day = np.where(numbers < 0, -1, numbers * days // max(ids.stop, 1))
    pq.write_table(pa.table({"id": numbers, "day": day, **values}), path)
    return path


def copies(rows: int, columns: int) -> Callable[[Lowtide, int], None]:
    def make(lowtide: Lowtide, files: int) -> None:
        lowtide("upsert", "table", write_rows(lowtide, range(rows), columns), *CREATE)
        (first,) = lowtide.home.glob("table/0/*.parquet")
        source = first
        for n in range(1, files):
            folder = lowtide.home / "table" / str(n // FILES_PER_PARTITION)
            if not folder.exists():
                folder.mkdir()
                mark = ".hoodie_partition_metadata"
                (folder / mark).write_bytes((first.parent / mark).read_bytes())
            copy = folder / f"{uuid.UUID(int=n)}-0_{first.name.partition('_')[2]}"
            if n % 30_000 == 0:  # A file system limits the links to one file.
                copy.write_bytes(source.read_bytes())
                source = copy
            else:
                copy.hardlink_to(source)

    return make


def unique_keys(lowtide: Lowtide, keys: int) -> None:
    rows = write_rows(lowtide, range(keys), 1, days=keys // 100_000 + 1)
    lowtide("upsert", "table", rows, *CREATE)


def run(
    index: str, make: Callable[[Lowtide, int], None], size: int
) -> tuple[int, dict[str, float]]:
    """The bytes of the index, and the peak memory of each step."""
    CACHE.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=CACHE) as home:
        lowtide = Lowtide(Path(home))
        make(lowtide, size)
        columns = len(pq.read_schema(lowtide.home / "rows.parquet")) - 2
        new_row = write_rows(lowtide, range(-1, 0), columns)
        column = "c0" if index == "column_stats" else "id"
        steps = {
            "build": ("index", "table", "--build", index, *APPLY),
            "upsert": ("upsert", "table", new_row, "--no-upkeep"),
            "compact": ("index", "table", "--compact", *APPLY),
            "scan": ("scan", "table", "--where", f"{column} = -1", "--columns", "id"),
        }
        spent = {step: lowtide.measure(*words, "--json") for step, words in steps.items()}
        assert spent["compact"].json()["logs_to_compact"] > 0
        assert spent["scan"].json()["data"] == [{"id": -1}]
        (status,) = (i for i in lowtide.json("index", "table")["indexes"] if i["name"] == index)
        return status["live_bytes"], {step: each.peak_mib for step, each in spent.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=100_000, help="of 32 columns, for statistics")
    parser.add_argument("--filters", type=int, default=2000, help="of 100,000 keys each")
    parser.add_argument("--keys", type=int, default=20_000_000, help="for the record index")
    arguments = parser.parse_args()
    cases = {
        "column_stats": (copies(rows=10, columns=30), arguments.files, "files"),
        "bloom_filters": (copies(rows=100_000, columns=1), arguments.filters, "files"),
        "record_index": (unique_keys, arguments.keys, "keys"),
    }
    card = Scorecard("Peak memory with an index")
    for index, (make, full, unit) in cases.items():
        for size in (full // 4, full) if full else ():
            stored, peaks = run(index, make, size)
            card.note(f"{index} of {size:,} {unit}", f"{stored / 2**20:,.0f} MiB stored")
            for step, peak in peaks.items():
                card.at_most(f"  {step}", peak, MAX_MIB, "MiB")
    card.print()


if __name__ == "__main__":
    main()
