"""Fixtures of the end-to-end and Spark tests. Servers start on first use; buckets are new.

`minio` and `moto` stand behind the strict front, and a request that it rejects fails the test.
"""

import os

import pytest
from lab import front, servers, tables, typed
from lab.buckets import Bucket
from lab.program import Lowtide


@pytest.fixture(scope="session")
def fronts():
    """Those that are running."""
    return []


@pytest.fixture(autouse=True)
def _nothing_is_rejected(fronts):
    yield
    rejected = [cause for running in fronts for cause in running.rejected]
    for running in fronts:
        running.reset()
    assert not rejected, "AWS would reject these requests"


@pytest.fixture(scope="session", autouse=True)
def _json_is_as_python_types_it():
    """Every JSON report that any test reads must fit its class in lowtide.results."""
    faults, read = set(), Lowtide.json

    def read_and_check(self, *arguments, **keywords):
        output = read(self, *arguments, **keywords)
        faults.update(typed.faults(arguments[0], output))
        return output

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Lowtide, "json", read_and_check)
        yield
    assert not faults, "python/lowtide/results is out of date:\n" + "\n".join(sorted(faults))


@pytest.fixture(scope="session")
def minio(fronts):
    with servers.minio() as server, front.strict(server) as strict:
        fronts.append(strict)
        yield strict


@pytest.fixture(scope="session")
def moto(fronts):
    with servers.moto() as server, front.strict(server) as strict:
        fronts.append(strict)
        yield strict


@pytest.fixture(scope="session")
def _minio_meter(minio):
    with servers.meter(minio) as proxy:
        yield proxy


@pytest.fixture
def meter(_minio_meter):
    """What stands between `lowtide` and MinIO. The buckets' own methods go around it."""
    _minio_meter.reset()
    return _minio_meter


def _new_bucket(minio, versioned):
    bucket = Bucket.create(minio, versioned=versioned)
    yield bucket
    bucket.abort_uploads()  # MinIO would list them in later tests' buckets.


@pytest.fixture
def bucket(minio):
    yield from _new_bucket(minio, versioned=False)


@pytest.fixture
def versioned_bucket(minio):
    yield from _new_bucket(minio, versioned=True)


@pytest.fixture
def lake(minio):
    """Versioned, and with the name that the metadata of the tables in tests/open has."""
    bucket = Bucket.create(minio, "lake", versioned=True)
    yield bucket
    bucket.empty()
    bucket.s3.delete_bucket(Bucket="lake")


@pytest.fixture
def moto_bucket(moto):
    """Versioned. Reach it with `lowtide_moto`."""
    return Bucket.create(moto, versioned=True)


@pytest.fixture
def lowtide_local(tmp_path):
    """The program with no server and no credentials, working in `tmp_path`."""
    return Lowtide(tmp_path)


@pytest.fixture
def lowtide(lowtide_local, meter):
    return lowtide_local.on(meter)


@pytest.fixture
def lowtide_moto(lowtide_local, moto):
    return lowtide_local.on(moto)


@pytest.fixture
def sample():
    """Gives the path of a public sample, or skips the test."""

    def find(path):
        return tables.public_sample(path) or pytest.skip(f"the public sample {path} is absent")

    return find


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """In CI a skipped test fails."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"skipped in CI: {report.longrepr[-1]}"
    return report
