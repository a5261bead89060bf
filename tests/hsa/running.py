"""Builds ordinary programs, and runs them under `fastgcn exec`."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests import external

ROOT = Path(__file__).parents[2]
PROGRAMS = Path(__file__).with_name("programs")
SECONDS = 300  # a first run compiles the interpreter


def require(program):
    return shutil.which(program) or pytest.skip(f"needs {program}")


def hip_program(source, folder, target="gfx900"):
    """Built for Debian 12's HIP 5.2, with nothing of fastgcn's in it."""
    prefix, libraries, program = external.hip_headers(), external.hip_runtime(), folder / source.stem
    options = [
        f"--offload-arch={target}",
        f"--rocm-path={prefix}",
        "--hip-version=5.2.21153",
        "-O2",
        "-g",
        "-w",
    ]
    options += [f"-isystem{prefix}/include", f"--hip-device-lib-path={external.llvm15_device_libraries()}"]
    options += [f"-B{each}" for each in external.hip_build_tools()]
    subprocess.run([require("clang++-15"), "-xhip", *options, "-c", source, "-o", f"{program}.o"], check=True)
    linking = f"-Wl,--allow-shlib-undefined,--disable-new-dtags,-rpath,{':'.join(map(str, libraries))}"
    runtime = libraries[0] / "libamdhip64.so.5"
    subprocess.run([require("g++"), f"{program}.o", runtime, "-pthread", linking, "-o", program], check=True)
    return program


def command_line(*words):
    return [sys.executable, "-m", "fastgcn", "exec", *map(str, words)]


def environment(**variables):
    return os.environ | {"PYTHONPATH": str(ROOT), "COLUMNS": "120"} | variables


def run(*words, variables=None, **keywords):
    env = environment(**variables or {})
    return subprocess.run(
        command_line(*words), capture_output=True, text=True, timeout=SECONDS, env=env, **keywords
    )


def line_of(source, comment):
    """As "file:line"."""
    (number,) = (n for n, line in enumerate(source.read_text().splitlines(), 1) if line.endswith(comment))
    return f"{source.name}:{number}"
