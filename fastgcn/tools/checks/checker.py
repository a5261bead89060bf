"""Sets a launch up for checking, and collects its findings."""

import warnings
from collections.abc import Sequence
from ctypes import addressof, memmove
from operator import attrgetter

from fastgcn.device.completion import Completion
from fastgcn.device.dispatch import Dispatch
from fastgcn.device.instruments import Instrument
from fastgcn.errors import Error, IncompleteCheck
from fastgcn.machine.layouts import Launch, register_offset
from fastgcn.machine.registers import VECTOR
from fastgcn.machine.structs import aligned, size_of
from fastgcn.memory.arrays import host_address
from fastgcn.native.code_loader import TRANSLATION
from fastgcn.tools.checks.identity import location_of
from fastgcn.tools.checks.layouts import (
    MAX_RECORDS,
    CheckState,
    GroupCheck,
    RegisterCheck,
    WaveCheck,
)
from fastgcn.tools.checks.names import STRICT
from fastgcn.tools.checks.overruns import overruns_of
from fastgcn.tools.checks.probes import ODDITIES
from fastgcn.tools.checks.race.room import RaceRoom
from fastgcn.tools.checks.records import merged
from fastgcn.tools.checks.reporting import Reporter
from fastgcn.tools.checks.rewriter import Probing
from fastgcn.tools.checks.survey import Survey
from fastgcn.tools.checks.waitcnt.queues import saturation
from fastgcn.tools.routines import attach_routine


def _make_room(launch: Launch, states: Sequence[CheckState], races: RaceRoom | None) -> None:
    """Each wavefront and each group gets its shadows next to its own state."""
    state = states[0]
    launch.waves_offset += launch.lds_bytes * state.finds_undefined
    state.wave_offset = register_offset(VECTOR + state.rows * (3 if state.finds_undefined else 1))
    register_bytes = (VECTOR + state.rows) * size_of(RegisterCheck) * state.finds_early_uses
    check_bytes = aligned(size_of(WaveCheck) + register_bytes)
    launch.scratch_offset = aligned(state.wave_offset + check_bytes + (races.wave_bytes if races else 0))
    state.scratch_shadow_offset = launch.scratch_offset + launch.scratch_bytes
    launch.wave_bytes = state.scratch_shadow_offset + launch.scratch_bytes * state.finds_undefined
    state.group_offset = launch.waves_offset + launch.group_waves * launch.wave_bytes
    launch.group_bytes = aligned(state.group_offset + size_of(GroupCheck))
    if races:
        races.attach(states, check_bytes, launch.group_bytes)
        launch.group_bytes += races.group_bytes


def _probing_for(checks: frozenset[str], dispatch: Dispatch) -> Probing:
    survey, has_lds = dispatch.program.analysis(Survey), dispatch.plan.lds_bytes > 0
    oddities = {oddity for oddity, (check, _) in ODDITIES.items() if check in checks}
    early_uses = not checks.isdisjoint(("waitcnt", "sync")) and survey.suspects(has_lds).exist
    # Only the history tells whether LDS is used while it is in flight.
    races = not checks.isdisjoint(("race", "sync")) or (
        early_uses and has_lds and survey.suspects(has_lds).involve_lds
    )
    return Probing(
        early_uses=early_uses,
        edges="hazard" in checks and survey.has_hazards(STRICT in checks),
        races=races,
        unshared=survey.pointers.unshared(dispatch) if races else frozenset(),
        bounds="bounds" in checks,
        undefined="uninit" in checks,
        oddities=frozenset(oddities and oddities & survey.oddities),
        has_lds=has_lds,
        has_scratch=dispatch.plan.scratch_bytes > 0,
    )


class Checker(Instrument):
    """If its checks can find nothing on any path, the launch runs as an unchecked one does."""

    def __init__(self, checks: frozenset[str]) -> None:
        self._checks = checks

    def prepare(self, dispatch: Dispatch) -> None:
        probing = _probing_for(self._checks, dispatch)
        self.rewriter = self._probing = probing if probing.is_needed else None

    def attach(self, run: Completion) -> None:
        if not (probing := self._probing):
            return
        launch, rewriter = run.launch, run.rewriters[probing]
        launch.announces_groups, run.follows_undefined = 1, probing.undefined
        self._states = attach_routine(run, rewriter.slot, "checks.routine.answer_probe", CheckState)
        state = self._states[0]
        state.footprints, state.rows = rewriter.footprints.address, launch.vector_rows
        state.finds_early_uses, state.finds_races = probing.early_uses, probing.races
        for queue, count in saturation(run.dispatch.program.image.code.target).items():
            state.no_wait[queue] = count
        if rewriter.shadows:
            state.finds_undefined, state.fills = True, host_address(rewriter.shadows.fills)
            state.end_of_fills = state.fills + rewriter.shadows.fills.nbytes
        if run.simds:  # their shadow outlives the launch
            self._shared_shadow = run.simds.undefined_bits()
            state.shared_shadow = host_address(self._shared_shadow)
        with TRANSLATION:
            self._races = RaceRoom(run, rewriter.touches) if rewriter.touches else None
        _make_room(launch, self._states, self._races)
        for other in self._states[1:]:
            memmove(addressof(other), addressof(state), CheckState.layout["wave"].offset)

    def finish(self, run: Completion) -> None:
        if not self.rewriter:
            return
        states, kernel = self._states, run.dispatch.program.info.name
        if records := [state.log[number] for state in states for number in range(state.records)]:
            with TRANSLATION:
                rewriter = run.rewriters[self.rewriter]
                log = merged(records, rewriter)
                run.result.findings += Reporter(run.dispatch, rewriter.survey, self._races).findings(
                    log, self._checks
                )
        if "bounds" in self._checks:
            run.result.findings = sorted([*run.result.findings, *overruns_of(run)], key=attrgetter("address"))
        if any(state.records == MAX_RECORDS for state in states):
            raise Error(f"{kernel} has more than {MAX_RECORDS:,} findings and branches; the log is full")
        if self._races:
            self._races.require_complete()
        if self._races and "race" in self._checks and (doubts := self._races.doubts()):
            with TRANSLATION:
                place = location_of(run.dispatch.program, "at", doubts[0])
            warnings.warn(
                f"{kernel} is too large for `race` to keep all of its history, so a race {place} or after it "
                "may have been missed; check a smaller launch too",
                IncompleteCheck,
                stacklevel=1,
            )
