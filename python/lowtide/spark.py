"""Spreads a command over a Spark session. Each executor needs this release of lowtide, and finds
its own AWS credentials. The results are those of the functions in `lowtide`."""

from typing import TYPE_CHECKING

from lowtide import _optimize, options, results
from lowtide._commands import Workers, run
from lowtide._typing import Unpack
from lowtide.bucket import Locations, at, at_each
from lowtide.errors import UsageError

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

DRIVER_KEYS = 200_000


def _run_task(task: bytes) -> bytes:
    from pyspark import SparkFiles

    from lowtide import _native

    return _native.run_task(task, SparkFiles.getRootDirectory())


def _workers(spark: "SparkSession", driver_keys: int = DRIVER_KEYS) -> Workers:
    try:
        context = spark.sparkContext
    except (AttributeError, NotImplementedError):
        raise UsageError("spark must be a SparkSession, and not one of Spark Connect") from None
    if type(driver_keys) is not int or not 0 < driver_keys < 2**62:
        raise UsageError("driver_keys is a whole number of 1 or more")

    def stage(tasks: list[bytes]) -> list[bytes]:
        # Spark keeps one answer for a partition, however often its task has run.
        return list(context.parallelize(tasks, len(tasks)).map(_run_task).collect())

    return Workers(stage, context.defaultParallelism, driver_keys)


def audit(
    spark: "SparkSession",
    location: Locations = None,
    *,
    driver_keys: int = DRIVER_KEYS,
    **keywords: Unpack[options.Audit],
) -> results.Audit:
    """Executors list key ranges, once the driver has listed `driver_keys` itself, or read the
    files of an `inventory`. They also read `access_logs`."""
    return run(
        results.Audit, "audit", at_each(location), keywords, workers=_workers(spark, driver_keys)
    )


def optimize(
    spark: "SparkSession", location: Locations = None, **keywords: Unpack[options.Optimize]
) -> results.Optimize:
    """Executors plan and change the tables. The driver lists, and sets rules or purges."""
    return _optimize.optimize(at_each(location), keywords, _workers(spark))


def requests(
    spark: "SparkSession", location: options.Location, **keywords: Unpack[options.Requests]
) -> results.Requests:
    """Executors read the log files."""
    return run(results.Requests, "requests", at(location), keywords, workers=_workers(spark))
