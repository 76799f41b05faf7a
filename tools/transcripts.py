"""Runs the guide's commands on the practice lake, and compares their output with the pages.

usage: transcripts.py [--update] [PAGE...]

docs/contributing/extending.md says how a transcript is written.
"""

import argparse
import difflib
import math
import re
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

import practice_lake
from lab import ROOT
from practice_lake import PracticeLake

GUIDE = sorted((ROOT / "docs/guide").glob("*.md"))
ELISION = "..."
BLOCK = re.compile(r"^```(console|sh)\n(.*?)^```", re.S | re.M)
STEP = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.M)
# What differs from run to run.
VARYING = re.compile(
    r"\d{4}-\d\d-\d\d[T ]\d\d:?\d\d[\d:.]*Z?(-[0-9a-f]{8})?"  # A time, or a journal's name.
    r"|(?<![\w=/-])\d{4}-\d\d-\d\d(?![\w/-])"
    r"|\d{17}"  # An instant.
    r"|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"
    r"|\b[\d.]+ (ms|s|min|seconds?|minutes?)\b"
    r"|127\.0\.0\.1:\d+"
)
# Files that lowtide writes hold times and ids, so their compressed sizes vary a little.
AMOUNT = re.compile(r"(\D*)([\d,]+\.\d+|[\d,]+(?=%))(\D*)")
TOLERANCE = 0.02


def words(text: str) -> list[str]:
    return VARYING.sub("TIME", " ".join(text.split())).split()


def alike(shown: str, printed: str) -> bool:
    if shown == printed:
        return True
    a, b = AMOUNT.fullmatch(shown), AMOUNT.fullmatch(printed)
    if not (a and b and a[1] == b[1] and a[3] == b[3]):
        return False
    last_digit = 10.0 ** -len(a[2].partition(".")[2])
    x, y = (float(amount[2].replace(",", "")) for amount in (a, b))
    return math.isclose(x, y, rel_tol=TOLERANCE, abs_tol=1.01 * last_digit)


def matches(shown: str, printed: str) -> bool:
    """Whether `shown` is `printed`, word for word, but for its elisions."""
    found = words(printed)
    starts = [0]
    for piece in map(words, re.split(rf"^ *{re.escape(ELISION)}$", shown, flags=re.M)):
        ends = [
            start + len(piece)
            for start in starts
            if start + len(piece) <= len(found) and all(map(alike, piece, found[start:]))
        ]
        if not ends:
            return False
        starts = list(range(ends[0], len(found) + 1))
    return len(found) in ends


def updated(shown: str, printed: str) -> str:
    """`printed`, with the elisions of `shown` where their places can still be told."""
    old, new = shown.splitlines(), printed.splitlines()
    before, after = ([re.sub(r"[\d\s]+", " ", line) for line in lines] for lines in (old, new))
    kept: list[str] = []
    for _, a, b, c, d in difflib.SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        cuts = [n for n in range(a, b) if old[n].strip() == ELISION]
        if len(cuts) == 1 and d - c >= b - a - 1:
            kept += [*new[c : c + cuts[0] - a], ELISION, *new[d - (b - cuts[0] - 1) : d]]
        else:
            kept += new[c:d]
    return "".join(f"{line}\n" for line in kept)


class Shell:
    """Runs a page's commands in turn. One that fails must be followed by `echo $?`."""

    def __init__(self, folder: Path, env: Mapping[str, str]) -> None:
        self.folder, self.env = folder, env
        self.unseen_failure = ""
        self.status = 0

    def assert_no_failure(self) -> None:
        assert not self.unseen_failure, self.unseen_failure

    def run(self, command: str) -> str:
        if command != "echo $?":
            self.assert_no_failure()
        done = subprocess.run(
            ["bash", "-c", f"(exit {self.status}); {command}"],
            cwd=self.folder,
            env=self.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=600,
        )
        self.status = done.returncode
        self.unseen_failure = f"{command}: status {self.status}\n{done.stdout}" * bool(self.status)
        return done.stdout.replace(str(self.folder.parent), "/home/you")


def replay(text: str, lake: PracticeLake, base: Mapping[str, str]) -> str:
    """The page `text`, with each transcript that has become untrue replaced by a true one.

    It also runs the `sh` blocks' lowtide commands, which must succeed.
    """
    with lake.visit(base) as (folder, env):
        shell = Shell(folder, env)

        def step(found: re.Match[str]) -> str:
            command, shown = found.groups()
            printed = shell.run(command)
            return f"$ {command}\n{shown if matches(shown, printed) else updated(shown, printed)}"

        def block(found: re.Match[str]) -> str:
            if found[1] == "console":
                return f"```console\n{STEP.sub(step, found[2])}```"
            for command in re.findall(r"^lowtide (?:.*\\\n)*.*", found[2], re.M):
                shell.run(command)
            return found[0]

        text = BLOCK.sub(block, text)
        shell.assert_no_failure()
        return text


def differences(page: Path, lake: PracticeLake, base: Mapping[str, str]) -> str:
    """Empty if the page is true."""
    shown = page.read_text()
    before, after = (text.splitlines(keepends=True) for text in (shown, replay(shown, lake, base)))
    return "".join(difflib.unified_diff(before, after, page.name, "the program"))


def main(pages: Sequence[Path], update: bool) -> int:
    untrue = False
    with practice_lake.serving() as lake:
        for page in pages:
            if update:
                page.write_text(replay(page.read_text(), lake, practice_lake.environment()))
            elif found := differences(page, lake, practice_lake.environment()):
                print(found)
                untrue = True
    return int(untrue)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--update", action="store_true", help="rewrite the untrue transcripts")
    parser.add_argument("pages", nargs="*", type=Path, default=GUIDE)
    sys.exit(main(**vars(parser.parse_args())))
