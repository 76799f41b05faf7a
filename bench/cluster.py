"""An audit on one Spark worker, on two, and in one process, at 30 ms a request."""

import os
import resource
import sys
import time

import lowtide
import lowtide.spark
import psutil
from lab import cluster, servers
from lab.measure import Scorecard

LATENCY_MS = 30


def cpu_seconds(workers: list[psutil.Process]) -> float:
    family = [each for worker in workers for each in [worker, *worker.children(recursive=True)]]
    return sum(sum(each.cpu_times()[:4]) for each in family)


def own_cpu_seconds() -> float:
    return sum(resource.getrusage(resource.RUSAGE_SELF)[:2])


def main(keys: int) -> None:
    card = Scorecard(f"Audit of {keys:,} keys")
    with servers.synthetic(keys, latency_ms=LATENCY_MS) as server:
        os.environ.update(servers.offline_environment() | server.env)
        start, cpu = time.perf_counter(), own_cpu_seconds()
        single = lowtide.audit("s3://lake", progress=False)
        versions = sum(stored.objects for stored in single.storage.values())
        card.note("Versions", versions)
        seconds, cpu = time.perf_counter() - start, own_cpu_seconds() - cpu
        card.note("One process", f"{seconds:.1f} s, {cpu:.1f} CPU s, {single.requests.list:,} LIST")
        for count in (1, 2):
            with cluster.start(count, server.env) as spark:
                spark.session.sparkContext.parallelize(range(count), count).map(str).collect()
                start, cpu, driver = (
                    time.perf_counter(),
                    cpu_seconds(spark.workers),
                    own_cpu_seconds(),
                )
                spread = lowtide.spark.audit(spark.session, "s3://lake", progress=False)
                seconds = time.perf_counter() - start
                assert spread.storage == single.storage
                card.note(
                    f"{count} worker{'s' * (count > 1)}",
                    f"{seconds:.1f} s, {cpu_seconds(spark.workers) - cpu:.1f} CPU s on workers, "
                    f"{own_cpu_seconds() - driver:.1f} on the driver, "
                    f"{spread.requests.list:,} LIST",
                )
    card.print()


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 10_000_000)
