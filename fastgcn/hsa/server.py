"""A process that listens for the program's processes, and forks a session for each.

Sessions share no lock, and all that one holds goes with it. The server and its sessions end when the socket
to their supervisor closes, however that has ended.
"""

import gc
import os
import select
import signal
import socket
import struct
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NoReturn

from fastgcn.errors import Error
from fastgcn.hsa.routines import Routines
from fastgcn.hsa.session import Session
from fastgcn.hsa.settings import Settings

_CREDENTIALS = struct.Struct("iII")  # pid, uid and gid
_COLLECTIONS_PER_FULL_ONE = 1000
_SIGNAL_SECONDS = 0.02  # ample for one signal to reach a whole process group


def fork(task: Callable[[], object]) -> int:
    """The child runs the task, and never returns."""
    if pid := os.fork():
        return pid
    threading.excepthook = lambda details: _crash(details.exc_value)
    try:
        task()
    except BaseException as error:
        _crash(error)
    os._exit(0)


def _crash(error: BaseException | None) -> NoReturn:
    """The process that it serves then ends too."""
    if isinstance(error, Error):
        print(f"fastgcn: {error}", file=sys.stderr, flush=True)
    else:
        traceback.print_exception(error)
    os._exit(1)


class Server:
    def __init__(self, settings: Settings, routines: Routines, reports: int) -> None:
        """Sessions append their reports to that file."""
        self._settings, self._routines, self._reports = settings, routines, reports
        self.socket_name = f"fastgcn-{os.urandom(16).hex()}"
        with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as door:
            door.bind(f"\0{self.socket_name}")  # no file, so nothing can be left behind
            door.listen()
            self._line, far_end = socket.socketpair()
            with far_end:
                self._pid = fork(partial(self._listen, door, far_end))

    def has_had(self, number: int) -> bool:
        """Whether this signal has reached the server too, and so was sent to the whole process group."""
        with suppress(ConnectionError):
            self._line.send(bytes([number]))
            return self._line.recv(1) == b"\1"
        return False

    def close(self) -> None:
        """Returns once all sessions have reported."""
        self._line.close()
        os.waitpid(self._pid, 0)

    def _listen(self, door: socket.socket, supervisor: socket.socket) -> None:
        self._line.close()
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # so that sessions leave no zombies
        lifeline, held_end = socket.socketpair()
        while True:
            if door in select.select([door, supervisor], [], [])[0]:
                with door.accept()[0] as line:
                    credentials = line.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size)
                    pid, user, _ = _CREDENTIALS.unpack(credentials)
                    if user == os.geteuid():
                        fork(partial(self._serve, line, pid, lifeline, [door, supervisor, held_end]))
            elif question := supervisor.recv(1):
                supervisor.send(bytes([bool(signal.sigtimedwait(question, _SIGNAL_SECONDS))]))
            else:
                break
        door.close()
        held_end.close()
        with suppress(ChildProcessError):
            os.wait()  # for all of them

    def _serve(
        self, line: socket.socket, pid: int, lifeline: socket.socket, others: list[socket.socket]
    ) -> None:
        def hang_up_at_the_end() -> None:
            lifeline.recv(1)
            line.shutdown(socket.SHUT_RDWR)

        for each in others:
            each.close()
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        # Searching the translations of a library's kernels for garbage would take a fifth of the time.
        gc.set_threshold(*gc.get_threshold()[:2], _COLLECTIONS_PER_FULL_ONE)
        threading.Thread(target=hang_up_at_the_end, daemon=True).start()
        with suppress(ConnectionError):
            Session(line, pid, self._settings, self._routines).serve().append_to(self._reports)
