"""Lakes for the tests that hold work spread over executors against the same work in one process."""

import re
from pathlib import Path
from typing import Any

from lab.buckets import Bucket
from lab.logs import access_line
from lab.tables import spark_table

UNTENDED = ["v6_cow_untended", "v8_cow_untended", "v9_mor_untended", "v9_cow_troubled"]
TENDING: dict[str, Any] = {
    "keep_commits": 2,
    "min_commits": 4,
    "max_commits": 5,
    "dead_after": "0s",
    "timeline_zone": "UTC",
    "writers": "paused",
    "only": ["rollback", "clean", "archive"],
}


def fill_with_tables(bucket: Bucket) -> str:
    for name in UNTENDED:
        spark_table(name).upload(bucket)
    return bucket.uri("warehouse")


def data_files(bucket: Bucket) -> set[str]:
    return {key for key in bucket.sizes() if "/.hoodie/" not in key}


def write_access_logs(folder: Path, files: int) -> Path:
    """Each table shows its .hoodie in one file only, and its hot paths and throttling in all."""
    folder.mkdir()
    for n in range(files):
        lines = [access_line("GET", f"t{n % 3}/.hoodie/hoodie.properties")] if n < 3 else []
        for second in range(n * 400, n * 400 + 400):
            table, role = f"t{second % 3}", f"role-{(second + n) % 4}"
            lines.append(access_line("LIST", f"{table}/day={second % 50}/", second, role=role))
            status = 503 if second % 7 == 0 else 200
            lines.append(access_line("GET", f"{table}/day=1/a.parquet", second // 9, status=status))
        (folder / f"{n:03}.log").write_text("".join(lines) + "a damaged line\n")
    return folder


def comparable(report: dict[str, Any]) -> Any:
    """A command's JSON without what differs from run to run: the clock, and its own requests."""

    def strip(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: strip(item) for key, item in value.items() if key not in by_the_clock}
        if isinstance(value, str):
            return re.sub(r"older_than => TIMESTAMP '[^']*'", "older_than", value)
        return list(map(strip, value)) if isinstance(value, list) else value

    by_the_clock = {"time", "commits_per_day", "age_hours", "journal"}
    return strip({key: value for key, value in report.items() if key != "requests"})
