"""AMD's OpenCL runtime, LLVM's OpenMP offloading, and rocminfo."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from fastgcn.loaders import tools
from tests import external
from tests.hsa.running import PROGRAMS, require, run


def test_opencl():
    pytest.importorskip("pyopencl")
    debian = external.newer_rocm()
    command = [*debian.command(sys.executable), PROGRAMS / "opencl.py"]
    variables = {"OCL_ICD_VENDORS": str(debian.root / "etc/OpenCL/vendors"), "PYOPENCL_NO_CACHE": "1"}
    done = run("--device", "gfx900", "--", *command, variables=variables)
    assert done.stdout.splitlines() == [
        "gfx900:xnack-",
        *["buffers", "host_pointers", "rectangles", "local_memory", "shared_virtual_memory", "user_events"],
        *["images", "item 7 of the GPU", "printf"],
    ], done.stderr
    assert done.returncode == 0
    assert "not emulated" not in done.stderr


def test_openmp(tmp_path):
    clang, libraries = require("clang-19"), tools.device_libraries()
    runtime = Path(clang).resolve().parents[1] / "lib"
    if not (libraries and (runtime / "libomptarget.so").exists()):
        pytest.skip("needs libomp-19-dev and the ROCm device libraries")
    options = ["-O2", "-fopenmp", "--offload-arch=gfx90a", f"--rocm-device-lib-path={libraries}"]
    program = tmp_path / "openmp"
    subprocess.run(
        [clang, *options, f"-Wl,-rpath,{runtime}", PROGRAMS / "openmp.c", "-o", program], check=True
    )
    done = run("--device", "mi250", "--", program)
    assert done.stdout == "sum 499500 on the device\nlast 2998\nseen 32 on 2 devices\n", done.stderr
    assert done.returncode == 0


def test_rocminfo_alone_sees_a_driver():
    debian = external.newer_rocm()
    script = '"$@" && ! cat /dev/kfd' if not Path("/dev/kfd").exists() else '"$@"'
    rocminfo = debian.command(debian.root / "usr/bin/rocminfo")
    done = run("--device", "mi250", "--compute-units", 3, "--", "sh", "-c", script, "sh", *rocminfo)
    assert re.findall(r"^  Name: +(\w+)", done.stdout, re.MULTILINE) == ["CPU", "gfx90a", "gfx90a"]
    assert re.findall(r"Compute Unit: +(\d+)", done.stdout)[1:] == ["3", "3"]
    assert done.returncode == 0
