"""Runs a program with the library preloaded, beside the server that answers it."""

import os
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from fastgcn.hsa.building import client_libraries
from fastgcn.hsa.routines import Routines
from fastgcn.hsa.server import Server
from fastgcn.hsa.settings import Settings
from fastgcn.machine.environment import SOCKET_VARIABLE
from fastgcn.native.code_loader import Delays
from fastgcn.programs import child
from fastgcn.programs.report import Report
from fastgcn.scheduler.library import library


def run_program(command: Sequence[str], settings: Settings, stdout: int | None = None) -> child.Outcome:
    with ExitStack() as cleanup:
        libraries = client_libraries(cleanup)
        library(Delays())  # once, for all sessions
        routines, reports = Routines(), cleanup.enter_context(tempfile.TemporaryFile("a+b"))
        # The server inherits this mask, so that it outlasts a signal which the program handles.
        with child.signals_held() as mask, closing(Server(settings, routines, reports.fileno())) as server:
            program = child.start(command, _environment(libraries, server.socket_name), stdout, mask)
            status = child.wait(program, lambda received: server.has_had(received.si_signo))
        reports.seek(0)
        return child.Outcome(status, Report.sum_of(reports))


def _environment(libraries: Sequence[Path], socket_name: str) -> dict[str, str]:
    def after_own(variable: str, *values: object) -> str:
        return ":".join(filter(None, [os.environ.get(variable), *map(str, values)]))

    return os.environ | {
        SOCKET_VARIABLE: socket_name,
        "LD_PRELOAD": after_own("LD_PRELOAD", *libraries),  # which beats a program's RPATH
        "ASAN_OPTIONS": after_own("ASAN_OPTIONS", "verify_asan_link_order=0"),
    }
