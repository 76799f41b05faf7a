"""Each limit in docs/reference/limits.md, passed under caps on memory, CPU and scratch space."""

import gzip
import json
import re
import resource
import subprocess
import zlib

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from lab import ROOT
from lab.logs import access_line, event_log
from lab.made_up_tables import write_table

KIB, MIB, GIB = 2**10, 2**20, 2**30
# The data limit counts what threads and allocators reserve, not only what they use.
CAPS = {resource.RLIMIT_DATA: 2 * GIB, resource.RLIMIT_CPU: 10, resource.RLIMIT_FSIZE: 512 * MIB}
DEEP = 100_000
UPSERT = ("upsert", "new", "--key", "id")


@pytest.fixture
def capped(lowtide_local, tmp_path):
    """Runs lowtide beside a table named "table", and returns all that it printed on one line."""
    write_table(tmp_path / "table", partitions=1, commits=1, file_bytes=100)

    def run(*arguments, status=2):
        def set_caps():
            for kind, most in CAPS.items():
                resource.setrlimit(kind, (most, most))

        done = subprocess.run(
            lowtide_local.command(*arguments),
            cwd=tmp_path,
            env=lowtide_local.env,
            preexec_fn=set_caps,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=300,
        )
        said = " ".join((done.stderr + done.stdout).split())
        assert done.returncode == status, said[:1000]
        assert len(done.stderr) < 1000, "a refusal does not repeat its input"
        return said

    return run


def sparse(path, size, start=b""):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.write(start)
        file.truncate(size)


def bomb(path, start, filler, mebibytes, end=b""):
    """Compressed members, which a reader takes as one stream."""
    pack = gzip.compress if path.suffix == ".gz" else lambda b: pa.compress(b, "zstd", asbytes=True)
    path.write_bytes(pack(start) + pack(filler * (MIB // len(filler))) * mebibytes + pack(end))


def nested(depth):
    return '{"a":' * depth + "1" + "}" * depth


FILE_FLAGS = {
    "--config": (("audit", "table"), "1.0 MiB"),
    "--hudi-config": (("audit", "table"), "16.0 MiB"),
    "--prices": (("audit", "table"), "64.0 MiB"),
    "--baseline": (("audit", "table"), "256.0 MiB"),
    "--inventory": (("audit", "table"), "256.0 MiB"),
    "--rules": (("lifecycle", "check", "table"), "64.0 MiB"),
    "--plan": (("optimize", "table"), "2.0 GiB"),
}


@pytest.mark.parametrize("flag", FILE_FLAGS)
def test_a_file_that_is_too_large(capped, tmp_path, flag):
    command, limit = FILE_FLAGS[flag]
    sparse(tmp_path / "given", 100 * GIB)
    assert f"given: larger than the limit of {limit}" in capped(*command, flag, "given")
    page = (ROOT / "docs/reference/limits.md").read_text()
    assert re.search(rf"^\| `{flag}`.* {limit.replace('.0', '')}", page, re.M)


def test_a_file_with_no_end(capped):
    assert "larger than the limit of 64.0 MiB" in capped("audit", "table", "--prices", "/dev/zero")


@pytest.mark.parametrize("flag", sorted(FILE_FLAGS.keys() - {"--config"}))
def test_json_that_is_too_deep(capped, tmp_path, flag):
    (tmp_path / "given").write_text(nested(DEEP))
    said = capped(*FILE_FLAGS[flag][0], flag, "given")
    assert "given: " in said and "nested deeper than 128 levels" in said


def test_a_price_file_of_many_keys_is_judged_quickly(capped, tmp_path):
    (tmp_path / "given").write_text(json.dumps({f"key{n:07}": 1 for n in range(300_000)}))
    assert 'given: unknown key "key0000000"' in capped("audit", "table", "--prices", "given")


@pytest.mark.parametrize(
    ("text", "refusal"),
    [
        ("exclude = " + "[" * DEEP + "]" * DEEP, "maximum nested value depth of 256"),
        ("a" + ".a" * 4 * DEEP + " = 1", "more than 64 parts"),
        ("[a" + '."#"' * 2 * DEEP + "]", "more than 64 parts"),
    ],
    ids=["arrays", "key", "section"],
)
def test_settings_that_are_too_deep(capped, tmp_path, text, refusal):
    (tmp_path / "lowtide.toml").write_text(text)
    said = capped("audit", "table")
    assert "lowtide.toml: line 1: " in said and refusal in said


def test_dots_in_text_and_comments_are_no_nesting(capped, tmp_path):
    dots = "a." * 100
    (tmp_path / "lowtide.toml").write_text(f'exclude = ["\\"{dots}", \'{dots}\']  # {dots}')
    assert "with 1 table" in capped("audit", "table", status=0)


RULE = {"Status": "Enabled", "Filter": {"Prefix": "logs/"}, "Expiration": {"Days": 1}}


@pytest.mark.parametrize(
    ("text", "refusal"),
    [
        ("<a>" * DEEP + "</a>" * DEEP, "nested deeper than 32 levels"),
        ('<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>', "a DOCTYPE is not allowed"),
        (json.dumps({"Rules": [RULE | {"ID": str(n)} for n in range(1001)]}), "1000"),
    ],
    ids=["depth", "entities", "rules"],
)
def test_rules_that_are_too_deep_or_too_many(capped, tmp_path, text, refusal):
    (tmp_path / "given").write_text(text)
    said = capped("lifecycle", "check", "table", "--rules", "given")
    assert "given: " in said and refusal in said


def test_a_journal_with_a_line_that_is_too_long(capped, tmp_path):
    sparse(tmp_path / "given", 100 * GIB)
    assert "given, line 1: longer than the limit of 64.0 KiB" in capped(
        "undelete", "table", "--run", "given"
    )


def test_a_manifest_that_is_found_and_too_large(capped, tmp_path):
    sparse(tmp_path / "reports/manifest.json", 100 * GIB)
    said = capped("audit", "table", "--inventory", "reports")
    assert "manifest.json: larger than the limit of 256.0 MiB" in said


def test_too_many_folders_to_search_for_a_manifest(capped, tmp_path):
    for n in range(101):
        sparse(tmp_path / f"reports/{n}/file", 0)
    assert "too many folders to search" in capped("audit", "table", "--inventory", "reports")


def write_manifest(rows, file_format):
    manifest = {
        "sourceBucket": "lake",
        "creationTimestamp": "1768435200000",
        "fileFormat": file_format,
        "fileSchema": "Bucket, Key, Size",
        "files": [{"key": rows.name, "size": rows.stat().st_size}],
    }
    rows.with_name("manifest.json").write_text(json.dumps(manifest))


def test_an_inventory_row_that_is_too_long(capped, tmp_path):
    bomb(tmp_path / "rows.csv.gz", b'"lake","a",1\n"lake","', b"a", 4096)
    write_manifest(tmp_path / "rows.csv.gz", "CSV")
    assert "rows.csv.gz: not readable" in capped("audit", "table", "--inventory", "manifest.json")


BILL_HEADER = b"line_item_product_code,line_item_unblended_cost\n"


def test_a_bill_that_is_too_large(capped, tmp_path):
    bomb(tmp_path / "bill.csv.gz", BILL_HEADER + b'AmazonS3,"', b"a\n", 4096)
    assert "longer than the limit of 1.0 MiB" in capped("bill", "bill.csv.gz")
    (tmp_path / "bill.csv").write_bytes(b"title\n" * 21 + BILL_HEADER)
    assert "not a Cost and Usage Report" in capped("bill", "bill.csv")
    (tmp_path / "bill.parquet").write_bytes(deep_parquet(DEEP))
    assert "nested deeper than 256" in capped("bill", "bill.parquet")
    sparse(tmp_path / "costs-Manifest.json", 17 * MIB)
    assert "limit of 16.0 MiB" in capped("bill", "costs-Manifest.json")


@pytest.mark.parametrize(
    ("column", "count", "refusal"),
    [("resource_id", 1_000_001, "1,000,000 sums"), ("product_code", 100_001, "100,000 kinds")],
)
def test_a_bill_with_too_many_sums(capped, tmp_path, column, count, refusal):
    columns = {
        "line_item_product_code": pa.repeat("AmazonS3", count),
        "line_item_unblended_cost": pa.repeat(1.0, count),
        f"line_item_{column}": pa.arange(0, count).cast(pa.string()),
    }
    pq.write_table(pa.table(columns), tmp_path / "bill.parquet")
    assert refusal in capped("bill", "bill.parquet")


WIDE = [f"c{n}" for n in range(10_001)]


@pytest.mark.parametrize(
    ("name", "text", "refusal"),
    [
        ("in.csv", ",".join(["id", *WIDE]) + "\n", "more than 10000 columns"),
        ("in.jsonl", json.dumps(dict.fromkeys(WIDE, 1)), "over 10000 columns"),
        ("in.jsonl", json.dumps({"id": 1, "a": dict.fromkeys(WIDE, 1)}), "more than 10000 fields"),
        ("in.jsonl", f'{{"id": 1, "b": {nested(DEEP)}}}', "nests over 64 deep"),
        ("in.csv", "title\n" * 21 + "id,a\n1,2\n", "column 'id' is missing"),
    ],
    ids=["csv columns", "json columns", "json fields", "json depth", "rows above the header"],
)
def test_text_input_that_is_too_wide_or_deep(capped, tmp_path, name, text, refusal):
    (tmp_path / name).write_text(text)
    said = capped(*UPSERT, name)
    assert name in said and refusal in said
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize("name", ["in.csv", "in.jsonl"])
def test_a_line_of_input_that_is_too_long(capped, tmp_path, name):
    sparse(tmp_path / name, 100 * GIB)
    assert f"{name}: line 1 is longer than 64.0 MiB" in capped(*UPSERT, name)


def test_a_row_of_many_lines_that_is_too_long(capped, tmp_path):
    (tmp_path / "in.csv").write_text("id,a,b\n1" + (',"' + ("a" * KIB + "\n") * 40 * KIB + '"') * 2)
    assert "in.csv: line 2: the row is longer than 64.0 MiB" in capped(*UPSERT, "in.csv")


@pytest.mark.parametrize("name", ["in.csv.gz", "in.csv.zst"])
def test_input_that_expands_too_far(capped, tmp_path, name):
    bomb(tmp_path / name, b"id\n", b"1\n", 4096)
    assert f"{name}: it expands more than 500 times" in capped(*UPSERT, name)


def test_parquet_input_that_is_too_wide(capped, tmp_path):
    pq.write_table(pa.table(dict.fromkeys(["id", *WIDE], [1])), tmp_path / "in.parquet")
    assert "in.parquet: it has over 10000 columns" in capped(*UPSERT, "in.parquet")


def deep_parquet(depth):
    """A file of no rows, in Thrift's compact form, as PyArrow cannot write a very deep one."""
    group = b"\x35\x00\x18\x01a\x15\x02\x00"  # Required, named "a", with one child.
    leaf = b"\x15\x04\x25\x00\x18\x01a\x00"
    schema = b"\x19\xfc" + varint(depth + 1) + group * depth + leaf
    footer = b"\x15\x02" + schema + b"\x16\x00\x19\x0c\x00"
    return b"PAR1" + footer + len(footer).to_bytes(4, "little") + b"PAR1"


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


@pytest.mark.parametrize("depth", [70, DEEP])
def test_parquet_input_that_is_too_deep(capped, tmp_path, depth):
    (tmp_path / "in.parquet").write_bytes(deep_parquet(depth))
    said = capped(*UPSERT, "in.parquet")
    assert "in.parquet: " in said and "deep" in said


@pytest.mark.parametrize("value", ["a" * 256, "/".join(["a" * 200] * 4)], ids=["folder", "path"])
def test_a_partition_value_that_is_too_long(capped, tmp_path, value):
    (tmp_path / "in.csv").write_text(f"id,day\n1,{value}\n")
    said = capped(*UPSERT, "--partition-by", "day", "in.csv")
    assert "in.csv: row 1" in said and "it is too long" in said


def test_a_target_file_size_that_is_too_large(capped):
    assert "from 1KB to 4GB" in capped(*UPSERT, "in.csv", "--max-file-size", "5GB")


@pytest.mark.parametrize("opening", ["(", "not "])
def test_a_condition_that_is_too_deep(capped, lowtide_local, tmp_path, opening):
    (tmp_path / "in.csv").write_text("id\n1\n")
    lowtide_local(*UPSERT, "in.csv", "--no-index")
    assert "nest at most 100 deep" in capped("scan", "new", "--where", opening * 30_000 + "id")


def test_too_many_rows_for_one_json_object(capped, lowtide_local, tmp_path):
    rows = pa.table({"id": range(700), "text": ["a" * 100 * KIB] * 700})
    pq.write_table(rows, tmp_path / "in.parquet")
    lowtide_local(*UPSERT, "in.parquet", "--no-index")
    assert "--json holds at most 64.0 MiB of rows" in capped("scan", "new", "--json")


def test_a_long_line_of_an_access_log_is_skipped(capped, tmp_path):
    line = access_line("GET", "a").encode()
    bomb(tmp_path / "log.zst", line, b"a", 3072, b"\n" + line)
    result = json.loads(capped("requests", "log.zst", "--json", status=0))
    assert result["total"]["requests"] == 2
    assert result["input"]["first_damaged"]["reason"] == "longer than the limit of 64.0 KiB"


@pytest.mark.parametrize(
    ("filler", "mebibytes", "reason"),
    [(b"a", 3072, "longer than the limit of 64.0 MiB"), (b"[", 1, "1024")],
    ids=["long", "deep"],
)
def test_a_long_or_deep_event_is_skipped(capped, tmp_path, filler, mebibytes, reason):
    events = "".join(event_log("s3://lake/orders", partitions=2, queries=1, tasks=1)).encode()
    start = events + b'{"Event":"SparkListenerJobStart","Stage IDs":'
    bomb(tmp_path / "log.zst", start, filler, mebibytes, b"]" * MIB + b"}\n")
    result = json.loads(capped("jobs", "log.zst", "--json", status=0))
    assert len(result["scans"]) == 1 and reason in result["input"]["first_damaged"]["reason"]


@pytest.mark.parametrize(
    ("filler", "mebibytes", "refusal"),
    [(b" ", 4096, "larger than the limit of 128.0 MiB"), (b"[", 1, "1024")],
    ids=["large", "deep"],
)
def test_athena_history_that_is_too_large_or_deep(capped, tmp_path, filler, mebibytes, refusal):
    bomb(tmp_path / "athena.zst", b'{"QueryExecutions": ', filler, mebibytes, b"]" * MIB + b"}")
    said = capped("jobs", "athena.zst")
    assert "athena.zst" in said and refusal in said


COMMIT = "table/.hoodie/20260115000000000.commit"


@pytest.mark.parametrize(
    ("path", "limit"), [("table/.hoodie/hoodie.properties", "16.0 MiB"), (COMMIT, "1.0 GiB")]
)
def test_a_file_of_the_table_that_is_too_large(capped, tmp_path, path, limit):
    sparse(tmp_path / path, 100 * GIB)
    said = capped("scan", "table", status=1)
    assert path in said and "larger than" in said and limit in said


def test_an_instant_that_expands_too_far(capped, tmp_path):
    def avro_bytes(value):
        return varint(2 * len(value)) + value

    packer = zlib.compressobj(wbits=-15)
    block = (packer.compress(bytes(MIB)) + packer.flush(zlib.Z_FULL_FLUSH)) * 4096
    header = map(avro_bytes, [b"avro.codec", b"deflate", b"avro.schema", b'"bytes"'])
    sync = bytes(16)
    (tmp_path / COMMIT).write_bytes(
        b"Obj\x01\x04" + b"".join(header) + b"\x00" + sync + b"\x02" + avro_bytes(block) + sync
    )
    said = capped("scan", "table", status=1)
    assert COMMIT in said and "compressed data grows past" in said


def set_schema(commit, schema):
    content = json.loads(commit.read_text()) | {"extraMetadata": {"schema": json.dumps(schema)}}
    commit.write_text(json.dumps(content))


def record(name, *types):
    fields = [{"name": f"f{n}", "type": each} for n, each in enumerate(types)]
    return {"type": "record", "name": name, "fields": fields}


def test_a_schema_that_is_too_deep_or_too_wide(capped, tmp_path):
    doubling = record("r0", "int")
    for n in range(1, 30):
        doubling = record(f"r{n}", doubling, f"r{n - 1}")
    for schema in (record("own", ["null", "own"]), doubling):
        set_schema(tmp_path / COMMIT, schema)
        assert "over 128 levels deep or has over 200000 fields" in capped("scan", "table", status=3)


def test_a_footer_that_is_too_large(capped, tmp_path):
    set_schema(tmp_path / COMMIT, record("row", "int"))
    [path] = tmp_path.glob("table/*/*.parquet")
    sparse(path, 4 * GIB)
    with path.open("ab") as file:
        file.write((2 * GIB - 1).to_bytes(4, "little") + b"PAR1")
    said = capped("scan", "table", status=1)
    assert path.name in said and "footer is larger than the limit of 256.0 MiB" in said
    with path.open("r+b") as file:
        file.write(b"PAR1")
    assert "footer is larger than the limit of 256.0 MiB" in capped(*UPSERT, path)


def test_a_base_file_or_an_inventory_that_is_too_deep(capped, tmp_path):
    set_schema(tmp_path / COMMIT, record("row", "int"))
    [path] = tmp_path.glob("table/*/*.parquet")
    path.write_bytes(deep_parquet(DEEP))
    refusal = f"{path.name}: its schema is nested deeper than 256 levels"
    assert refusal in capped("scan", "table", status=1)
    write_manifest(path, "Parquet")
    assert refusal in capped("audit", "table", "--inventory", path.parent)
