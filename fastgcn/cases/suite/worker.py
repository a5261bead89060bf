"""A process that runs jobs, so that one which hangs or crashes takes nothing else with it."""

import os
import signal
import subprocess
import sys
import threading
import time
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe

import msgspec

from fastgcn.cases.suite.judge import outcome_of
from fastgcn.cases.suite.outcome import Job, Outcome, Settings
from fastgcn.errors import Error
from fastgcn.native.code_loader import Delays
from fastgcn.scheduler.library import library

_SERVE = f"import sys; sys.path[:] = sys.argv[2:]; from {__name__} import serve; serve(int(sys.argv[1]))"
_LONGEST_WAIT = 86_400.0  # poll() refuses far more


class Worker:
    """The parent's end. The process starts with the first job, and again after it has died."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()
        self._closed = False

    def run(self, job: Job, settings: Settings) -> Outcome:
        if self._process is None or self._process.poll() is not None:
            self._end()
            self._start()
        started, limit = time.monotonic(), job.timeout + settings.grace
        limit += job.timeout * (settings.rounds + 1 if settings.rounds else 0)
        try:
            self._pipe.send_bytes(msgspec.msgpack.encode((job, settings)))
            while (left := started + limit - time.monotonic()) > 0:
                if self._pipe.poll(min(left, _LONGEST_WAIT)):
                    return msgspec.msgpack.decode(self._pipe.recv_bytes(), type=Outcome)
        except (EOFError, OSError):
            kind, message = "Crash", f"its worker process {self._end()}"
        else:
            self._end()
            kind, message = "Timeout", f"it gave no result in {limit:g} s, compiling included, and was killed"
        return job.ended("failed", kind, message, time.monotonic() - started)

    def _start(self) -> None:
        with self._lock:
            if self._closed:
                raise Error("the run has ended")
            self._pipe, theirs = Pipe()
            with theirs:
                # In a group of its own, Ctrl-C passes it by, and it can be killed with its compiler.
                self._process = subprocess.Popen(
                    [sys.executable, "-c", _SERVE, str(theirs.fileno()), *map(str, sys.path)],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    pass_fds=[theirs.fileno()],
                    process_group=0,
                    env={"OPENBLAS_NUM_THREADS": "1", **os.environ},
                )
        try:
            self._pipe.recv_bytes()
        except (EOFError, OSError):
            raise Error(f"a worker process {self._end()} before it was ready") from None

    def _end(self) -> str:
        """Says how it ended."""
        with self._lock:
            process, self._process = self._process, None
            if process is None:
                return "was stopped"
            with process, suppress(ProcessLookupError):
                if process.returncode is None:
                    os.killpg(process.pid, signal.SIGKILL)
        if (code := process.returncode) < 0:
            return f"died: {signal.strsignal(-code)} (signal {-code})"
        return f"ended with status {code}"

    def close(self) -> None:
        """May be called from another thread, whose `run` then returns."""
        with self._lock:
            self._closed = True
        self._end()


def serve(descriptor: int) -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    pipe = Connection(descriptor)
    os.set_inheritable(descriptor, False)
    library(Delays())  # compiled once on a machine, and on no case's clock
    with suppress(EOFError, ConnectionError):
        pipe.send_bytes(b"ready")
        while True:
            job, settings = msgspec.msgpack.decode(pipe.recv_bytes(), type=tuple[Job, Settings])
            try:
                outcome = outcome_of(job, settings)
            except Exception:
                outcome = job.ended("failed", "Crash", f"a bug in fastgcn:\n{traceback.format_exc()}")
            pipe.send_bytes(msgspec.msgpack.encode(outcome))
    _end_with_parent()


def _end_with_parent() -> None:
    """Standard input ends when the parent does, however that comes about."""
    os.read(0, 1)
    os.killpg(0, signal.SIGKILL)
