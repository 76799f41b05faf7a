"""Input as other programs leave it: part files, numbers that grow, nulls, escapes, --schema."""

import datetime
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

KEY = ("--key", "id", "--no-index")
PARTS = {
    "_SUCCESS": b"",
    "day=2026-01-15/city=A%2FB/part-0.csv": b"id,zip,n\na,10115,1\n",
    "day=2026-01-15/city=A%2FB/.part-0.csv.crc": b"crc",
    "day=2026-01-15/city=A%2FB/part-1.csv": b"",
    "day=2026-01-16/city=__HIVE_DEFAULT_PARTITION__/part-0.csv": b"id,zip,n\nb,01067,2.5\n",
}


@pytest.fixture
def local(lowtide_local):
    return lowtide_local


def save(lowtide, files, folder="out"):
    for name, content in files.items():
        (lowtide.home / folder / name).parent.mkdir(parents=True, exist_ok=True)
        (lowtide.home / folder / name).write_bytes(content)


def upsert(lowtide, rows, *flags, status=0):
    """Gives the report or, with a `status`, the message."""
    if isinstance(rows, str):
        (lowtide.home / "in").write_text(rows)
    else:
        pq.write_table(pa.table(rows), lowtide.home / "in")
    command = ("upsert", "table", "in", *KEY, *flags)
    return lowtide(*command, status=status).stderr if status else lowtide.json(*command)


def columns(lowtide):
    lowtide("scan", "table", "--output", "out.parquet")
    rows = pq.read_table(lowtide.home / "out.parquet").sort_by("id").to_pydict()
    return {name: values for name, values in rows.items() if not name.startswith("_hoodie")}


@pytest.mark.parametrize("tail", ["", "/", "/day=*", "/*/*/part-?.csv", "/**/*.csv"])
@pytest.mark.parametrize("on_s3", [False, True])
def test_a_folder_or_a_glob_of_part_files(lowtide, bucket, on_s3, tail):
    bucket.put_all(PARTS, "out") if on_s3 else save(lowtide, PARTS)
    source = (bucket.uri("out") if on_s3 else "out") + tail
    lowtide("upsert", "table", source, *KEY, "--partition-by", "day")
    assert columns(lowtide) == {
        "id": ["a", "b"],
        "zip": ["10115", "01067"],
        "n": [1, 2.5],
        "day": [datetime.date(2026, 1, 15), datetime.date(2026, 1, 16)],
        "city": ["A/B", None],
    }


def test_folders_above_the_named_one_give_only_the_tables_columns(local):
    save(local, {"day=d/run=7/a.csv": b"id\na\n", "day=e/run=7/a.csv": b"id,day\nb,own\n"})
    sources = ("out/day=d/run=7/a.csv", "out/day=e/run=7")
    local("upsert", "table", *sources, *KEY, "--partition-by", "day")
    assert columns(local) == {"id": ["a", "b"], "day": ["d", "own"]}
    assert local.json("delete", "table", "out/day=d")["deletes"] == 1


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("_temporary/0/part-1.csv", "still writing"),
        ("_delta_log/0.json", "belongs to a table"),
        (".hoodie/hoodie.properties", "belongs to a table"),
        ("metadata/v1.metadata.json", "belongs to a table"),
        ("part-1.csv", "column 'id' is missing"),
    ],
)
def test_a_folder_that_is_no_finished_export_is_refused(local, name, cause):
    save(local, {"part-0.csv": b"id\na\n", name: b"x\n1\n"})
    said = local("upsert", "table", "out", *KEY, status=2).stderr
    assert f"out/{name}" in said and cause in said


def test_more_part_files_than_stay_open(local):
    (local.home / "out").mkdir()
    for n in range(150):
        pq.write_table(pa.table({"id": [n]}), local.home / f"out/{n}.parquet")
    local("upsert", "table", "out", *KEY)
    assert columns(local) == {"id": list(range(150))}


@pytest.mark.parametrize("row", ["id,n\n{},{}\n", '{{"id": "{}", "n": {}}}\n'])
def test_a_number_widens_its_column(local, row):
    upsert(local, row.format("a", 10), "--schema", "n int")
    assert upsert(local, row.format("b", "11.0"))["widened_columns"] == []
    assert "not a value of type int" in upsert(
        local, row.format("c", 10.5), "--schema", "n int", status=2
    )
    assert upsert(local, row.format("c", 2**40))["widened_columns"] == ["n from int to bigint"]
    assert upsert(local, row.format("d", 10.5))["widened_columns"] == ["n from bigint to double"]
    assert columns(local)["n"] == [10, 11, 2**40, 10.5]


def test_a_widening_that_could_change_a_value_is_refused(local):
    upsert(local, f"id,n,big\n1,1,{2**53 + 1}\n", "--schema", "id int")
    assert "would round" in upsert(local, "id,n,big\n2,1,0.5\n", status=2)
    assert "may mark thousands" in upsert(local, "id,n,big\n2,1.234,1\n", status=2)
    assert "column 'id'" in upsert(local, "id,n,big\n2.5,1,1\n", status=2)
    upsert(local, '{"id": 2, "n": 1.234}')
    assert columns(local) == {"id": [1, 2], "n": [1, 1.234], "big": [2**53 + 1, None]}


def test_json_omits_its_nulls(local):
    first, second = b'{"id": "a", "n": 1, "to": {"x": 1}}', b'{"id": "b", "to": {"y": 0.5}}'
    save(local, {"part-0.json": first, "part-1.json": second})
    local("upsert", "table", "out", *KEY)
    assert "no column 'n'" in upsert(local, '{"id": "a", "to": {"x": 1.5}}')["notes"][0]
    to = [{"x": 1.5, "y": None}, {"x": None, "y": 0.5}]
    assert columns(local) == {"id": ["a", "b"], "n": [None, None], "to": to}


@pytest.mark.parametrize(
    "first",
    [
        "id,n\na,\n",
        "id,n\na,\\N\n",
        '"id","n"\n"a",""\n',
        '{"id": "a", "n": null}',
        {"id": ["a"], "n": [None]},
    ],
)
def test_a_column_of_nulls_gets_its_type_from_its_first_value(local, first):
    assert "'n' is all null" in upsert(local, first)["notes"][0]
    assert upsert(local, "id,n\nb,10\n")["added_columns"] == ["n bigint"]
    assert columns(local)["n"] == [None, 10]


def test_what_may_be_text_is_not_taken_for_a_column_of_nulls(local):
    upsert(local, 'id,country,note,n\na,NA,"",\n', "--schema", "n int")
    assert columns(local) == {"id": ["a"], "country": ["NA"], "note": [""], "n": [None]}


def test_nanoseconds_are_cut_and_the_report_says_so(local):
    times = pa.array([1_000_000_999, -1], pa.timestamp("ns"))
    deep = pa.ListArray.from_arrays([0, 1, 2], times)
    notes = upsert(local, {"id": ["a", "b"], "at": times, "deep": deep})["notes"]
    assert len(notes) == 2 and "cut to microseconds" in notes[0]
    epoch = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)
    cut = [epoch + datetime.timedelta(microseconds=n) for n in (10**6, -1)]
    assert columns(local) == {"id": ["a", "b"], "at": cut, "deep": [[time] for time in cut]}
    pq.write_table(pa.table({"id": times}), local.home / "in")
    assert "does not fit" in local("upsert", "other", "in", *KEY, status=2).stderr


def test_int96_nanoseconds_are_reported_too(local):
    times = pa.array([1_000_000_999, None], pa.timestamp("ns"))
    deep = pa.ListArray.from_arrays([0, 0, 2], times)
    whole = pa.array([datetime.datetime(9999, 12, 31)] * 2)
    rows = pa.table({"id": ["a", "b"], "whole": whole, "deep": deep, "at": times})
    pq.write_table(rows, local.home / "in", use_deprecated_int96_timestamps=True)
    notes = local.json("upsert", "table", "in", *KEY)["notes"]
    assert [note.split("'")[1] for note in notes] == ["at", "deep"]
    assert columns(local)["whole"][0].year == 9999
    assert "nanoseconds" in local("upsert", "other", "in", "--key", "at", status=2).stderr


def test_a_write_that_deletes_nothing_says_nothing_of_undoing(local):
    (local.home / "in").write_text("id,v\na,1\n")
    for _ in range(2):
        assert "brought back" not in local("upsert", "table", "in", "--key", "id").stdout


def test_quotes_that_are_escaped_with_a_backslash(local):
    quoted = rb"""id,v
a,"say \"hi\", \\o/"
b,"5\""
c,bare\path
"""
    save(local, {"part-0.csv": b'id,v\nd,"x\\\\y,z"\n', "part-1.csv": quoted})
    local("upsert", "table", "out", *KEY)
    upsert(local, 'id,v\ne,"C:\\dir\\"\nf,"\\\\host,\\""x"""\n')
    values = ['say "hi", \\o/', '5"', "bare\\path", "x\\y,z", "C:\\dir\\", '\\\\host,\\"x"']
    assert columns(local)["v"] == values
    assert "two ways" in upsert(local, 'id,v\na,"x\\"\nb,y"\n', status=2)


@pytest.mark.parametrize("write", [pd.DataFrame.to_csv, pd.DataFrame.to_parquet])
def test_the_row_numbers_of_pandas_are_left_out(local, write):
    write(pd.DataFrame({"id": ["a", "b", "c"]}, index=[3, 0, 9]), local.home / "in")
    assert "row numbers" in local.json("upsert", "table", "in", *KEY)["notes"][0]
    assert columns(local) == {"id": ["a", "b", "c"]}
    assert "has no name" in upsert(local, ",id\nlabel,a\n", status=2)


@pytest.mark.parametrize("header", ["", "ID;Lang;Unit Price;tags;at\n"])
def test_a_schema_gives_names_and_types(local, header):
    schema = "id BIGINT NOT NULL, lang varchar(2), `Unit Price` decimal(10,2), tags array<int>, at"
    upsert(local, header + "7;id;1.5;[1];2026-01-15\n", "--schema", schema)
    assert columns(local) == {
        "id": [7],
        "lang": ["id"],
        "Unit_Price": [Decimal("1.50")],
        "tags": [[1]],
        "at": [datetime.date(2026, 1, 15)],
    }


def test_a_schema_converts_typed_values_that_fit(local):
    rows = {"id": ["a"], "price": [1.25], "opens": [datetime.time(9, 30)]}
    assert "'1.25'" in upsert(local, rows, "--schema", "price dec(5,1), opens string", status=2)
    upsert(local, rows, "--schema", "price dec(5,2), opens string")
    assert columns(local) == rows | {"price": [Decimal("1.25")], "opens": ["09:30:00.000000"]}


@pytest.mark.parametrize(
    ("schema", "rows", "cause"),
    [
        ("id text", "id,n\na,1\n", "one of Spark's types at 'text'"),
        ("id string, ID int", "id,n\na,1\n", "appears twice"),
        ("n decimal(40,2)", "id,n\na,1\n", "from 1 to 38"),
        ("n date", "id,n\na,1\n", "cannot become"),
        ("m int", "id,n\na,1\n", "column 'm' is missing"),
        ("id string, n int, v", "January orders,,\na,1,x\n", "looks like a title"),
        ("id string, n int", "a,1,2\n", "3 values, not 2"),
    ],
)
def test_a_schema_that_does_not_fit_is_refused(local, schema, rows, cause):
    upsert(local, "id,n\na,1\n")
    assert cause in upsert(local, rows, "--schema", schema, status=2)
