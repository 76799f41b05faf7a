"""A PyArrow dataset whose filters reach lowtide's pruning.

DuckDB and Polars call a dataset's Python methods, so a subclass can answer for it. PyArrow's own
native code cannot be intercepted. It sees one Arrow file, made in memory when it is opened.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.fs

from lowtide.errors import UsageError
from lowtide.results import Ledger
from lowtide.scan import Snapshot


class _OneFile(pyarrow.fs.FileSystemHandler):  # type: ignore[misc]
    def __init__(self, rows: Callable[[], ds.Scanner]) -> None:
        self._rows = rows

    def get_type_name(self) -> str:
        return "lowtide"

    def normalize_path(self, path: str) -> str:
        return path

    def open_input_file(self, path: str) -> pa.NativeFile:
        rows, file = self._rows().to_reader(), pa.BufferOutputStream()
        with pa.ipc.new_file(file, rows.schema) as writer:
            for batch in rows:
                writer.write(batch)
        return pa.BufferReader(file.getvalue())


_OneFile.__abstractmethods__ = frozenset()  # Reading a dataset calls no other.


class Dataset(ds.FileSystemDataset):  # type: ignore[misc]
    def __init__(self, snapshot: Snapshot, condition: ds.Expression | None = None) -> None:
        self._snapshot = snapshot
        self._condition = condition
        files = pyarrow.fs.PyFileSystem(_OneFile(self.scanner))
        whole = ds.IpcFileFormat().make_fragment(snapshot.location, files)
        schema = snapshot.wait(lambda: pa.schema(snapshot))
        super().__init__([whole], schema, whole.format, files)

    @property
    def requests(self) -> Ledger:
        """Those made so far, by every query."""
        return self._snapshot.requests

    def filter(self, expression: ds.Expression) -> "Dataset":
        return Dataset(self._snapshot, self._and(expression))

    def scanner(
        self,
        columns: Sequence[str] | Mapping[str, ds.Expression] | None = None,
        filter: ds.Expression | None = None,
        **keywords: Any,
    ) -> ds.Scanner:
        """It can be read once."""
        condition = self._and(filter)
        where, read = self._query_for(condition)
        if isinstance(columns, Mapping):
            read += [name for value in columns.values() for name in self._query_for(value)[1]]
        elif columns is None or not set(columns) <= set(self.schema.names):
            read = self.schema.names
        else:
            read += columns
        names = list(dict.fromkeys(read)) or self.schema.names[:1]
        rows = self._snapshot.scan(where or None, names, None).to_reader()
        # Pruning may keep more rows than the filter does, so PyArrow applies it again.
        return ds.Scanner.from_batches(rows, columns=columns, filter=condition, **keywords)

    def to_table(self, *arguments: Any, **keywords: Any) -> pa.Table:
        return self._snapshot.wait(self.scanner(*arguments, **keywords).to_table)

    def to_batches(self, *arguments: Any, **keywords: Any) -> Any:
        return self.scanner(*arguments, **keywords).to_batches()

    def head(self, num_rows: int, *arguments: Any, **keywords: Any) -> pa.Table:
        return self.scanner(*arguments, **keywords).head(num_rows)

    def take(self, indices: Any, *arguments: Any, **keywords: Any) -> pa.Table:
        return self.scanner(*arguments, **keywords).take(indices)

    def count_rows(self, filter: ds.Expression | None = None, **keywords: Any) -> int:
        return sum(batch.num_rows for batch in self.to_batches([], filter, **keywords))

    def __repr__(self) -> str:
        return f"<lowtide dataset of {self._snapshot.location!r}>"

    def __reduce__(self) -> Any:
        raise UsageError("a dataset cannot be pickled; pickle its lowtide.Table")

    def _and(self, expression: ds.Expression | None) -> ds.Expression | None:
        if expression is None:
            return self._condition
        if not isinstance(expression, ds.Expression):
            raise UsageError("filter is a pyarrow.dataset.Expression; scan() takes SQL")
        return expression if self._condition is None else self._condition & expression

    def _query_for(self, expression: ds.Expression | None) -> tuple[str, list[str]]:
        if expression is None:
            return "", []
        try:
            _, (serialized,) = expression.__reduce__()
        except pa.ArrowException:  # Such as a field that is named by its position.
            return "", self.schema.names
        return self._snapshot.query_for(serialized.to_pybytes())
