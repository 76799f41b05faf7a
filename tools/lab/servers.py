"""Local S3 servers on free loopback ports, each a context manager that stops its own."""

import hashlib
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import urllib.parse
import urllib.request
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import boto3
from botocore.config import Config

from lab import CACHE, ROOT

ACCESS_KEY = "lowtide"
SECRET_KEY = "lowtide-secret"
REGION = "us-east-1"
START_SECONDS = 120

_http = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def offline_environment() -> dict[str, str]:
    """This process's environment without the user's AWS settings, and with no credentials."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("AWS_") and not name.lower().endswith("_proxy")
    }
    return kept | {
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    }


class Server:
    """Something that speaks S3."""

    def __init__(self, port: int) -> None:
        self.port = port
        self.endpoint = f"http://127.0.0.1:{port}"

    @property
    def env(self) -> dict[str, str]:
        """The variables that point an AWS client here."""
        return {
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_ACCESS_KEY_ID": ACCESS_KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
            "AWS_REGION": REGION,
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def client(self, service: str) -> Any:
        return boto3.client(
            service,
            endpoint_url=self.endpoint,
            aws_access_key_id=ACCESS_KEY,
            aws_secret_access_key=SECRET_KEY,
            region_name=REGION,
            config=Config(max_pool_connections=32, proxies={}),
        )

    @cached_property
    def s3(self) -> Any:
        return self.client("s3")


class Meter(Server):
    """tools/s3meter, whose main.go describes the counts and the faults."""

    def counts(self) -> Counter[str]:
        """Since the last call: requests, LIST, GET, HEAD, PUT, DELETE, data_lists, bytes_in,
        bytes_out, most_at_once, throttled, listing_ms, and each IAM action such as s3:GetObject."""
        return self.set()

    def set(self, **faults: str | int) -> Counter[str]:
        """Sets faults, such as deny or latency. Returns the counts and resets them."""
        with _http.open(f"{self.endpoint}/_meter?{urllib.parse.urlencode(faults)}") as answer:
            return Counter(json.load(answer))

    def reset(self) -> None:
        self.set(deny="", policy="", lose="", throttle="", crowd="", cut="", latency="")


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


@contextmanager
def _running(command: Sequence[str], **options: Any) -> Iterator["subprocess.Popen[bytes]"]:
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def serving(command: Sequence[str], env: Mapping[str, str], health_url: str) -> Iterator[None]:
    with (
        tempfile.TemporaryFile() as log,
        _running(command, env=offline_environment() | dict(env), stdout=log, stderr=log) as process,
    ):
        deadline = time.monotonic() + START_SECONDS
        while process.poll() is None and time.monotonic() < deadline:
            with suppress(OSError), _http.open(health_url, timeout=5):
                break
            time.sleep(0.05)
        else:
            log.seek(0)
            raise RuntimeError(f"{command[0]} did not start:\n{log.read().decode()}")
        yield


@contextmanager
def minio(data: Path | None = None) -> Iterator[Server]:
    """MinIO, with its objects in `data` or else in a folder that goes with it."""
    server = Server(free_port())
    env = {
        "MINIO_ROOT_USER": ACCESS_KEY,
        "MINIO_ROOT_PASSWORD": SECRET_KEY,
        "MINIO_UPDATE": "off",
        "MINIO_BROWSER": "off",
        "MINIO_SCANNER_SPEED": "slowest",
        "MINIO_API_REQUESTS_MAX": "1024",
        "MINIO_API_ODIRECT": "off",
        # A made-up key, so that SSE-KMS can be tested.
        "MINIO_KMS_SECRET_KEY": "lab-key:" + "A" * 43 + "=",
    }
    # MinIO syncs every file, which is slow on a disk.
    memory = "/dev/shm" if shutil.disk_usage("/dev/shm").free > 8 << 30 else None
    with tempfile.TemporaryDirectory(prefix="lowtide-minio-", dir=memory) as scratch:
        command = ["minio", "server", str(data or f"{scratch}/data"), "--quiet"]
        command += ["--address", f"127.0.0.1:{server.port}", "--certs-dir", f"{scratch}/certs"]
        with serving(command, env, f"{server.endpoint}/minio/health/cluster"):
            yield server


@contextmanager
def moto() -> Iterator[Server]:
    """moto, for where MinIO differs from AWS, and for Glue."""
    server = Server(free_port())
    command = [sys.executable, "-P", str(Path(__file__).with_name("moto_server.py"))]
    command += ["-H", "127.0.0.1", "-p", str(server.port)]
    with serving(command, {}, f"{server.endpoint}/moto-api/data.json"):
        yield server


def _s3meter_program() -> Path:
    folder = ROOT / "tools/s3meter"
    sources = b"".join(path.read_bytes() for path in sorted(folder.glob("*.go")))
    program = CACHE / f"s3meter-{hashlib.sha256(sources).hexdigest()[:12]}"
    if not program.exists():
        draft = program.with_suffix(f".{os.getpid()}")
        subprocess.run(
            ["go", "build", "-buildvcs=false", "-o", draft, "."],
            cwd=folder,
            env=os.environ | {"CGO_ENABLED": "0", "GOTOOLCHAIN": "local"},
            check=True,
        )
        draft.rename(program)
    return program


@contextmanager
def _s3meter(*flags: str) -> Iterator[Meter]:
    with _running([str(_s3meter_program()), *flags], stdout=subprocess.PIPE) as process:
        assert process.stdout
        yield Meter(int(process.stdout.readline()))


@contextmanager
def meter(upstream: Server, latency_ms: int = 0, access_log: Path | None = None) -> Iterator[Meter]:
    """A proxy for `upstream` that counts, delays, fails and logs requests."""
    log = [f"-log={access_log}"] if access_log else []
    with _s3meter(f"-upstream={upstream.port}", f"-latency={latency_ms}ms", *log) as proxy:
        yield proxy


@contextmanager
def synthetic(keys: int, flat: bool = False, latency_ms: int = 0) -> Iterator[Meter]:
    """A read-only bucket of any name. Each key holds 1,000 bytes, and every fourth has a
    noncurrent version of 700."""
    with _s3meter(f"-synthetic={keys}", f"-flat={flat}", f"-latency={latency_ms}ms") as server:
        yield server


@contextmanager
def synthetic_of(keys: Iterable[str], page: int = 1000) -> Iterator[Meter]:
    """The same with these keys, which hold no & or <, and at most `page` entries in a page."""
    with tempfile.NamedTemporaryFile("w") as listed:
        json.dump(list(keys), listed)
        listed.flush()
        with _s3meter(f"-keys={listed.name}", f"-page={page}") as server:
            yield server
