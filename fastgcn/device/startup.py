"""A code object's init kernels, which call its constructors. ROCm runs them when it loads the code."""

from collections.abc import Callable

import numpy as np

from fastgcn.errors import Error
from fastgcn.loaders.model import CodeObject, KernelInfo
from fastgcn.native.code_loader import fork_safe_lock

_LOCK = fork_safe_lock()


class Startup:
    """They run only once they are needed, since loading a file to look at it must not run its code."""

    def __init__(self, code: CodeObject, memory: np.ndarray) -> None:
        self._waiting = [kernel for kernel in code.kernels.values() if kernel.is_init]
        self._memory = memory
        self._printed = ""
        self.is_due = bool(self._waiting)  # until a launch has taken what they printed

    def run(self, launch: Callable[[KernelInfo], str]) -> None:
        """`launch` gives what a kernel printed. After a failure the next call starts afresh."""
        if not self._waiting:
            return
        with _LOCK:
            if not self._waiting:
                return
            fresh = self._memory.copy()
            try:
                self._printed = "".join(map(launch, self._waiting))
            except BaseException as error:
                self._memory[:] = fresh
                if isinstance(error, Error):
                    error.add_note("That kernel runs the code object's constructors, before its first use.")
                raise
            self._waiting = []

    def take_printed(self) -> str:
        with _LOCK:
            printed, self._printed, self.is_due = self._printed, "", False
        return printed
