"""Creating, upserting and compacting one large unpartitioned table, beside DuckDB.

The rows are made up: orders whose keys come in no order, about 110 bytes each as Parquet. Tables
lie in a local folder. DuckDB rewrites the same base files with zstd on every core: at its default
level, which the targets refer to, and at lowtide's quicker level 1.
Each table's rows are checked against what DuckDB makes of the input files.
"""

import argparse
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import duckdb
import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.parquet as pq
from lab.measure import Measurement, Scorecard, measure
from lab.program import Lowtide

ROWS_PER_MB = 9_000
ROWS_AT_ONCE = 500_000
REWRITE = """
import duckdb, sys
duckdb.sql("set preserve_insertion_order = false")
duckdb.sql(f"copy (from read_parquet({sys.argv[3:]})) to '{sys.argv[1]}' "
           f"(format parquet, compression zstd, per_thread_output{sys.argv[2]})")
"""
CREATE = ("--key", "id", "--order-by", "ts", "--no-upkeep")
TOTALS = "count(*), sum(id), sum(ts), sum(customer)"


def orders(numbers: npt.NDArray[np.int64], ts: int) -> pa.Table:
    count = len(numbers)
    random = np.random.default_rng([ts, numbers[0]])

    def text(length: int) -> pa.Array:
        letters = random.integers(ord("a"), ord("q"), count * length, np.uint8)
        offsets = np.arange(0, count * length + 1, length, dtype=np.int32)
        return pa.StringArray.from_buffers(count, pa.py_buffer(offsets), pa.py_buffer(letters))

    return pa.table(
        {
            "id": numbers * 0x1E3779B97F4A7C15 % 2**62,
            "ts": np.full(count, ts),
            "customer": random.integers(2_000_000, size=count),
            "status": pa.array(["placed", "paid", "shipped"]).take(random.integers(3, size=count)),
            "amount": random.integers(100, 10**6, count) / 100,
            "token": text(32),
            "note": text(56),
        }
    )


class Bench:
    def __init__(self, inputs: Path, scratch: Path, card: Scorecard) -> None:
        self.inputs, self.scratch, self.card = inputs, scratch, card
        self.lowtide = Lowtide(scratch).with_env(TMPDIR=str(scratch))

    def input(self, rows: int, step: int, ts: int) -> Path:
        """Every `step`th of the first `rows` orders."""
        path = self.inputs / f"orders-{rows}-{step}-{ts}.parquet"
        if not path.exists():
            draft, numbers = path.with_suffix(".draft"), np.arange(0, rows, step)
            with pq.ParquetWriter(draft, orders(numbers[:1], ts).schema) as out:
                for start in range(0, len(numbers), ROWS_AT_ONCE):
                    out.write_table(orders(numbers[start : start + ROWS_AT_ONCE], ts))
            draft.rename(path)
        return path

    def run(self, what: str, *arguments: object) -> Measurement:
        run = self.lowtide.measure(*arguments)
        self.card.note(what, run)
        self.card.at_most("Its peak memory", run.peak_mib, 1024, "MiB")
        return run

    def rewrite(self, files: list[Path]) -> tuple[float, float]:
        """DuckDB's seconds at its default level, and at level 1."""
        out = self.scratch / "rewritten"

        def at_level(title: str, option: str) -> float:
            run = measure([sys.executable, "-c", REWRITE, str(out), option, *map(str, files)])
            shutil.rmtree(out)
            self.card.note(title, run)
            return run.seconds

        return (
            at_level(f"DuckDB rewrites the {megabytes(files):,.0f} MB of base files", ""),
            at_level("The same at level 1", ", compression_level 1"),
        )

    def check(self, table: Path, *inputs: Path) -> None:
        out = self.scratch / "rows.parquet"
        self.lowtide("scan", table, "--columns", "id,ts,customer", "--output", out)
        newest = "select id, max(ts) ts, arg_max(customer, ts) customer"
        source = f"{newest} from read_parquet({list(map(str, inputs))}) group by id"
        found = duckdb.sql(f"select {TOTALS} from '{out}'").fetchall()
        expected = duckdb.sql(f"select {TOTALS} from ({source})").fetchall()
        if found != expected:
            raise AssertionError(f"the rows of {table} come to {found}, not {expected}")
        shutil.rmtree(table)

    def upsert(self, rows: int) -> None:
        table, load, changes = (
            self.scratch / "cow",
            self.input(rows, 1, 0),
            self.input(rows, 100, 1),
        )
        self.lowtide("upsert", table, load, *CREATE)
        peer, at_level_1 = self.rewrite(list(table.glob("*.parquet")))
        ours = self.run("Upsert of 1% of them", "upsert", table, changes, "--no-upkeep")
        self.card.at_most("Share of DuckDB's time", ours.seconds / peer, 0.6)
        self.card.note("Of its time at level 1", ours.seconds / at_level_1)
        self.check(table, load, changes)

    def compact(self, rows: int) -> None:
        table, load, changes = self.scratch / "mor", self.input(rows, 1, 0), self.input(rows, 20, 1)
        title = f"Creating a table from one file of {megabytes([load]):,.0f} MB"
        self.run(title, "upsert", table, load, *CREATE, "--type", "mor")
        self.lowtide("upsert", table, changes, "--no-upkeep")
        peer, at_level_1 = self.rewrite(list(table.glob("*.parquet")))
        ours = self.run("Compacting them with changes to 5%", "compact", table, "--apply")
        self.card.at_least("Rate over DuckDB's", peer / ours.seconds, 1.3, "times")
        self.card.note("Over its rate at level 1", at_level_1 / ours.seconds)
        self.check(table, load, changes)

    def spill(self, rows: int) -> None:
        """One slice whose logs change every row twice, and a batch under a global index."""
        table, job = self.scratch / "logs", self.scratch / "job.properties"
        files = [self.input(rows, 1, ts) for ts in range(3)]
        self.lowtide("upsert", table, files[0], *CREATE, "--type", "mor", "--max-file-size", "4GB")
        self.run(f"Logging {rows:,} changed rows", "upsert", table, files[1], "--no-upkeep")
        self.lowtide("upsert", table, files[2], "--no-upkeep")
        logs = f"a slice with {megabytes(list(table.glob('.*.log.*'))):,.0f} MB of logs"
        self.run(f"Scanning {logs}", "scan", table, "--output", self.scratch / "rows.parquet")
        self.run("Checking it with verify --deep", "verify", table, "--deep")
        self.run("Compacting it", "compact", table, "--apply")
        self.check(table, *files)

        job.write_text("hoodie.index.type=GLOBAL_BLOOM\n")
        self.lowtide(
            "upsert", table, files[0], *CREATE, "--partition-by", "status", "--hudi-config", job
        )
        title = "The same changes under a global index, which moves two rows in three"
        self.run(title, "upsert", table, files[1], "--no-upkeep")
        self.check(table, *files[:2])


def megabytes(files: list[Path]) -> float:
    return sum(file.stat().st_size for file in files) / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--create-mb", type=int, default=2200, help="created, then compacted")
    parser.add_argument("--upsert-mb", type=int, default=1000, help="of which 1%% changes")
    parser.add_argument("--spill-mb", type=int, default=600, help="of which every row changes")
    parser.add_argument("--inputs", type=Path, help="a folder that keeps the input files")
    sizes = parser.parse_args()

    card = Scorecard("Large writes")
    with tempfile.TemporaryDirectory(dir=sizes.inputs) as scratch:
        bench = Bench(sizes.inputs or Path(scratch), Path(scratch), card)
        cases: list[tuple[Callable[[int], None], int]] = [
            (bench.compact, sizes.create_mb),
            (bench.upsert, sizes.upsert_mb),
            (bench.spill, sizes.spill_mb),
        ]
        for case, size in cases:
            if size > 0:
                case(size * ROWS_PER_MB)
    card.print()


if __name__ == "__main__":
    main()
