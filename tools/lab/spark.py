"""Real Spark and Hudi on a local S3 server. One process can start each release in turn."""

import datetime
import decimal
import os
import random
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pyspark import SparkContext
from pyspark.sql import SparkSession

from lab import CACHE
from lab.buckets import Bucket
from lab.servers import ACCESS_KEY, REGION, SECRET_KEY, Server
from lab.tables import spark_table

JARS = Path(os.environ.get("HUDI_JARS", CACHE / "jars"))
# Each release, and the table version that it writes.
RELEASES = {"0.15.0": 6, "1.0.2": 8, "1.1.1": 9, "1.2.0": 9}

ORDERS_SCHEMA = (
    "order_id string, day string, customer string, amount decimal(10,2), quantity int,"
    " weight double, placed_at timestamp, tags array<string>, note string, ts long"
)
ORDERS_JOB = {
    "hoodie.table.name": "orders",
    "hoodie.datasource.write.recordkey.field": "order_id",
    "hoodie.datasource.write.partitionpath.field": "day",
    "hoodie.datasource.write.precombine.field": "ts",
    "hoodie.upsert.shuffle.parallelism": "2",
    "hoodie.insert.shuffle.parallelism": "2",
    "hoodie.delete.shuffle.parallelism": "2",
}
INDEXES = {
    "hoodie.metadata.enable": "true",
    "hoodie.metadata.index.column.stats.enable": "true",
    "hoodie.metadata.index.bloom.filter.enable": "true",
    "hoodie.bloom.index.use.metadata": "true",
}
NO_SERVICES = {"hoodie.clean.automatic": "false", "hoodie.archive.automatic": "false"}
THROUGH_INDEXES = {"hoodie.metadata.enable": "true", "hoodie.enable.data.skipping": "true"}
BY_LISTING = {"hoodie.metadata.enable": "false"}
BRIEF_JVM = [
    "-XX:TieredStopAtLevel=1",
    "-XX:+UseSerialGC",
    "-XX:ReservedCodeCacheSize=256m",
    # Otherwise the AWS SDK searches every jar for a parser at each listing.
    "-Dorg.xml.sax.driver=com.sun.org.apache.xerces.internal.parsers.SAXParser",
]

Options = Mapping[str, str]
Row = tuple[Any, ...]


def order(key: str, day: str, ts: int, seed: int = 0) -> Row:
    """A made-up row of ORDERS_SCHEMA."""
    r = random.Random(f"{key} {ts} {seed}")
    return (
        key,
        day,
        f"customer-{r.randrange(5000):04d}",
        decimal.Decimal(r.randrange(-500, 10**6)) / 100,
        r.randrange(1, 40),
        r.random() * 20,
        datetime.datetime(2026, 1, 1, tzinfo=datetime.UTC) + datetime.timedelta(seconds=ts),
        r.sample(["rx", "lab", "otc", "cold"], r.randrange(3)),
        r.choice([None, "", f"{r.getrandbits(96):024x}"]),
        ts,
    )


@dataclass(frozen=True)
class HudiTable:
    """A table in a bucket, with the options of the job that writes it."""

    session: Any
    bucket: Bucket
    prefix: str
    options: Options

    @property
    def uri(self) -> str:
        """With the scheme s3a, which lowtide takes too."""
        return self.bucket.uri(self.prefix, "s3a")

    def with_options(self, options: Options) -> "HudiTable":
        return replace(self, options={**self.options, **options})

    def write(
        self,
        rows: Any,
        operation: str = "upsert",
        options: Options | None = None,
        schema: str = ORDERS_SCHEMA,
        mode: str = "append",
    ) -> None:
        """`rows` is a list of tuples in `schema`, or a DataFrame."""
        frame = self.session.createDataFrame(rows, schema) if isinstance(rows, list) else rows
        merged = {**self.options, "hoodie.datasource.write.operation": operation, **(options or {})}
        frame.write.format("hudi").options(**merged).mode(mode).save(self.uri)

    def read(self, options: Options | None = None) -> Any:
        return self.session.read.format("hudi").options(**(options or {})).load(self.uri)

    def rows(
        self, options: Options | None = None, where: str = "true", drop: Sequence[str] = ()
    ) -> list[dict[str, Any]]:
        """By partition and key, without the columns `drop`."""
        frame = self.read(options).where(where)
        rows = sorted(
            (row.asDict(recursive=True) for row in frame.collect()),
            key=lambda row: (row["_hoodie_partition_path"] or "", row["_hoodie_record_key"] or ""),
        )
        return [{name: row[name] for name in row if name not in drop} for row in rows]

    def service(self, action: Callable[[Any], Any], options: Options | None = None) -> Any:
        """Calls `action` on Hudi's write client: clean(), archive(), savepoint(...) and so on."""
        jvm = self.session._jvm
        required = {
            "hoodie.datasource.write.insert.drop.duplicates": "false",
            "hoodie.datasource.compaction.async.enable": "false",
            "hoodie.datasource.write.table.type": "COPY_ON_WRITE",
            "hoodie.datasource.write.payload.class": (
                "org.apache.hudi.common.model.DefaultHoodieRecordPayload"
            ),
        }
        settings = {**required, **self.options, **(options or {})}
        client = jvm.org.apache.hudi.DataSourceUtils.createHoodieClient(
            self.session.sparkContext._jsc,
            None,
            self.uri,
            settings["hoodie.table.name"],
            jvm.java.util.HashMap(settings),
        )
        try:
            return action(client)
        finally:
            client.close()

    def sizes(self) -> dict[str, int]:
        """Of its current files, by their paths in the table."""
        sizes = self.bucket.sizes(self.prefix)
        return {path: size for path, size in sizes.items() if path and not path.endswith("/")}


@dataclass(frozen=True)
class Spark:
    session: Any
    release: str

    @property
    def version(self) -> int:
        """The table version that this release writes."""
        return RELEASES[self.release]

    @property
    def pid(self) -> int:
        """Of the JVM."""
        return int(self.session._jvm.java.lang.ProcessHandle.current().pid())

    def table(self, bucket: Bucket, prefix: str, options: Options | None = None) -> HudiTable:
        """`options` add to, and override, ORDERS_JOB."""
        return HudiTable(self.session, bucket, prefix, {**ORDERS_JOB, **(options or {})})

    def sample(self, bucket: Bucket, kind: str, prefix: str = "") -> HudiTable:
        """Uploads this release's table of `kind`, such as "cow_tended", with its job's options."""
        source = spark_table(f"v{self.version}_{kind}")
        prefix = prefix or f"warehouse/{source.name}"
        source.upload(bucket, prefix)
        return self.table(bucket, prefix, source.facts["writer_options"])

    def add_classes(self, *sources: Path) -> None:
        """Compiles Java files onto the class path."""
        classes = self.session.conf.get("spark.driver.extraClassPath").partition(":")[0]
        path = self.session._jvm.java.lang.System.getProperty("java.class.path")
        flags = ["-proc:none", "-cp", path, "-sourcepath", classes, "-d", classes]
        subprocess.run(["javac", *flags, *sources], check=True)

    def route(self, bucket: Bucket, server: Server) -> None:
        """Reaches `bucket` through `server`, such as a meter. Call it before the first use."""
        hadoop = self.session.sparkContext._jsc.hadoopConfiguration()
        hadoop.set(f"fs.s3a.bucket.{bucket.name}.endpoint", server.endpoint)


def _settings(release: str, server: Server, scratch: str) -> dict[str, str]:
    names = [
        f"hudi-spark3.5-bundle_2.12-{release}.jar",
        "hadoop-aws-3.3.4.jar",
        "aws-java-sdk-bundle-1.12.262.jar",
        "hudi-locks/*",
    ]
    classes = Path(scratch, "classes")
    classes.mkdir()
    java_options = [
        # Hudi's bloom index on the metadata table needs this on Java 17.
        "--add-opens=java.base/java.util.concurrent.locks=ALL-UNNAMED",
        "-Duser.timezone=UTC",
        f"-Daws.region={REGION}",
        f"-Dderby.system.home={scratch}",
    ]
    return {
        "spark.driver.extraClassPath": ":".join(map(str, [classes, *(JARS / n for n in names)])),
        "spark.driver.extraJavaOptions": " ".join(java_options),
        "spark.driver.memory": "4g",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.serializer": "org.apache.spark.serializer.KryoSerializer",
        "spark.kryo.registrator": "org.apache.spark.HoodieSparkKryoRegistrar",
        "spark.sql.extensions": "org.apache.spark.sql.hudi.HoodieSparkSessionExtension",
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.hudi.catalog.HoodieCatalog",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.warehouse.dir": f"{scratch}/warehouse",
        "spark.hadoop.fs.s3a.endpoint": server.endpoint,
        "spark.hadoop.fs.s3a.endpoint.region": REGION,
        "spark.hadoop.fs.s3a.path.style.access": "true",
        # Named so that the SDK never looks for an instance profile.
        "spark.hadoop.fs.s3a.aws.credentials.provider": (
            "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider"
        ),
        "spark.hadoop.fs.s3a.access.key": ACCESS_KEY,
        "spark.hadoop.fs.s3a.secret.key": SECRET_KEY,
    }


def stop_jvm() -> None:
    """PySpark would reuse the JVM, and with it the last release's class path."""
    context: Any = SparkContext
    process: subprocess.Popen[bytes] = context._gateway.proc
    context._gateway.shutdown()
    context._gateway = context._jvm = None
    process.kill()
    process.wait()


@contextmanager
def start(
    release: str, server: Server, settings: Options | None = None, brief: bool = False
) -> Iterator[Spark]:
    """A session on two cores. `brief` tunes the JVM for short runs, which suits tests but would be
    unfair in a benchmark."""
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", AWS_EC2_METADATA_DISABLED="true")
    with tempfile.TemporaryDirectory(prefix="lowtide-spark-") as scratch:
        merged = {**_settings(release, server, scratch), "spark.local.dir": scratch}
        if brief:
            merged["spark.driver.extraJavaOptions"] += " " + " ".join(BRIEF_JVM)
            # A long session with Hudi 1.2.0 uses up the default pool of connections.
            merged["spark.hadoop.fs.s3a.connection.maximum"] = "4096"
            # Each task carries Hadoop's settings, and most of those are for what does not run here.
            for unused in ("yarn", "mapred"):
                Path(scratch, f"classes/{unused}-default.xml").write_text("<configuration/>")
        builder = SparkSession.builder.master("local[2]").appName("orders")
        session = builder.config(map={**merged, **(settings or {})}).getOrCreate()
        try:
            session.sparkContext.setLogLevel("ERROR")
            yield Spark(session, release)
        finally:
            session.stop()
            stop_jvm()
