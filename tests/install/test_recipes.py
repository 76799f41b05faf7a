"""The recipes that need an installed lowtide. Spark's job and the AWS CLI are scripts here."""

import json

import pytest
from lab import ROOT
from lab.tables import spark_table

EXAMPLES = ROOT / "examples"


def script(outside, name, body):
    path = outside.folder / "stand-ins" / name
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return f"{path.parent}:{outside.env['PATH']}"


def test_the_emr_step_tends_the_table(outside, dist, moto, bucket):
    path = script(outside, "aws", f"cat {next(dist.glob('*.tar.gz'))}")
    home = str(outside.folder / "lowtide")
    outside(
        EXAMPLES / "emr_bootstrap.sh", "s3://tools/lowtide.tar.gz", PATH=path, LOWTIDE_HOME=home
    )

    (step,) = json.loads((EXAMPLES / "emr_step.json").read_text())
    step["HadoopJarStep"] = {"Jar": step.pop("Jar"), "Args": step.pop("Args")}
    emr = moto.client("emr")
    flow = emr.run_job_flow(Name="orders", ReleaseLabel="emr-7.5.0", Instances={}, Steps=[step])
    (stored,) = emr.list_steps(ClusterId=flow["JobFlowId"])["Steps"]

    table = spark_table("v6_cow_untended").upload(bucket)
    words = [
        word.replace("/home/hadoop/lowtide", home).replace("s3://lake/warehouse/orders", table)
        for word in stored["Config"]["Args"]
    ]
    before = set(bucket.sizes())
    outside(*words, **bucket.server.env)
    assert any(key.endswith(".parquet") for key in before - set(bucket.sizes()))


@pytest.mark.slow
def test_the_airflow_task_follows_the_job(outside, plain_python, dist):
    venv = outside.venv(plain_python)
    # Without this bound on one of Airflow's dependencies, pip can backtrack for many minutes.
    outside.pip_install(venv, *dist.glob("*.whl"), "apache-airflow==3.*", "cadwyn<7")
    files = f"find {outside.folder}/lake -name '*.parquet'"
    airflow = {
        "AIRFLOW_HOME": str(outside.folder / "airflow"),
        "AIRFLOW__CORE__DAGS_FOLDER": str(outside.folder / "dags"),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
        "ORDERS_TABLE": str(outside.folder / "lake/orders"),
        "PATH": script(outside, "spark-submit", f"{files} > {outside.folder}/seen-by-the-job"),
    }
    outside("install", "-D", "-t", "dags", EXAMPLES / "airflow_dag.py")
    before = outside("sh", "-c", files)

    outside(venv / "airflow", "db", "migrate", **airflow)
    outside(venv / "airflow", "dags", "test", "orders", **airflow)

    assert (outside.folder / "seen-by-the-job").read_text() == before
    assert set(outside("sh", "-c", files).split()) < set(before.split())
