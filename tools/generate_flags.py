"""Writes Python's typed keywords from the flags that the program declares.

usage: generate_flags.py PROGRAM
"""

import json
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
Declaration = dict[str, Any]

TYPES = {
    "switch": "bool",
    "text": "str",
    "list": "Names",
    "integer": "int",
    "number": "float",
    "size": "Size",
    "duration": "Duration",
    "time": "Time",
    "time-or-age": "Time | timedelta",
    "location": "Location",
    "file": "File",
    "job-options": "File | Mapping[str, object]",
}

# Python returns values, so it has no use for the flags that choose what is printed.
NOT_KEYWORDS = {"json", "output", "spreadsheet", "explain"}
# A snapshot serves many queries, which each give these.
OF_ONE_QUERY = {"columns", "limit", "totals"}

OPTIONS_HEAD = '''\
"""The keywords of each command, for type checkers and editors. None means "not given"."""

# tools/generate_flags.py writes this file from src/commands/flags.h.

import os
from collections.abc import Callable, Mapping, Sequence
from datetime import date, timedelta
from typing import Literal, TypedDict

Location = str | os.PathLike[str]
"""s3://bucket/prefix or a local folder."""
File = str | os.PathLike[str]
Duration = str | timedelta
"""Such as "30m", "12h" or "2d"."""
Size = str | int
"""Bytes, or text such as "10GB"."""
Time = str | date
Names = str | Sequence[str]
Progress = bool | Callable[[str], object]
"""What is told of a long call's progress. The default is stderr, on a terminal or in a notebook."""
'''


def keyword(flag: Declaration) -> str:
    return str(flag["name"]).replace("-", "_")


def type_of(flag: Declaration) -> str:
    if flag["kind"] != "choice":
        return TYPES[flag["kind"]]
    words = (word if word.isdigit() else f'"{word}"' for word in flag["choices"])
    return f"Literal[{', '.join(words)}]"


def typed_dict(name: str, base: str, flags: Iterable[Declaration]) -> str:
    fields = "".join(
        f"    {keyword(flag)}: {type_of(flag)} | None\n"
        for flag in flags
        if flag["name"] not in NOT_KEYWORDS
    )
    return f"\n\nclass {name}({base}, total=False):\n{fields}" if fields else ""


def options(commands: list[Declaration]) -> str:
    flags = [flag for command in commands for flag in command["flags"]]
    joined = {keyword(flag) for flag in flags if flag["kind"] == "list" and not flag["repeats"]}
    text = OPTIONS_HEAD + f"\nCOMMA_SEPARATED = {json.dumps(sorted(joined))}\n"
    text += (
        '"""The lists that the program takes as one flag. It takes others as a repeated one."""\n'
    )
    text += typed_dict("Common", "TypedDict", (f for f in commands[0]["flags"] if f["common"]))
    text += "    progress: Progress | None\n"
    for command in commands:
        own = [flag for flag in command["flags"] if not flag["common"]]
        if command["name"] == "scan":
            own = [flag for flag in own if flag["name"] != "where"]  # A positional argument.
            of_query = [flag for flag in own if flag["name"] in OF_ONE_QUERY]
            text += typed_dict("Snapshot", "Common", (f for f in own if f not in of_query))
            text += typed_dict("Explain", "Snapshot", of_query)
        else:
            text += typed_dict(command["name"].title().replace(" ", ""), "Common", own)
    return text


def generated(commands: list[Declaration]) -> dict[Path, str]:
    return {ROOT / "python/lowtide/options.py": options(commands)}


if __name__ == "__main__":
    answer = subprocess.check_output([sys.argv[1], "completions", "bash", "--json"])
    for path, content in generated(json.loads(answer)["commands"]).items():
        path.write_text(content)
