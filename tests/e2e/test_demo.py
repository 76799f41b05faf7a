"""The demo, with smaller files."""

import pytest
from demo import loop
from demo.lake import DAY, EPHEMERAL, LABEL, Lake
from lab.program import Lowtide


@pytest.fixture
def glue(moto):
    client = moto.client("glue")
    yield client
    client.delete_database(Name="demo")


def stored(lake):
    """The size of each version, as boto3 lists them."""
    return {
        (bucket.name, entry["Key"], entry["VersionId"]): entry["Size"]
        for bucket in lake.buckets
        for entry in bucket.versions()
    }


def test_the_demo(versioned_bucket, bucket, minio, moto, glue, tmp_path, capsys):
    lake = Lake(versioned_bucket, bucket, rows_a_file=400)
    lake.fill(glue, tmp_path)
    lowtide = Lowtide(tmp_path).on(minio).with_env(AWS_ENDPOINT_URL_GLUE=moto.url)
    at_first, commits = stored(lake), len(lake.orders.snapshots)
    outcome = loop.run(lake, lowtide)
    before, after = outcome.before, outcome.after

    assert len(lake.orders.snapshots) > commits
    formats = sorted(each for table in before["tables"] for each in table["formats"])
    assert formats == ["delta", "hudi", "hudi", "iceberg"]
    assert all(table["storage"]["cleanable"]["bytes"] for table in before["tables"])
    assert after["avoidable_usd_per_month"] < 0.01 * before["avoidable_usd_per_month"]
    for output in capsys.readouterr().out.split("$ lowtide ")[1:]:
        assert LABEL in " ".join(output.split())
    for page in ("before.html", "after.html"):
        assert LABEL in (tmp_path / page).read_text()

    # Do now what the rules would, and hold the first audit's prediction against what is gone.
    lowtide("purge", versioned_bucket.uri(), "--noncurrent-days", 0, "--apply")
    for file in lake.folder_files:
        if file.key.startswith(EPHEMERAL) and lake.now - file.written > loop.LOG_DAYS * DAY:
            bucket.delete(file.key)
    freed = sum(at_first[version] for version in at_first.keys() - stored(lake).keys())
    share = before["avoidable_usd_per_month"] / before["usd_per_month"]
    assert share * sum(at_first.values()) == pytest.approx(freed, rel=0.02)
    for name in ("cleanable", "pending", "noncurrent"):
        assert before["storage"][name]["bytes"] > 0.02 * freed, "too small for a miss to show"

    versioned_bucket.delete(f"{lake.shipments.root}/{min(lake.shipments.needed(lake.now))}")
    with pytest.raises(AssertionError, match="needed files are gone: .*shipments"):
        loop.check_nothing_is_lost(lake, lowtide)
