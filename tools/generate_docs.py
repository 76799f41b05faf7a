"""Rewrites the generated parts of docs/reference from what the program says of itself.

usage: generate_docs.py PROGRAM
"""

import json
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

REFERENCE = Path(__file__).resolve().parents[1] / "docs/reference"
Declaration = dict[str, Any]

GENERATED = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.S)
# A flag that this many commands take with one meaning is described once.
SHARED_BY = 4
IN_SETTINGS = {"table": "Table", "run": "General", "location": "Run", "command-line": "No"}


def ask(program: str, *arguments: str) -> str:
    return subprocess.check_output([program, *arguments], text=True)


def table(heads: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    def line(cells: Iterable[str]) -> str:
        return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |\n"

    return line(heads) + "|" + "---|" * len(list(heads)) + "\n" + "".join(map(line, rows))


def flag_row(flag: Declaration) -> tuple[str, str, str]:
    usage = f"--{flag['name']} {flag['value']}".strip() + "..." * flag["repeats"]
    return f"`{usage}`", flag["help"], IN_SETTINGS[flag["scope"]]


def commands_part(program: str, commands: list[Declaration]) -> str:
    heads = ("Flag", "Meaning", "In settings")
    takers = defaultdict(list)
    for command in commands:
        for flag in command["flags"]:
            takers[flag_row(flag)].append(command["name"])
    common = [row for row, names in takers.items() if len(names) == len(commands)]
    shared = sorted(row for row, names in takers.items() if SHARED_BY <= len(names) < len(commands))

    index = ((f"[`{c['name']}`](#{c['name'].replace(' ', '-')})", c["summary"]) for c in commands)
    parts = [table(("Command", "What it does"), index)]
    parts += ["## Flags of every command\n", table(heads, common)]
    parts += ["## Shared flags\n", table(heads, shared)]
    for command in commands:
        rows = [flag_row(flag) for flag in command["flags"]]
        help_text = ask(program, *command["name"].split(), "--help")
        usage, *examples = re.findall(r"^(?:  )?(lowtide .*)", help_text, re.M)
        lines = "\n".join([f"# {usage}", *examples])
        parts += [f"## {command['name']}\n", f"```sh\n{lines}\n```\n"]
        if own := [row for row in rows if row not in common + shared]:
            parts.append(table(heads, own))
        if names := [re.split("[ .`]", row[0])[1] for row in rows if row in shared]:
            listed = ", ".join(f"`{name}`" for name in names)
            parts.append(f"It takes these [shared flags](#shared-flags): {listed}.\n")
    return "\n".join(parts)


def findings_part(findings: list[Declaration]) -> str:
    rows = (
        (f"`{f['id']}`", f"**{f['title']}.** {f['explanation']}", f["next_step"]) for f in findings
    )
    return table(("Id", "What is wrong", "What to do"), rows)


def classes_part(classes: list[Declaration]) -> str:
    rows = ((c["title"], f"`{c['id']}`", c["explanation"]) for c in classes)
    return table(("Class", "In JSON", "What it holds"), rows)


def generated(program: str) -> dict[Path, str]:
    """Each page that has generated parts, as it should be."""
    described = json.loads(ask(program, "completions", "bash", "--json"))
    parts = {
        "commands": commands_part(program, described["commands"]),
        "findings": findings_part(described["findings"]),
        "classes": classes_part(described["classes"]),
    }
    pages = {page: page.read_text() for page in REFERENCE.glob("*.md")}
    return {
        page: GENERATED.sub(lambda part: f"{part[1]}\n{parts[part[2]]}\n{part[3]}", text)
        for page, text in pages.items()
        if GENERATED.search(text)
    }


if __name__ == "__main__":
    for path, content in generated(sys.argv[1]).items():
        path.write_text(content)
