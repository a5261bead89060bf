"""Compiles the C library, once for a machine."""

import hashlib
import importlib.util
import os
import platform
import re
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from fastgcn.errors import LoadError
from fastgcn.hsa.header import generated_files
from fastgcn.hsa.protocol import DRIVER_LIBRARY
from fastgcn.loaders.tools import INSTALL_ZIGLANG, MissingTool
from fastgcn.native import cache

# The second is empty, and needs the first. Once both are loaded, `dlopen` finds either name.
LIBRARY_NAMES = "libhsa-runtime64.so.1", "libhsa-runtime64.so"
_ALL_NAMES = *LIBRARY_NAMES, DRIVER_LIBRARY
_CLIENT = Path(__file__).with_name("client")


def c_compiler() -> list[str]:
    if named := shlex.split(os.environ.get("CC", "")):
        if not shutil.which(named[0]):
            raise LoadError(f"CC is {os.environ['CC']!r}, which is not a program")
        return named
    if found := next(filter(None, map(shutil.which, ("cc", "gcc", "clang"))), None):
        return [found]
    if (ziglang := importlib.util.find_spec("ziglang")) and ziglang.origin:
        return [str(Path(ziglang.origin).with_name("zig")), "cc"]
    raise MissingTool(f"fastgcn exec needs a C compiler, once: apt install gcc, or {INSTALL_ZIGLANG}")


def build(folder: Path, compiler: Sequence[str], options: Sequence[str] = ()) -> None:
    """Leaves the libraries in that folder."""
    with tempfile.TemporaryDirectory() as sources:
        for name, text in generated_files().items():
            Path(sources, name).write_text(text)
        main = [
            *map(str, _CLIENT.glob("*.c")),
            "generated.c",
            f"-Wl,--version-script={_CLIENT / 'exports.map'}",
        ]
        Path(sources, "alias.c").write_text("typedef int nothing;\n")
        alias = ["alias.c", "-Wl,--no-as-needed", str(folder / LIBRARY_NAMES[0])]
        driver = [str(_CLIENT / "rocminfo/driver.c")]
        for name, inputs in zip(_ALL_NAMES, (main, alias, driver), strict=True):
            common = ["-O2", "-std=gnu11", "-shared", "-fPIC", "-pthread", "-I.", f"-I{_CLIENT}", *options]
            command = [*compiler, *common, *inputs, "-ldl", f"-Wl,-soname,{name}", "-o", str(folder / name)]
            done = subprocess.run(command, cwd=sources, capture_output=True, text=True, errors="replace")
            if done.returncode:
                raise LoadError(f"{compiler[0]} cannot compile fastgcn's HSA library:\n{done.stderr}")


def client_libraries(cleanup: ExitStack) -> list[Path]:
    """In the cache or, if LD_PRELOAD cannot have them there, in a folder that lasts as long as `cleanup`."""
    digest = hashlib.sha256(repr((platform.machine(), platform.libc_ver())).encode())
    digest.update(repr(generated_files()).encode())
    for path in sorted(_CLIENT.rglob("*.*")):
        digest.update(path.read_bytes())
    folder = cache.folder().absolute() / cache.PRELOADED / digest.hexdigest()[:16]
    if re.search(r"[\s:]", str(folder)) or not _is_built(folder):
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="fastgcn-")))
        build(folder, c_compiler())
    return [folder / name for name in LIBRARY_NAMES]


def _is_built(folder: Path) -> bool:
    """Builds it if it can. Others may be doing the same, so each file appears whole."""
    if not all((folder / name).exists() for name in _ALL_NAMES):
        with suppress(OSError):
            cache.folder().mkdir(mode=0o700, parents=True, exist_ok=True)
            folder.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=folder) as unfinished:
                build(Path(unfinished), c_compiler())
                for name in _ALL_NAMES:
                    Path(unfinished, name).replace(folder / name)
    return all(os.access(folder / name, os.X_OK) for name in LIBRARY_NAMES)
