import ssl
import sys
import zipfile
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Thread

import pytest
from lab import ROOT, servers

TOOLS = Path(sys.base_prefix) / "bin"

ROUND_TRIP = """
import {first}, {second}, pyarrow.dataset, pyarrow.parquet, lowtide, pyarrow as pa
table = lowtide.Table("new-{first}")
table.upsert(pa.table({{"id": [1, 2], "v": ["a", "b"]}}), key="id", timeline_zone="Asia/Jakarta")
assert table.dataset().to_table(["v"], pa.dataset.field("id") == 2).to_pylist() == [{{"v": "b"}}]
pa.parquet.write_table(table.scan().to_arrow(), "out.parquet")
assert table.upsert("out.parquet").updates == 2
print(open("/proc/self/maps").read())
"""


def test_the_wheel_needs_no_conda_and_lives_beside_any_pyarrow(outside, plain_python, dist):
    venv, (wheel,) = outside.venv(plain_python), dist.glob("*manylinux*.whl")
    outside.pip_install(venv, wheel)
    outside.assert_package_audits(venv)

    # The same release as ours has libraries of the same names.
    for release in ("17.0.0", "25.0.0"):
        outside.pip_install(venv, f"pyarrow=={release}")
        for first, second in [("pyarrow", "lowtide._native"), ("lowtide._native", "pyarrow")]:
            loaded = outside(venv / "python", "-c", ROUND_TRIP.format(first=first, second=second))
            assert "libarrow-lowtide" in loaded and sys.base_prefix not in loaded

    names = zipfile.ZipFile(wheel).namelist()
    assert {"lowtide/py.typed", "lowtide/_native.pyi"} <= set(names)
    for package in ("libarrow", "aws-sdk-cpp", "openssl", "cli11"):
        assert any(f"licenses/bundled/{package}/" in name for name in names)


WITHOUT_PYARROW = """
import lowtide
open("rows.csv", "w").write("id,v\\n1,a\\n2,b\\n")
first, copy = lowtide.Table("first"), lowtide.Table("copy")
first.upsert("rows.csv", key="id")
assert copy.upsert(first.scan("id = '2'", columns=["id", "v"]), key="id").inserts == 1
plan = lowtide.optimize("lake", hudi_config={"hoodie.cleaner.commits.retained": 2})
assert plan.apply(writers="paused", timeline_zone="UTC").bytes == plan.bytes > 0
try:
    first.scan("nope = 1")
except lowtide.UsageError as error:
    print(error)
"""


def test_one_wheel_serves_the_oldest_and_the_newest_python(outside, oldest_or_newest_python, dist):
    venv, (wheel,) = outside.venv(oldest_or_newest_python), dist.glob("*-cp310-abi3-*.whl")
    outside.pip_install(venv, wheel)
    outside.assert_package_audits(venv)
    assert "nope" in outside(venv / "python", "-Werror::DeprecationWarning", "-c", WITHOUT_PYARROW)


@pytest.fixture
def program(outside, dist):
    outside("tar", "--extract", "--strip-components=1", "--file", *dist.glob("*.tar.gz"))
    return outside.folder / "bin/lowtide"


def test_the_archive_holds_a_program_that_runs(outside, program, bucket):
    assert sys.base_prefix not in outside("ldd", program)
    lake = bucket.upload(outside.folder / "lake", "lake")
    outside.assert_audits(program, "audit", lake, "--json", **bucket.server.env)


class Denies(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.reached = True
        self.send_error(403)


def test_it_trusts_the_systems_certificates_or_those_named(outside, program):
    subject = ["-subj", "/CN=lab", "-addext", "subjectAltName=IP:127.0.0.1"]
    outside(
        TOOLS / "openssl",
        "req",
        "-x509",
        "-newkey",
        "rsa:2048",
        "-nodes",
        "-keyout",
        "key.pem",
        "-out",
        "cert.pem",
        *subject,
    )
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(outside.folder / "cert.pem", outside.folder / "key.pem")
    outside.env.pop("SSL_CERT_FILE", None)

    with HTTPServer(("127.0.0.1", 0), Denies) as server:
        server.socket, server.reached = tls.wrap_socket(server.socket, server_side=True), False
        Thread(target=server.serve_forever, daemon=True).start()
        env = servers.Server(0).env | {
            "AWS_ENDPOINT_URL": f"https://127.0.0.1:{server.server_port}"
        }
        audit = [program, "audit", "s3://lake"]

        assert "certificate" in outside(*audit, status=2, **env) and not server.reached
        outside(*audit, status=1, SSL_CERT_FILE="cert.pem", **env)
        assert server.reached

        # In a mount namespace of its own, the system's file can be ours and conda's can be gone.
        mounts = "mount --bind cert.pem /etc/ssl/certs/ca-certificates.crt"
        mounts += f" && mount -t tmpfs none {sys.base_prefix}"
        alone = ["unshare", "--map-root-user", "--mount", "sh", "-c", f'{mounts} && exec "$@"', "-"]
        server.reached, can_mount = False, False
        with suppress(AssertionError, OSError):
            can_mount = outside(*alone, "true") == ""
        if can_mount:
            outside(*alone, *audit, status=1, **env)
        server.shutdown()
    if not can_mount:
        pytest.skip("the system's certificates were not tried, as this user cannot mount")
    assert server.reached


def test_a_cmake_project_finds_the_installed_library(outside):
    cmake, prefix = TOOLS / "cmake", outside.folder / "prefix"
    outside(cmake, "--install", ROOT / "build/release", "--prefix", prefix)
    compiler = f"-DCMAKE_CXX_COMPILER={TOOLS}/x86_64-conda-linux-gnu-g++"
    generator = ["-GNinja", f"-DCMAKE_MAKE_PROGRAM={TOOLS}/ninja"]
    outside(
        cmake,
        "-S",
        ROOT / "examples/audit",
        "-B",
        "example",
        f"-DCMAKE_PREFIX_PATH={prefix}",
        compiler,
        *generator,
    )
    outside(cmake, "--build", "example")

    outside.assert_audits("example/audit", "lake")
    outside.assert_audits(prefix / "bin/lowtide", "audit", "lake", "--json")
    assert [path.name for path in (prefix / "include").rglob("*.h")] == ["lowtide.h"]


def test_pip_without_the_environment_says_what_to_install(outside, plain_python):
    message = outside.pip_install(outside.venv(plain_python), f"git+file://{ROOT}", status=1)
    assert "micromamba create" in message and "Building CXX" not in message


@pytest.mark.slow
def test_pip_builds_from_git_in_a_venv_made_from_the_environment(outside):
    venv = outside.venv(TOOLS / "python")
    outside.pip_install(venv, f"git+file://{ROOT}")
    outside.assert_package_audits(venv)
