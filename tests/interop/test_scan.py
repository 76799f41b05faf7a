"""Layouts that the tables in tests/tables lack, written and read by Spark."""

import pyarrow.parquet as pq
import pytest

MERGE_ON_READ = {
    "hoodie.datasource.write.table.type": "MERGE_ON_READ",
    "hoodie.index.bloom.num_entries": "100",
}


def assert_same_rows(lowtide, table, where="true"):
    lowtide("scan", table.uri, "--where", where, "--output", "rows.parquet")
    rows = pq.read_table(lowtide.home / "rows.parquet").to_pylist()
    rows.sort(key=lambda row: (row["_hoodie_partition_path"], row["_hoodie_record_key"]))
    assert rows, where
    assert rows == table.rows(where=where), where


@pytest.mark.releases("0.15.0", "1.1.1")
def test_columns_added_and_widened_under_encoded_paths(spark, bucket, lowtide):
    options = {
        "hoodie.datasource.write.hive_style_partitioning": "true",
        "hoodie.datasource.write.partitionpath.urlencode": "true",
        "hoodie.metadata.index.column.stats.enable": "true",
    }
    table = spark.table(bucket, "evolved", MERGE_ON_READ | options)
    old = "order_id string, day string, ts long, n int, x float, who struct<age: int>"
    new = (
        "order_id string, day string, ts long, n long, x double,"
        " who struct<age: int, city: string>, note string"
    )
    days = {"a": "N/A é=1", "b": "N/A é=1", "c": "N/A é=1", "d": "plain"}
    table.write([(key, day, 1, 7, 0.5, (30,)) for key, day in days.items()], schema=old)
    # Hudi 0.15.0 cannot itself read a Parquet block whose column has been widened since.
    logs = {"hoodie.logfile.data.block.format": "avro" if spark.release == "0.15.0" else "parquet"}
    table.write([("a", days["a"], 2, 8, 1.5, (31,))], options=logs, schema=old)
    table.write([("b", days["b"], 2, 2**40, 0.1, (32, "Solo"), "new")], schema=new)

    for where in ("true", "day = 'N/A é=1'", "n > 7", "note is null"):
        assert_same_rows(lowtide, table, where)
    assert lowtide.json("verify", table.uri, "--deep")["findings"] == []


@pytest.mark.releases("1.1.1")
def test_partial_updates(spark, bucket, lowtide):
    table = spark.table(bucket, "partial")
    sql = spark.session.sql
    sql(f"""create table partial (id string, ts long, x int, y int, z int) using hudi
            tblproperties (type = 'mor', primaryKey = 'id', preCombineField = 'ts',
                           'hoodie.parquet.small.file.limit' = '0')
            location '{table.uri}'""")
    sql("insert into partial values ('a', 5, 1, 1, 1), ('b', 5, 1, 1, 1)")
    for column, rows in (("x", "('a', 6L, 2), ('b', 4L, 2)"), ("y", "('a', 7L, 3)")):
        sql(f"""merge into partial t using (select * from values {rows} as s(id, ts, v)) s
                on t.id = s.id when matched then update set t.ts = s.ts, t.{column} = s.v""")
    sql("drop table partial")

    assert_same_rows(lowtide, table)
    # Spark finds no row with this filter, though the rows that it has just given hold one.
    found = lowtide.json("scan", table.uri, "--where", "x = 2 and y = 3 and z = 1")["data"]
    assert [row["id"] for row in found] == ["a"]
