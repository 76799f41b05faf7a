"""Running `optimize` so that its result keeps the plan."""

import copy
import tempfile
from collections.abc import Mapping
from pathlib import Path

from lowtide._arguments import Arguments, text_of
from lowtide._commands import Workers, report
from lowtide._plans import SavedPlan, config_beside
from lowtide.results import Optimize

_OF_ONE_CALL = ("save", "plan", "apply", "progress")


def optimize(
    locations: Arguments, keywords: Mapping[str, object], workers: Workers | None = None
) -> Optimize:
    given = dict(keywords)
    again = {name: value for name, value in given.items() if name not in _OF_ONE_CALL}
    if isinstance(config := given.get("hudi_config"), Mapping):
        again["hudi_config"] = dict(config)
        if given.get("save"):
            given["hudi_config"] = config_beside(given["save"], config)
    if given.get("apply"):
        return report(Optimize, "optimize", locations, given, workers=workers).check()

    with tempfile.TemporaryDirectory(prefix="lowtide-") as folder:
        file = Path(text_of("save", given.get("save") or f"{folder}/plan.json"))
        result = report(Optimize, "optimize", locations, {**given, "save": file}, workers=workers)
        lines = result._text.splitlines(keepends=True)
        result._text = "".join(line for line in lines if folder not in line)
        result.check()
        if file.is_file():
            result._saved = SavedPlan(file.read_bytes(), locations, copy.deepcopy(again))
    return result
