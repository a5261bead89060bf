"""How one buffer differs between the two sides."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from fastgcn.cases import tolerance
from fastgcn.cases.comparing.references import Side
from fastgcn.cases.tolerance import NAN_DISTANCE, Tolerance, bits_of, elements, ulp_distances
from fastgcn.errors import ArgumentError
from fastgcn.tools.profile.stores import Place, Store

# The largest distance in each bin of a histogram. At 0, zeros differ in sign or NaNs in their bits.
_BINS = {
    "0": 0,
    "1": 1,
    "2": 2,
    "3-4": 4,
    "5-8": 8,
    "9-16": 16,
    "17-256": 2**8,
    "257-65,536": 2**16,
    "65,537-2^24": 2**24,
    "over 2^24": 2**64 - 1,
}
ONE_IS_NAN = "one is NaN"


class Rule(NamedTuple):
    tolerance: Tolerance
    unordered: bool
    partial: bool
    shown: int


@dataclass(frozen=True)
class Difference:
    index: tuple[int, ...]
    actual: np.generic
    reference: np.generic
    distance: int | None
    """In ULPs, or between integers. None if only one of the two is a NaN."""
    wrong: bool
    store: Store | None
    """The last store to the element; None if it still holds its input."""
    other_store: Store | None
    """The same in the other build, if the reference is one."""


@dataclass(frozen=True)
class BufferComparison:
    name: str
    dtype: np.dtype
    shape: tuple[int, ...]
    compared: int
    tolerance: Tolerance
    unordered: bool
    differing: np.ndarray = field(repr=False)
    """The flat indices of the elements whose bits differ."""
    wrong: np.ndarray = field(repr=False)
    """Of those, the ones beyond the tolerance."""
    unstable: np.ndarray = field(repr=False)
    """Those left out, because the recorded device does not repeat them."""
    largest_distance: int
    histogram: dict[str, int]
    first: list[Difference]
    """The first wrong elements, or without any, the first that differ."""
    stored_by: Counter[Place | None]
    """The instructions that last stored the wrong elements, or without any, those that differ."""
    other_stored_by: Counter[Place | None]


def _comparable(name: str, actual: np.ndarray, side: Side, partial: bool) -> np.ndarray:
    """The reference's elements. Floats keep their own precision."""
    values = elements(side.outputs[name])
    is_float = actual.dtype.kind == "f"
    is_other_sign = values.itemsize == actual.itemsize and not is_float and values.dtype.kind != "f"
    if is_other_sign or (values.dtype == np.uint8 and values.nbytes == actual.nbytes):
        values = values.view(actual.dtype)
    is_same_kind = (values.dtype.kind == "f") == is_float
    if not (is_same_kind and (is_float or np.array_equal(values.astype(actual.dtype), values))):
        raise ArgumentError(
            f"{name} is {actual.dtype}, which cannot hold the {values.dtype} values of {side.label}"
        )
    if values.size > actual.size or (values.size < actual.size and not partial):
        hint = "; to compare only those, pass --partial" * (values.size < actual.size)
        raise ArgumentError(
            f"{name} has {actual.size:,} elements, but {side.label} has {values.size:,}{hint}"
        )
    return values


def _histogram(distances: np.ndarray, is_nan: np.ndarray) -> dict[str, int]:
    bins = np.searchsorted(np.array([*_BINS.values()], np.uint64), distances[~is_nan])
    counts = [*np.bincount(bins, minlength=len(_BINS)).tolist(), int(is_nan.sum())]
    return {label: count for label, count in zip([*_BINS, ONE_IS_NAN], counts, strict=True) if count}


def compare_buffer(name: str, ours: Side, other: Side, rule: Rule) -> BufferComparison:
    actual, shape = elements(ours.outputs[name]), tolerance.shape_of_elements(ours.outputs[name])
    precise = _comparable(name, actual, other, rule.partial and not rule.unordered)
    actual = actual[: precise.size]
    unstable = other.unstable.get(name, np.zeros(0, bool)).reshape(-1) != 0
    orders = None
    if rule.unordered:  # a device's order changes from run to run, and so its marks say nothing
        orders, unstable = (np.argsort(actual, stable=True), np.argsort(precise, stable=True)), unstable[:0]
        actual, precise = actual[orders[0]], precise[orders[1]]
    reference = tolerance.in_type_of(actual, precise)

    differs = bits_of(actual) != bits_of(reference)
    if rule.tolerance.nan == "never":
        differs |= actual != actual
    if unstable.size:
        if unstable.size != actual.size:
            raise ArgumentError(
                f"{other.label} marks {unstable.size:,} elements of {name}, not {actual.size:,}"
            )
        differs &= ~unstable
    at = np.flatnonzero(differs)
    distances = ulp_distances(actual[at], reference[at])
    is_nan = (distances == NAN_DISTANCE) & (actual.dtype.kind == "f")
    is_wrong = rule.tolerance.wrong(actual[at], precise[at])
    own, theirs = (order[at] for order in orders) if orders else (at, at)
    chosen = np.flatnonzero(is_wrong) if is_wrong.any() else np.arange(at.size)

    def difference(n: int) -> Difference:
        return Difference(
            tuple(map(int, np.unravel_index(own[n], shape))),
            actual[at[n]],
            reference[at[n]],
            None if is_nan[n] else int(distances[n]),
            bool(is_wrong[n]),
            ours.stamps.store_of(name, own[n]) if ours.stamps else None,
            other.stamps.store_of(name, theirs[n]) if other.stamps else None,
        )

    return BufferComparison(
        name=name,
        dtype=actual.dtype,
        shape=shape,
        compared=actual.size - int(unstable.sum()),
        tolerance=rule.tolerance,
        unordered=rule.unordered,
        differing=own,
        wrong=own[is_wrong],
        unstable=np.flatnonzero(unstable),
        largest_distance=int(distances[~is_nan].max(initial=0)),
        histogram=_histogram(distances, is_nan),
        first=[difference(n) for n in chosen[: rule.shown]],
        stored_by=ours.stamps.places_of(name, own[chosen]) if ours.stamps else Counter(),
        other_stored_by=other.stamps.places_of(name, theirs[chosen]) if other.stamps else Counter(),
    )
