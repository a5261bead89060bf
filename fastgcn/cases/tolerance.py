"""How far outputs lie from what was expected, and how far they may."""

from typing import Annotated, Literal

import msgspec
import numpy as np

from fastgcn.cases.files import parts

NAN_DISTANCE = np.iinfo(np.uint64).max  # between a NaN and a number

Bound = Annotated[float, msgspec.Meta(ge=0)]


class Tolerance(msgspec.Struct, frozen=True, kw_only=True):
    """An element is right if it is within `ulp`, or within `absolute + relative * |expected|`."""

    ulp: Annotated[int, msgspec.Meta(ge=0)] = 0
    absolute: Bound = 0.0
    relative: Bound = 0.0
    nan: Literal["equal", "bits", "never"] = "equal"
    """A NaN matches any NaN, only one with the same bits, or nothing."""
    signed_zero: Literal["equal", "bits"] = "equal"

    def __str__(self) -> str:
        bounds = [f"{self.ulp} ULP"] if self.ulp else []
        parts = {"absolute": self.absolute, "relative": self.relative}
        if linear := " + ".join(f"{bound:.3g} {name}" for name, bound in parts.items() if bound):
            bounds.append(linear)
        return " or ".join(bounds) or "exact"

    def wrong(self, actual: np.ndarray, expected: np.ndarray) -> np.ndarray:
        """A mask of the elements beyond the tolerance. `expected` may have a more precise type."""
        mask = np.empty(actual.shape, bool)
        for part in parts(len(actual)):
            mask[part] = self._wrong(actual[part], expected[part])
        return mask

    def _wrong(self, actual: np.ndarray, expected: np.ndarray) -> np.ndarray:
        rounded = in_type_of(actual, expected)
        distances = ulp_distances(actual, rounded)
        right = distances <= min(self.ulp, NAN_DISTANCE - 1)
        if self.absolute or self.relative:
            with np.errstate(all="ignore"):
                exact = expected.astype(np.float64)
                gaps = abs(actual - exact) if actual.dtype.kind == "f" else distances
                right |= np.isfinite(gaps) & (gaps <= self.absolute + self.relative * abs(exact))
        if actual.dtype.kind == "f":
            other_bits = bits_of(actual) != bits_of(rounded)
            right &= np.isinf(actual) == np.isinf(rounded)
            if self.nan != "equal":
                right &= ~(np.isnan(actual) & (other_bits | (self.nan == "never")))
            if self.signed_zero == "bits":
                right &= ~((actual == 0) & (rounded == 0) & other_bits)
        return ~right


BIT_FOR_BIT = Tolerance(nan="bits", signed_zero="bits")


def elements(array: np.ndarray) -> np.ndarray:
    """A flat view as real numbers: a complex number is two, and a structure is its bytes."""
    flat = array.reshape(-1)
    if flat.dtype.kind == "c":
        return flat.view(flat.real.dtype)
    return flat if flat.dtype.kind in "iuf" and flat.dtype.itemsize <= 8 else flat.view(np.uint8)


def shape_of_elements(array: np.ndarray) -> tuple[int, ...]:
    """The array's own, if each of its items is one element."""
    flat = elements(array)
    return array.shape if array.ndim and array.size == flat.size else flat.shape


def bits_of(values: np.ndarray) -> np.ndarray:
    return values.view(f"u{values.dtype.itemsize}")


def ulp_distances(actual: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Steps between values of `actual`'s type, as uint64. Zeros are 0 apart, and so are NaNs."""
    expected = in_type_of(actual, expected)
    first, second = _ranks(actual), _ranks(expected)
    distances = np.maximum(first, second) - np.minimum(first, second)
    if actual.dtype.kind == "f":
        is_nan, should_be_nan = np.isnan(actual), np.isnan(expected)
        distances[is_nan & should_be_nan] = 0
        distances[is_nan != should_be_nan] = NAN_DISTANCE
    return distances


def shown(value: np.generic) -> str:
    """In decimal and in hex."""
    return f"{value!s} (0x{int(bits_of(np.array(value))):0{2 * value.itemsize}x})"


def in_type_of(actual: np.ndarray, expected: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore", invalid="ignore"):
        return expected.astype(actual.dtype, copy=False)


def _ranks(values: np.ndarray) -> np.ndarray:
    """Unsigned numbers in the values' order, with neighbours one apart."""
    bits, sign = bits_of(values).astype(np.uint64), np.uint64(1 << 8 * values.dtype.itemsize - 1)
    if values.dtype.kind == "f":
        magnitude = bits & ~sign
        return np.where(bits & sign, sign - magnitude, sign + magnitude)
    return bits ^ sign if values.dtype.kind == "i" else bits
