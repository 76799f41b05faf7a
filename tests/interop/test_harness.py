def test_each_session_runs_its_own_release(spark, bucket):
    jvm = spark.session._jvm
    assert (
        jvm.org.apache.hudi.common.table.HoodieTableVersion.current().versionCode() == spark.version
    )
    table = spark.sample(bucket, "cow_flat")
    assert len(table.rows()) == 610
