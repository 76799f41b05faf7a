import os

import pytest
from lab.tables import spark_table


@pytest.fixture(autouse=True)
def _own_home(lowtide_local, monkeypatch, tmp_path):
    """The library runs in this process, so it gets the environment that the program does."""
    for name in os.environ.keys() - lowtide_local.env.keys():
        monkeypatch.delenv(name)
    for name, value in lowtide_local.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def s3(meter, monkeypatch):
    """Points the library at MinIO, and gives the meter."""
    for name, value in meter.env.items():
        monkeypatch.setenv(name, value)
    return meter


@pytest.fixture
def orders(tmp_path):
    return spark_table("v6_cow_untended").copy_to(tmp_path / "lake/orders")
