"""The parallel lister on made-up buckets: what it finds, what it costs, and how wide it goes."""

import math
import random

import pytest
from lab import servers


def word(rng, letters, length):
    return "".join(rng.choices(letters, k=length))


SHAPES = {
    "random": lambda rng, i: f"results/{rng.getrandbits(40):010x}.csv",
    "counted": lambda rng, i: f"logs/part-{i:07}",
    "dated": lambda rng, i: (
        f"lake/{rng.choice(['events', 'orders', 'order_items', 'users'])}/"
        f"dt={rng.randint(2024, 2026)}-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}/part-{i}"
    ),
    "scripts": lambda rng, i: word(rng, "éж語日한힣😀\U0010fffdा", 5),
    "signs": lambda rng, i: word(rng, "azZ09/ +%~-_", 2 + i % 6) + "x",
    "long": lambda rng, i: "2" * 990 + word(rng, "09z語", 10),
}


def audit(lowtide, server, keys):
    """Checks the totals. Returns the counts, with the LISTs for pages as "pages"."""
    storage = lowtide.on(server).json("audit", "s3://lake")["storage"]
    assert storage["other"]["objects"] == keys
    assert storage["noncurrent"]["objects"] == math.ceil(keys / 4)
    counts = server.counts()
    counts["pages"] = counts["s3:ListBucketVersions"]
    return counts


@pytest.mark.parametrize("shape", SHAPES)
def test_keys_of_any_shape_are_listed_once_in_few_requests(lowtide_local, shape):
    rng = random.Random(1)
    keys = {SHAPES[shape](rng, i) for i in range(16_000)}
    with servers.synthetic_of(keys, page=50) as server:
        server.set(latency=5)
        counts = audit(lowtide_local, server, len(keys))
    assert counts["pages"] <= 1.5 * len(keys) * 1.25 / 50
    assert counts["most_at_once"] > 8


@pytest.mark.parametrize("shape", ["random", "counted", "dated"])
def test_a_small_bucket_pays_nothing_for_speed(lowtide_local, shape):
    rng = random.Random(2)
    for keys, most in [(700, 1), (1500, 2), (2300, 3), (3100, 5)]:
        with servers.synthetic_of(SHAPES[shape](rng, i) for i in range(keys)) as server:
            assert audit(lowtide_local, server, keys)["pages"] <= most


def test_a_listing_widens_while_the_store_keeps_up_and_narrows_when_it_throttles(lowtide_local):
    rng = random.Random(3)
    keys = {SHAPES["random"](rng, i) for i in range(40_000)}
    with servers.synthetic_of(keys, page=50) as server:
        server.set(latency=200)
        assert 64 < audit(lowtide_local, server, len(keys))["most_at_once"] <= 192 + 1

        server.set(latency=10, crowd=12)
        counts = audit(lowtide_local, server, len(keys))
    # 64 requests at once would have four in five refused.
    assert 0 < counts["throttled"] < counts["pages"] / 4
    assert counts["pages"] - counts["throttled"] <= 1.5 * 1000
