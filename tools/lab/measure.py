"""Measuring a program, and holding the figures against their targets."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

# A child's peak memory starts at its parent's, so a fresh, small process does the measuring.
_STOPWATCH = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
with open(sys.argv[1], "w") as out:
    print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss, file=out)
sys.exit(os.waitstatus_to_exitcode(status))
"""

T = TypeVar("T")


@dataclass(frozen=True)
class Measurement:
    seconds: float
    cpu_seconds: float
    peak_mib: float
    stdout: str

    def json(self) -> Any:
        return json.loads(self.stdout)

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.cpu_seconds:.2f} CPU s, {self.peak_mib:.0f} MiB"


def measure(
    command: Sequence[str],
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
    status: int = 0,
) -> Measurement:
    """Runs `command` to its end. Fails unless it exits with `status`."""
    with tempfile.NamedTemporaryFile("r") as figures:
        run = subprocess.run(
            [sys.executable, "-IS", "-c", _STOPWATCH, figures.name, *command],
            env=env,
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
        )
        if run.returncode != status:
            raise RuntimeError(f"{' '.join(command)}: exit status {run.returncode}\n{run.stderr}")
        seconds, cpu_seconds, peak_kib = map(float, figures.read().split())
    return Measurement(seconds, cpu_seconds, peak_kib / 1024, run.stdout)


def _number(value: float) -> str:
    return f"{value:,.0f}" if value == int(value) or value >= 100 else f"{value:.3g}"


class Scorecard:
    """Figures and their targets, printed as a Markdown table."""

    def __init__(self, title: str) -> None:
        self.title = title
        self.rows: list[tuple[str, str, str]] = []

    def note(self, what: str, value: object) -> None:
        """A figure with no target."""
        self._add(what, _number(value) if isinstance(value, int | float) else str(value), "")

    def at_most(self, what: str, value: float, target: float, unit: str = "") -> None:
        self._judge(what, value, f"at most {_number(target)}", value <= target, unit)

    def at_least(self, what: str, value: float, target: float, unit: str = "") -> None:
        self._judge(what, value, f"at least {_number(target)}", value >= target, unit)

    def _judge(self, what: str, value: float, target: str, met: bool, unit: str) -> None:
        unit = f" {unit}" if unit else ""
        self._add(what, _number(value) + unit, f"{target}{unit}: {'met' if met else 'MISSED'}")

    def _add(self, what: str, value: str, target: str) -> None:
        self.rows.append((what, value, target))
        print(f"  {what}: {value}", file=sys.stderr, flush=True)

    def print(self) -> None:
        rows = [(self.title, "Measured", "Target"), *self.rows]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = [[cell.ljust(n) for cell, n in zip(row, widths, strict=True)] for row in rows]
        lines.insert(1, ["-" * n for n in widths])
        print("\n".join(f"| {' | '.join(line)} |" for line in lines), end="\n\n")


def print_columns(columns: Mapping[str, T], rows: Mapping[str, Callable[[T], str]]) -> None:
    """A Markdown table with a column for each run. The caller may print more rows beneath it."""
    print("| | " + " | ".join(columns) + " |\n|" + "---|" * (len(columns) + 1))
    for name, cell in rows.items():
        print(f"| {name} | " + " | ".join(map(cell, columns.values())) + " |")
