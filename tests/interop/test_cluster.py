"""lowtide.spark on a standalone master with two workers, one of which is killed mid-run."""

import threading
import time
from contextlib import contextmanager

import lowtide as lt
import lowtide.spark
import pytest
from lab import cluster, servers
from lab.buckets import Bucket
from lab.lakes import TENDING, UNTENDED, comparable, data_files, fill_with_tables, write_access_logs


@pytest.fixture
def two_workers(meter, monkeypatch, tmp_path):
    """The driver and the workers each have their own credentials in their environment."""
    with cluster.start(2, meter.env) as started:
        for name, value in {**meter.env, "XDG_STATE_HOME": str(tmp_path)}.items():
            monkeypatch.setenv(name, value)
        yield started


@contextmanager
def killing_a_worker(started, once):
    """Kills it when both workers have a task and `once` is true."""
    tracker, ended, killed = started.session.sparkContext.statusTracker(), threading.Event(), []

    def watch():
        while not killed and not ended.is_set():
            stages = map(tracker.getStageInfo, tracker.getActiveStageIds())
            if any(stage and stage.numActiveTasks == 2 for stage in stages) and once():
                cluster.kill_tree(started.workers[0])
                killed.append(True)
            time.sleep(0.02)

    thread = threading.Thread(target=watch)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()
    assert killed


def test_an_audit_outlives_a_worker(two_workers, tmp_path):
    logs = write_access_logs(tmp_path / "logs", 12)
    spread = lt.spark.requests(two_workers.session, logs)
    assert comparable(spread.to_dict()) == comparable(lt.requests(logs).to_dict())

    with servers.synthetic(400_000, latency_ms=100) as server:
        single = lt.audit("s3://lake", endpoint_url=server.endpoint)
        with killing_a_worker(two_workers, lambda: server.counts()["LIST"] > 0):
            spread = lt.spark.audit(
                two_workers.session, "s3://lake", endpoint_url=server.endpoint, driver_keys=5000
            )
    assert comparable(spread.to_dict()) == comparable(single.to_dict())
    assert spread.storage["other"].objects == 400_000


def test_optimize_outlives_a_worker_that_holds_a_tables_lock(two_workers, minio, meter, bucket):
    twin = Bucket.create(minio)
    lake, single = (
        fill_with_tables(bucket),
        lt.optimize(fill_with_tables(twin), **TENDING, apply=True),
    )
    meter.set(latency=150)

    def both_are_cleaning():
        begun = [key for key in bucket.sizes() if key.endswith(".clean.inflight")]
        return len(begun) >= 2

    with killing_a_worker(two_workers, both_are_cleaning):
        spread = lt.spark.optimize(two_workers.session, lake, **TENDING, apply=True)

    meter.reset()
    assert data_files(bucket) == data_files(twin)
    assert [step.status for step in spread.steps] == [step.status for step in single.steps]
    assert spread.bytes == single.bytes
    assert any("retried" in (step.reason or "") for step in spread.steps)
    for name in UNTENDED:
        ours, theirs = (lt.Table(each.uri(f"warehouse/{name}")) for each in (bucket, twin))
        assert [i.action for i in ours.timeline().instants] == [
            i.action for i in theirs.timeline().instants
        ]
        assert ours.verify(deep=True).ok


def test_executors_get_no_credentials_from_the_driver(meter, bucket, monkeypatch):
    lake = fill_with_tables(bucket)
    with cluster.start(1, {"AWS_ENDPOINT_URL": meter.endpoint}) as started:
        for name, value in meter.env.items():
            monkeypatch.setenv(name, value)
        with pytest.raises(lt.FailedError, match="no AWS credentials"):
            lt.spark.optimize(started.session, lake, **TENDING)
