"""`lowtide audit` and `verify` as a user runs them."""

import pytest
from lab.buckets import Bucket
from lab.tables import spark_table

CLASSES = [
    "live", "retained", "cleanable", "pending", "orphaned", "metadata", "other",
    "noncurrent", "delete_markers", "incomplete_uploads",
]  # fmt: skip
ODD_KEYS = ["a b", "a+b", "100%25", "tab\there", "line\nbreak", "注文/é", "<&>'\""]


def ids(report):
    return [finding["id"] for finding in report["findings"]]


def test_every_byte_of_a_bucket_is_in_one_class(lowtide, versioned_bucket, meter):
    bucket = versioned_bucket
    table = spark_table("v8_cow_untended")
    table.upload(bucket)
    for key in ODD_KEYS:
        bucket.put(f"misc/{key}", b"old")
        bucket.put(f"misc/{key}", b"newer")
    bucket.delete("misc/a b")
    bucket.abandon_upload("misc/big", 1000)
    before = bucket.snapshot()
    meter.counts()

    report = lowtide.json("audit", bucket.uri(), "--keep-commits", 3)

    storage = report["storage"]
    assert list(storage) == CLASSES
    assert (report["schema"], report["complete"]) == (1, True)
    assert sum(c["bytes"] for c in storage.values()) == 1000 + sum(
        version["Size"] for version in bucket.versions()
    )
    assert storage["noncurrent"]["bytes"] == 3 * len(ODD_KEYS) + 5
    assert storage["other"]["objects"] == len(ODD_KEYS) - 1
    assert storage["delete_markers"]["objects"] == storage["incomplete_uploads"]["objects"] == 1
    deleted = table.facts["clean_deletes"]["keep_commits_3"]
    assert storage["cleanable"]["bytes"] == sum((table.table / p).stat().st_size for p in deleted)
    assert storage["live"]["usd_per_month"] == pytest.approx(
        storage["live"]["bytes"] / 2**30 * 0.023
    )
    assert sum(c["usd_per_month"] for c in storage.values()) == pytest.approx(
        report["usd_per_month"]
    )

    [audited] = report["tables"]
    assert audited["uri"] == bucket.uri("warehouse/v8_cow_untended")
    assert (audited["version"], audited["type"]) == (8, "COPY_ON_WRITE")
    assert audited["retention"]["source"] == "flags"
    assert set(ids(report)) == {
        "uncleaned-files", "noncurrent-versions", "delete-markers", "incomplete-uploads"
    }  # fmt: skip
    assert all(f["fix"]["command"] and f["fix"]["advice"] for f in report["findings"])
    counted = meter.counts()
    assert report["requests"]["total"] == counted["requests"]
    assert report["requests"]["list"] == counted["LIST"]
    assert bucket.snapshot() == before


def test_a_hundred_tables_fit_a_screen(lowtide_local, tmp_path):
    first = spark_table("v6_cow_untended").copy_to(tmp_path / "lake/t\x1b[2J")
    for n in range(99):
        for path in filter(lambda path: path.is_file(), first.rglob("*")):
            link = tmp_path / f"lake/t{n}" / path.relative_to(first)
            link.parent.mkdir(parents=True, exist_ok=True)
            link.hardlink_to(path)
    text = lowtide_local("audit", "lake", "--keep-commits", 3).stdout
    assert "100 tables" in " ".join(text.split()) and "and 99 more like it" in " ".join(
        text.split()
    )
    assert len(text.splitlines()) <= 40
    assert "\x1b" not in text


def test_retention_comes_from_flags_settings_the_job_or_the_last_clean(lowtide_local, tmp_path):
    for name in ("v6_cow_untended", "v8_cow_untended", "v9_cow_tended"):
        spark_table(name).copy_to(tmp_path / "lake" / name)

    def kept(*flags):
        tables = lowtide_local.json("audit", "lake", *flags)["tables"]
        return [(t["retention"]["keep"], t["retention"]["source"]) for t in tables]

    assert kept() == [(10, "assumed"), (10, "assumed"), (3, "last-clean")]
    (tmp_path / "job.conf").write_text("hoodie.cleaner.commits.retained 4\n")
    assert kept("--hudi-config", "job.conf") == [(4, "hudi-config")] * 3
    (tmp_path / "lowtide.toml").write_text('keep-commits = 5\n[table."v8_*"]\nkeep_versions = 2\n')
    assert kept() == [(5, "flags"), (2, "flags"), (5, "flags")]
    assert kept("--keep-commits", 6) == [(6, "flags")] * 3


def test_what_is_denied_or_damaged_is_named_and_the_rest_is_audited(lowtide, bucket, meter):
    for name in ("damaged", "denied", "good"):
        spark_table("v6_cow_untended").upload(bucket, name)
    bucket.put("damaged/.hoodie/hoodie.properties", b"\x00\xff garbage")
    meter.set(deny=f"^GET /{bucket.name}/denied/")

    report = lowtide.json("audit", bucket.uri(), status=1)
    assert [t["status"] for t in report["tables"]] == ["damaged", "unreadable", "audited"]
    assert not report["complete"] and len(report["gaps"]) == 2
    assert sum(c["bytes"] for c in report["storage"].values()) == sum(bucket.sizes().values())
    text = lowtide("audit", bucket.uri(), status=1).stdout
    assert "at least" in text and "hoodie.properties is damaged" in " ".join(text.split())


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["audit", "s3://no-such-bucket"], "no-such-bucket"),
        (["audit", "no/such/folder"], "no/such/folder"),
        (["audit", "gs://lake"], "s3://"),
        (["audit"], "LOCATION"),
        (["adit", "."], "'adit'"),
        (["audit", ".", "--keep-comits", "3"], "'--keep-comits'"),
        (["audit", ".", "--keep-commits", "0"], "--keep-commits"),
        (["audit", ".", "--dead-after", "soon"], "12h"),
        (["audit", ".", "--prices", "absent.json"], "absent.json"),
        (["optimize", ".", "--writers", "nobody"], "paused"),
        (["optimize", ".", "--only", "vacuum"], "clean"),
        (["optimize", ".", "--plan", "absent.json"], "absent.json"),
    ],
)
def test_bad_input_is_one_line_and_status_2(lowtide, arguments, cause):
    run = lowtide(*arguments, status=2)
    assert run.stdout == "" and run.stderr.count("\n") == 1 and cause in run.stderr
    assert cause in lowtide.json(*arguments, status=2)["error"]["message"]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("apply = true", "command line only"),
        ("keep-comits = 3", "line 1: keep-comits"),
        ("json = 'yes'", "true or false"),
        ("keep-commits = ", "line 1"),
        ("[table]\nkeep-commits = 3", "name the table"),
    ],
)
def test_bad_settings_name_the_file_and_the_line(lowtide_local, tmp_path, settings, cause):
    (tmp_path / "lowtide.toml").write_text(settings)
    error = lowtide_local("optimize", ".", status=2).stderr
    assert "lowtide.toml" in error and cause in error


def test_an_empty_bucket_has_no_findings(lowtide, minio):
    report = lowtide.json("audit", Bucket.create(minio).uri())
    assert (report["tables"], report["findings"], report["usd_per_month"]) == ([], [], 0)


def test_verify_exits_4_for_a_lost_file(lowtide_local, tmp_path):
    table = spark_table("v9_cow_flat").copy_to(tmp_path / "orders")
    assert lowtide_local.json("verify", table)["findings"] == []
    max(table.glob("*.parquet"), key=lambda path: path.name.rsplit("_")[-1]).unlink()
    assert ids(lowtide_local.json("verify", table, status=4)) == ["missing-files"]


def test_timeline_lists_the_archive_on_request(lowtide_local):
    table = spark_table("v8_cow_tended")
    active = lowtide_local.json("timeline", table.table)["instants"]
    assert [[i["time"], i["action"]] for i in active] == table.facts["completed_instants"]
    load = lowtide_local.json("timeline", table.table, "--archived")["instants"][0]
    assert (load["archived"], load["rows"], load["files"]) == (True, 600, 6)


def test_verify_warns_of_an_orphan_that_readers_see(lowtide_local, tmp_path):
    spark_table("v9_cow_tended").copy_to(tmp_path / "t")
    assert lowtide_local.json("verify", "t")["visible_orphans"] == 0
    history = lowtide_local.json("timeline", "t", "--archived")["instants"]
    never = int(history[0]["time"]) + 1
    stored = next((tmp_path / "t").glob("[!.]*/*.parquet"))
    stored.with_name(f"stray-0_0-1-1_{never}.parquet").write_bytes(stored.read_bytes())
    assert lowtide_local.json("verify", "t")["visible_orphans"] == 1
