"""What a launch gives back."""

from dataclasses import dataclass, field
from typing import NamedTuple

_LOCATIONS_SHOWN = 6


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
        hidden = len(self.locations) - _LOCATIONS_SHOWN
        lines = [
            f"{self.kind}: {self.summary} [{self.id}]",
            *map(str, self.locations[:_LOCATIONS_SHOWN]),
            *([f"and at {hidden:,} more"] if hidden > 0 else []),
            f"in workgroup {self.workgroup}, wavefront {self.wavefront}{lane}{repeats}",
            f"mend: {self.mend}",
        ]
        return "\n  ".join(lines)

    def __str__(self) -> str:
        return self.message


@dataclass(slots=True)
class Stats:
    wave_instructions: int
    """Exact, and equal in both engines."""
    wavefronts: int
    seconds: float
    """Wall time, without any wait for the compiler."""
    compile_seconds: float
    """Time spent optimising and compiling the code that it took up; 0 if none, or all from a cache."""
    interpreted_instructions: int = 0
    """Those of `wave_instructions` that the interpreter ran."""
    deoptimisations: int = 0
    """Times that a compiled block's guard failed."""


@dataclass(slots=True)
class Result:
    stats: Stats
    printed: str = ""
    """What the kernel's printf wrote."""
    findings: list[Finding] = field(default_factory=list)
