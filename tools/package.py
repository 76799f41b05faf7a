"""Builds a wheel with its libraries, and an archive of the program alone, into build/dist."""

import platform
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from lab import ROOT, bundle

DIST = ROOT / "build/dist"


def python(*arguments: object) -> None:
    subprocess.run([sys.executable, "-m", *map(str, arguments)], check=True, cwd=ROOT)


def unpacked_wheel(scratch: Path) -> Path:
    """Its build folder lies as deep as the release build's, so that ccache serves both."""
    settings = ["-Cbuild-dir=build/wheel", "-Ccmake.define.CMAKE_CXX_COMPILER_LAUNCHER=ccache"]
    python(
        "pip",
        "wheel",
        ".",
        "--quiet",
        "--no-build-isolation",
        "--no-deps",
        *settings,
        "-w",
        scratch,
    )
    python("wheel", "unpack", *scratch.glob("*.whl"), "--dest", scratch / "wheel")
    return next((scratch / "wheel").iterdir())


def main() -> None:
    shutil.rmtree(DIST, ignore_errors=True)
    DIST.mkdir(parents=True)
    with tempfile.TemporaryDirectory(prefix="lowtide-package-") as scratch:
        root = unpacked_wheel(Path(scratch))
        package, info = root / "lowtide", next(root.glob("*.dist-info"))
        ours = [
            package / "bin/lowtide",
            package / "lib/liblowtide.so",
            *package.glob("_native*.so"),
        ]
        libraries = bundle.libraries_of(ours)
        bundle.bundle(ours, libraries, package / "lib")
        bundle.copy_licences(libraries, info / "licenses/bundled")

        major, minor = bundle.newest_glibc(package)
        tags = (info / "WHEEL").read_text()
        (info / "WHEEL").write_text(tags.replace("-linux_", f"-manylinux_{major}_{minor}_"))
        python("wheel", "pack", root, "--dest-dir", DIST)

        name = f"{root.name}-linux-{platform.machine()}"
        with tarfile.open(DIST / f"{name}.tar.gz", "w:gz", compresslevel=6) as archive:
            for folder in (package / "bin", package / "lib", info / "licenses"):
                archive.add(folder, f"{name}/{folder.name}")
    for file in sorted(DIST.iterdir()):
        print(f"{file.relative_to(ROOT)}: {file.stat().st_size / 2**20:.0f} MiB")


if __name__ == "__main__":
    main()
