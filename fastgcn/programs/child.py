"""Starts the user's program, passes signals on to it, and waits for it."""

import ctypes
import os
import signal
import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from fastgcn.errors import ArgumentError
from fastgcn.programs.report import Report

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
_PR_SET_PDEATHSIG = 1
_libc = ctypes.CDLL(None)


class Outcome(NamedTuple):
    status: int  # the negative of a signal that ended it
    report: Report


@contextmanager
def signals_held() -> Iterator[set[int]]:
    """For `wait` to take. Gives the mask that there was."""
    mask: set[int] = signal.pthread_sigmask(signal.SIG_BLOCK, _AWAITED)
    try:
        yield mask
        while signal.sigtimedwait(_AWAITED, 0):  # those that came too late for the program
            pass
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def die_with(parent: int) -> None:
    """For a child that has just been forked. It holds through `exec`."""
    _libc.prctl(_PR_SET_PDEATHSIG, ctypes.c_long(signal.SIGKILL))
    if os.getppid() != parent:
        os._exit(1)


def start(
    command: Sequence[str], environment: Mapping[str, str], stdout: int | None, mask: set[int]
) -> "subprocess.Popen[bytes]":
    supervisor = os.getpid()

    def prepare() -> None:
        die_with(supervisor)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    try:
        return subprocess.Popen(command, stdout=stdout, env=environment, close_fds=False, preexec_fn=prepare)
    except OSError as error:
        raise ArgumentError(f"cannot run {command[0]}: {error.strerror}") from None


def wait(program: "subprocess.Popen[bytes]", went_to_group: Callable[[signal.struct_siginfo], bool]) -> int:
    while (status := program.poll()) is None:
        received = signal.sigtimedwait(_AWAITED, 1)  # another thread may take a signal
        if not received or received.si_signo not in _PASSED_ON:
            continue
        # Ctrl-C goes to the whole process group, and a second one would cut the program's clean-up short.
        if not (received.si_signo in _FROM_THE_KEYBOARD and went_to_group(received)):
            program.send_signal(received.si_signo)
    return status
