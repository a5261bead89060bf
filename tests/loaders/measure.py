"""CPU time of the loaders: `python -m tests.loaders.measure`. It writes a temporary file of 1 GiB."""

import random
import resource
import tempfile
import time
import timeit
from pathlib import Path

from fastgcn.loaders import read
from tests.loaders import samples

BUNDLES = 1024
BUNDLE_BYTES = 1 << 20


def write_library(path, compress):
    """Each bundle has 1 MiB of noise for another target, and then the probe under a name of its own."""
    noise = random.Random(0).randbytes(BUNDLE_BYTES - 16384)
    with path.open("wb") as file:
        for number in range(BUNDLES):
            bundle = samples.bundle({"gfx803": noise, "gfx900": samples.renamed_probe(f"k{number:04}")})
            file.write(
                (samples.compressed(bundle, 2, "zstd") if compress else bundle).ljust(BUNDLE_BYTES, b"\0")
            )


def main():
    small = samples.OBJECTS / "v5.hsaco"
    seconds = (
        min(timeit.repeat(lambda: read(small).kernel("probe"), timer=time.process_time, number=100)) / 100
    )
    print(f"small code object: {seconds * 1e3:.2f} ms")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "library")
        for compress in (False, True):
            write_library(path, compress)
            start = time.process_time()
            read(path, "gfx900").kernel(f"k{BUNDLES - 1:04}")
            print(f"last kernel of 1 GiB, {compress=}: {time.process_time() - start:.2f} s")
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MiB")


if __name__ == "__main__":
    main()
