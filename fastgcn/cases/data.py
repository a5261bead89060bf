"""The contents of a buffer or of an expected output: a file, a list, a constant, a range or random data."""

import math
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np

from fastgcn.cases.files import DAMAGE, parts, read_npy
from fastgcn.cases.scalars import TYPE_NAMES, dtype_named, exact_array
from fastgcn.cases.tables import Mistake, choose_from, one_of, under

MAX_BYTES = 1 << 34
ORIGINS = ("file", "values", "fill", "range", "random")

Number = int | float
Count = Annotated[int, msgspec.Meta(ge=0)]


class Data(msgspec.Struct, frozen=True, kw_only=True):
    file: str | None = None
    key: str | None = None  # within an .npz file
    values: list[Any] | None = None
    fill: Number | None = None
    range: Annotated[list[Number], msgspec.Meta(min_length=2, max_length=3)] | None = None
    random: tuple[Number, Number] | None = None
    seed: Count | None = None
    type: str | None = None
    shape: Count | list[Count] | None = None

    def validate(self) -> None:
        given = [origin for origin in ORIGINS if getattr(self, origin) is not None]
        if len(given) != 1:
            found = f", but it has {' and '.join(given)}" if given else ""
            raise Mistake("", f"needs exactly one of {', '.join(ORIGINS)}{found}")
        if (self.seed is None) != (self.random is None):
            raise Mistake("seed", "random data needs a seed, such as seed = 1, and other data takes none")
        if self.key is not None and not (self.file or "").lower().endswith(".npz"):
            raise Mistake("key", "names an array in an .npz file, and there is no such file here")
        if self.type is not None:
            one_of("type", self.type, TYPE_NAMES)

    def array(self, name: str, locate: Callable[[str], Path], like: np.ndarray | None = None) -> np.ndarray:
        """A new array. `like` gives the type and shape where they are left out and needed."""
        dtype = dtype_named(self.type.lower()) if self.type else None if like is None else like.dtype
        shape = (self.shape,) if isinstance(self.shape, int) else self.shape
        if self.file is not None:
            with under("file"):
                array = _read(locate(self.file), self.key or name, dtype)
            if self.type and array.dtype != dtype:
                raise Mistake("type", f"is {self.type}, but {self.file} holds {array.dtype}")
        elif dtype is None:
            raise Mistake("type", 'is missing; add one, such as type = "float"')
        elif self.values is not None:
            with under("values"):
                array = _listed(self.values, dtype)
        elif self.range is not None:
            with under("range"):
                array = _stepped(self.range, dtype)
        elif shape is None and like is None:
            raise Mistake("shape", "is missing; add one, such as shape = 1024 or shape = [64, 64]")
        else:
            shape = np.shape(like) if shape is None else shape  # type: ignore[arg-type]
            array = self._generated(math.prod(shape), dtype)
        if shape is not None and math.prod(shape) != array.size:
            raise Mistake("shape", f"has {math.prod(shape):,} elements, but the data has {array.size:,}")
        with under("shape"):
            return array if shape is None else array.reshape(shape)

    def _generated(self, count: int, dtype: np.dtype) -> np.ndarray:
        with under("shape"):
            _require_room(count, dtype)
        if self.random is not None:
            with under("random"):
                return _random(*self.random, self.seed or 0, count, dtype)
        with under("fill"):
            return np.full(count, exact_array([0 if self.fill is None else self.fill], dtype))


def _require_room(count: float, dtype: np.dtype) -> None:
    if not count * dtype.itemsize <= MAX_BYTES:
        raise ValueError(f"{count:,} elements of {dtype} are past the limit of {MAX_BYTES >> 30} GiB")


def _read(path: Path, key: str, dtype: np.dtype | None) -> np.ndarray:
    try:
        with path.open("rb") as file:
            match path.suffix.lower():
                case ".npy":
                    return read_npy(file)
                case ".npz":
                    return _read_member(zipfile.ZipFile(file), key)
                case ".txt" | ".csv" | ".hex":
                    raise ValueError("text is not read as data; use .npy, raw bytes or `values`")
            raw, dtype = np.fromfile(file, np.uint8), np.dtype(np.uint8) if dtype is None else dtype
            if raw.size % dtype.itemsize:
                raise ValueError(f"its {raw.size:,} bytes are not a whole number of {dtype} elements")
            return raw.view(dtype)
    except (OSError, *DAMAGE) as error:
        raise ValueError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from None


def _read_member(archive: zipfile.ZipFile, key: str) -> np.ndarray:
    keys = [name.removesuffix(".npy") for name in archive.namelist() if name.endswith(".npy")]
    if key not in keys:
        raise ValueError(f"it has no array for key = {key!r}; {choose_from(key, keys)}")
    return read_npy(archive.open(f"{key}.npy"))


def _listed(values: list[Any], dtype: np.dtype) -> np.ndarray:
    nested = np.array(values, object)
    numbers = nested.ravel().tolist()
    if not all(type(each) in (int, float) for each in numbers):
        raise ValueError("takes numbers, or rows of numbers that are equally long")
    return exact_array(numbers, dtype).reshape(nested.shape)


def _stepped(bounds: list[Number], dtype: np.dtype) -> np.ndarray:
    start, stop, step = [*bounds, 1][:3]
    if not step or not (stop - start) / step > 0:
        raise ValueError(f"steps of {step} do not lead from {start} to {stop}")
    _require_room((stop - start) / step, dtype)
    count = int(-((start - stop) // step)) if dtype.kind != "f" else math.ceil((stop - start) / step)
    exact_array([start, start + (count - 1) * step], dtype)
    array = np.empty(count, dtype)
    for part in parts(count):
        steps = np.arange(part.start, part.stop, dtype=np.uint64)
        if dtype.kind == "f":
            array[part] = start + steps * float(step)
        else:
            array[part] = steps * _wrapped(step) + _wrapped(start)
    return array


def _random(low: Number, high: Number, seed: int, count: int, dtype: np.dtype) -> np.ndarray:
    """From PCG64's raw output, which NumPy keeps the same in every version, unlike its distributions."""
    if not 0 < high - low < math.inf:
        raise ValueError("takes [low, high], both finite and with low below high")
    first, last = exact_array([low, high if dtype.kind == "f" else high - 1], dtype)
    generator, array = np.random.PCG64(seed), np.empty(count, dtype)
    for part in parts(count):
        raw = generator.random_raw(part.stop - part.start)
        if dtype.kind == "f":
            array[part] = np.minimum(low + (high - low) * ((raw >> 11) * 2.0**-53), np.nextafter(last, first))
        else:
            array[part] = (raw if high - low == 2**64 else raw % _wrapped(high - low)) + _wrapped(low)
    return array


def _wrapped(number: Number) -> np.uint64:
    return np.uint64(number % 2**64)
