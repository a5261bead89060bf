"""The names of the checks, and what they give."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from fastgcn.errors import ArgumentError

CHECKS = ("waitcnt", "race", "uninit", "bounds", "hazard", "sync")
RANGE = (
    "range"  # drops by a buffer's range check, which kernels use on purpose: a `bounds` finding on request
)


def checks_named(check: Any) -> frozenset[str]:
    """From a name, names with commas between them, or a collection of those."""
    if check is None:
        return frozenset()
    given = list(check) if isinstance(check, Iterable) and not isinstance(check, str) else [check]
    names: set[str] = set()
    for text in given:
        for word in text.split(",") if isinstance(text, str) else [text]:
            name = word.strip().lower() if isinstance(word, str) else word
            if name not in ("", "all", *CHECKS, RANGE):
                raise ArgumentError(
                    f"there is no check {word!r}; give 'all' or any of {', '.join(CHECKS)}, {RANGE}"
                )
            names.update(CHECKS if name == "all" else [name])
    return frozenset(names - {""})


class Location(NamedTuple):
    """One of the instructions that a finding involves."""

    role: str
    """Such as "at" or "the load is"."""
    address: int
    instruction: str
    source: str | None
    """"file:line", where the code has line tables."""

    def __str__(self) -> str:
        line = f", {self.source}" if self.source else ""
        return f"{self.role} `{self.instruction}` (offset {self.address:#x}{line})"


@dataclass(frozen=True, slots=True)
class Finding:
    """One fault, however often it happened. The workgroup, wavefront and lane are those of the first time."""

    kind: str
    rule: str
    id: str
    """Names it for suppression. It stays the same while the two instructions do."""
    summary: str
    locations: tuple[Location, ...]
    """The instruction at fault comes first."""
    workgroup: tuple[int, int, int]
    wavefront: int
    lane: int | None
    """None if the whole wavefront is at fault."""
    count: int
    """How many times a wavefront did it."""
    mend: str

    @property
    def address(self) -> int:
        return self.locations[0].address

    @property
    def message(self) -> str:
        lane = "" if self.lane is None else f", lane {self.lane}"
        repeats = f"; {self.count:,} times in all" if self.count > 1 else ""
        lines = [
            f"{self.kind}: {self.summary} [{self.id}]",
            *map(str, self.locations),
            f"in workgroup {self.workgroup}, wavefront {self.wavefront}{lane}{repeats}",
            f"mend: {self.mend}",
        ]
        return "\n  ".join(lines)

    def __str__(self) -> str:
        return self.message
