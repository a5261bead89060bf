"""Reads `arg_in` and `arg_out` lines, and compares results with the latter."""

import re
from typing import NamedTuple

import numpy as np

_DTYPES = {
    "char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4",
    "long": "i8", "ulong": "u8", "half": "f2", "float": "f4", "double": "f8",
}  # fmt: skip
_LINE = re.compile(
    r"(?P<index>\d+)\s+(?:buffer\s+)?(?P<type>[a-z]+)(?P<width>\d*)(?:\[(?P<length>\d+)\])?\s+"
    r"(?P<values>.*?)(?:\s+tolerance\s+(?P<tolerance>\S+)(?P<ulp>\s+ulp)?)?"
)
_IMAGE = re.compile(r"(?P<index>\d+)\s+image\s+(?P<type>\w+)\s+(?P<values>.*?)\s+(?P<settings>image_type.*)")
_SAMPLER = re.compile(r"(?P<index>\d+)\s+sampler\s+(?P<settings>.*)")


class Argument(NamedTuple):
    index: int
    is_buffer: bool
    is_null: bool
    width: int
    data: np.ndarray
    """A row for each vector. Those of three components have a fourth as padding."""
    tolerance: float
    in_ulps: bool
    image: dict[str, str] | None = None


class SamplerArgument(NamedTuple):
    index: int
    settings: dict[str, str]


def _number(word, dtype):
    if dtype.kind == "f":
        return float.fromhex(word) if "x" in word.lower() else float(word)
    return int(word, 0) % 2 ** (8 * dtype.itemsize)


def _values(words, dtype, shape):
    if words == ["NULL"]:
        return np.zeros(shape, dtype)
    if words == ["random"]:
        return np.random.default_rng(0).integers(100, size=shape).astype(dtype)
    repeats = words[0] == "repeat"
    numbers = [_number(word, dtype) for word in words[repeats:]]
    with np.errstate(over="ignore"):
        values = np.array(numbers, np.float64 if dtype.kind == "f" else np.uint64).astype(dtype)
    return np.resize(values, shape) if repeats else values.reshape(shape)


def _settings(text):
    words = text.split()
    return dict(zip(words[::2], words[1::2], strict=True))


def parse(line):
    if found := _SAMPLER.fullmatch(line):
        return SamplerArgument(int(found["index"]), _settings(found["settings"]))
    if found := _IMAGE.fullmatch(line):
        image = _settings(found["settings"])
        texels = int(image["image_width"]) * int(image["image_height"])
        return parse(f"{found['index']} {found['type']}[{texels}] {found['values']}")._replace(image=image)
    found = _LINE.fullmatch(line)
    dtype, width, length = np.dtype(_DTYPES[found["type"]]), int(found["width"] or 1), found["length"]
    words = found["values"].split()
    data = np.pad(_values(words, dtype, (int(length or 1), width)), ((0, 0), (0, int(width == 3))))
    tolerance = float(found["tolerance"] or 0)
    return Argument(
        int(found["index"]), bool(length), words == ["NULL"], width, data, tolerance, bool(found["ulp"])
    )


def _ranks(floats):
    """Neighbouring floats get neighbouring integers."""
    magnitudes = np.abs(floats).view(f"i{floats.itemsize}").astype(object)
    return np.where(np.signbit(floats), -magnitudes, magnitudes)


def _within_tolerance(actual, wanted, expected):
    if wanted.dtype.kind != "f":
        return abs(actual.astype(object) - wanted.astype(object)) <= expected.tolerance
    with np.errstate(invalid="ignore", over="ignore"):
        distance = _ranks(actual) - _ranks(wanted) if expected.in_ulps else actual.astype("f8") - wanted
        near = (abs(distance) <= expected.tolerance) & np.isfinite(actual) & np.isfinite(wanted)
    return near | (actual == wanted) | (np.isnan(actual) & np.isnan(wanted))


def mismatch(buffer, expected):
    """None if they agree. A tolerance in ulps is taken at its word, which is stricter than piglit."""
    whole = (
        buffer.view(np.uint8)[: expected.data.nbytes].view(expected.data.dtype).reshape(expected.data.shape)
    )
    actual, wanted = whole[:, : expected.width].ravel(), expected.data[:, : expected.width].ravel()
    wrong = np.flatnonzero(~_within_tolerance(actual, wanted, expected))
    if not wrong.size:
        return None
    shown = "; ".join(f"[{at}] is {actual[at]!s}, not {wanted[at]!s}" for at in wrong[:3])
    return f"argument {expected.index} has {wrong.size} wrong of {wanted.size}: {shown}"
