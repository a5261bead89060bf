"""What is asked of a worker, and what comes back."""

from typing import Literal

import msgspec

Status = Literal["passed", "failed", "invalid", "skipped"]


class Settings(msgspec.Struct, frozen=True, kw_only=True):
    """The same for every job. A case's own engine, threads and timeout come first."""

    engine: str = "auto"
    threads: int | None = None
    check: tuple[str, ...] = ()
    timeout: float = 60.0
    grace: float = 120.0
    """Seconds beyond the time-out, for compiling, after which a worker is killed."""
    rounds: int = 0
    """Further runs, of which the shortest gives `Outcome.kernel_seconds`."""


class Outcome(msgspec.Struct, frozen=True, kw_only=True, gc=False):
    case: str
    target: str | None
    status: Status
    """"invalid" is for a case that cannot be read, compiled or launched."""
    kind: str = ""
    """Of a failure: an exception's name, "Mismatch", "Finding" or "Crash"."""
    message: str = ""
    seconds: float = 0.0
    """With loading and compiling."""
    kernel_seconds: float = 0.0
    wave_instructions: int = 0
    printed: str = ""
    dependencies: tuple[bytes, ...] | msgspec.UnsetType = msgspec.UNSET
    """The files that its builds read, if all are known. They go to the journal, and into no report."""

    @property
    def name(self) -> str:
        return f"{self.case}[{self.target}]" if self.target else self.case


class Job(msgspec.Struct, frozen=True, gc=False):
    name: str
    path: bytes
    target: str | None
    timeout: float
    fingerprint: str
    """Changes with the settings, and with any file that the case names."""
    root: str = "/"
    is_readable: bool = True

    def ended(self, status: Status, kind: str, message: str, seconds: float = 0.0) -> Outcome:
        return Outcome(
            case=self.name, target=self.target, status=status, kind=kind, message=message, seconds=seconds
        )
