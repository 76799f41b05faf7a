"""audit on a simulated bucket at 30 ms a request, beside rclone; and 200 small tables on MinIO."""

import json
import math
import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from lab import CACHE, servers
from lab.buckets import Bucket, files_under
from lab.measure import Measurement, Scorecard, measure
from lab.program import Lowtide
from lab.tables import spark_table

KEYS = 1_000_000
LATENCY_MS = 30
TABLES = 200


def rclone(server: servers.Server) -> Measurement:
    remote = {"TYPE": "s3", "PROVIDER": "Other", "ENV_AUTH": "true", "ENDPOINT": server.endpoint}
    env = {f"RCLONE_CONFIG_LAB_{name}": value for name, value in remote.items()}
    command = ["rclone", "size", "--fast-list", "--s3-versions", "--json", "lab:lake"]
    return measure(
        [*command, "--config", os.devnull], servers.offline_environment() | server.env | env
    )


def audit(
    card: Scorecard, name: str, lowtide: Lowtide, server: servers.Meter, keys: int, mib: int
) -> Measurement:
    server.counts()
    run = lowtide.on(server).measure("audit", "s3://lake", "--json")
    storage = run.json()["storage"]
    assert storage["other"]["bytes"] == keys * 1000, storage
    assert storage["noncurrent"]["bytes"] == keys // 4 * 700, storage
    lists = server.counts()["LIST"]
    card.note(f"{name}: lowtide", f"{run}, {lists:,} LISTs")
    card.at_most(f"{name}: LISTs over the fewest", lists / math.ceil(keys * 1.25 / 1000), 1.5)
    card.at_most(f"{name}: memory", run.peak_mib, mib, "MiB")
    return run


def listing(card: Scorecard, lowtide: Lowtide, shape: str) -> None:
    with servers.synthetic(KEYS, shape == "flat", LATENCY_MS) as server:
        ours = audit(card, shape, lowtide, server, KEYS, 250)
        peer = rclone(server)
    assert json.loads(peer.stdout)["count"] == KEYS * 1.25
    card.note(f"{shape}: rclone", peer)
    card.at_least(f"{shape}: times faster", peer.seconds / ours.seconds, 15)
    with servers.synthetic(10 * KEYS, shape == "flat", LATENCY_MS) as server:
        large = audit(card, f"{shape}, 10x", lowtide, server, 10 * KEYS, 1536)
    card.at_most(f"{shape}, 10x: time over 1x", large.seconds / ours.seconds, 12)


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
        for part in parts or ["nested", "flat", "tables"]:
            if part == "tables":
                small_tables(card, lowtide)
            else:
                listing(card, lowtide, part)
    card.print()


if __name__ == "__main__":
    main(sys.argv[1:])
