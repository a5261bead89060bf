"""Runs a program with the library preloaded, and passes signals on to it."""

import os
import signal
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NamedTuple

from fastgcn.errors import ArgumentError
from fastgcn.hsa.building import client_libraries
from fastgcn.hsa.libc import die_with
from fastgcn.hsa.report import Report
from fastgcn.hsa.routines import Routines
from fastgcn.hsa.server import Server
from fastgcn.hsa.settings import Settings
from fastgcn.machine.environment import SOCKET_VARIABLE
from fastgcn.native.code_loader import Delays
from fastgcn.scheduler.library import library

_FROM_THE_KEYBOARD = {signal.SIGINT, signal.SIGQUIT}
_PASSED_ON = {
    *_FROM_THE_KEYBOARD,
    signal.SIGHUP,
    signal.SIGTERM,
    signal.SIGUSR1,
    signal.SIGUSR2,
    signal.SIGALRM,
}
_AWAITED = {*_PASSED_ON, signal.SIGCHLD}


class Outcome(NamedTuple):
    status: int  # the negative of a signal that ended it
    report: Report


def run_program(command: Sequence[str], settings: Settings, stdout: int | None = None) -> Outcome:
    with ExitStack() as cleanup:
        libraries = client_libraries(cleanup)
        library(Delays())  # once, for all sessions
        routines, reports = Routines(), cleanup.enter_context(tempfile.TemporaryFile("a+b"))
        # The server inherits this mask, so that it outlasts a signal which the program handles.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, _AWAITED)
        cleanup.callback(signal.pthread_sigmask, signal.SIG_SETMASK, mask)
        with closing(Server(settings, routines, reports.fileno())) as server:
            program = _start(command, _environment(libraries, server.socket_name), stdout, mask)
            status = _wait(program, server)
        while signal.sigtimedwait(_AWAITED, 0):  # those that came too late for the program
            pass
        reports.seek(0)
        return Outcome(status, Report.sum_of(reports))


def _environment(libraries: Sequence[Path], socket_name: str) -> dict[str, str]:
    def after_own(variable: str, *values: object) -> str:
        return ":".join(filter(None, [os.environ.get(variable), *map(str, values)]))

    return os.environ | {
        SOCKET_VARIABLE: socket_name,
        "LD_PRELOAD": after_own("LD_PRELOAD", *libraries),  # which beats a program's RPATH
        "ASAN_OPTIONS": after_own("ASAN_OPTIONS", "verify_asan_link_order=0"),
    }


def _start(
    command: Sequence[str], environment: dict[str, str], stdout: int | None, mask: set[int]
) -> "subprocess.Popen[bytes]":
    supervisor = os.getpid()

    def prepare() -> None:
        die_with(supervisor)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    try:
        return subprocess.Popen(command, stdout=stdout, env=environment, close_fds=False, preexec_fn=prepare)
    except OSError as error:
        raise ArgumentError(f"cannot run {command[0]}: {error.strerror}") from None


def _wait(program: "subprocess.Popen[bytes]", server: Server) -> int:
    while (status := program.poll()) is None:
        received = signal.sigtimedwait(_AWAITED, 1)  # another thread may take a signal
        number = received.si_signo if received else 0
        # Ctrl-C goes to the whole process group, and a second one would cut the program's clean-up short.
        if number in _PASSED_ON and not (number in _FROM_THE_KEYBOARD and server.has_had(number)):
            program.send_signal(number)
    return status
