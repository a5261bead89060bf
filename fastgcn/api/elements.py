"""Whether an array or a scalar holds the kind of numbers that a parameter is declared with."""

from functools import lru_cache

import numpy as np

from fastgcn.loaders.type_names import SIZES

_BYTES = {"uint8", "int8"}
_NUMPY_DEFAULTS = {"float64", "int64"}


class Misfit(Exception):
    """What is wrong with one argument, to follow its name."""


@lru_cache(maxsize=256)
def is_foreign(name: str) -> bool:
    """Whether NumPy lacks the type, as it does bfloat16 and fp8."""
    return name not in np.sctypeDict or np.dtype(name).isbuiltin != 1


def is_integer(name: str) -> bool:
    return name.startswith(("int", "uint"))


@lru_cache(maxsize=256)
def _held(dtype: np.dtype) -> frozenset[str]:
    """The types of its numbers. Untyped bytes have none."""
    dtype = dtype.base
    if dtype.fields:
        return frozenset().union(*(_held(field[0]) for field in dtype.fields.values()))
    if dtype.kind == "c":
        return frozenset([f"float{4 * dtype.itemsize}"])
    return frozenset() if dtype.type in (np.void, np.bytes_) else frozenset([dtype.name])


@lru_cache(maxsize=256)
def _suits(held: str, wanted: str, is_doubtful: bool) -> bool:
    if held == wanted or held in _BYTES:
        return True
    if is_doubtful or wanted in _BYTES:  # `char*` stands for any memory, but seldom for these
        return held not in _NUMPY_DEFAULTS or SIZES[wanted] == 8
    if is_foreign(held):
        return is_integer(wanted)
    return is_integer(held) and SIZES[held] == SIZES[wanted] and (is_integer(wanted) or is_foreign(wanted))


def stranger(dtype: np.dtype, wanted: str, is_doubtful: bool = False) -> str | None:
    """A type in `dtype` that would be misread as `wanted`, if it has one."""
    tagged = dtype.metadata and dtype.metadata.get("stands_for")
    for held in (tagged,) if tagged else _held(dtype):
        if not _suits(held, wanted, is_doubtful):
            return held
    return None


def standing_for(name: str, size: int) -> np.dtype:
    """NumPy's type of that name or, if it has none, an opaque one that remembers the name."""
    if not is_foreign(name):
        return np.dtype(name)
    return np.dtype(f"<u{size}" if size <= 8 else f"V{size}", metadata={"stands_for": name})


def require_pointee(array: np.ndarray, wanted: str, is_doubtful: bool = False) -> None:
    if array.size and (held := stranger(array.dtype, wanted, is_doubtful)):
        raise Misfit(
            f"points to {wanted}, but its array holds {held}; convert the values with .astype({wanted!r}), "
            f"or pass the same bytes with .view({wanted!r})"
        )
