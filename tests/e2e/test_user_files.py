"""Files as people save them: each is read rightly, or refused with its name and the cause."""

import pytest

CREATE = ("upsert", "table", "in.csv", "--key", "id", "--no-index")


@pytest.mark.parametrize(
    "value", ["$12.50", "€1,250.50", "−7.5", "(7.5)", "7.5-", "1\u00a0250", "#DIV/0!"]
)
def test_a_formatted_number_does_not_make_a_new_column_text(lowtide_local, tmp_path, value):
    (tmp_path / "in.csv").write_text(f'id,amount\na,3.5\nb,"{value}"\n')
    said = lowtide_local(*CREATE, status=2).stderr
    assert "in.csv: row 2 (line 3), column 'amount'" in said and "--text amount" in said
    lowtide_local(*CREATE, "--text", "amount")
    rows = lowtide_local.json("scan", "table", "--columns", "amount")["data"]
    assert {row["amount"] for row in rows} == {"3.5", value}


def test_text_that_only_looks_a_little_like_numbers_stays_text(lowtide_local, tmp_path):
    (tmp_path / "in.csv").write_text("id,a,b,c,d\nk,$,#12,(nan),12-3\n")
    lowtide_local(*CREATE)
    rows = lowtide_local.json("scan", "table", "--columns", "a,b,c,d")["data"]
    assert rows == [{"a": "$", "b": "#12", "c": "(nan)", "d": "12-3"}]


@pytest.mark.parametrize("setting", ['keep-commits = ""', 'writers = "none"', 'dead-after = "2"'])
def test_a_bad_setting_names_its_file(lowtide_local, tmp_path, setting):
    (tmp_path / "lowtide.toml").write_text(setting)
    said = lowtide_local("optimize", ".", status=2).stderr
    assert said.startswith(f"lowtide: lowtide.toml: --{setting.split()[0]}: ")


def test_json_options_under_a_comment_are_refused_as_that(lowtide_local, tmp_path):
    (tmp_path / "job.json").write_text('// orders\n{\n"hoodie.clean.automatic": true\n}\n')
    said = lowtide_local("audit", ".", "--hudi-config", "job.json", status=2).stderr
    assert "job.json: " in said and "JSON with nothing around it" in said
