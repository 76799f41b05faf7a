"""Rows out of a table, through Arrow's C interface."""

import html
import json
import operator
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, SupportsIndex, TypeVar

from lowtide._arguments import flags_of, text_of, texts_of
from lowtide._waiting import Waiter
from lowtide.errors import UsageError
from lowtide.results import Ledger

if TYPE_CHECKING:
    import pandas
    import polars
    import pyarrow

    from lowtide import _native

T = TypeVar("T")

_NO_LIMIT = -1


def _row_limit(limit: object) -> int:
    if limit is None:
        return _NO_LIMIT
    if isinstance(limit, bool) or not isinstance(limit, SupportsIndex) or operator.index(limit) < 0:
        raise UsageError("limit is a whole number of 0 or more")
    return min(operator.index(limit), 2**63 - 1)


class Snapshot:
    """A table with its timeline as it was when opened."""

    def __init__(self, location: str, keywords: Mapping[str, object]) -> None:
        from lowtide import _native

        given = dict(keywords)
        self.location = location
        self._progress = given.pop("progress", None)
        self._control = _native.new_control()
        arguments = {**flags_of(given), "TABLE": [location]}
        self._table = self.wait(lambda: _native.open_snapshot(arguments, self._control))

    def wait(self, work: Callable[[], T]) -> T:
        return Waiter(self._control, self._progress).run(work)

    def scan(self, where: object, columns: object, limit: object) -> "Scan":
        from lowtide import _native

        if where is not None and not (isinstance(where, str) and where.strip()):
            raise UsageError("where is a SQL condition, such as \"day = '2026-01-05'\"")
        condition = text_of("where", where or "")
        names = [] if columns is None else texts_of("columns", columns)
        if isinstance(columns, str):
            names = [name.strip() for name in columns.split(",")]
        rows = _row_limit(limit)
        return Scan(self, self.wait(lambda: _native.plan(self._table, condition, names, rows)))

    @property
    def requests(self) -> Ledger:
        from lowtide import _native

        return Ledger(json.loads(_native.requests(self._table)))

    def __arrow_c_schema__(self) -> object:
        from lowtide import _native

        return _native.schema(self._table)

    def query_for(self, expression: bytes) -> tuple[str, list[str]]:
        from lowtide import _native

        return _native.query_for(self._table, expression)


class Scan:
    """The rows of one query, from one snapshot. It holds none: each reader streams them anew.

    PyArrow, pandas, Polars and DuckDB take it as it is. The `to_` methods also show progress, and
    raise lowtide's own exceptions.
    """

    def __init__(self, snapshot: Snapshot, native: "_native.Scan") -> None:
        self._snapshot = snapshot
        self._native = native

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """The protocol lets a producer ignore `requested_schema`."""
        from lowtide import _native

        return _native.stream(self._native)

    @property
    def schema(self) -> "pyarrow.Schema":
        return self.to_reader().schema

    @property
    def requests(self) -> Ledger:
        """Those made so far, in planning and by every reader."""
        return self._snapshot.requests

    def to_reader(self) -> "pyarrow.RecordBatchReader":
        import pyarrow

        return pyarrow.RecordBatchReader.from_stream(self)

    def to_arrow(self) -> "pyarrow.Table":
        return self._gather(self.to_reader().read_all)

    def to_pandas(self, **keywords: Any) -> "pandas.DataFrame":
        """`keywords` are those of pyarrow.Table.to_pandas."""
        return self.to_arrow().to_pandas(**keywords)

    def to_polars(self) -> "polars.DataFrame":
        import polars

        return self._gather(lambda: polars.DataFrame(self))

    def _gather(self, read: Callable[[], T]) -> T:
        from lowtide import _native

        def checked() -> T:
            try:
                return read()
            finally:
                _native.raise_if_failed(self._native)

        return self._snapshot.wait(checked)

    def __repr__(self) -> str:
        return f"<lowtide.Scan of {self._snapshot.location!r}>"

    def _repr_html_(self) -> str | None:
        """The columns, as showing rows would make requests."""
        try:
            columns = self.schema.to_string(show_field_metadata=False)
        except ImportError:
            return None
        return f"<pre>{html.escape(self._snapshot.location)}\n{html.escape(columns)}</pre>"
