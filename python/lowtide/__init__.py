"""Finds what a lakehouse on S3 wastes, removes it, and reads and writes Hudi tables.

Each function and method is a command of the program. Its keywords are that command's flags, with
underscores: `keep_commits=10` is `--keep-commits 10`.
"""

from typing import TYPE_CHECKING

from lowtide import results
from lowtide.bucket import (
    audit,
    bill,
    doctor,
    jobs,
    lifecycle_check,
    lifecycle_plan,
    lifecycle_show,
    optimize,
    purge,
    requests,
)
from lowtide.errors import FailedError, FoundError, LowtideError, RefusedError, UsageError
from lowtide.scan import Scan
from lowtide.table import Table

__all__ = [
    "FailedError",
    "FoundError",
    "LowtideError",
    "RefusedError",
    "Scan",
    "Table",
    "UsageError",
    "audit",
    "bill",
    "doctor",
    "jobs",
    "lifecycle_check",
    "lifecycle_plan",
    "lifecycle_show",
    "optimize",
    "purge",
    "requests",
    "results",
]

if TYPE_CHECKING:
    __version__: str
else:

    def __getattr__(name: str) -> str:
        """The version comes from the library, which is loaded only on first use."""
        if name != "__version__":
            raise AttributeError(f"module 'lowtide' has no attribute {name!r}")
        from lowtide import _native

        return _native.version()
