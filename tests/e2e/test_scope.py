"""What keeps a table out of a run, or changes its treatment, is obeyed or reported."""

import os
import shlex
import subprocess

import pytest
from lab.buckets import files_under
from lab.tables import spark_table

PAUSED = ("--writers", "paused", "--timeline-zone", "UTC")


@pytest.fixture
def lake(tmp_path):
    for name in ("a", "b"):
        spark_table("v6_cow_untended").copy_to(tmp_path / "lake" / name)
    return tmp_path / "lake"


@pytest.mark.parametrize("command", ["purge", "lifecycle plan", "optimize --only purge"])
def test_a_tables_own_recovery_window_is_not_ignored(lowtide, versioned_bucket, tmp_path, command):
    bucket = versioned_bucket
    spark_table("v6_cow_untended").upload(bucket, "orders")
    (tmp_path / "lowtide.toml").write_text('[table."orders"]\nnoncurrent-days = 30\n')
    run = (*command.split(), bucket.uri())
    [unmet] = lowtide.json(*run)["unmet_settings"]
    assert "noncurrent-days" in unmet
    assert unmet in lowtide(*run, "--apply", status=3).stderr
    lowtide(*run, "--apply", "--noncurrent-days", 30)


def test_an_exclude_that_matches_nothing_is_reported(lowtide_local, lake):
    before = files_under(lake)
    run = ("optimize", lake, "--keep-commits", 1, *PAUSED)
    assert "--exclude c matches no table" in lowtide_local(*run, "--exclude", "c").stdout
    assert "one glob" in lowtide_local(*run, "--exclude", "a,b", "--apply", status=3).stderr
    assert files_under(lake) == before


def test_an_include_that_matches_nothing_is_reported(lowtide_local, lake):
    (lake / "a").rename(lake / "orders")
    run = ("optimize", lake, "--keep-commits", 1, *PAUSED, "--include")
    assert "--include payments matches no table" in lowtide_local(*run, "payments").stdout
    assert "nearly matches" in lowtide_local(*run, "order", "--apply", status=3).stderr
    assert lowtide_local.json(*run, "orders")["unmet_settings"] == []


@pytest.mark.parametrize("typed", ["lake/a", "lake/b/../a", "lake/a/.", "link"])
def test_a_section_holds_however_its_table_is_typed(lowtide_local, lake, tmp_path, typed):
    (tmp_path / "link").symlink_to(lake / "a")
    (tmp_path / "lowtide.toml").write_text(
        f'keep-commits = 1\n[table."{lake.resolve()}/a"]\nkeep-commits = 100\n'
    )
    assert lowtide_local.json("clean", typed)["delete"] == []
    assert lowtide_local.json("clean", "lake/b")["delete"] != []


def test_an_audits_commands_go_no_further_than_it_was_told(lowtide, versioned_bucket):
    bucket = versioned_bucket
    for name in ("a", "b"):
        spark_table("v6_cow_untended").upload(bucket, name)
        bucket.put(f"{name}/note", b"old")
        bucket.put(f"{name}/note", b"new")

    def fixes(*flags):
        report = lowtide.json("audit", bucket.uri(), *flags)
        return {finding["id"]: finding["fix"] for finding in report["findings"]}

    narrow = fixes("--exclude", "b")
    assert "--exclude b" in narrow["noncurrent-versions"]["command"]
    rules = narrow["noncurrent-versions"]["lifecycle"]["Rules"]
    assert [rule["Filter"]["Prefix"] for rule in rules] == ["", "a/"]


def test_a_folder_of_partitions_is_never_expired(lowtide, versioned_bucket):
    for name in ("a", "b"):
        versioned_bucket.put(f"{name}/day/.hoodie_partition_metadata")
    run = ("lifecycle", "plan", versioned_bucket.uri(), "--expire", "b=9")
    assert "would delete live files" in lowtide(*run, status=3).stdout


def test_optimize_fails_if_its_purge_leaves_a_table_out(lowtide, versioned_bucket):
    bucket = versioned_bucket
    bucket.put("good/note", b"old")
    bucket.put("good/note", b"new")
    for name in ("good", "bad"):
        spark_table("v6_cow_untended").upload(bucket, name)
    bucket.put("bad/.hoodie/hoodie.properties", b"damaged")
    run = ("optimize", bucket.uri(), "--only", "purge", "--noncurrent-days", 0, "--apply")
    assert lowtide.json(*run, status=1)["bytes"] == len(b"old")


def test_a_saved_purge_is_stale_if_other_versions_come_to_its_counts(lowtide, versioned_bucket):
    bucket = versioned_bucket
    flags = ("--noncurrent-days", 0, "--all-objects")
    bucket.put("a", b"old")
    bucket.put("a", b"a longer one")
    lowtide("optimize", bucket.uri(), "--only", "purge", *flags, "--save", "plan.json")
    lowtide("purge", bucket.uri(), *flags, "--apply")
    bucket.put("a", b"new")
    apply = ("optimize", bucket.uri(), "--plan", "plan.json", "--apply")
    assert "stale" in lowtide(*apply, status=3).stderr


def test_a_saved_plan_keeps_its_kms_key(lowtide_moto, moto_bucket):
    spark_table("v6_cow_untended").upload(moto_bucket, "t")
    run = ("optimize", moto_bucket.uri(), "--only", "clean", "--keep-commits", 1, *PAUSED)
    lowtide_moto(*run, "--sse-kms-key-id", "alias/k", "--save", "plan.json")
    lowtide_moto("optimize", moto_bucket.uri(), "--plan", "plan.json", *PAUSED, "--apply")
    [clean] = [path for path in moto_bucket.sizes("t") if path.endswith(".clean")]
    stored = moto_bucket.s3.head_object(Bucket=moto_bucket.name, Key=f"t/{clean}")
    assert stored["SSEKMSKeyId"] == "alias/k"


def test_scan_says_when_the_settings_narrow_it(lowtide_local, lake, tmp_path):
    first = lowtide_local.json("timeline", lake / "a")["instants"][0]["time"]
    (tmp_path / "lowtide.toml").write_text(f'since = "{first}"')
    assert "settings file" in lowtide_local.json("scan", lake / "a")["notes"][-1]


def test_prices_and_job_options_can_be_pipes(lowtide_local, lake):
    audit = shlex.join(lowtide_local.command("audit", lake, "--json"))
    pipes = (
        """--prices <(echo '{"date": "today"}') --hudi-config <(echo hoodie.keep.max.commits=40)"""
    )
    said = subprocess.check_output(["bash", "-c", f"{audit} {pipes}"], env=lowtide_local.env)
    assert b'"date": "today"' in said


def test_an_output_keeps_its_permissions_and_links(lowtide_local, lake, tmp_path):
    private = tmp_path / "private.csv"
    private.touch(0o600)
    (tmp_path / "out.csv").symlink_to(private)
    lowtide_local("scan", lake / "a", "--output", "out.csv")
    assert (tmp_path / "out.csv").is_symlink() and private.read_text().count("\n") > 1
    assert os.stat(private).st_mode & 0o777 == 0o600


def test_no_rule_is_planned_over_the_last_copy_of_a_retained_file(lowtide, versioned_bucket):
    bucket, table = versioned_bucket, spark_table("v9_cow_untended")
    table.upload(bucket, "t")
    lowtide("index", bucket.uri("t"), "--build", "files", *PAUSED, "--apply")
    old = table.facts["clean_deletes"]["keep_commits_3"][0]
    bucket.s3.delete_object(Bucket=bucket.name, Key=f"t/{old}")
    assert "undelete" in lowtide("lifecycle", "plan", bucket.uri(), status=3).stdout
