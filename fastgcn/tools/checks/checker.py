"""Sets a launch up for checking, and collects its findings."""

from operator import attrgetter

from fastgcn.device.completion import Completion
from fastgcn.device.instruments import Instrument
from fastgcn.device.plan import initial_scalars
from fastgcn.errors import Error
from fastgcn.machine.layouts import Launch
from fastgcn.machine.registers import EXEC_HALVES, SCALARS, VECTOR
from fastgcn.machine.structs import aligned, size_of
from fastgcn.memory.arrays import host_address
from fastgcn.native.code_loader import TRANSLATION
from fastgcn.scheduler.workspace import Pages
from fastgcn.tools.checks.layouts import (
    HISTORY_BYTES,
    MAX_RECORDS,
    CheckState,
    GroupCheck,
    History,
    RegisterCheck,
    WaveCheck,
    wave_check_offset,
)
from fastgcn.tools.checks.overruns import overruns_of
from fastgcn.tools.checks.reporting import Reporter
from fastgcn.tools.checks.rewriter import CheckRewriter, ShadowingRewriter
from fastgcn.tools.checks.waitcnt.queues import saturation
from fastgcn.tools.routines import attach_routine

_SPARE_ALLOCATIONS, _SPARE_BYTES = 1 << 14, 1 << 28  # for the windows, and what is mapped while it runs


class Checker(Instrument):
    def __init__(self, checks: frozenset[str]) -> None:
        self._checks = checks
        self.rewriter = ShadowingRewriter if "uninit" in checks else CheckRewriter

    def attach(self, run: Completion) -> None:
        launch, program, checks = run.launch, run.dispatch.program, self._checks
        rewriter, target = run.rewriters[self.rewriter], program.image.code.target
        launch.threads = 1  # races are found by the times of their accesses
        if run.engine == "auto":
            run.engine = "interpreter"  # the routine takes most of the time, so compiling seldom pays
        (state,) = attach_routine(run, rewriter.slot, "checks.routine.answer_probe", CheckState)
        self._state, state.footprints, state.rows = state, rewriter.footprints.address, launch.vector_rows
        state.finds_races, state.logs_edges = "race" in checks or "sync" in checks, "hazard" in checks
        state.finds_undefined = run.follows_undefined = "uninit" in checks
        for queue, count in saturation(target).items():
            state.no_wait[queue] = count
        for register in set(range(SCALARS)).difference(initial_scalars(program.info, target), EXEC_HALVES):
            state.undefined[register] = 0xFFFFFFFF
        if run.simds:  # their shadow outlives the launch
            self._shared_shadow = run.simds.undefined_bits()
            state.shared_shadow = host_address(self._shared_shadow)
        self._make_room(launch)
        if state.finds_races:
            self._reserve_histories(run)

    def _make_room(self, launch: Launch) -> None:
        """Each wavefront and each group gets its shadows next to its own state."""
        state = self._state
        state.wave_offset = wave_check_offset(state.rows)
        check_bytes = size_of(WaveCheck) + (VECTOR + state.rows) * size_of(RegisterCheck)
        launch.scratch_offset = aligned(state.wave_offset + check_bytes)
        state.scratch_shadow_offset = launch.scratch_offset + launch.scratch_bytes
        launch.wave_bytes = state.scratch_shadow_offset + launch.scratch_bytes
        state.group_offset = launch.waves_offset + launch.group_waves * launch.wave_bytes
        lds_shadows = launch.lds_bytes + launch.lds_bytes // 4 * HISTORY_BYTES
        state.direct_loads_offset = size_of(GroupCheck) + lds_shadows
        launch.group_bytes = aligned(state.group_offset + state.direct_loads_offset + 2 * launch.lds_bytes)

    def _reserve_histories(self, run: Completion) -> None:
        """An allocation gets its own when it is first touched."""
        state, slots = self._state, 1 << (2 * run.table.count + _SPARE_ALLOCATIONS).bit_length()
        own_bytes = sum(each.write_end - each.write_start for each in run.own_mappings)
        dwords = (run.table.writable_bytes + own_bytes + _SPARE_BYTES) // 4 + 2 * slots
        self._histories = pages = Pages(slots * size_of(History) + dwords * HISTORY_BYTES, sparse=True)
        state.histories, state.history_mask, state.free_histories = pages.address, slots - 1, slots // 2
        state.history_room = pages.address + slots * size_of(History)
        state.history_end = pages.address + pages.size

    def finish(self, run: Completion) -> None:
        state, kernel = self._state, run.dispatch.program.info.name
        if state.records == MAX_RECORDS:
            raise Error(f"{kernel} has more than {MAX_RECORDS:,} findings and branches; the log is full")
        if state.free_histories < 0:
            raise Error(f"too much memory was mapped while {kernel} ran for its races to be checked")
        with TRANSLATION:
            reporter = Reporter(run.dispatch, run.rewriters[self.rewriter])
            run.result.findings += reporter.findings(state.log[: state.records], self._checks)
        if "bounds" in self._checks:
            run.result.findings = sorted([*run.result.findings, *overruns_of(run)], key=attrgetter("address"))
