"""What a newcomer reads: findings, next steps, amounts, waits and CSV for spreadsheets."""

import csv
import io
import json
import re

from lab.tables import spark_table

RUNNING = ("--keep-commits", 3, "--writers", "running", "--apply")


def words(text):
    return " ".join(text.split())


def test_every_finding_and_class_has_words_of_its_own(lowtide_local):
    described = json.loads(lowtide_local("completions", "bash", "--json").stdout)
    for kind in ("findings", "classes"):
        titles = [each["title"] for each in described[kind]]
        assert len(set(titles)) == len(titles) >= 10
        assert all(re.fullmatch(r"[A-Z].*[^.]", title) for title in titles)
        assert all(each["explanation"].endswith(".") for each in described[kind])
    assert all(each["next_step"].endswith(".") for each in described["findings"])


def test_a_first_audit_ends_with_the_three_things_most_worth_doing(lowtide, versioned_bucket):
    for name in ("v6_cow_troubled", "v6_mor_untended", "v8_mor_untended"):
        spark_table(name).upload(versioned_bucket, name)
    for _ in range(2):
        versioned_bucket.put("v6_cow_troubled/notes.txt", b"x" * 1_000_000)
    versioned_bucket.put("gone.txt")
    versioned_bucket.delete("gone.txt")
    versioned_bucket.abandon_upload("big.bin", 1)

    report = lowtide.json("audit", versioned_bucket.uri())
    steps = report["next_steps"]
    assert len({finding["id"] for finding in report["findings"]}) > 3
    assert [step["id"] for step in steps[:2]] == ["noncurrent-versions", "uncleaned-files"]
    uncleaned = [f["usd_per_month"] for f in report["findings"] if f["id"] == "uncleaned-files"]
    assert (steps[1]["count"], steps[1]["usd_per_month"]) == (2, sum(uncleaned))
    for finding in report["findings"]:
        assert re.fullmatch(r"(?!Or\b)[A-Z].*\.", finding["fix"]["advice"])

    text = lowtide("audit", versioned_bucket.uri()).stdout
    ending = text.split("The 3 things most worth doing.")[1].split("\n\n")[1:]
    assert len(ending) == 4 and ending[3].startswith("This run made")
    for number, (step, shown) in enumerate(zip(steps, ending[:3], strict=True), 1):
        assert shown.startswith(f"{number}. Waste: {step['title']} [{step['id']}]\n")
        assert "Cost: <$0.01 a month" in words(shown)
        assert words(shown).endswith(f"Next step: {step['action']} With lowtide: {step['command']}")
    assert not re.search(r"\$0\.00\d", text)


def test_a_wait_is_announced_in_a_pipe(lowtide_local, tmp_path):
    table = spark_table("v6_mor_untended").copy_to(tmp_path / "orders")
    (table / ".hoodie/20261226000000000.deltacommit.requested").touch()
    said = lowtide_local("clean", table, *RUNNING, "--wait", "1s", status=3).stderr
    assert said.startswith(f"Waiting up to 1.0 s to change {table}, because its job's")
    assert said.count("Waiting") == 1


def test_a_wait_for_the_lock_is_announced_in_a_pipe(lowtide_local, tmp_path):
    table = spark_table("v6_mor_untended").copy_to(tmp_path / "orders")
    lock = table / ".hoodie/.locks/table_lock.json"
    lock.parent.mkdir()
    lock.write_text(json.dumps({"owner": "etl", "validUntil": 2**42, "expired": False}))
    said = lowtide_local("clean", table, *RUNNING, "--wait", "2s", status=3).stderr
    assert said.startswith(f"Waiting up to 2.0 s for the lock on {table}, which ")
    assert said.count("Waiting") == 1


def test_csv_is_exact_unless_it_is_for_a_spreadsheet(lowtide_local, tmp_path):
    notes = ["=1+2", "+1", "-x", "@a", "007", "Mar 1", 'say "é", twice']
    rows = ({"id": i, "n": -i, "note": note} for i, note in enumerate(notes, 1))
    (tmp_path / "in.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    lowtide_local("upsert", "table", "in.jsonl", "--key", "id")

    def cells(text):
        read = csv.DictReader(io.StringIO(text.removeprefix("\ufeff")))
        return sorted((row["id"], row["n"], row["note"]) for row in read)

    exact = [(str(i), str(-i), note) for i, note in enumerate(notes, 1)]
    assert cells(lowtide_local("scan", "table").stdout) == exact
    guarded = [(i, n, "'" + note) for i, n, note in exact[:-1]] + exact[-1:]
    assert cells(lowtide_local("scan", "table", "--spreadsheet").stdout) == guarded
    lowtide_local("scan", "table", "--spreadsheet", "--output", "out.csv")
    assert cells((tmp_path / "out.csv").read_text()) == guarded
