"""Code that others wrote, for tests: Debian's piglit, rocRAND, HIP, HSA headers and device libraries.

`python -m tests.external` fetches them into the user's cache folder, or into `FASTGCN_TEST_DATA`.
Tests call `piglit()`, `rocrand()` and the like, which skip when the files are absent.
"""

import os
import subprocess
import sys
import tarfile
import tempfile
import urllib.request
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import platformdirs
import pytest
import zstandard

from tests.suites.debian import Debian

# For each package, what is kept: a pattern under usr, and its new name.
KEPT = {
    "piglit": {"lib/*/piglit/tests/cl": "tests/cl", "lib/*/piglit/generated_tests/cl": "generated_tests/cl"},
    "librocrand1": {"lib/*/librocrand.so.1.*": "librocrand.so"},
    "rocm-device-libs": {"lib/*/amdgcn/bitcode": "bitcode"},
    "libamdhip64-dev": {"include/hip": "include/hip", "share/hip": "share/hip"},
    "libamdhip64-5": {"lib/*/libamdhip64.so.5.*": "libamdhip64.so.5"},
    "libamd-comgr2": {"lib/*/libamd_comgr.so.2.*": "libamd_comgr.so.2"},
    "libhsa-runtime-dev": {"include/hsa": "include/hsa"},
    "clang-tools-15": {"lib/llvm-15/bin/clang-offload-bundler": "clang-offload-bundler"},
    "lld-15": {"lib/llvm-15/bin/lld": "lld"},
}
NEWER = "rocm-opencl-icd", "rocminfo"  # from Debian 13, since Debian 12 has no OpenCL runtime for ROCm
TRITON_TESTS = "triton-tests"
TRITON_PACKAGE = "https://conda.anaconda.org/conda-forge/linux-64/triton-3.6.0-cuda130py311h280606b_1.conda"


def data_folder():
    return Path(os.environ.get("FASTGCN_TEST_DATA") or platformdirs.user_cache_path("fastgcn-test-data"))


def piglit():
    """The folder that holds piglit's `tests/cl` and `generated_tests/cl`."""
    return _fetched("piglit")


def rocrand():
    """rocRAND's shared library, a HIP fat binary."""
    return _fetched("librocrand1") / "librocrand.so"


def llvm15_device_libraries():
    """Debian 12's ROCm device libraries, which clang 15 can read."""
    return _fetched("rocm-device-libs") / "bitcode"


def hip_headers():
    """A prefix for HIP_PATH."""
    return _fetched("libamdhip64-dev")


def hip_runtime():
    """The folders of Debian 12's HIP 5.2 and of the compiler library that it loads."""
    return [_fetched("libamdhip64-5"), _fetched("libamd-comgr2")]


def hip_build_tools():
    """The folders of the programs that clang 15 runs to build HIP."""
    return [_fetched("clang-tools-15"), _fetched("lld-15")]


def hsa_headers():
    """The folder that holds hsa.h: ROCM_PATH's, or else that of Debian 12's ROCR 5.2."""
    named = Path(os.environ.get("ROCM_PATH", "/opt/rocm"), "include/hsa")
    return named if (named / "hsa.h").is_file() else _fetched("libhsa-runtime-dev") / "include/hsa"


def triton_tests():
    """Triton's `python/test`."""
    return _fetched(TRITON_TESTS)


def debian13():
    return Debian(data_folder().absolute() / "debian13")


def newer_rocm():
    """Debian 13, with those packages."""
    if not all(map(debian13().has, NEWER)):
        pytest.skip(f"Debian 13's ROCm is not in {data_folder()}: run `python -m tests.external`")
    return debian13()


def _fetched(package):
    folder = data_folder() / package
    if not folder.is_dir():
        pytest.skip(f"{package} is not in {data_folder()}: run `python -m tests.external`")
    return folder


def fetch(package, folder):
    """Fill `folder`, which appears only once it is complete."""
    with tempfile.TemporaryDirectory(dir=folder.parent) as name:
        work = Path(name)
        subprocess.run(["apt-get", "download", package], cwd=work, check=True)
        (archive,) = work.glob("*.deb")
        # Unpacked whole, piglit takes over a gigabyte, so tar picks from dpkg's stream.
        members = [f"./usr/{pattern}" for pattern in KEPT[package]]
        with subprocess.Popen(["dpkg", "--fsys-tarfile", archive], stdout=subprocess.PIPE) as dpkg:
            subprocess.run(["tar", "-x", "--wildcards", *members], stdin=dpkg.stdout, cwd=work, check=True)
        for pattern, new_name in KEPT[package].items():
            (found,) = work.glob(f"usr/{pattern}")
            destination = work / "kept" / new_name
            destination.parent.mkdir(parents=True, exist_ok=True)
            found.rename(destination)
        (work / "kept").rename(folder)


def fetch_triton_tests(folder):
    """Triton's wheels have no tests, but conda-forge's package has. They are the same on every host."""
    with tempfile.TemporaryDirectory(dir=folder.parent) as name:
        work = Path(name)
        with zipfile.ZipFile(urllib.request.urlretrieve(TRITON_PACKAGE, work / "conda")[0]) as package:
            (contents,) = (name for name in package.namelist() if name.startswith("pkg-"))
            with tarfile.open(fileobj=zstandard.open(package.open(contents)), mode="r|") as archive:
                tests = (each for each in archive if "/python/test/" in each.name)
                archive.extractall(work, tests, filter="data")
        (found,) = work.glob("etc/**/python/test")
        found.rename(folder)


def main():
    data_folder().mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor() as pool:
        jobs = {" and ".join(NEWER): pool.submit(debian13().unpack, NEWER)}
        for package in KEPT:
            if not (folder := data_folder() / package).is_dir():
                jobs[package] = pool.submit(fetch, package, folder)
        if not (folder := data_folder() / TRITON_TESTS).is_dir():
            jobs[TRITON_TESTS] = pool.submit(fetch_triton_tests, folder)
        for name, job in jobs.items():
            try:
                job.result()
            except (OSError, subprocess.CalledProcessError) as error:
                sys.exit(
                    f"Cannot fetch {name} (Debian's packages need apt-get, and `apt-get update`): {error}"
                )
    print(data_folder())


if __name__ == "__main__":
    main()
