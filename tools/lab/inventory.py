"""Writing S3 Inventory reports in the layout that S3 delivers, as no local server makes them."""

import csv
import gzip
import hashlib
import json
import urllib.parse
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path

import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet

from lab.buckets import Bucket

SCHEMA = pa.schema(
    {
        "bucket": pa.string(),
        "key": pa.string(),
        "version_id": pa.string(),
        "is_latest": pa.bool_(),
        "is_delete_marker": pa.bool_(),
        "size": pa.int64(),
        "last_modified_date": pa.timestamp("ms", "UTC"),
        "storage_class": pa.string(),
    }
)


def rows_of(bucket: Bucket) -> pa.Table:
    rows = [
        (bucket.name, e["Key"], e["VersionId"], e["IsLatest"], "Size" not in e)
        + (e.get("Size"), e["LastModified"], e.get("StorageClass"))
        for e in bucket.versions() + bucket.markers()
    ]
    return pa.Table.from_pylist([dict(zip(SCHEMA.names, row, strict=True)) for row in rows], SCHEMA)


def _csv_text(value: object) -> str:
    if isinstance(value, datetime):
        return value.isoformat(timespec="milliseconds").replace("+00:00", "Z")
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else str(value)


def _write_csv(rows: pa.Table, path: Path) -> None:
    with gzip.open(path, "wt", newline="") as out:
        writer = csv.writer(out, quoting=csv.QUOTE_ALL, lineterminator="\n")
        for row in rows.to_pylist():
            row["key"] = urllib.parse.quote_plus(row["key"], safe="/")
            writer.writerow(map(_csv_text, row.values()))


def write_report(
    root: Path, source: str, parts: Iterable[pa.Table], file_format: str, created: datetime
) -> Path:
    """Writes a data file for each part into `root`, the destination. Returns the manifest."""
    folder = root / "inventory" / source / "all"
    (folder / "data").mkdir(parents=True)
    files, names = [], SCHEMA.names
    for number, rows in enumerate(parts):
        path = folder / "data" / f"{number:04}.{file_format.lower().replace('csv', 'csv.gz')}"
        if file_format == "CSV":
            _write_csv(rows, path)
        elif file_format == "ORC":
            pyarrow.orc.write_table(rows, path, compression="zlib")
        else:
            pyarrow.parquet.write_table(rows, path, compression="snappy", store_schema=False)
        checksum = hashlib.md5(path.read_bytes()).hexdigest()
        key = path.relative_to(root).as_posix()
        files.append({"key": key, "size": path.stat().st_size, "MD5checksum": checksum})
        names = rows.column_names
    text = json.dumps(
        {
            "sourceBucket": source,
            "destinationBucket": "arn:aws:s3:::reports",
            "version": "2016-11-30",
            "creationTimestamp": str(int(created.timestamp() * 1000)),
            "fileFormat": file_format,
            "fileSchema": ", ".join(name.title().replace("_", "") for name in names),
            "files": files,
        }
    )
    manifest = folder / created.strftime("%Y-%m-%dT%H-%MZ") / "manifest.json"
    manifest.parent.mkdir()
    manifest.write_text(text)
    manifest.with_suffix(".checksum").write_text(hashlib.md5(text.encode()).hexdigest())
    return manifest
