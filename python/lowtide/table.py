"""The commands that take a table."""

import os
import sys
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Protocol

from lowtide import options, results
from lowtide._arguments import Arguments, text_of, texts_of
from lowtide._commands import R, run
from lowtide._typing import Unpack
from lowtide.errors import UsageError
from lowtide.scan import Scan, Snapshot

if TYPE_CHECKING:
    import pyarrow.dataset


class ArrowStream(Protocol):
    """A PyArrow table or reader, a pandas or Polars frame, a DuckDB relation, or a Scan."""

    def __arrow_c_stream__(self, requested_schema: object = None) -> object: ...


Rows = ArrowStream | options.File | Sequence[options.File]


def _stream_of(rows: object) -> object:
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(rows, pandas.DataFrame):
        # pandas would export row numbers as a column, and hide a named range of them.
        rows = rows.reset_index(drop=not any(rows.index.names))
    export = getattr(rows, "__arrow_c_stream__", None)
    if not callable(export):
        raise UsageError(
            f"rows is of type {type(rows).__name__}; give a file's path, or an object with "
            "__arrow_c_stream__, such as a PyArrow table or a data frame"
        )
    stream = export()
    if stream is None:
        raise UsageError("rows: its __arrow_c_stream__ gave no Arrow stream")
    return stream


class Table:
    """A Hudi table at a location. It holds no state: each call sees the table as it then is, and
    the first `upsert` creates it. `keywords` go to every call."""

    def __init__(self, location: options.Location, **keywords: Unpack[options.Common]) -> None:
        for name in keywords.keys() - options.Common.__optional_keys__:
            raise UsageError(f"Table takes no {name}; give it to a method")
        self.location = text_of("location", location)
        self._keywords = keywords

    def __repr__(self) -> str:
        return f"lowtide.Table({self.location!r})"

    def scan(
        self,
        where: str | None = None,
        columns: options.Names | None = None,
        limit: int | None = None,
        **keywords: Unpack[options.Snapshot],
    ) -> Scan:
        """Finds the files that hold the rows for which the SQL condition `where` is true."""
        return self._snapshot(keywords).scan(where, columns, limit)

    def dataset(self, **keywords: Unpack[options.Snapshot]) -> "pyarrow.dataset.Dataset":
        """The table as it is now, for DuckDB and Polars. Their filters prune as `where` does."""
        from lowtide._dataset import Dataset

        return Dataset(self._snapshot(keywords))

    def explain(
        self, where: str | None = None, **keywords: Unpack[options.Explain]
    ) -> results.Explanation:
        """Runs a scan, and says what it pruned and what it cost."""
        return self._run(
            results.Explanation, "scan", {**keywords, "where": where}, {"explain": ["true"]}
        )

    def upsert(self, rows: Rows, **keywords: Unpack[options.Upsert]) -> results.Write:
        """Inserts and updates rows in one commit. A new table needs `key`. With `changes`,
        `rows` is a feed's folder, of which the new files are taken."""
        return self._write("upsert", rows, keywords)

    def delete(self, rows: Rows, **keywords: Unpack[options.Delete]) -> results.Write:
        """Deletes the rows with these keys and partitions in one commit."""
        return self._write("delete", rows, keywords)

    def timeline(self, **keywords: Unpack[options.Timeline]) -> results.Timeline:
        """Lists the instants."""
        return self._run(results.Timeline, "timeline", keywords)

    def verify(self, **keywords: Unpack[options.Verify]) -> results.Verify:
        """Checks the files against the timeline. Add `.check()` to raise on a fault."""
        return self._run(results.Verify, "verify", keywords)

    def clean(self, **keywords: Unpack[options.Clean]) -> results.Clean:
        """With `apply=True`, deletes the file versions that the retention does not keep."""
        return self._run(results.Clean, "clean", keywords)

    def archive(self, **keywords: Unpack[options.Archive]) -> results.Archive:
        """With `apply=True`, moves old instants off the active timeline."""
        return self._run(results.Archive, "archive", keywords)

    def rollback(self, **keywords: Unpack[options.Rollback]) -> results.Rollback:
        """With `apply=True`, rolls dead writes back."""
        return self._run(results.Rollback, "rollback", keywords)

    def compact(self, **keywords: Unpack[options.Compact]) -> results.Compact:
        """With `apply=True`, merges log files into base files."""
        return self._run(results.Compact, "compact", keywords)

    def cluster(self, **keywords: Unpack[options.Cluster]) -> results.Cluster:
        """With `apply=True`, merges small files into large ones, and sorts by `sort_by`."""
        return self._run(results.Cluster, "cluster", keywords)

    def index(self, **keywords: Unpack[options.Index]) -> results.Index:
        """Shows the indexes or, with `apply=True`, builds or drops some."""
        return self._run(results.Index, "index", keywords)

    def savepoint(self, **keywords: Unpack[options.Savepoint]) -> results.Savepoint:
        """Lists the savepoints or, with `apply=True`, creates or deletes one."""
        return self._run(results.Savepoint, "savepoint", keywords)

    def restore(self, **keywords: Unpack[options.Restore]) -> results.Restore:
        """With `apply=True` and `writers="paused"`, undoes every write after the commit `to`."""
        return self._run(results.Restore, "restore", keywords)

    def undelete(self, **keywords: Unpack[options.Undelete]) -> results.Undelete:
        """With `apply=True`, restores lost files from their noncurrent versions."""
        return self._run(results.Undelete, "undelete", keywords)

    def _snapshot(self, keywords: Mapping[str, object]) -> Snapshot:
        for name in keywords.keys() - options.Snapshot.__optional_keys__:
            raise UsageError(f"a scan takes no {name}")
        return Snapshot(self.location, {**self._keywords, **keywords})

    def _write(self, command: str, rows: Rows, keywords: Mapping[str, object]) -> results.Write:
        if isinstance(rows, str | os.PathLike | list | tuple):
            return self._run(results.Write, command, keywords, {"FILE": texts_of("rows", rows)})
        return self._run(results.Write, command, keywords, {"FILE": ["-"]}, _stream_of(rows))

    def _run(
        self,
        kind: type[R],
        command: str,
        keywords: Mapping[str, object],
        fixed: Arguments | None = None,
        rows: object | None = None,
    ) -> R:
        fixed = {"TABLE": [self.location], **(fixed or {})}
        return run(kind, command, fixed, {**self._keywords, **keywords}, rows)
