"""What a launch gives back."""

from dataclasses import dataclass, field

from fastgcn.tools.checks.findings import Finding


@dataclass(slots=True)
class Stats:
    wave_instructions: int
    """Exact, and equal in both engines."""
    wavefronts: int
    seconds: float
    """Wall time, without `compile_seconds`."""
    compile_seconds: float
    """Time in numba; 0 if all code was interpreted or came from a cache."""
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
