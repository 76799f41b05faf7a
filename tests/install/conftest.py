"""Each way to install, tried outside the checkout with nothing activated.

They download from PyPI, so they are not part of ./dev test. After ./dev build, run
`./dev run python -m pytest tests/install`.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from lab import CACHE, ROOT
from lab.servers import offline_environment
from lab.tables import spark_table


class Outside:
    """A user's shell: a folder of its own, and the system's PATH."""

    def __init__(self, folder):
        self.folder = folder
        ours = ("CONDA", "PYTHON", "CCACHE", "CMAKE", "LOWTIDE")
        self.env = {k: v for k, v in offline_environment().items() if not k.startswith(ours)}
        folders = self.env["PATH"].split(os.pathsep)
        self.env["PATH"] = os.pathsep.join(
            f for f in folders if not f.startswith((sys.base_prefix, str(ROOT)))
        )
        self.env["XDG_STATE_HOME"] = str(folder / "state")
        spark_table("v6_cow_untended").copy_to(folder / "lake/orders")

    def __call__(self, *command, status=0, **variables):
        env = {**self.env, **variables}
        run = subprocess.run(
            list(map(str, command)), cwd=self.folder, env=env, capture_output=True, text=True
        )
        assert run.returncode == status, run.stdout[-3000:] + run.stderr[-3000:]
        return run.stderr if status else run.stdout

    def pip_install(self, venv, *arguments, status=0):
        """pip keeps the user's own way to PyPI."""
        proxies = {k: v for k, v in os.environ.items() if k.lower().endswith("_proxy")}
        return self(venv / "pip", "install", "--quiet", *arguments, status=status, **proxies)

    def venv(self, python):
        self(python, "-m", "venv", "venv")
        return self.folder / "venv/bin"

    def assert_audits(self, *command, **variables):
        (table,) = json.loads(self(*command, **variables))["tables"]
        assert table["version"] == 6 and table["storage"]["live"]["bytes"] > 0

    def assert_package_audits(self, venv):
        self.assert_audits(venv / "lowtide", "audit", "lake", "--json")
        self.assert_audits(
            venv / "python", "-c", "import lowtide; print(lowtide.audit('lake').to_json())"
        )


@pytest.fixture
def outside(tmp_path):
    return Outside(tmp_path)


@pytest.fixture
def plain_python(outside):
    python = shutil.which("python3.11", path=outside.env["PATH"])
    return python or pytest.skip("this machine has no Python 3.11 outside conda")


@pytest.fixture(scope="session", params=["3.10", "3.15"])
def oldest_or_newest_python(request):
    """In a folder of its own, with none of the libraries that lowtide is built with."""
    folder = CACHE / f"python-{request.param}"
    if not (folder / "bin/python").exists():
        create = [shutil.which("micromamba") or "conda", "create", "--yes", "--quiet"]
        source = ["--override-channels", "--channel", "conda-forge", f"python={request.param}"]
        subprocess.run([*create, "--prefix", folder, *source], check=True)
    return folder / "bin/python"


@pytest.fixture(scope="session")
def dist():
    subprocess.run([sys.executable, ROOT / "tools/package.py"], check=True)
    return Path(ROOT / "build/dist")
