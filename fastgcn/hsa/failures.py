"""Tells the user why a kernel or a call failed, and then shows the program what ROCm would."""

import ctypes
import sys
import threading
from typing import NamedTuple

from fastgcn import errors
from fastgcn.hsa.abi import FaultReason, GpuEvent, HardwareException, MemoryFault, Status, SystemEvent
from fastgcn.hsa.allocations import Allocations
from fastgcn.hsa.calls import Refusal
from fastgcn.hsa.process import Process
from fastgcn.hsa.protocol import Command
from fastgcn.hsa.topology import Node
from fastgcn.hsa.window import Window
from fastgcn.machine.memory import PAGE_BYTES
from fastgcn.programs.report import Failure, Report

_QUEUE_ERRORS = {
    errors.UnsupportedInstruction: Status.ERROR_ILLEGAL_INSTRUCTION,
    errors.ArgumentError: Status.ERROR_INVALID_PACKET_FORMAT,
}
_FAULT_REASONS = {
    FaultReason.PAGE_NOT_PRESENT: "Page not present or supervisor privilege",
    FaultReason.READ_ONLY: "Write access to a read-only page",
}
_GPU_HANG = _OTHER_RESET = 1
_TEXT_BYTES = 1 << 16


class QueueCallback(NamedTuple):
    function: int
    queue: int
    data: int


class Failures:
    def __init__(self, process: Process, window: Window, allocations: Allocations, report: Report) -> None:
        self._process, self._allocations, self._report = process, allocations, report
        self._handlers: list[tuple[int, int]] = []  # of system events, each with its data
        self._event, self._text = window.take(ctypes.sizeof(SystemEvent)), window.take(_TEXT_BYTES)
        self._delivering, self._printing = threading.Lock(), threading.Lock()

    def hsa_amd_register_system_event_handler(self, handler: int, data: int) -> None:
        if not handler:
            raise Refusal
        self._handlers.append((handler, data))

    def tell_of_refusal(self, message: str) -> None:
        if message not in self._report.refusals:
            self._report.refusals[message] = None
            self._tell(message)

    def deliver(self, node: Node, callback: QueueCallback, error: errors.Error) -> None:
        """From the thread of the queue that it has stopped. Most programs do not survive it."""
        lines = [str(error)]
        if isinstance(error, errors.MemoryFault) and (history := self._allocations.history_of(error.address)):
            lines.append(f"  {history}")
        with self._delivering:
            self._report.failures.append(Failure(type(error).__name__, message := "\n".join(lines)))
            self._tell(message)
            if isinstance(error, errors.MemoryFault):
                self._memory_fault(node, error)
            elif isinstance(error, errors.Timeout | errors.Deadlock):
                self._hang(node)
            else:
                self._queue_error(callback, _QUEUE_ERRORS.get(type(error), Status.ERROR_EXCEPTION))

    def _memory_fault(self, node: Node, error: errors.MemoryFault) -> None:
        page = error.address % 2**64 & -PAGE_BYTES
        reason = FaultReason.READ_ONLY if error.is_read_only else FaultReason.PAGE_NOT_PRESENT
        if not self._is_handled(GpuEvent.MEMORY_FAULT_EVENT, MemoryFault(node.handle, page, reason)):
            self._abort(
                f"Memory access fault by {_described(node)} on address {page:#x}. "
                f"Reason: {_FAULT_REASONS[reason]}."
            )

    def _hang(self, node: Node) -> None:
        details = HardwareException(node.handle, _OTHER_RESET, _GPU_HANG)
        if not self._is_handled(GpuEvent.HW_EXCEPTION_EVENT, details):
            self._abort(f"HW Exception by {_described(node)} reason :GPU Hang")

    def _queue_error(self, callback: QueueCallback, status: Status) -> None:
        if callback.function:
            self._process.order(Command.CALL_BACK, callback.function, status, callback.queue, callback.data)
        else:
            self._abort(
                f"Queue at {callback.queue:#x} inactivated due to async error: HSA_STATUS_{status.name}"
            )

    def _is_handled(self, kind: GpuEvent, details: ctypes.Structure) -> bool:
        SystemEvent.from_address(self._event).event_type = kind
        ctypes.memmove(self._event + SystemEvent.memory_fault.offset, bytes(details), ctypes.sizeof(details))
        order = self._process.order
        return Status.SUCCESS in [
            order(Command.CALL_BACK, each, self._event, data) for each, data in self._handlers
        ]

    def _abort(self, message: str) -> None:
        self._print(message)
        self._process.order(Command.ABORT)

    def _tell(self, message: str) -> None:
        """A test runner may keep the process's own output apart, and show it with the test that failed."""
        print(f"fastgcn: {message}", file=sys.stderr, flush=True)
        if not self._process.shares_standard_error():
            self._print(f"fastgcn: {message}")

    def _print(self, message: str) -> None:
        text = message.encode(errors="replace")[: _TEXT_BYTES - 1] + b"\n"
        with self._printing:
            ctypes.memmove(self._text, text, len(text))
            self._process.order(Command.PRINT, self._text, len(text))


def _described(node: Node) -> str:
    return f"GPU node-{node.number} (Agent handle: {node.handle:#x})"
