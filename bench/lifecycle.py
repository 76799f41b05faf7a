"""lifecycle check with 1,000 rules beside the listing alone, and the requests of a purge."""

import json
import math
import tempfile
from pathlib import Path
from typing import Any

from lab import servers
from lab.measure import Measurement, Scorecard
from lab.program import Lowtide

KEYS = 1_000_000
LATENCY_MS = 30
ROUNDS = 3


def rule(number: int, prefix: str) -> dict[str, Any]:
    sized = {"And": {"Prefix": prefix, "ObjectSizeGreaterThan": 800}}
    return {
        "ID": f"rule-{number}",
        "Status": "Enabled",
        "Filter": sized if number % 2 else {"Prefix": prefix},
        "Transitions": [{"Days": 30 + number % 50, "StorageClass": "GLACIER_IR"}],
        "Expiration": {"Days": 400 + number},
        "NoncurrentVersionExpiration": {"NoncurrentDays": 1 + number % 30},
    }


def thousand_rules() -> list[dict[str, Any]]:
    """Nested three deep, so that most keys are under three or four rules."""
    prefixes = ["", *(f"warehouse/t{table:02}/" for table in range(40))]
    prefixes += [f"warehouse/t{t:02}/day-{d:02}" for t in range(40) for d in range(8)]
    prefixes += [f"warehouse/t{t:02}/day-{d:03}" for t in range(9) for d in range(73)]
    return [rule(number, prefix) for number, prefix in enumerate(prefixes[:1000])]


def fastest(runs: list[Measurement]) -> Measurement:
    return min(runs, key=lambda run: run.seconds)


def check(card: Scorecard, lowtide: Lowtide) -> None:
    rules = lowtide.home / "rules.json"
    rules.write_text(json.dumps({"Rules": thousand_rules()}))
    listings, checks = [], []
    for _ in range(ROUNDS):
        # With no rules and no tables, these two only list and sum.
        listings.append(lowtide.measure("lifecycle", "show", "s3://lake", "--json"))
        listings.append(lowtide.measure("audit", "s3://lake", "--json"))
        checks.append(
            lowtide.measure("lifecycle", "check", "s3://lake", "--rules", rules, "--json")
        )
    listing, checked = fastest(listings), fastest(checks)
    report = checked.json()
    assert report["rules_checked"] == 1000
    assert report["forecast"][0]["objects"] == KEYS * 1.25
    assert report["forecast"][-1]["objects"] <= KEYS
    card.note("listing alone", f"{listing}, {listing.json()['requests']['list']:,} LISTs")
    card.note("check, 1,000 rules", f"{checked}, {report['requests']['list']:,} LISTs")
    card.at_most("check over listing", checked.seconds / listing.seconds, 1.5)


def purge(card: Scorecard, lowtide: Lowtide, server: servers.Meter) -> None:
    server.counts()
    run = lowtide.measure("purge", "s3://lake", "--all-objects", "--apply", "--json")
    counts = server.counts()
    versions = run.json()["deleted"]["noncurrent"]["objects"]
    assert versions == KEYS // 4
    card.note(f"purge of {versions:,} versions", f"{run}, {counts['LIST']:,} LISTs")
    card.at_most("purge: delete requests", counts["DELETE"], math.ceil(versions / 1000))


def main() -> None:
    card = Scorecard("Lifecycle")
    with (
        tempfile.TemporaryDirectory() as home,
        servers.synthetic(KEYS, latency_ms=LATENCY_MS) as server,
    ):
        lowtide = Lowtide(Path(home)).on(server)
        check(card, lowtide)
        purge(card, lowtide, server)
    card.print()


if __name__ == "__main__":
    main()
