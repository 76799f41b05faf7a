"""Making programs and libraries from the conda environment run without it."""

import json
import re
import shutil
import struct
import subprocess
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

ENVIRONMENT = Path(sys.base_prefix)
# A process can have only one unwinder, and glibc loads the system's.
FROM_THE_SYSTEM = {"libgcc_s.so.1"}
COMPILED_IN = ["cereal", "cli11", "nlohmann_json", "tomlplusplus", "xxhash"]


def _output(*command: object) -> str:
    return subprocess.check_output(list(map(str, command)), text=True)


def libraries_of(files: Iterable[Path]) -> dict[str, Path]:
    """Those in the environment, by the names that they are asked for by."""
    found = re.findall(r"^\t(\S+) => (.+) \(0x", _output("ldd", *files), re.MULTILINE)
    paths = {name: Path(path).resolve() for name, path in found if name not in FROM_THE_SYSTEM}
    return {name: path for name, path in paths.items() if path.is_relative_to(ENVIRONMENT)}


def _make_unique_symbols_weak(file: Path) -> None:
    """The loader shares a GNU_UNIQUE symbol across a process, whatever its library is called. That
    would join our Arrow and libstdc++ to PyArrow's."""
    dynsym, unique, weak = 11, 10, 2
    elf = bytearray(file.read_bytes())
    (sections,), (size, count) = (
        struct.unpack_from("<Q", elf, 40),
        struct.unpack_from("<HH", elf, 58),
    )
    for section in range(sections, sections + size * count, size):
        kind, start, length, step = struct.unpack_from("<4xI16xQQ16xQ", elf, section)
        for info in range(start + 4, start + length, step) if kind == dynsym else ():
            if elf[info] >> 4 == unique:
                elf[info] = weak << 4 | elf[info] & 0xF
    file.write_bytes(elf)


def _private(name: str) -> str:
    return name.replace(".so", "-lowtide.so", 1)


def bundle(ours: list[Path], libraries: Mapping[str, Path], folder: Path) -> None:
    """Copies `libraries` into `folder` under names of our own, and points `ours` at them."""
    copies = [Path(shutil.copy(path, folder / _private(name))) for name, path in libraries.items()]
    for file in ours + copies:
        needed = [
            name
            for name in _output("patchelf", "--print-needed", file).split()
            if name in libraries
        ]
        renames = [word for name in needed for word in ("--replace-needed", name, _private(name))]
        soname = ["--set-soname", file.name] if file in copies else []
        way = "/.." * (file.parent.name == "bin") + f"/{folder.name}" * (file.parent != folder)
        _make_unique_symbols_weak(file)
        _output(
            "patchelf", *renames, *soname, "--force-rpath", "--set-rpath", f"$ORIGIN{way}", file
        )


def newest_glibc(folder: Path) -> tuple[int, int]:
    """The oldest glibc that everything in `folder` runs on."""
    files = [file for file in folder.rglob("*") if ".so" in file.name or file.parent.name == "bin"]
    versions = _output("x86_64-conda-linux-gnu-readelf", "--version-info", "--wide", *files)
    return max((int(a), int(b)) for a, b in re.findall(r"Name: GLIBC_(\d+)\.(\d+)", versions))


def copy_licences(libraries: Mapping[str, Path], folder: Path) -> None:
    """Of the packages that `libraries` come from, and of those that are compiled in."""
    paths = {path.relative_to(ENVIRONMENT).as_posix() for path in libraries.values()}
    lines = []
    for record in sorted((ENVIRONMENT / "conda-meta").glob("*.json")):
        package = json.loads(record.read_text())
        if paths.isdisjoint(package["files"]) and package["name"] not in COMPILED_IN:
            continue
        texts = Path(package["extracted_package_dir"], "info/licenses")
        if not texts.exists():  # GCC's runtime installs its text instead.
            installed = [path for path in package["files"] if path.startswith("share/licenses/")]
            texts = (ENVIRONMENT / installed[0]).parent
        shutil.copytree(texts, folder / package["name"])
        lines.append(f"{package['name']} {package['version']}: {package['license']}\n")
    (folder / "PACKAGES.txt").write_text("".join(lines))
