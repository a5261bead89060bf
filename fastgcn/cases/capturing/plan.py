"""What is to be captured, and what came of it."""

from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from fastgcn.loaders.model import KernelInfo

DEFAULT_LIMIT = 3


class CapturePlan(NamedTuple):
    """The first `limit` launches of each kernel that has one of the patterns in its name."""

    folder: Path
    patterns: tuple[str, ...] = ()
    limit: int = DEFAULT_LIMIT

    def covers(self, kernel: KernelInfo) -> bool:
        if not self.patterns:
            return not kernel.is_init
        names, patterns = (
            (kernel.name.lower(), (kernel.demangled_name or "").lower()),
            map(str.lower, self.patterns),
        )
        return any(each in name or fnmatchcase(name, f"*{each}*") for each in patterns for name in names)


@dataclass
class Captures:
    saved: list[Path] = field(default_factory=list)  # case files
    failures: list[str] = field(default_factory=list)  # a line for each launch that could not be saved
