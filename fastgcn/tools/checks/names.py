"""The names of the checks."""

from collections.abc import Iterable
from typing import Any

from fastgcn.errors import ArgumentError

CHECKS = ("waitcnt", "race", "uninit", "bounds", "hazard", "sync")
# Drops by a buffer's range check, which kernels use on purpose: a `bounds` finding on request.
RANGE = "range"
# Padding that LLVM adds and AMD's own kernels leave out: a `hazard` finding on request.
STRICT = "strict"
ON_REQUEST = (RANGE, STRICT)


def checks_named(check: Any) -> frozenset[str]:
    """From a name, names with commas between them, or a collection of those."""
    if check is None:
        return frozenset()
    given = list(check) if isinstance(check, Iterable) and not isinstance(check, str) else [check]
    names: set[str] = set()
    for text in given:
        for word in text.split(",") if isinstance(text, str) else [text]:
            name = word.strip().lower() if isinstance(word, str) else word
            if name not in ("", "all", *CHECKS, *ON_REQUEST):
                raise ArgumentError(
                    f"there is no check {word!r}; give 'all' or any of {', '.join([*CHECKS, *ON_REQUEST])}"
                )
            names.update(CHECKS if name == "all" else [name])
    return frozenset(names - {""} | ({"hazard"} if STRICT in names else set()))
