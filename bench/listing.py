"""audit on a simulated bucket at 30 ms a request, beside rclone; the same at 150 ms, and when
throttled; and 200 small tables on MinIO."""

import json
import math
import os
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from lab import CACHE, servers
from lab.buckets import Bucket, files_under
from lab.measure import Measurement, Scorecard, measure
from lab.program import Lowtide
from lab.tables import spark_table

KEYS = 1_000_000
LATENCY_MS = 30
FAR_MS = 150
RUNS = 3
CROWD = 32
TABLES = 200


def rclone(server: servers.Server) -> Measurement:
    remote = {"TYPE": "s3", "PROVIDER": "Other", "ENV_AUTH": "true", "ENDPOINT": server.endpoint}
    env = {f"RCLONE_CONFIG_LAB_{name}": value for name, value in remote.items()}
    command = ["rclone", "size", "--fast-list", "--s3-versions", "--json", "lab:lake"]
    return measure(
        [*command, "--config", os.devnull], servers.offline_environment() | server.env | env
    )


def checked_audit(
    lowtide: Lowtide, server: servers.Meter, keys: int
) -> tuple[Measurement, Counter[str]]:
    server.counts()
    run = lowtide.on(server).measure("audit", "s3://lake", "--json")
    storage = run.json()["storage"]
    assert storage["other"]["bytes"] == keys * 1000, storage
    assert storage["noncurrent"]["bytes"] == keys // 4 * 700, storage
    return run, server.counts()


def audit(
    card: Scorecard, name: str, lowtide: Lowtide, server: servers.Meter, keys: int, mib: int
) -> tuple[Measurement, Counter[str]]:
    """The run of median time."""
    runs = [checked_audit(lowtide, server, keys) for _ in range(RUNS if keys <= KEYS else 1)]
    run, counts = sorted(runs, key=lambda each: each[0].seconds)[len(runs) // 2]
    lists = counts["LIST"]
    card.note(f"{name}: lowtide", f"{run}, {lists:,} LISTs, {counts['most_at_once']} at once")
    card.at_most(f"{name}: LISTs over the fewest", lists / math.ceil(keys * 1.25 / 1000), 1.5)
    card.at_most(f"{name}: memory", run.peak_mib, mib, "MiB")
    return run, counts


def listing(card: Scorecard, lowtide: Lowtide, shape: str) -> None:
    with servers.synthetic(KEYS, shape == "flat", LATENCY_MS) as server:
        ours, _ = audit(card, shape, lowtide, server, KEYS, 250)
        peer = rclone(server)
    assert json.loads(peer.stdout)["count"] == KEYS * 1.25
    card.note(f"{shape}: rclone", peer)
    card.at_least(f"{shape}: times faster", peer.seconds / ours.seconds, 15)
    with servers.synthetic(10 * KEYS, shape == "flat", LATENCY_MS) as server:
        large, _ = audit(card, f"{shape}, 10x", lowtide, server, 10 * KEYS, 1536)
    card.at_most(f"{shape}, 10x: time over 1x", large.seconds / ours.seconds, 12)


def far(card: Scorecard, lowtide: Lowtide, shape: str) -> None:
    """As from a laptop."""
    with servers.synthetic(KEYS, shape == "flat", LATENCY_MS) as server:
        near, _ = audit(card, f"{shape}, {LATENCY_MS} ms", lowtide, server, KEYS, 250)
        server.set(latency=FAR_MS)
        slow, _ = audit(card, f"{shape}, {FAR_MS} ms", lowtide, server, KEYS, 250)
        card.at_most(
            f"{shape}: time over that at {LATENCY_MS} ms", slow.seconds / near.seconds, 1.5
        )
        server.set(latency=LATENCY_MS, crowd=CROWD)
        run, counts = checked_audit(lowtide, server, KEYS)
    name = f"{shape}, throttled past {CROWD} at once"
    card.note(f"{name}: lowtide", f"{run}, {counts['LIST']:,} LISTs, {counts['throttled']} refused")
    card.at_most(f"{name}: LISTs over the fewest", counts["LIST"] / (KEYS * 1.25 / 1000), 1.5)

    with servers.synthetic(KEYS // 10, shape == "flat", FAR_MS) as server:
        name = f"{shape}, {KEYS // 10:,} keys"
        run, counts = audit(card, name, lowtide, server, KEYS // 10, 250)
    card.at_most(f"{name}: the listing", counts["listing_ms"] / FAR_MS, 12, "round trips")
    card.note(f"{name}: the whole audit", f"{run.seconds * 1000 / FAR_MS:.1f} round trips")


def small_tables(card: Scorecard, lowtide: Lowtide) -> None:
    names = ["v6_cow_untended", "v8_cow_untended", "v9_cow_untended"]
    contents = [files_under(spark_table(name).table) for name in names]
    data = CACHE / f"bench-listing-{TABLES}"
    with servers.minio(data / "minio") as minio, servers.meter(minio, LATENCY_MS) as meter:
        if not (data / "filled").exists():
            bucket = Bucket.create(minio)
            with ThreadPoolExecutor(2) as pool:
                list(pool.map(lambda i: bucket.put_all(contents[i % 3], f"t{i:03}"), range(TABLES)))
            (data / "filled").write_text(bucket.uri())
        run = lowtide.on(meter).measure("audit", (data / "filled").read_text(), "--json")
    report = run.json()
    assert [table["status"] for table in report["tables"]] == ["audited"] * TABLES
    card.note(f"{TABLES} tables: lowtide", f"{run}, {report['requests']['total']:,} requests")
    card.at_most(f"{TABLES} tables: time", run.seconds, 10, "s")


def main(parts: list[str]) -> None:
    card = Scorecard("Listing")
    with tempfile.TemporaryDirectory() as home:
        lowtide = Lowtide(Path(home))
        for part in parts or ["nested", "flat", "far", "tables"]:
            if part == "tables":
                small_tables(card, lowtide)
            elif part == "far":
                for shape in ("nested", "flat"):
                    far(card, lowtide, shape)
            else:
                listing(card, lowtide, part)
    card.print()


if __name__ == "__main__":
    main(sys.argv[1:])
