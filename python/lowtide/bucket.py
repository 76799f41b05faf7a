"""The commands that take a bucket, a prefix or a folder of logs."""

from collections.abc import Sequence

from lowtide import _optimize, options, results
from lowtide._arguments import Arguments, text_of, texts_of
from lowtide._commands import run
from lowtide._typing import Unpack

Locations = options.Location | Sequence[options.Location] | None
"""One location, a list of them, or none with `all_buckets=True`."""


def at(location: options.Location) -> Arguments:
    return {"LOCATION": [text_of("location", location)]}


def at_each(location: Locations) -> Arguments:
    return {} if location is None else {"LOCATION": texts_of("location", location)}


def audit(location: Locations = None, **keywords: Unpack[options.Audit]) -> results.Audit:
    """Classes and prices every stored byte. It raises as `fail_over` and `fail_on_danger` say."""
    return run(results.Audit, "audit", at_each(location), keywords)


def optimize(location: Locations = None, **keywords: Unpack[options.Optimize]) -> results.Optimize:
    """Plans the removal of the waste. The result's `apply()` runs that plan, and `apply=True` plans
    and runs in one call."""
    return _optimize.optimize(at_each(location), keywords)


def lifecycle_show(
    location: Locations = None, **keywords: Unpack[options.LifecycleShow]
) -> results.Lifecycle:
    """Says what each lifecycle rule does and covers."""
    return run(results.Lifecycle, "lifecycle show", at_each(location), keywords)


def lifecycle_check(
    location: Locations = None, **keywords: Unpack[options.LifecycleCheck]
) -> results.Lifecycle:
    """Tests rules against the files that tables need. Add `.check()` to raise on a danger."""
    return run(results.Lifecycle, "lifecycle check", at_each(location), keywords)


def lifecycle_plan(
    location: Locations = None, **keywords: Unpack[options.LifecyclePlan]
) -> results.Lifecycle:
    """Plans safe lifecycle rules and, with `apply=True`, stores them."""
    return run(results.Lifecycle, "lifecycle plan", at_each(location), keywords)


def purge(location: Locations = None, **keywords: Unpack[options.Purge]) -> results.Purge:
    """With `apply=True`, deletes noncurrent versions, lone markers and old uploads for good."""
    return run(results.Purge, "purge", at_each(location), keywords)


def requests(location: options.Location, **keywords: Unpack[options.Requests]) -> results.Requests:
    """Counts and prices the requests in S3 server access logs."""
    return run(results.Requests, "requests", at(location), keywords)


def jobs(location: options.Location, **keywords: Unpack[options.Jobs]) -> results.Jobs:
    """Prices the scans in Spark event logs and Athena's query history."""
    return run(results.Jobs, "jobs", at(location), keywords)


def bill(location: options.Location, **keywords: Unpack[options.Bill]) -> results.Bill:
    """Shows AWS's bill by bucket and charge, from Cost and Usage Reports."""
    return run(results.Bill, "bill", at(location), keywords)


def doctor(location: options.Location, **keywords: Unpack[options.Doctor]) -> results.Doctor:
    """Says who the caller is, how the bucket is set up, and which commands the rights allow."""
    return run(results.Doctor, "doctor", at(location), keywords)
