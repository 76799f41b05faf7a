"""A plan of `optimize` as a value: the program's saved plan, and the call that made it."""

import json
import os
import re
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from lowtide._arguments import Arguments, text_of

_SECRET = re.compile(r"secret|password|token|access.?key|credential|jaas", re.IGNORECASE)


def config_beside(plan: object, config: Mapping[object, object]) -> Path:
    """A saved plan names a file of job options, so a mapping is written next to it. Plans get
    passed around, and lowtide reads no credentials from a job's options."""
    path = Path(f"{text_of('save', plan)}.hudi-config.json").absolute()
    kept = {str(k): str(v) for k, v in config.items() if not _SECRET.search(str(k))}
    with open(path, "w", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        json.dump(kept, file, indent=2)
    return path


@dataclass(frozen=True)
class SavedPlan:
    content: bytes
    locations: Arguments
    keywords: Mapping[str, object]

    @contextmanager
    def as_keywords(self) -> Iterator[dict[str, object]]:
        with tempfile.TemporaryDirectory(prefix="lowtide-") as folder:
            file = Path(folder, "plan.json")
            file.write_bytes(self.content)
            yield {**self.keywords, "plan": file}

    def save(self, path: object) -> None:
        plan = json.loads(self.content)
        if isinstance(config := self.keywords.get("hudi_config"), Mapping):
            plan["flags"]["hudi-config"] = [str(config_beside(path, config))]
        Path(text_of("path", path)).write_text(json.dumps(plan, indent=2) + "\n")
