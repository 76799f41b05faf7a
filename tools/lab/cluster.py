"""A standalone Spark cluster on loopback: a master, and worker processes of one core each."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
import pyspark
from pyspark.sql import SparkSession

from lab.servers import START_SECONDS, free_port, offline_environment
from lab.spark import stop_jvm

SPARK_HOME = Path(pyspark.__file__).parent
JAVA_OPTIONS = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"


def kill_tree(process: psutil.Process) -> None:
    """As when its machine is lost: a worker, its executors and their Pythons."""
    with suppress(psutil.NoSuchProcess):
        for each in [process, *process.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                each.send_signal(signal.SIGKILL)


@contextmanager
def _daemon(kind: str, arguments: list[str], env: Mapping[str, str]) -> Iterator[psutil.Process]:
    command = [str(SPARK_HOME / "bin/spark-class"), f"org.apache.spark.deploy.{kind}"]
    command += ["--host", "127.0.0.1", "--webui-port", str(free_port()), *arguments]
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, env=env, stdin=quiet, stdout=quiet, stderr=quiet) as child:
        process = psutil.Process(child.pid)
        try:
            yield process
        finally:
            kill_tree(process)


@dataclass(frozen=True)
class Cluster:
    session: SparkSession
    workers: list[psutil.Process]


@contextmanager
def start(
    workers: int, variables: Mapping[str, str], settings: Mapping[str, str] = {}
) -> Iterator[Cluster]:
    """Only the workers' environment gets `variables`, such as credentials."""
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    port = free_port()
    master = f"spark://127.0.0.1:{port}"
    with ExitStack() as stack:
        scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="lowtide-cluster-"))
        env = offline_environment() | {"SPARK_HOME": str(SPARK_HOME), "SPARK_SCALA_VERSION": "2.12"}
        env |= {"SPARK_DAEMON_JAVA_OPTS": JAVA_OPTIONS, "SPARK_LOCAL_DIRS": scratch}
        stack.enter_context(_daemon("master.Master", ["--port", str(port)], env))
        arguments = ["--cores", "1", "--memory", "1g", master]
        processes = [
            stack.enter_context(
                _daemon(
                    "worker.Worker",
                    ["--work-dir", f"{scratch}/{n}", *arguments],
                    env | dict(variables),
                )
            )
            for n in range(workers)
        ]
        merged = {
            "spark.driver.host": "127.0.0.1",
            "spark.driver.extraJavaOptions": JAVA_OPTIONS,
            "spark.executor.extraJavaOptions": JAVA_OPTIONS,
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            **settings,
        }
        session = SparkSession.builder.master(master).config(map={**merged}).getOrCreate()
        stack.callback(stop_jvm)
        stack.callback(session.stop)
        session.sparkContext.setLogLevel("OFF")
        deadline = time.monotonic() + START_SECONDS
        tracker = session.sparkContext._jsc.sc().statusTracker()
        while len(tracker.getExecutorInfos()) <= workers:  # The driver counts as one.
            if time.monotonic() > deadline:
                raise RuntimeError("Spark's executors did not start")
            time.sleep(0.1)
        yield Cluster(session, processes)
