"""Finding the native OpenCL runtimes, and choosing which of them a process sees."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

LIBRARY_NAMES = {"intel": "libintelocl", "pocl": "libpocl"}


def installed() -> dict[str, str]:
    """Each runtime's library, as an .icd file names it."""
    folders = (f"{sys.prefix}/etc/OpenCL/vendors", os.environ.get("OCL_ICD_VENDORS", "/etc/OpenCL/vendors"))
    libraries = [file.read_text() for folder in folders for file in Path(folder).glob("*.icd")]
    # The .icd file in Intel's wheel names a folder on the machine that built it.
    libraries += [f"{library}\n" for library in Path(sys.prefix, "lib").glob("libintelocl.so")]
    return {runtime: each for runtime, name in LIBRARY_NAMES.items() for each in libraries if name in each}


@contextmanager
def environment(*runtimes: str) -> Iterator[dict[str, str]]:
    """Variables that show only these runtimes, and keep them to the cores that this process may use."""
    cores, libraries = str(len(os.sched_getaffinity(0))), installed()
    with tempfile.TemporaryDirectory() as vendors:
        for runtime in runtimes:
            Path(vendors, f"{runtime}.icd").write_text(libraries[runtime])
        yield {"OCL_ICD_VENDORS": vendors, "POCL_MAX_PTHREAD_COUNT": cores, "DPCPP_CPU_NUM_CUS": cores}
