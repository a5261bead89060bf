"""Serves one process of the program, from its `hsa_init` to its end."""

import ctypes
import socket
from contextlib import suppress
from functools import cache, partial
from typing import TYPE_CHECKING

from fastgcn.device.agent import Agent
from fastgcn.hsa.abi import Signal, Status
from fastgcn.hsa.allocations import Allocations
from fastgcn.hsa.blits import Blits
from fastgcn.hsa.calls import Refusal, Signature, signatures_of, u32
from fastgcn.hsa.executables import Executables
from fastgcn.hsa.failures import Failures
from fastgcn.hsa.images import Images
from fastgcn.hsa.launcher import Launcher
from fastgcn.hsa.locks import Locks
from fastgcn.hsa.process import Process
from fastgcn.hsa.protocol import SIGNAL_COUNT, SIGNALS_OFFSET, SPIN_NS, Call, Control, Greeting
from fastgcn.hsa.queries import Queries
from fastgcn.hsa.queues import Queues
from fastgcn.hsa.routines import Routines
from fastgcn.hsa.settings import Settings
from fastgcn.hsa.topology import Topology
from fastgcn.hsa.unemulated import UNEMULATED
from fastgcn.hsa.window import Window
from fastgcn.memory.allocations import Memory
from fastgcn.programs.report import Report
from fastgcn.scheduler.pool import available_cores

if TYPE_CHECKING:
    from fastgcn.cases.capturing.capture import Capture

_SERVICES = Queries, Allocations, Executables, Failures, Queues, Images


@cache
def forwarded_calls() -> list[Signature]:
    """By their numbers."""
    served = [signature for service in _SERVICES for signature in signatures_of(service)]
    return served + [Signature(name, (), False) for name in UNEMULATED]


def _capture(settings: Settings, locks: Locks, report: Report) -> "Capture | None":
    if not settings.capture:
        return None
    from fastgcn.cases.capturing.capture import Capture

    return Capture(settings.capture, report.captures, locks)


class Session:
    def __init__(self, line: socket.socket, pid: int, settings: Settings, routines: Routines) -> None:
        """Takes the process's greeting. Raises ConnectionError if it has gone."""
        message, files, _, _ = socket.recv_fds(line, ctypes.sizeof(Greeting), 3)
        if not message:
            raise ConnectionError
        greeting, (window_file, memory_file, orders) = Greeting.from_buffer_copy(message), files
        process = Process(pid, memory_file, socket.socket(fileno=orders))
        window, memory = Window(window_file, greeting.window, greeting.window_bytes), Memory()
        Control.from_address(greeting.window).spin_ns = SPIN_NS * (available_cores() > 1)
        signal_bytes = SIGNAL_COUNT * ctypes.sizeof(Signal)
        memory.map_at_host(greeting.window + SIGNALS_OFFSET, signal_bytes, label="the runtime's signals")

        gpus = [Agent(settings.device) for _ in range(settings.gpus)]
        for gpu in gpus:
            gpu.memory = memory
            gpu.model = gpu.model._replace(compute_units=settings.compute_units or gpu.model.compute_units)
        visible = process.read_text(greeting.visible_devices) if greeting.visible_devices else None
        topology, report = Topology(settings.device, gpus, visible), Report()
        locks = Locks(process, window, memory, routines)
        allocations = Allocations(topology, process, window, memory, locks)
        executables = Executables(topology, process, window, memory, locks)
        failures = Failures(process, window, allocations, report)
        capture = _capture(settings, locks, report)
        blits = Blits(process, memory, locks)
        launcher = partial(
            Launcher, executables=executables, blits=blits, settings=settings, report=report, capture=capture
        )
        queues = Queues(topology, process, window, failures, routines, launcher)
        images = Images(topology, process, window, memory, locks)
        services = Queries(topology, process), allocations, executables, failures, queues, images
        self._methods = {
            each.name: getattr(service, each.name)
            for each in forwarded_calls()
            for service in services
            if hasattr(service, each.name)
        }
        self._line, self._process, self._failures, self._queues = line, process, failures, queues
        self._report = report

    def serve(self) -> Report:
        call, status = Call(), int(Status.SUCCESS)  # the first answer is to the greeting
        with suppress(ConnectionError):
            while self._line.send(u32(status)) and self._line.recv_into(call):
                status = self._answer(forwarded_calls()[call.number], call.arguments[:])
        self._queues.harvest()
        return self._report

    def _answer(self, signature: Signature, arguments: list[int]) -> int:
        name, count = signature.name, len(signature.widths)
        try:
            if name not in self._methods:
                raise Refusal(Status.ERROR, "this call is not emulated")
            if signature.has_result and not arguments[count]:
                raise Refusal
            result = self._methods[name](*arguments[:count])
            if signature.has_result:
                self._process.write(arguments[count], result)
        except Refusal as refusal:
            if refusal.reason:
                self._failures.tell_of_refusal(f"{name} fails: {refusal.reason}")
            return refusal.status
        return Status.SUCCESS
