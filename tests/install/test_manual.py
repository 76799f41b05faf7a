"""The README and the guide work as written with the wheel's `lowtide`, and nothing else of ours."""

import os

import practice_lake
import transcripts
from lab import ROOT


def test_every_page_works_with_the_wheel(outside, plain_python, dist):
    venv, (wheel,) = outside.venv(plain_python), dist.glob("*manylinux*.whl")
    outside.pip_install(venv, wheel)
    env = outside.env | {"PATH": f"{venv}{os.pathsep}{outside.env['PATH']}"}
    assert outside("sh", "-c", "command -v lowtide", **env).strip() == str(venv / "lowtide")
    with practice_lake.serving() as lake:
        for page in (ROOT / "README.md", *transcripts.GUIDE):
            assert transcripts.differences(page, lake, env) == ""
