"""audit --inventory on shuffled Parquet rows, beside DuckDB summing their sizes by prefix."""

import shutil
import sys
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from lab import CACHE
from lab.inventory import SCHEMA, write_report
from lab.measure import Scorecard, measure
from lab.program import Lowtide
from lab.tables import spark_table

FOLDER = CACHE / "bench-inventory"
ROWS_PER_FILE = 1_000_000
TABLES = 40
CREATED = datetime(2026, 12, 1, tzinfo=UTC)
DUCKDB = """
import duckdb, sys
duckdb.sql("set enable_progress_bar = false")
query = "select split_part(key, '/', 1), sum(size) from read_parquet(?) group by 1"
print(sum(size for _, size in duckdb.execute(query, [sys.argv[1]]).fetchall()))
"""


def as_rows(keys: pa.Array, sizes: object, latest: object, markers: object) -> pa.Table:
    def same(value: object, column: str) -> pa.Array:
        return pa.repeat(pa.scalar(value, SCHEMA.field(column).type), len(keys))

    columns = [same("lake", "bucket"), keys, same(None, "version_id"), latest, markers, sizes]
    columns += [same(CREATED, "last_modified_date"), same("STANDARD", "storage_class")]
    return pa.table(columns, schema=SCHEMA)


def made_up_rows(seed: int) -> pa.Table:
    """1% are old base files in the tables, 39% noncurrent versions and markers in them, and 60%
    objects outside. Names are random, so they compress as badly as real ones."""
    random = np.random.default_rng(seed)
    count = ROWS_PER_FILE
    kind = random.random(count)
    in_table, current = kind < 0.4, (kind < 0.01) | (kind >= 0.4)
    markers = ~current & (kind < 0.1)
    folders = [f"warehouse/t{t:02}/2026-01-0{d}/" for t in range(TABLES) for d in (1, 2, 3)]
    others = [f"logs{n % 20}/job-{n:04}/" for n in range(5000)]
    chosen = np.where(
        in_table,
        random.integers(len(folders), size=count),
        len(folders) + random.integers(len(others), size=count),
    )
    digits = pa.py_buffer(random.bytes(16 * count).hex().encode())
    names = pa.FixedSizeBinaryArray.from_buffers(pa.binary(32), count, [None, digits])
    keys = pc.binary_join_element_wise(
        pa.array(folders + others).take(chosen),
        names.cast(pa.binary()).cast(pa.string()),
        pc.if_else(in_table, "-0_1-2-3_20250101000000000.parquet", ".log.gz"),
        "",
    )
    sizes = pa.array(random.integers(1 << 27, size=count), mask=markers)
    return as_rows(keys, sizes, current | markers, markers)


def parts(lake: Path, files: int) -> Iterator[pa.Table]:
    """The tables' real files are dealt out among the made-up rows."""
    paths = [path for path in sorted(lake.rglob("*")) if path.is_file()]
    keys = pa.array([path.relative_to(lake).as_posix() for path in paths])
    sizes = [path.stat().st_size for path in paths]
    real = as_rows(keys, sizes, [True] * len(paths), [False] * len(paths))
    for number in range(files):
        share = real.take(np.arange(number, len(real), files))
        rows = pa.concat_tables([share, made_up_rows(number)]).slice(0, ROWS_PER_FILE)
        yield rows.take(np.random.default_rng(number).permutation(len(rows)))


def prepare(millions: int) -> tuple[Path, Path]:
    folder = FOLDER / str(millions)
    if not list(folder.glob("inventory/lake/all/*/manifest.checksum")):
        shutil.rmtree(folder, ignore_errors=True)
        for table in range(TABLES):
            spark_table("v6_cow_untended").copy_to(folder / f"lake/warehouse/t{table:02}")
        write_report(folder, "lake", parts(folder / "lake", millions), "Parquet", CREATED)
    return folder / "lake", folder / "inventory/lake/all"


def main(sizes: list[int]) -> None:
    card = Scorecard("Inventory")
    for millions in sizes or [10, 100]:
        lake, inventory = prepare(millions)
        peer = measure([sys.executable, "-c", DUCKDB, f"{inventory}/data/*.parquet"])
        ours = Lowtide(lake).measure("audit", lake, "--inventory", inventory, "--json")
        report = ours.json()
        assert report["inventory"]["verified"] and len(report["tables"]) == TABLES
        assert report["inventory"]["rows"] == millions * ROWS_PER_FILE
        assert sum(part["bytes"] for part in report["storage"].values()) == int(peer.stdout)
        name = f"{millions} million rows"
        card.note(f"{name}: lowtide", ours)
        card.note(f"{name}: DuckDB", peer)
        card.at_most(f"{name}: time over DuckDB's", ours.seconds / peer.seconds, 1.5)
        card.at_most(f"{name}: memory", ours.peak_mib, 2048, "MiB")
    card.print()


if __name__ == "__main__":
    main([int(argument) for argument in sys.argv[1:]])
