"""One exception for each of the program's exit statuses."""

from typing import TYPE_CHECKING, ClassVar

if TYPE_CHECKING:
    from lowtide.results import Result


class LowtideError(Exception):
    status: ClassVar[int]
    result: "Result | None" = None
    """The command's report, if it got as far as making one."""


class FailedError(LowtideError):
    """The command failed, in whole or in part."""

    status = 1


class UsageError(LowtideError, ValueError, TypeError):
    """An argument or an input is wrong. Nothing was changed."""

    status = 2


class RefusedError(LowtideError):
    """The change is unsafe or unsupported. Nothing was changed."""

    status = 3


class FoundError(LowtideError):
    """A check found what it looks for."""

    status = 4


def error_for(status: int, message: str, result: "Result | None" = None) -> LowtideError:
    kinds = {kind.status: kind for kind in (FailedError, UsageError, RefusedError, FoundError)}
    error = kinds[status](message)
    error.result = result
    return error
