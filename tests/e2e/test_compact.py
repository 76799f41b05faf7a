"""compact, through the real program."""

import pyarrow.parquet as pq
from lab.tables import spark_table

PAUSED = ["--writers", "paused", "--timeline-zone", "UTC"]


def test_plans_then_leaves_sparks_rows_in_base_files_alone(lowtide, bucket, tmp_path):
    source = spark_table("v6_mor_tended")
    table = source.upload(bucket, "orders")
    before = bucket.snapshot()
    plan = lowtide.json("compact", table)
    assert [bool(compaction["pending"]) for compaction in plan["compactions"]] == [True, False]
    assert "--apply" in lowtide("compact", table).stdout
    assert "--writers" in lowtide("compact", table, "--apply", status=3).stderr
    assert bucket.snapshot() == before

    done = lowtide.json("compact", table, "--apply", *PAUSED)
    assert done["completed"][0] == plan["compactions"][0]["pending"]
    assert "Nothing to compact" in lowtide("compact", table).stdout
    lowtide("verify", table)

    files = bucket.download("orders", tmp_path / "copy").glob("*/*.parquet")
    by_instant = sorted(files, key=lambda path: path.stem.split("_")[-1])
    newest = {path.name.split("_")[0]: path for path in by_instant}.values()

    def rows(paths):
        found = (
            row | {"_hoodie_file_name": ""}
            for path in paths
            for row in pq.read_table(path).to_pylist()
        )
        return sorted(found, key=lambda row: row["order_id"])

    assert rows(newest) == rows([source.expected / "latest.parquet"])
