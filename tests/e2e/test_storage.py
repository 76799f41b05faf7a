"""The S3 store against real servers: its contract, the user's AWS settings, and faults."""

import subprocess

import pytest
from lab import ROOT
from lab.program import PROGRAM


@pytest.mark.parametrize("name", ["minio", "moto"])
def test_the_store_contract_holds(name, request, lowtide_local):
    built = [folder / "storage_test" for folder in (PROGRAM.parent, ROOT / "build/asan/bin")]
    suite = next((path for path in built if path.exists()), None)
    if not suite:
        pytest.skip("storage_test is not built; ./dev test builds it")
    env = lowtide_local.on(request.getfixturevalue(name)).with_env(LOWTIDE_TEST_SERVER=name).env
    command = [suite, "--gtest_brief=1", f"--gtest_filter=*Contract.*/{name}"]
    run = subprocess.run(command, env=env, capture_output=True, text=True, errors="replace")
    assert run.returncode == 0, run.stdout + run.stderr
    assert "[  PASSED  ] 0 tests" not in run.stdout
