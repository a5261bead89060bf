"""The optimiser's passes by name, and the sets of them that a version of a region gets."""

import os
from enum import Enum, StrEnum, auto

from fastgcn.errors import ArgumentError


class Pass(StrEnum):
    """In order. To save compile time, those from HALVES to LOOPS share one walk with LIVENESS."""

    TRACES = auto()  # joins a block to the one that follows it, or that its bounds check guards
    LIVENESS = auto()  # drops dead values, and merges under EXEC
    SCALAR_LOOPS = auto()  # runs a loop that walks along arrays for one lane after another
    HALVES = auto()  # does 64-bit arithmetic on the halves in which it lies
    IDIOMS = auto()  # replaces the sequences that compilers make of square roots and long divisions
    CONSTANTS = auto()  # folds predicted constants, and leaves out rare cases
    AFFINE = auto()  # follows values that are linear in the lane's number as scalars
    ADDRESSES = auto()  # splits an address into a uniform base and a scaled index
    STRIDES = auto()  # checks evenly spaced accesses once, with a bounds guard
    UPDATES = auto()  # inlines LDS atomics that return nothing
    COMPACTION = auto()  # runs a long block on its few active lanes alone
    LOOPS = auto()  # takes what never changes out of a loop of one block, and reads ahead along rows
    BRANCHES = auto()  # turns a choice between constant keys into a branch
    PARAMETERS = auto()  # passes scalar registers from block to block as values


Passes = frozenset[Pass]
_FOR_WHOLE_WAVEFRONTS = frozenset({Pass.TRACES, Pass.SCALAR_LOOPS, Pass.AFFINE})
FOR_INTERPRETER = frozenset({Pass.LIVENESS, Pass.HALVES, Pass.IDIOMS, Pass.CONSTANTS, Pass.UPDATES})


class Speculation(Enum):
    """How much a version assumes, as the passes that it goes without."""

    FULL = frozenset[Pass]()
    FALLBACK = _FOR_WHOLE_WAVEFRONTS  # for wavefronts that a bounds check divides
    NONE = _FOR_WHOLE_WAVEFRONTS | {Pass.CONSTANTS, Pass.STRIDES}


def pass_named(name: str) -> Pass:
    try:
        return Pass(name.strip().lower())
    except ValueError:
        raise ArgumentError(f"there is no pass {name!r}; the passes are {', '.join(Pass)}") from None


def enabled_passes(last: Pass | None = None) -> Passes:
    """Up to `last`, without those that FASTGCN_DISABLE_PASSES names."""
    order, disabled = list(Pass), os.environ.get("FASTGCN_DISABLE_PASSES", "").replace(",", " ").split()
    return frozenset(order[: order.index(last) + 1] if last else order).difference(map(pass_named, disabled))
