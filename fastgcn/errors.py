"""The exceptions. After any of them the process and the device stay usable."""

from collections.abc import Sequence
from typing import Any


class Error(Exception):
    """The base of everything that fastgcn raises, and a kernel's own trap or failed assertion."""

    findings: Sequence[Any] = ()
    """What a checked launch had found by the time that it failed."""


class LoadError(Error):
    """A file cannot be read, compiled or understood."""


class ArgumentError(Error):
    """A launch's arguments, sizes or options do not fit the kernel or the device."""


class UnsupportedInstruction(Error):
    """A wavefront reached an instruction that is invalid or that fastgcn does not run."""


class MemoryFault(Error):
    """A kernel accessed memory that it was not given."""

    address = 0
    is_read_only = False
    """Whether the kernel could have read it."""


class Deadlock(Error):
    """Every wavefront waits, and nothing can release them."""


class Timeout(Error):
    """A launch ran past its time limit."""


class IncompleteCheck(UserWarning):
    """A launch outgrew the race check's history in a way that could hide a race."""
