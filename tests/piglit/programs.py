"""Finds and reads piglit's program tests, and compiles them into a cache."""

import hashlib
import os
import re
import shlex
from pathlib import Path
from typing import NamedTuple

from fastgcn.loaders import toolchain, tools
from tests import external

TARGETS = ("gfx600", "gfx700", "gfx803", "gfx900", "gfx906", "gfx908", "gfx90a", "gfx942", "gfx950")
_FOLDERS = ("tests/cl/program/execute", "generated_tests/cl")


class Test(NamedTuple):
    settings: dict[str, str]
    """The file's, overridden by the test's own."""
    inputs: list[str]
    outputs: list[str]


class Program(NamedTuple):
    path: Path
    source: Path
    settings: dict[str, str]
    tests: list[Test]


def paths():
    root = external.piglit()
    found = (path for folder in _FOLDERS for path in (root / folder).rglob("*"))
    return sorted(path for path in found if path.suffix in (".cl", ".program_test"))


def _sections(text):
    """Each section's name, and its keys and values."""
    text = re.sub(r"\\[ \t]*\n", " ", re.sub(r"#.*", "", text))
    _, *parts = re.split(r"^\s*\[(config|test)\]\s*$", text, flags=re.MULTILINE)
    for name, body in zip(parts[::2], parts[1::2], strict=True):
        yield name, re.findall(r"^\s*(\w+)\s*:[ \t]*(.*?)\s*$", body, flags=re.MULTILINE)


def read(path):
    text = path.read_text(encoding="utf-8-sig")
    if path.suffix == ".cl":
        text = text.partition("/*!")[2].partition("!*/")[0]
    settings, tests = {}, []
    for section, entries in _sections(text):
        if section == "config":
            settings = dict(entries)
        else:
            inputs, outputs = (
                [value for key, value in entries if key == way] for way in ("arg_in", "arg_out")
            )
            tests.append(Test(settings | dict(entries), inputs, outputs))
    source = path.parent / settings.get("program_source_file", path.name).strip('"')
    return Program(path, source, settings, tests)


def compiled(program, target):
    """The path of its code object, which is built once for each compiler."""
    standard = "CL2.0" if program.settings.get("clc_version_min") == "20" else "CL1.2"
    options = ["-g0", f"-cl-std={standard}", *shlex.split(program.settings.get("build_options", ""))]
    options.append("-Wno-incompatible-pointer-types")  # newer clangs refuse some of the generated tests
    if program.path.name == "calls.cl" and target < "gfx8":
        options.append("-D__gfx703__")  # the file's own switch for chips without v_lshlrev_b64
    source = toolchain.Source(program.source.read_bytes(), program.source)
    clang = next(iter(tools.clangs(needs_headers=True)))
    key = hashlib.sha256(repr((source.data, options, clang.version)).encode()).hexdigest()[:16]
    path = external.data_folder() / "piglit-objects" / target / f"{program.path.stem}-{key}.o"
    if not path.exists():
        code = toolchain.compile_opencl(toolchain.Job(source, target, options)).file.blob.read()
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(f".{os.getpid()}.partial")
        partial.write_bytes(code)
        partial.replace(path)
    return path
