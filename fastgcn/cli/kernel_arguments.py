"""Kernel arguments and launch sizes as they are typed on a command line."""

import re

import numpy as np

import fastgcn
from fastgcn.errors import ArgumentError
from fastgcn.loaders.model import Parameter

# Without this setting the parser takes -1.5 for an option.
ALLOW_NEGATIVE_NUMBERS = {"ignore_unknown_options": True}

FORMS = "FILE.npy, a number, TYPE:VALUE[,VALUE...], zeros:TYPE:SHAPE, local:BYTES or null"
FRESH_PREFIX = "zeros:"

# NumPy reads "float" and "int" as 64 bits wide, so C's names come first.
C_TYPES = {
    "char": "int8",
    "uchar": "uint8",
    "short": "int16",
    "ushort": "uint16",
    "int": "int32",
    "uint": "uint32",
    "long": "int64",
    "ulong": "uint64",
    "half": "float16",
    "float": "float32",
    "double": "float64",
}


def parse_argument(text: str) -> object:
    """What `Kernel.run` takes for one word of the command line."""
    try:
        return _parse(text)
    except (ValueError, OverflowError, FloatingPointError, EOFError, MemoryError) as error:
        raise ArgumentError(f"argument {text!r}: {error}") from None
    except OSError as error:
        raise ArgumentError(f"argument {text!r}: {error.strerror}") from None


def parse_sizes(text: str) -> tuple[int, ...]:
    """Reads "1024", "64x64" or "64,64"."""
    if not re.fullmatch(r"\s*\d+\s*([x,]\s*\d+\s*)*", text, re.IGNORECASE):
        raise ValueError(f"{text!r} is not a size such as 1024 or 64x64")
    return tuple(map(int, re.findall(r"\d+", text)))


def width_warning(parameter: Parameter, value: object) -> str | None:
    """NumPy's default types have 64 bits, and a kernel would read such an array as noise."""
    pointee = re.fullmatch(r"([a-z]+)\d*\*", parameter.type_name)
    if not (pointee and pointee[1] in C_TYPES and isinstance(value, np.ndarray)):
        return None
    wanted = _dtype(pointee[1])
    if value.dtype.name in ("float64", "int64") and value.dtype.itemsize > wanted.itemsize:
        return f"{parameter.type_name} {parameter.name} points to {wanted}, but its array is {value.dtype}"
    return None


def _parse(text: str) -> object:
    if text.lower().endswith(".npy"):
        return _read_array(text)
    match text.lower().split(":"):
        case ["null"]:
            return None
        case ["local", size]:
            return fastgcn.LocalMemory(int(size))
        case ["zeros", type_name, shape]:
            return np.zeros(parse_sizes(shape), _dtype(type_name))
        case [type_name, numbers] if type_name != "zeros":
            return _typed_value(_dtype(type_name), [_number(number) for number in numbers.split(",")])
        case [word]:
            try:
                return _number(word)
            except ValueError:
                pass
    raise ValueError("no such option" if text.startswith("-") else f"expected {FORMS}")


def _read_array(path: str) -> object:
    with open(path, "rb") as file:
        array = np.lib.format.read_array(file, allow_pickle=False)
    # A kernel sees row-major, little-endian data, however the file stores it.
    array = array.astype(array.dtype.newbyteorder("<"), order="C", copy=False)
    return array if array.ndim else array[()]


def _number(text: str) -> int | float:
    try:
        return int(text, 16 if "x" in text else 10)
    except ValueError:
        return float(text)


def _dtype(name: str) -> np.dtype:
    if name not in C_TYPES and name not in C_TYPES.values():
        raise ValueError(f"unknown type {name!r}; the types are {', '.join([*C_TYPES, *C_TYPES.values()])}")
    return np.dtype(C_TYPES.get(name, name))


def _typed_value(dtype: np.dtype, numbers: list[int | float]) -> np.generic | bytes:
    if dtype.kind != "f" and not all(isinstance(number, int) for number in numbers):
        raise ValueError(f"{dtype} takes whole numbers")
    if len(numbers) == 3:  # OpenCL stores a vector of three as one of four
        numbers = [*numbers, 0]
    with np.errstate(over="raise"):
        values = np.array(numbers, dtype)
    return values[0] if values.size == 1 else values.tobytes()
