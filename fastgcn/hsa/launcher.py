"""Turns one queue's dispatch packets into launches."""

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
from fastgcn.hsa.executables import Executables
from fastgcn.hsa.layouts import Processor
from fastgcn.hsa.report import Report, Totals
from fastgcn.hsa.settings import Settings
from fastgcn.hsa.templates import Templates
from fastgcn.tools.checks.overruns import overruns_of

if TYPE_CHECKING:
    from fastgcn.cases.capturing.capture import Capture


class Launcher:
    def __init__(
        self,
        gpu: Agent,
        is_cooperative: bool,
        executables: Executables,
        settings: Settings,
        report: Report,
        capture: "Capture | None",
    ) -> None:
        self._gpu, self._is_cooperative = gpu.with_own_gws() if is_cooperative else gpu, is_cooperative
        self._executables, self._settings, self._report, self._capture = (
            executables,
            settings,
            report,
            capture,
        )
        self.queue, self.templates = Queue(), Templates(report)
        self.running: Completion | None = None

    def launch(self, state: Processor, has_begun: bool) -> None:
        """Run the packet in hand to its end, and leave a template for the next like it."""
        started, template = time.perf_counter(), cast(int, state.template)
        unseen_work = self.templates.harvest(template)
        if (dispatch := self._dispatch(state.packet)) is None:
            return
        options, instruments = self._settings.options, self._instruments(dispatch)
        if dispatch.program.info.is_of_runtime:  # they are not the user's to mend
            options, instruments = options._replace(seed=None, timeout=None), []
        if self._capture:
            instruments += self._capture.instruments_for(dispatch.program.info)
        if has_begun:
            started -= (time.monotonic_ns() - state.started) / 1e9
            run = self.queue.take_over(dispatch, options, state.launch[0], state.status, started)
        else:
            run = self.queue.submit(dispatch, options, instruments, started)
        run.credit(*unseen_work)
        self._finish(run, state)
        if not (instruments or run.services):
            self.templates.fill(template, dispatch, self.queue.prepared(dispatch, options))

    def _finish(self, run: Completion, state: Processor) -> None:
        self.running = run
        if state.stopping:
            run.abandon(InterruptedError())
        try:
            run.wait()
        finally:
            self.running, stats = None, run.result.stats
            totals = Totals(
                1, stats.wave_instructions, stats.wavefronts, stats.seconds, stats.compile_seconds
            )
            self._report.count(run.dispatch.program.info.name, totals, run.result.findings + overruns_of(run))

    def _dispatch(self, address: int) -> Dispatch | None:
        """None for an empty grid."""
        packet = DispatchPacket.from_address(address)
        if (kernel := self._executables.kernels.get(packet.kernel_object)) is None:
            raise ArgumentError(
                f"a dispatch packet names {packet.kernel_object:#x}, which is no loaded kernel"
            )
        program, geometry = Program.of(*kernel), _geometry(packet)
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

    def _instruments(self, dispatch: Dispatch) -> list[Instrument]:
        if not self._settings.checks:
            return []
        from fastgcn.tools.checks.checker import Checker

        return [Checker(self._settings.checks)]


def _geometry(packet: Any) -> Geometry:
    grid = packet.grid_size_x, packet.grid_size_y, packet.grid_size_z
    group = packet.workgroup_size_x, packet.workgroup_size_y, packet.workgroup_size_z
    return Geometry(packet.setup & 3, grid, group, (0, 0, 0))
