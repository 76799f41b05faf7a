"""An audit on one Spark worker and on two, of a store so slow that they mostly wait.

The arguments are numbers of keys. Two workers audit each, and one worker the last.
"""

import os
import sys
import time
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass

import lowtide.spark
import psutil
from lab import cluster, servers
from lab.measure import Scorecard

LATENCY_MS = 1500
SIZES = [1_000_000, 4_000_000]


@dataclass(frozen=True)
class Run:
    seconds: float
    workers_cpu: float
    driver_cpu: float
    lists: int

    def __str__(self) -> str:
        return (
            f"{self.seconds:.1f} s, {self.workers_cpu:.1f} CPU s on workers, "
            f"{self.driver_cpu:.1f} on the driver, {self.lists:,} LISTs"
        )


def cpu_seconds(spark: cluster.Cluster) -> tuple[float, float]:
    """Of the workers with their executors, and of the driver: this process and its JVM."""
    own = psutil.Process()
    jvms = [each for each in own.children() if "SparkSubmit" in " ".join(each.cmdline())]
    assert len(jvms) == 1
    family = [each for worker in spark.workers for each in [worker, *worker.children(True)]]
    return (
        sum(sum(each.cpu_times()[:4]) for each in family),
        sum(sum(each.cpu_times()[:2]) for each in [own, *jvms]),
    )


def audit(spark: cluster.Cluster, server: servers.Meter, keys: int) -> Run:
    start, before = time.perf_counter(), cpu_seconds(spark)
    report = lowtide.spark.audit(
        spark.session, "s3://lake", endpoint_url=server.endpoint, progress=False
    )
    end, after = time.perf_counter(), cpu_seconds(spark)
    assert report.storage["other"].objects == keys
    assert report.storage["noncurrent"].objects == keys // 4
    workers, driver = after[0] - before[0], after[1] - before[1]
    return Run(end - start, workers, driver, report.requests.list)


def audits(card: Scorecard, workers: int, buckets: Mapping[int, servers.Meter]) -> list[Run]:
    variables = next(iter(buckets.values())).env
    runs = []
    with cluster.start(workers, variables, {"spark.default.parallelism": str(workers)}) as spark:
        with servers.synthetic(400_000) as warm_up:
            audit(spark, warm_up, 400_000)
        for size, server in buckets.items():
            name = f"{size:,} keys, {workers} worker{'s' * (workers > 1)}"
            run = audit(spark, server, size)
            card.note(name, run)
            share = run.driver_cpu / (run.driver_cpu + run.workers_cpu)
            card.note(f"{name}: the driver's share of the CPU", f"{share:.0%}")
            runs.append(run)
    return runs


def main(sizes: list[int]) -> None:
    card = Scorecard(f"Audit at {LATENCY_MS:,} ms a request")
    with ExitStack() as stack:
        buckets = {
            size: stack.enter_context(servers.synthetic(size, latency_ms=LATENCY_MS))
            for size in sizes
        }
        os.environ.update(servers.offline_environment() | buckets[sizes[-1]].env)
        on_two = audits(card, 2, buckets)
        (one,) = audits(card, 1, {sizes[-1]: buckets[sizes[-1]]})
    first, two = on_two[0], on_two[-1]
    card.note("Two workers: times faster", one.seconds / two.seconds)
    if len(sizes) > 1:
        millions = (sizes[-1] - sizes[0]) * 1.25 / 1e6
        for name, more in [
            ("CPU s on the driver", two.driver_cpu - first.driver_cpu),
            ("CPU s on workers", two.workers_cpu - first.workers_cpu),
            ("LISTs", two.lists - first.lists),
        ]:
            card.note(f"Each further million versions: {name}", more / millions)
    card.print()


if __name__ == "__main__":
    main([int(argument) for argument in sys.argv[1:]] or SIZES)
