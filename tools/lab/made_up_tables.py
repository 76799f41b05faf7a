"""Tables of any size that an audit can read: real timelines over sparse files that hold no rows."""

import io
import json
from pathlib import Path
from typing import Any

import fastavro

from lab.buckets import Bucket

PROPERTIES = """hoodie.table.name=orders
hoodie.table.type=COPY_ON_WRITE
hoodie.table.version=6
hoodie.timeline.layout.version=1
hoodie.archivelog.folder=archived
hoodie.table.recordkey.fields=id
hoodie.table.partition.fields=day
"""


def write_table(root: Path, partitions: int, commits: int, file_bytes: int) -> None:
    """The first commit writes a file to each partition, and each later one rewrites the last."""
    (root / ".hoodie").mkdir(parents=True)
    (root / ".hoodie/hoodie.properties").write_text(PROPERTIES)
    for commit in range(commits):
        time = f"20260115{commit // 60:02}{commit % 60:02}00000"
        stats = {}
        for day in range(partitions) if commit == 0 else [partitions - 1]:
            partition, file_id = f"day={day}", f"{day:036x}-0"
            path = f"{partition}/{file_id}_0-1-1_{time}.parquet"
            if commit == 0:
                (root / partition).mkdir()
                marker = f"commitTime={time}\npartitionDepth=1\n"
                (root / partition / ".hoodie_partition_metadata").write_text(marker)
            with (root / path).open("wb") as file:
                file.truncate(file_bytes)
            stats[partition] = [
                {
                    "fileId": file_id,
                    "path": path,
                    "partitionPath": partition,
                    "fileSizeInBytes": file_bytes,
                }
            ]
        (root / f".hoodie/{time}.commit").write_text(json.dumps({"partitionToWriteStats": stats}))


def put_delta_log(bucket: Bucket, root: str, paths: list[str]) -> None:
    """A Delta table whose one commit adds `paths`, which may be URIs."""
    schema = json.dumps({"type": "struct", "fields": []})
    actions = [
        {"protocol": {"minReaderVersion": 1, "minWriterVersion": 2}},
        {"metaData": {"id": "a", "schemaString": schema, "partitionColumns": []}},
        *({"add": {"path": path, "size": 1, "modificationTime": 1}} for path in paths),
    ]
    bucket.put(f"{root}/_delta_log/{0:020}.json", "\n".join(map(json.dumps, actions)).encode())


class AvroTemplate:
    """An Avro file of Spark's, whose first record others are made from."""

    def __init__(self, data: bytes) -> None:
        reader = fastavro.reader(io.BytesIO(data))
        self.record: Any = next(reader)
        self.schema = json.loads(reader.metadata["avro.schema"])
        self.header = {key: text for key, text in reader.metadata.items() if key[:5] != "avro."}

    def write(self, records: list[Any]) -> bytes:
        out = io.BytesIO()
        fastavro.writer(out, self.schema, records, codec="deflate", metadata=self.header)
        return out.getvalue()
