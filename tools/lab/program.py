"""Running lowtide: the program that $LOWTIDE_BIN names, or else the release build."""

import json
import os
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from lab import ROOT
from lab.measure import Measurement, measure
from lab.servers import Server, offline_environment

PROGRAM = Path(os.environ.get("LOWTIDE_BIN") or ROOT / "build/release/bin/lowtide").resolve()
TIMEOUT_SECONDS = 600


@dataclass(frozen=True)
class Lowtide:
    """Runs in the folder `home`, which also takes its journals. It sees none of the user's AWS
    settings, so without a server it has no credentials."""

    home: Path
    variables: Mapping[str, str | None] = field(default_factory=dict)

    def on(self, server: Server) -> "Lowtide":
        return self.with_env(**server.env)

    def with_env(self, **variables: str | None) -> "Lowtide":
        """None removes a variable."""
        return replace(self, variables={**self.variables, **variables})

    @property
    def env(self) -> dict[str, str]:
        own = {"HOME": str(self.home), "XDG_STATE_HOME": str(self.home / "state")}
        merged = {**offline_environment(), **own, **self.variables}
        return {name: value for name, value in merged.items() if value is not None}

    def command(self, *arguments: object) -> list[str]:
        return [str(PROGRAM), *map(str, arguments)]

    def __call__(
        self, *arguments: object, status: int | None = 0
    ) -> "subprocess.CompletedProcess[str]":
        """Fails, showing the output, unless the exit status is `status`. None accepts any."""
        run = subprocess.run(
            self.command(*arguments),
            cwd=self.home,
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            timeout=TIMEOUT_SECONDS,
        )
        if status is not None and run.returncode != status:
            raise AssertionError(
                f"{' '.join(run.args)}: exit status {run.returncode}, not {status}\n"
                f"{run.stdout[-4000:]}\n{run.stderr[-4000:]}"
            )
        return run

    def json(self, *arguments: object, status: int | None = 0) -> Any:
        return json.loads(self(*arguments, "--json", status=status).stdout)

    def measure(self, *arguments: object, status: int = 0) -> Measurement:
        return measure(self.command(*arguments), self.env, self.home, status)
