"""Reading arrays, and working through their bytes."""

import zipfile
import zlib
from collections.abc import Iterator, Mapping
from tokenize import TokenError
from typing import IO

import numpy as np

_PART = 1 << 16
# What NumPy and zipfile raise for a damaged file.
DAMAGE = (ValueError, EOFError, MemoryError, TokenError, RuntimeError, zipfile.BadZipFile, zlib.error)


def read_npy(file: IO[bytes]) -> np.ndarray:
    """Row-major and little-endian, as a kernel sees it, however the file stores it. Never unpickles."""
    array = np.lib.format.read_array(file, allow_pickle=False)
    return array.astype(array.dtype.newbyteorder("<"), order="C", copy=False)


def write_npz(file: IO[bytes], arrays: Mapping[str, np.ndarray], others: Mapping[str, bytes] = {}) -> None:
    """`others` are further members, which come first."""
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in others.items():
            with archive.open(name, "w") as member:
                member.write(content)
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def parts(count: int) -> Iterator[slice]:
    """For working through an array with temporaries that stay small."""
    return (slice(start, min(start + _PART, count)) for start in range(0, count, _PART))


def bytes_of(array: np.ndarray) -> np.ndarray:
    return array.reshape(-1).view(np.uint8)


def changed_in(arrays: Mapping[str, np.ndarray], before: Mapping[str, np.ndarray]) -> list[str]:
    """The names of those that are new, or have other bytes."""
    return [
        name
        for name, array in arrays.items()
        if name not in before or not np.array_equal(bytes_of(array), bytes_of(before[name]))
    ]
