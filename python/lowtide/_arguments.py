"""Python's values as the text of flags, and flags' names in messages as Python's."""

import json
import os
import re
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import date, timedelta
from functools import cache
from numbers import Real
from typing import get_type_hints

from lowtide import options
from lowtide.errors import UsageError

Arguments = dict[str, list[str]]


@cache
def _keywords() -> dict[str, object]:
    groups = [group for group in vars(options).values() if hasattr(group, "__optional_keys__")]
    return {name: kind for group in groups for name, kind in get_type_hints(group).items()}


def text_of(name: str, value: object) -> str:
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, timedelta):
        return f"{round(value.total_seconds())}s"
    if isinstance(value, bool) or not isinstance(value, str | Real):
        raise UsageError(f"{name} cannot be of type {type(value).__name__}")
    try:
        return str(value).encode().decode()
    except ValueError as error:
        raise UsageError(f"{name}: {error}") from None


def texts_of(name: str, value: object) -> list[str]:
    items = value if isinstance(value, list | tuple) else [value]
    if not items:
        raise UsageError(f"{name} is an empty list")
    return [text_of(name, item) for item in items]


def _values(name: str, value: object) -> list[str]:
    if _keywords().get(name) == bool | None:
        if not isinstance(value, bool):
            raise UsageError(f"{name} is True or False")
        return [str(value).lower()]
    texts = texts_of(name, value)
    return [",".join(texts)] if name in options.COMMA_SEPARATED else texts


def flags_of(keywords: Mapping[str, object]) -> Arguments:
    given = {name: value for name, value in keywords.items() if value is not None}
    for name in given.keys() - _keywords().keys() - {"where"}:
        raise UsageError(f"no command takes the keyword {name}")
    return {name.replace("_", "-"): _values(name, value) for name, value in given.items()}


@contextmanager
def with_config_file(keywords: Mapping[str, object]) -> Iterator[dict[str, object]]:
    """Puts a `hudi_config` that is a mapping, as PySpark jobs have it, into a file."""
    config = keywords.get("hudi_config")
    if not isinstance(config, Mapping):
        yield dict(keywords)
        return
    with tempfile.NamedTemporaryFile("w", prefix="hudi_config-", suffix=".json") as file:
        json.dump({str(name): str(value) for name, value in config.items()}, file)
        file.flush()
        yield {**keywords, "hudi_config": file.name}


def with_keywords(message: str) -> str:
    """Leaves a message as it is from where it begins to show a command line."""

    def rename(flag: re.Match[str]) -> str:
        name = flag[1].replace("-", "_")
        return name if name in _keywords() or name == "where" else flag[0]

    command = re.search(r"\blowtide \w+[^;]* --", message)
    end = command.start() if command else len(message)
    return re.sub(r"(?<![\w/'\"-])--([a-z][a-z-]*)", rename, message[:end]) + message[end:]
