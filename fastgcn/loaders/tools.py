"""Finding clang, lld, the ROCm device libraries and the HIP headers."""

import glob
import importlib.util
import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

from fastgcn.errors import LoadError

INSTALL_CLANG = "apt install clang-19 (or name a clang in FASTGCN_CLANG)"
INSTALL_ZIGLANG = "pip install 'ziglang>=0.17'"
INSTALL_DEVICE_LIBRARIES = (
    "conda install -c conda-forge --no-deps rocm-device-libs=6.4.3 "
    "(or name the folder that holds ocml.bc in FASTGCN_DEVICE_LIBS)"
)
INSTALL_HIP_HEADERS = "apt install libamdhip64-dev (or name the folder above include/hip in HIP_PATH)"

_LIBRARY_FOLDERS = (
    "amdgcn/bitcode",
    "lib/amdgcn/bitcode",
    "lib/*-linux-gnu/amdgcn/bitcode",
    "lib*/llvm*/lib/clang/*/amdgcn/bitcode",
    "lib*/llvm*/lib/clang/*/lib/amdgcn/bitcode",
    "lib*/clang/*/amdgcn/bitcode",
    "lib64/amdgcn/bitcode",
)


class MissingTool(LoadError):
    """Source cannot be compiled on this machine, whether it is right or not."""


class Clang(NamedTuple):
    command: tuple[str, ...]
    version: int
    header_flags: tuple[str, ...] = ()
    """For one that borrows another clang's headers."""


def _prefixes() -> list[Path]:
    named = (os.environ.get(variable) for variable in ("ROCM_PATH", "CONDA_PREFIX"))
    return [Path(prefix) for prefix in (*named, sys.prefix, "/opt/rocm", "/usr", "/usr/local") if prefix]


def _program_folders() -> tuple[str, ...]:
    return (*os.get_exec_path(), *(str(each / "llvm/bin") for each in _prefixes()))


def _newest_first(paths: Iterable[Path]) -> list[Path]:
    return sorted(paths, key=lambda path: [int(part) for part in re.findall(r"\d+", str(path))], reverse=True)


@cache
def _version(*command: str) -> int:
    """0 if the command does not run as a clang."""
    if match := re.fullmatch(r"clang-(\d+)", Path(command[0]).resolve().name):
        return int(match[1])
    import subprocess

    try:
        banner = subprocess.run([*command, "--version"], capture_output=True, check=False).stdout
    except OSError:
        return 0
    found = re.search(rb"clang version (\d+)", banner)
    return int(found[1]) if found else 0


@cache
def _installed_clangs(folders: tuple[str, ...]) -> list[Clang]:
    programs: dict[str, str] = {}
    for folder in folders:
        for path in glob.glob(os.path.join(glob.escape(folder), "clang*")):
            if re.fullmatch(r"clang(-\d+)?", os.path.basename(path)) and os.access(path, os.X_OK):
                programs.setdefault(os.path.realpath(path), path)
    found = [Clang((path,), _version(path)) for path in programs.values()]
    return sorted((clang for clang in found if clang.version), key=lambda clang: -clang.version)


@cache
def _resource_folder(clang: Clang) -> str:
    import subprocess

    run = subprocess.run([*clang.command, "-print-resource-dir"], capture_output=True, check=False)
    return os.fsdecode(run.stdout).strip()


def clangs(*, needs_headers: bool) -> Iterable[Clang]:
    """The compilers to try, in order. ziglang's has no OpenCL or HIP headers, so it borrows them."""
    if named := os.environ.get("FASTGCN_CLANG"):
        command = (named,) if shutil.which(named) else tuple(shlex.split(named))
        if not (command and shutil.which(command[0]) and _version(*command)):
            raise LoadError(f"FASTGCN_CLANG is {named!r}, which is not a clang that runs")
        yield Clang(command, _version(*command))
        return
    yield from (installed := _installed_clangs(_program_folders()))
    ziglang = importlib.util.find_spec("ziglang")
    if ziglang and ziglang.origin and (installed or not needs_headers):
        command = (str(Path(ziglang.origin).with_name("zig")), "clang")
        header_flags = ("-resource-dir", _resource_folder(installed[0])) if needs_headers else ()
        yield Clang(command, _version(*command), header_flags)


def linker() -> Path:
    found = (path for folder in _program_folders() for path in Path(folder).glob("ld.lld*"))
    if not (programs := _newest_first(path for path in found if os.access(path, os.X_OK))):
        raise MissingTool("linking for a GPU needs ld.lld: apt install lld-19")
    return programs[0]


def device_libraries() -> Path | None:
    if named := os.environ.get("FASTGCN_DEVICE_LIBS"):
        if not Path(named, "ocml.bc").is_file():
            raise LoadError(f"FASTGCN_DEVICE_LIBS is {named!r}, which holds no ocml.bc")
        return Path(named)
    for prefix in _prefixes():
        for pattern in _LIBRARY_FOLDERS:
            if found := _newest_first(prefix.glob(f"{pattern}/ocml.bc")):
                return found[0].parent
    return None


def hip_prefix() -> Path | None:
    named = [Path(os.environ["HIP_PATH"])] if os.environ.get("HIP_PATH") else []
    prefixes = (each for each in named + _prefixes() if (each / "include/hip/hip_runtime.h").is_file())
    return next(prefixes, None)
