"""The Python package beside the program: a scan of a local table, and the import."""

import statistics
import sys
import tempfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from lab.measure import Scorecard, measure
from lab.program import Lowtide

ROWS = 3_000_000
RUNS = 7

# Loading the library counts, as it does for the program. Python's start and PyArrow's do not.
SCAN = """
import time, pyarrow
start = time.perf_counter()
import lowtide
rows = sum(batch.num_rows for batch in lowtide.Table("orders").scan().to_reader())
print(time.perf_counter() - start, rows)
"""
IMPORT = "import time; start = time.perf_counter(); import {}; print(time.perf_counter() - start)"


def main() -> None:
    card = Scorecard("Python")
    with tempfile.TemporaryDirectory(prefix="lowtide-bench-") as folder:
        lowtide = Lowtide(Path(folder))
        numbers = range(ROWS)
        rows = {"id": [f"ord-{n:08}" for n in numbers], "day": [n * 120 // ROWS for n in numbers]}
        pq.write_table(
            pa.table({**rows, "amount": [n / 7 for n in numbers]}), f"{folder}/rows.parquet"
        )
        lowtide("upsert", "orders", "rows.parquet", "--key", "id", "--partition-by", "day")

        def python(code: str) -> list[str]:
            return measure([sys.executable, "-c", code], lowtide.env, lowtide.home).stdout.split()

        program, package = [], []
        for _ in range(RUNS):
            program.append(lowtide.measure("scan", "orders", "--explain", "--json").seconds)
            seconds, count = python(SCAN)
            assert int(count) == ROWS
            package.append(float(seconds))
        ours, theirs = statistics.median(package), statistics.median(program)
        card.note("Scan by the program", f"{theirs:.2f} s")
        card.note("Scan into PyArrow", f"{ours:.2f} s")
        card.at_most("Python's time over the program's", ours / theirs, 1.1, "times")
        for module in ("lowtide", "lowtide._native"):
            times = [float(python(IMPORT.format(module))[0]) for _ in range(RUNS)]
            card.at_most(f"import {module}", statistics.median(times) * 1000, 200, "ms")
    card.print()


if __name__ == "__main__":
    main()
