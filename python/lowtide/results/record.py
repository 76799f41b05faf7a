"""JSON objects as instances of typed classes."""

import copy
import json
from collections.abc import Callable
from functools import cache
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

PlainJson = dict[str, Any]
"""An object whose keys vary, such as a finding's evidence or a rule in AWS's own form."""


def _public_hints(kind: type) -> dict[str, Any]:
    return {name: hint for name, hint in get_type_hints(kind).items() if name[0] != "_"}


_fields: Callable[[type], dict[str, Any]] = cache(_public_hints)


def _typed(value: Any, hint: Any) -> Any:
    if value is None and get_origin(hint) is list:
        return []
    if not isinstance(value, dict | list):
        return value
    if get_origin(hint) in (UnionType, Union):
        return _typed(value, next(kind for kind in get_args(hint) if kind is not NoneType))
    if get_origin(hint) is list:
        return [_typed(item, get_args(hint)[0]) for item in value]
    if isinstance(value, list):
        return value
    if get_origin(hint) is dict:
        return {key: _typed(item, get_args(hint)[1]) for key, item in value.items()}
    return hint(value) if isinstance(hint, type) and issubclass(hint, Record) else value


class Record:
    """One object of a command's JSON. A key that Python reserves, such as `class`, gets a `_`."""

    def __init__(self, data: PlainJson) -> None:
        self._data = data
        for name, hint in _fields(type(self)).items():
            setattr(self, name, _typed(data.get(name.removesuffix("_")), hint))

    def __getitem__(self, key: str) -> Any:
        """The key's value as plain JSON."""
        return self._data[key]

    def __contains__(self, key: str) -> bool:
        return key in self._data

    def __eq__(self, other: object) -> bool:
        return self._data == (other._data if isinstance(other, Record) else other)

    def __repr__(self) -> str:
        plain = {k: v for k, v in self._data.items() if not isinstance(v, dict | list)}
        return f"{type(self).__name__}({', '.join(f'{k}={v!r}' for k, v in plain.items())})"

    def to_dict(self) -> PlainJson:
        return copy.deepcopy(self._data)

    def to_json(self) -> str:
        """What the command prints with --json."""
        return json.dumps(self._data, indent=2, ensure_ascii=False)
