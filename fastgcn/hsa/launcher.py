"""Turns one queue's dispatch packets into launches."""

import ctypes
import math
import time
from typing import TYPE_CHECKING, Any, cast

from fastgcn.device.agent import Agent
from fastgcn.device.completion import Completion
from fastgcn.device.dispatch import Dispatch
from fastgcn.device.geometry import MAX_GROUP_ITEMS, Geometry
from fastgcn.device.instruments import Instrument
from fastgcn.device.program import Program
from fastgcn.device.queue import Queue
from fastgcn.errors import ArgumentError
from fastgcn.hsa.abi import DispatchPacket
from fastgcn.hsa.blits import Blits
from fastgcn.hsa.executables import Executables
from fastgcn.hsa.layouts import Processor
from fastgcn.hsa.settings import Settings
from fastgcn.hsa.templates import Templates
from fastgcn.programs.report import Report, Totals
from fastgcn.tools.checks.overruns import overruns_of

if TYPE_CHECKING:
    from fastgcn.cases.capturing.capture import Capture


class Launcher:
    def __init__(
        self,
        gpu: Agent,
        is_cooperative: bool,
        executables: Executables,
        blits: Blits,
        settings: Settings,
        report: Report,
        capture: "Capture | None",
    ) -> None:
        self._gpu, self._is_cooperative = gpu.with_own_gws() if is_cooperative else gpu, is_cooperative
        self._executables, self._blits, self._settings = executables, blits, settings
        self._report, self._capture = report, capture
        self.queue, self.templates = Queue(), Templates(report)
        self.running: Completion | None = None

    def launch(self, state: Processor, has_begun: bool) -> None:
        """Run the packet in hand to its end, and leave a template for the next like it."""
        started, template = time.perf_counter(), cast(int, state.template)
        unseen_work, packet = self.templates.harvest(template), DispatchPacket.from_address(state.packet)
        program, options = self._program(packet.kernel_object), self._settings.options
        if program.info.is_of_runtime:
            return self._launch_for_runtime(program, packet, state, started)
        if (dispatch := self._dispatch(program, packet)) is None:
            return
        if has_begun:
            started -= (time.monotonic_ns() - state.started) / 1e9
            run = self.queue.take_over(dispatch, options, state.launch[0], state.status, started)
        else:
            run = self.queue.submit(dispatch, options, self._instruments(program), started)
        run.credit(*unseen_work)
        self._finish(run, state)
        if not run.services:  # instruments count as such
            self.templates.fill(template, dispatch, self.queue.prepared(dispatch, options))

    def _launch_for_runtime(self, program: Program, packet: Any, state: Processor, started: float) -> None:
        """Its own kernels are not the user's to mend, so they get no checks, seed or timeout."""
        if self._blits.run(program.info, packet.kernarg_address):
            self._report.count(program.info.name, Totals(1, seconds=time.perf_counter() - started))
        elif dispatch := self._dispatch(program, packet):
            options = self._settings.options._replace(seed=None, timeout=None, matrix_sums="exact")
            self._finish(self.queue.submit(dispatch, options, (), started), state)

    def _finish(self, run: Completion, state: Processor) -> None:
        self.running = run
        if state.stopping:
            run.abandon(InterruptedError())
        try:
            run.wait()
        finally:
            self.running, totals = None, Totals.of(run.result.stats)
            self._report.count(run.dispatch.program.info.name, totals, run.result.findings + overruns_of(run))

    def _program(self, kernel_object: int) -> Program:
        if (kernel := self._executables.kernels.get(kernel_object)) is None:
            raise ArgumentError(f"a dispatch packet names {kernel_object:#x}, which is no loaded kernel")
        return Program.of(*kernel)

    def _dispatch(self, program: Program, packet: Any) -> Dispatch | None:
        """None for an empty grid."""
        geometry, address = _geometry(packet), ctypes.addressof(packet)
        if not 1 <= math.prod(geometry.group_size) <= MAX_GROUP_ITEMS:
            raise ArgumentError(
                f"{program.info.name} was dispatched with workgroups of {geometry.group_size}"
            )
        if 0 in geometry.global_size:
            return None
        sizes = packet.group_segment_size, packet.private_segment_size
        cooperative = self._is_cooperative and not program.info.is_of_runtime  # HIP also copies in that queue
        arguments = packet.kernarg_address
        return Dispatch(
            program, geometry, arguments, *sizes, device=self._gpu, cooperative=cooperative, packet=address
        )

    def _instruments(self, program: Program) -> list[Instrument]:
        capturing = self._capture.instruments_for(program.info) if self._capture else []
        if not self._settings.checks:
            return capturing
        from fastgcn.tools.checks.checker import Checker

        return [Checker(self._settings.checks), *capturing]


def _geometry(packet: Any) -> Geometry:
    grid = packet.grid_size_x, packet.grid_size_y, packet.grid_size_z
    group = packet.workgroup_size_x, packet.workgroup_size_y, packet.workgroup_size_z
    return Geometry(packet.setup & 3, grid, group, (0, 0, 0))
