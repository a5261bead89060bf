"""Keeps HIP in a process of its own.

It aborts its process after a kernel's fault, and its LLVM can clash with that of an OpenCL driver.
"""

import atexit
import socket
import subprocess
import sys
import threading
from functools import partial
from multiprocessing.connection import Connection
from typing import Any, cast

from fastgcn.cases import hip_runtime
from fastgcn.errors import Error


class HipError(Error):
    pass


class _Process:
    """Has the methods of a Runtime. It starts with the first call, and again after it has ended."""

    def __init__(self) -> None:
        self._child: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()
        atexit.register(self._end)

    def __getattr__(self, method: str) -> Any:
        return partial(self._call, method)

    def _call(self, method: str, *arguments: Any) -> Any:
        with self._lock:
            if not self._child and method in hip_runtime.RELEASING:
                return None
            try:
                self._start()
                self._line.send((method, arguments))
                complaint, answer = self._line.recv()
            except (EOFError, OSError):
                self._end()
                raise HipError("the runtime ended its process, as it does after a kernel's fault") from None
            except BaseException:  # Ctrl-C also stops a kernel that hangs
                self._end()
                raise
        if complaint:
            raise HipError(complaint)
        return answer

    def _start(self) -> None:
        if not self._child:
            near, far = socket.socketpair()
            with far:
                command = [sys.executable, "-I", hip_runtime.__file__, str(far.fileno())]
                self._child = subprocess.Popen(command, stdout=sys.__stderr__, pass_fds=[far.fileno()])
            self._line = Connection(near.detach())

    def _end(self) -> None:
        if self._child:
            self._line.close()
            self._child.kill()
            self._child.wait()
            self._child = None


HIP = cast(hip_runtime.Runtime, _Process())
