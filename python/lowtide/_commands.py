"""Running one of the program's commands in this process."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TypeVar

from lowtide._arguments import Arguments, flags_of, with_config_file, with_keywords
from lowtide._waiting import Waiter
from lowtide.errors import FoundError, error_for
from lowtide.results import Result

R = TypeVar("R", bound=Result)


@dataclass(frozen=True)
class Workers:
    run: Callable[[list[bytes]], list[bytes]]
    slots: int
    driver_keys: int


def report(
    kind: type[R],
    command: str,
    fixed: Arguments,
    keywords: Mapping[str, object],
    rows: object | None = None,
    workers: Workers | None = None,
) -> R:
    """Raises only if the command ended with no report."""
    from lowtide import _native

    control = _native.new_control()
    with with_config_file(keywords) as given:
        waiter = Waiter(control, given.pop("progress", None))
        arguments = {**flags_of(given), **fixed, "json": ["true"]}

        def stage(tasks: list[bytes]) -> list[bytes]:
            assert workers
            return waiter.on_waiting_thread(lambda: workers.run(tasks))

        spread = (stage, workers.slots, workers.driver_keys) if workers else (None, 1, 1)
        status, data, text, error = waiter.run(
            lambda: _native.run(command, arguments, control, rows, *spread)
        )
    if error:
        raise error_for(status, with_keywords(error))
    return kind(json.loads(data), status, text)


def run(
    kind: type[R],
    command: str,
    fixed: Arguments,
    keywords: Mapping[str, object],
    rows: object | None = None,
    workers: Workers | None = None,
) -> R:
    """Raises unless the command is done, or has found what it was run to look for."""
    result = report(kind, command, fixed, keywords, rows, workers)
    return result if result.status == FoundError.status and command != "audit" else result.check()
