"""The bytes of an argument that is passed by value."""

import ctypes
import struct
from typing import Any

import numpy as np

from fastgcn.api.elements import Misfit, is_foreign, is_integer, stranger
from fastgcn.loaders.model import Parameter
from fastgcn.loaders.type_names import SIZES

_FLOAT_FORMATS = {"float16": "<e", "float32": "<f", "float64": "<d"}


def value_bytes(parameter: Parameter, value: Any) -> bytes:
    if isinstance(value, np.generic) and not isinstance(value, bytes):
        if not _is_converted(parameter, value):
            return _same_bits(parameter, value)
        value = value.item()
    if isinstance(value, int | float):
        return _number_bytes(parameter, value)
    if isinstance(value, bytes | ctypes.Structure):
        return _sized(parameter, value, bytes(value))
    raise Misfit(
        f"is passed by value and takes a number, a NumPy scalar or bytes, not {type(value).__name__}"
    )


def _scalar_type(parameter: Parameter) -> str | None:
    """Of a parameter that is known to be one number."""
    element = parameter.element
    return element if element and SIZES[element] == parameter.size else None


def _is_converted(parameter: Parameter, value: np.generic) -> bool:
    """By its value, as a Python number is. The others pass bit for bit, or are refused."""
    wanted = _scalar_type(parameter)
    if wanted is None or value.dtype.kind in "cSUMm" or isinstance(value, np.void):
        return False
    if value.dtype.itemsize != parameter.size:
        return not parameter.is_type_doubtful or is_integer(value.dtype.name)
    return not parameter.is_type_doubtful and stranger(value.dtype, wanted) is not None


def _same_bits(parameter: Parameter, value: np.generic) -> bytes:
    data, wanted = _sized(parameter, value, np.asarray(value).tobytes()), parameter.element
    is_checked = wanted and SIZES[wanted] > 1 and not parameter.is_type_doubtful
    if wanted and is_checked and (held := stranger(value.dtype, wanted)):
        raise Misfit(f"is made of {wanted}, but got {held}; convert the values, or pass their .tobytes()")
    return data


def _sized(parameter: Parameter, value: object, data: bytes) -> bytes:
    if len(data) != parameter.size:
        raise Misfit(f"takes {parameter.size} bytes, but this {type(value).__name__} has {len(data)}")
    return data


def _number_bytes(parameter: Parameter, value: int | float) -> bytes:
    size = parameter.size
    wanted = _scalar_type(parameter) or f"{'float' if isinstance(value, float) else 'int'}{8 * size}"
    if wanted not in SIZES or parameter.element not in (None, wanted):
        raise Misfit(
            f"takes {size} bytes; pass a NumPy scalar or bytes of that size, not {type(value).__name__}"
        )
    try:
        if is_foreign(wanted):
            return _bfloat16_bytes(value)
        if wanted in _FLOAT_FORMATS:
            return struct.pack(_FLOAT_FORMATS[wanted], value)
        if isinstance(value, float):
            if parameter.is_type_doubtful:
                raise Misfit(
                    f"is an integer by its metadata, which may be wrong; pass an int, or "
                    f"np.float{8 * size}({value!r}) if it is a float"
                )
            if not value.is_integer():
                raise Misfit(f"is an integer, but {value!r} is not")
            value = int(value)
        has_sign = parameter.dtype and not parameter.is_type_doubtful
        return value.to_bytes(size, "little", signed=wanted.startswith("int") if has_sign else value < 0)
    except (OverflowError, struct.error):
        raise Misfit(f"cannot hold {value!r}") from None


def _bfloat16_bytes(value: float) -> bytes:
    """The upper half of a float, rounded to nearest even."""
    (bits,) = struct.unpack("<I", struct.pack("<f", value))
    return (bits + 0x7FFF + (bits >> 16 & 1) >> 16 & 0xFFFF).to_bytes(2, "little")
