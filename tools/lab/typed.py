"""Holds the program's JSON to the classes of lowtide.results."""

from collections.abc import Iterator
from types import NoneType, UnionType
from typing import Any, get_args, get_origin

from lowtide import results
from lowtide.results.record import _fields

_OTHER_NAMES = {"upsert": "Write", "delete": "Write", "scan": "Explanation"}


def _faults(value: Any, hint: Any, place: str) -> Iterator[str]:
    origin, parts = get_origin(hint), get_args(hint)
    if hint is Any or (value is None and (NoneType in parts or origin is list)):
        return
    if origin is UnionType:
        yield from min(
            (list(_faults(value, part, place)) for part in parts if part is not NoneType), key=len
        )
    elif origin is list and isinstance(value, list):
        for item in value[:200]:
            yield from _faults(item, parts[0], f"{place}[]")
    elif origin is dict and isinstance(value, dict):
        for item in value.values():
            yield from _faults(item, parts[1], f"{place}.*")
    elif origin is None and issubclass(hint, results.Record) and isinstance(value, dict):
        fields = {k.removesuffix("_"): v for k, v in _fields(hint).items()}
        yield from (f"{hint.__name__} lacks {key}" for key in value.keys() - fields.keys())
        for key, field in fields.items() if value.keys() != {"error"} else ():
            yield from _faults(value.get(key), field, f"{hint.__name__}.{key}")
    elif type(value) is not hint and (type(value), hint) != (int, float):
        yield f"{place} is {type(value).__name__}, not {hint}"


def class_of(command: str) -> Any:
    """None for the one command that Python does not offer."""
    if command == "completions":
        return None
    return getattr(results, _OTHER_NAMES.get(command, command.title()))


def faults(command: str, output: dict[str, Any]) -> set[str]:
    """Each key that its class lacks, and each value of another type than its class gives."""
    if isinstance(output.get("error"), dict) or not class_of(command):
        return set()
    if command == "scan" and "stages" not in output:  # Python reads rows through Arrow.
        return set()
    output = {key: value for key, value in output.items() if key not in ("data", "output")}
    return set(_faults(output, class_of(command), ""))
