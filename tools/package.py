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
    """pip writes the metadata, and the release build supplies the rest."""
    settings = ["--no-build-isolation", "--no-deps", "-Cwheel.cmake=false", "-Cwheel.platlib=true"]
    python("pip", "wheel", ".", "--quiet", *settings, "--wheel-dir", scratch)
    python("wheel", "unpack", *scratch.glob("*.whl"), "--dest", scratch / "wheel")
    root = next((scratch / "wheel").iterdir())
    install = [
        "cmake",
        "--install",
        "build/release",
        "--component",
        "python",
        "--prefix",
        str(root),
    ]
    subprocess.run(install, check=True, cwd=ROOT, stdout=subprocess.DEVNULL)
    return root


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
