"""The suites: their packages, how to start their programs, and the cases that samples are drawn from."""

import math
import re
from pathlib import Path

from tests.suites.debian import Debian
from tests.suites.gtest import Case
from tests.suites.sampling import in_turns

Key = tuple[str, str]  # a program, and a case of it
SEED = 1
_HOST_BLAS = "libopenblas0-serial"
_HOST_LAPACK = "liblapack3"  # the reference one, since OpenBLAS's `cspr` is wrong for negative increments


class Suite:
    def __init__(self, package: str, *other_packages: str) -> None:
        self.packages = package, *other_packages

    def programs(self, debian: Debian) -> list[Path]:
        return sorted((debian.root / "usr/libexec/rocm" / self.packages[0]).iterdir())

    def options(self, debian: Debian) -> list[str]:
        return []

    def environment(self, debian: Debian) -> dict[str, str]:
        return {}

    def admits(self, case: Case) -> bool:
        return True

    def in_order(self, keys: list[Key]) -> list[Key]:
        return in_turns(keys, _family_of, SEED)


def _family_of(key: Key) -> tuple[str, ...]:
    """Without the part of the name that stands for the parameters."""
    suite, _, test = key[1].partition(".")
    return key[0], suite, test.partition("/")[0]


class RocBlas(Suite):
    """Its cases are records in a file, which takes minutes to read. So it gets a file with a few of them."""

    RECORDS = 10_000
    _HEADER_BYTES, _RECORD_BYTES = 496, 480
    _FIELDS = ("function", "S64", 0), ("category", "S64", 128), ("mnk", "3i4", 344), ("batches", "i4", 396)

    def options(self, debian: Debian) -> list[str]:
        data = debian.libraries / "rocblas_gtest.data"  # it looks beside its loader
        if not data.exists():
            (whole,) = debian.root.glob(f"usr/share/rocblas/*/test/{data.name}")
            data.with_suffix(".part").write_bytes(self._quick_records(whole))
            data.with_suffix(".part").replace(data)
        return []

    def environment(self, debian: Debian) -> dict[str, str]:
        """By itself, it would carry on after a fault, with a queue that has stopped."""
        return {"ROCBLAS_TEST_NO_SIGACTION": "1", "ROCBLAS_TEST_TIMEOUT": "0"}

    def _quick_records(self, path: Path) -> bytes:
        """Without the empty problems, which are half of them and launch nothing."""
        import numpy as np

        layout = dict(zip(("names", "formats", "offsets"), zip(*self._FIELDS, strict=True), strict=True))
        data = np.memmap(path, np.uint8, "r")
        header, rows = data[: self._HEADER_BYTES], data[self._HEADER_BYTES :].reshape(-1, self._RECORD_BYTES)
        records = rows.view(np.dtype({**layout, "itemsize": self._RECORD_BYTES}))[:, 0]
        is_wanted = (records["category"] == b"quick") & (records["mnk"].min(1) > 0) & (records["batches"] > 0)
        functions = np.array(records["function"])
        chosen = in_turns(np.flatnonzero(is_wanted).tolist(), functions.item, SEED)[: self.RECORDS]
        return header.tobytes() + rows[sorted(chosen)].tobytes()


class HipBlas(Suite):
    LARGEST_SIZE = 200

    def admits(self, case: Case) -> bool:
        """Sizes come first, and the count of batches is last but one. Empty problems launch nothing."""
        sizes = re.match(r"\((\{.*?\}|-?\d+)", case.parameters)
        are_small = not sizes or all(0 < int(n) <= self.LARGEST_SIZE for n in re.findall(r"-?\d+", sizes[1]))
        return are_small and not re.search(r", (-\d+|0|\d{3,}), (true|false)\)$", case.parameters)


class RocFft(Suite):
    """It compiles kernels for each length, precision and layout as it goes, which takes seconds a case.

    So a sample starts with a few cases of every kind, and goes on with those that share their kernels.
    """

    LARGEST_SIZE, VARIED_CASES = 1 << 14, 40
    _SHARING = re.compile(r"_len(_(4|8|16|32))+_single_(?!.*_[CH]P_)")  # and not planar

    def options(self, debian: Debian) -> list[str]:
        return [f"--seed={SEED}", "--skip_runtime_fails=false"]

    def environment(self, debian: Debian) -> dict[str, str]:
        """Its helper process would not start without the loader."""
        cache = debian.root / "rocfft-kernels.db"
        return {"ROCFFT_RTC_CACHE_PATH": str(cache), "ROCFFT_RTC_PROCESS": "0"}

    def admits(self, case: Case) -> bool:
        if not (found := re.search(r"_len_([\d_]+)_.*_batch_(\d+)", case.name)):
            return False
        lengths = [int(length) for length in found[1].split("_")]
        return math.prod(lengths) * int(found[2]) <= self.LARGEST_SIZE

    def in_order(self, keys: list[Key]) -> list[Key]:
        varied, rest = (order := super().in_order(keys))[: self.VARIED_CASES], order[self.VARIED_CASES :]
        return varied + sorted(rest, key=lambda key: not self._SHARING.search(key[1]))


class RocSolver(Suite):
    def admits(self, case: Case) -> bool:
        return case.name.startswith("checkin_")


SUITES = {
    "rocrand": Suite("librocrand1-tests"),
    "hiprand": Suite("libhiprand1-tests"),
    "rocblas": RocBlas("librocblas0-tests", _HOST_BLAS),
    "hipblas": HipBlas("libhipblas0-tests", _HOST_BLAS, _HOST_LAPACK),
    "rocfft": RocFft("librocfft0-tests"),
    "rocsolver": RocSolver("librocsolver0-tests", _HOST_BLAS, _HOST_LAPACK),
    "rocprim": Suite("librocprim-tests"),
}
USUAL = "rocrand", "hiprand", "rocblas", "hipblas", "rocfft"
