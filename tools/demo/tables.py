"""Writers of made-up Hudi, Iceberg and Delta tables, whose commits can be dated in the past.

They stand for jobs that never clean up and take no lock. Each table has one file for each day.
"""

import io
import json
import uuid
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from lab.buckets import Bucket
from lab.made_up_tables import AvroTemplate
from lab.tables import archive_folder

NOTE_LENGTH = 256
COLUMNS = {"id": "long", "day": "string", "amount": "long", "note": "string"}

Files = dict[str, bytes]
"""By their paths in the table, in the order in which a job writes them."""


@dataclass(frozen=True)
class DataFile:
    path: str
    size: int
    rows: int
    amount: int
    commit: int


@dataclass(frozen=True)
class Snapshot:
    time: datetime
    files: dict[str, DataFile]
    """By day."""


def _milliseconds(time: datetime) -> int:
    return int(time.timestamp() * 1000)


class Table(ABC):
    def __init__(self, bucket: Bucket, root: str) -> None:
        self.bucket, self.root, self.uri = bucket, root, bucket.uri(root)
        self.name = root.rpartition("/")[2]
        self.snapshots: list[Snapshot] = []
        self._random = np.random.default_rng(zlib.crc32(root.encode()))

    @property
    def live(self) -> dict[str, DataFile]:
        return self.snapshots[-1].files if self.snapshots else {}

    def commit(self, time: datetime, rows_by_day: Mapping[str, int]) -> Files:
        """Rewrites those days. The last of the files completes the commit."""
        data, added = {}, {}
        for day, count in rows_by_day.items():
            rows, path, out = self._rows(day, count), self._path(day, time), io.BytesIO()
            pq.write_table(self._stored(rows, path, time), out, write_statistics=["id", "day"])
            data[path], amount = out.getvalue(), sum(rows["amount"].to_pylist())
            added[day] = DataFile(path, len(data[path]), count, amount, len(self.snapshots) + 1)
        removed = {day: self.live[day] for day in added if day in self.live}
        self.snapshots.append(Snapshot(time, self.live | added))
        return self._with_metadata(data, added, removed)

    def needed(self, now: datetime) -> set[str]:
        """The data files of every snapshot that the table's retention keeps."""
        return {file.path for kept in self._kept(now) for file in kept.files.values()}

    def _live_in_last(self, days: int, now: datetime) -> list[Snapshot]:
        recent = sum((now - each.time).days < days for each in self.snapshots)
        return self.snapshots[-max(recent, 1) :]

    def _rows(self, day: str, count: int) -> pa.Table:
        notes = self._random.bytes(count * NOTE_LENGTH // 2).hex().encode()
        columns = [
            int(day.replace("-", "")) * 10**5 + np.arange(count),
            pa.repeat(day, count),
            self._random.integers(100, 10**5, count),
            pa.array(np.frombuffer(notes, f"S{NOTE_LENGTH}")).cast(pa.string()),
        ]
        return pa.table(columns, names=list(COLUMNS))

    def _uuid(self) -> uuid.UUID:
        return uuid.UUID(bytes=self._random.bytes(16), version=4)

    @abstractmethod
    def _kept(self, now: datetime) -> list[Snapshot]: ...

    @abstractmethod
    def _path(self, day: str, time: datetime) -> str: ...

    @abstractmethod
    def _stored(self, rows: pa.Table, path: str, time: datetime) -> pa.Table: ...

    @abstractmethod
    def _with_metadata(
        self, data: Files, added: dict[str, DataFile], removed: dict[str, DataFile]
    ) -> Files: ...


def _instant(time: datetime) -> str:
    return f"{time:%Y%m%d%H%M%S%f}"[:17]


class Hudi(Table):
    """Copy-on-write, of table version 6, with no metadata table."""

    KEEP_COMMITS = 10

    def _kept(self, now: datetime) -> list[Snapshot]:
        return self.snapshots[-self.KEEP_COMMITS :]

    def _file_id(self, day: str) -> str:
        return f"{uuid.uuid5(uuid.NAMESPACE_URL, f'{self.root}/{day}')}-0"

    def _path(self, day: str, time: datetime) -> str:
        return f"{day}/{self._file_id(day)}_0-1-1_{_instant(time)}.parquet"

    def _stored(self, rows: pa.Table, path: str, time: datetime) -> pa.Table:
        count, instant = len(rows), _instant(time)
        own = {
            "_hoodie_commit_time": pa.repeat(instant, count),
            "_hoodie_commit_seqno": [f"{instant}_0_{n}" for n in range(count)],
            "_hoodie_record_key": rows["id"].cast(pa.string()),
            "_hoodie_partition_path": rows["day"],
            "_hoodie_file_name": pa.repeat(path.partition("/")[2], count),
        }
        return pa.table(own | {name: rows[name] for name in COLUMNS})

    def _properties(self) -> bytes:
        properties = {
            "table.name": self.name,
            "table.type": "COPY_ON_WRITE",
            "table.version": 6,
            "table.recordkey.fields": "id",
            "table.partition.fields": "day",
            "table.keygenerator.class": "org.apache.hudi.keygen.SimpleKeyGenerator",
            "table.timeline.timezone": "UTC",
            "table.checksum": zlib.crc32(f".{self.name}".encode()),
            "timeline.layout.version": 1,
            "archivelog.folder": "archived",
        }
        return "".join(f"hoodie.{key}={value}\n" for key, value in properties.items()).encode()

    def _with_metadata(
        self, data: Files, added: dict[str, DataFile], removed: dict[str, DataFile]
    ) -> Files:
        instant = _instant(self.snapshots[-1].time)
        files = {".hoodie/hoodie.properties": self._properties()} if not self.snapshots[1:] else {}
        files |= {f".hoodie/{instant}.{state}": b"" for state in ("commit.requested", "inflight")}
        stats = {}
        for day, file in added.items():
            before = self.snapshots[removed[day].commit - 1] if day in removed else None
            if not before:
                marker = f"commitTime={instant}\npartitionDepth=1\n"
                files[f"{day}/.hoodie_partition_metadata"] = marker.encode()
            stat = {
                "fileId": self._file_id(day),
                "path": file.path,
                "partitionPath": day,
                "prevCommit": _instant(before.time) if before else "null",
                "numWrites": file.rows,
                "numUpdateWrites" if before else "numInserts": file.rows,
                "totalWriteBytes": file.size,
                "fileSizeInBytes": file.size,
            }
            stats[day] = [stat]
        fields = [
            {"name": name, "type": ["null", kind], "default": None}
            for name, kind in COLUMNS.items()
        ]
        schema = {"type": "record", "name": f"{self.name}_record", "fields": fields}
        commit = {
            "partitionToWriteStats": stats,
            "extraMetadata": {"schema": json.dumps(schema)},
            "operationType": "UPSERT",
        }
        return files | data | {f".hoodie/{instant}.commit": json.dumps(commit).encode()}

    def killed_write(self, time: datetime, rows_by_day: Mapping[str, int]) -> Files:
        """What a job leaves if it dies just before it commits."""
        files = self.commit(time, rows_by_day)
        files.popitem()
        self.snapshots.pop()
        return files


class Delta(Table):
    KEEP_DAYS = 7

    def _kept(self, now: datetime) -> list[Snapshot]:
        return self._live_in_last(self.KEEP_DAYS, now)

    def _path(self, day: str, time: datetime) -> str:
        return f"day={day}/part-00000-{self._uuid()}.c000.snappy.parquet"

    def _stored(self, rows: pa.Table, path: str, time: datetime) -> pa.Table:
        return rows.drop_columns("day")

    def _creation(self) -> Iterable[dict[str, Any]]:
        fields = [
            {"name": name, "type": kind, "nullable": True, "metadata": {}}
            for name, kind in COLUMNS.items()
        ]
        retention = {"delta.deletedFileRetentionDuration": f"interval {self.KEEP_DAYS} days"}
        yield {"protocol": {"minReaderVersion": 1, "minWriterVersion": 2}}
        yield {
            "metaData": {
                "id": str(self._uuid()),
                "format": {"provider": "parquet", "options": {}},
                "schemaString": json.dumps({"type": "struct", "fields": fields}),
                "partitionColumns": ["day"],
                "configuration": retention,
            }
        }

    def _with_metadata(
        self, data: Files, added: dict[str, DataFile], removed: dict[str, DataFile]
    ) -> Files:
        version, time = len(self.snapshots) - 1, _milliseconds(self.snapshots[-1].time)
        actions: list[Any] = [{"commitInfo": {"timestamp": time, "operation": "WRITE"}}]
        actions += self._creation() if version == 0 else []
        for action, files, time_key in (
            ("remove", removed, "deletionTimestamp"),
            ("add", added, "modificationTime"),
        ):
            for day, file in files.items():
                named = {"path": file.path, "partitionValues": {"day": day}, "size": file.size}
                actions.append({action: named | {time_key: time, "dataChange": True}})
        log = "".join(f"{json.dumps(action)}\n" for action in actions)
        return data | {f"_delta_log/{version:020}.json": log.encode()}


class Iceberg(Table):
    """Of version 2. Its Avro files have the schemas of a table that Spark wrote."""

    KEEP_DAYS = 5

    def __init__(self, bucket: Bucket, root: str) -> None:
        super().__init__(bucket, root)
        source = archive_folder("open/iceberg_cow", "bucket/warehouse/iceberg_cow/metadata")
        first = json.loads(source["v2.metadata.json"])
        self._lists = AvroTemplate(source[first["snapshots"][0]["manifest-list"].split("/")[-1]])
        self._entries = AvroTemplate(source[self._lists.record["manifest_path"].split("/")[-1]])
        schema = first["schemas"][0]
        schema["fields"].append({"id": 4, "name": "note", "required": False, "type": "string"})
        self._entries.header["schema"] = json.dumps(schema)
        self._metadata = first | {
            "table-uuid": str(self._uuid()),
            "location": self.uri,
            "last-column-id": len(COLUMNS),
            "properties": {"history.expire.max-snapshot-age-ms": str(self.KEEP_DAYS * 86_400_000)},
            "snapshots": [],
            "snapshot-log": [],
            "metadata-log": [],
        }
        self.metadata_location = ""

    def _kept(self, now: datetime) -> list[Snapshot]:
        return self._live_in_last(self.KEEP_DAYS, now)

    def _path(self, day: str, time: datetime) -> str:
        return f"data/day={day}/00000-0-{self._uuid()}-0-00001.parquet"

    def _stored(self, rows: pa.Table, path: str, time: datetime) -> pa.Table:
        fields = [
            field.with_metadata({"PARQUET:field_id": str(n + 1)})
            for n, field in enumerate(rows.schema)
        ]
        return rows.cast(pa.schema(fields))

    def _entry(self, status: str, day: str, file: DataFile) -> dict[str, Any]:
        data_file = dict.fromkeys(self._entries.record["data_file"]) | {
            "content": 0,
            "file_path": f"{self.uri}/{file.path}",
            "file_format": "PARQUET",
            "partition": {"day": day},
            "record_count": file.rows,
            "file_size_in_bytes": file.size,
        }
        return {
            "status": ["existing", "added", "deleted"].index(status),
            "snapshot_id": len(self.snapshots) if status == "deleted" else file.commit,
            "sequence_number": file.commit,
            "file_sequence_number": file.commit,
            "data_file": data_file,
        }

    def _with_metadata(
        self, data: Files, added: dict[str, DataFile], removed: dict[str, DataFile]
    ) -> Files:
        """Each snapshot has one manifest, and its number as its ID."""
        n, time, job = len(self.snapshots), _milliseconds(self.snapshots[-1].time), self._uuid()
        existing = {day: file for day, file in self.live.items() if day not in added}
        entries, listed = [], dict(self._lists.record)
        for status, files in (("existing", existing), ("added", added), ("deleted", removed)):
            entries += [self._entry(status, day, file) for day, file in files.items()]
            listed[f"{status}_files_count"] = len(files)
            listed[f"{status}_rows_count"] = sum(file.rows for file in files.values())
        manifest, manifest_list = f"metadata/{job}-m0.avro", f"metadata/snap-{n}-1-{job}.avro"
        written = data | {manifest: self._entries.write(entries)}
        listed |= {
            "manifest_path": f"{self.uri}/{manifest}",
            "manifest_length": len(written[manifest]),
            "added_snapshot_id": n,
            "sequence_number": n,
            "partitions": None,
        }
        written[manifest_list] = self._lists.write([listed])

        metadata, stamp = self._metadata, {"snapshot-id": n, "timestamp-ms": time}
        snapshot = {
            **stamp,
            "sequence-number": n,
            "summary": {"operation": "overwrite", "added-data-files": str(len(added))},
            "manifest-list": f"{self.uri}/{manifest_list}",
        }
        if n > 1:
            snapshot["parent-snapshot-id"] = n - 1
            earlier = {"timestamp-ms": metadata["last-updated-ms"]}
            metadata["metadata-log"].append(earlier | {"metadata-file": self.metadata_location})
        metadata["snapshots"].append(snapshot)
        metadata["snapshot-log"].append(stamp)
        metadata |= {"last-sequence-number": n, "last-updated-ms": time, "current-snapshot-id": n}
        metadata["refs"] = {"main": {"snapshot-id": n, "type": "branch"}}
        path = f"metadata/{n:05}-{job}.metadata.json"
        self.metadata_location = f"{self.uri}/{path}"
        return written | {path: json.dumps(metadata).encode()}
