"""Says what the wavefronts of a launch that deadlocked or timed out were doing."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from fastgcn.device.dispatch import Dispatch
from fastgcn.device.faults import NEEDS_COOPERATIVE, position
from fastgcn.device.lane_locks import contended_lock, short_loops
from fastgcn.device.plan import Plan
from fastgcn.errors import Deadlock, Timeout
from fastgcn.machine.keys import address_of
from fastgcn.machine.layouts import Group, Launch, Wave, WaveState
from fastgcn.machine.registers import Register
from fastgcn.machine.sync import (
    COUNTER_SHIFT,
    KIND_MASK,
    ORDERED_COUNTERS,
    RESOURCES,
    TARGET_SHIFT,
    Request,
    Resource,
    Sync,
)
from fastgcn.native.code_loader import TRANSLATION
from fastgcn.scheduler.snapshot import queued_waves, resident_waves
from fastgcn.semantics.machine_code import MachineCode
from fastgcn.semantics.memory.wave_sync import INSTRUCTION_BYTES

_PLACES_SHOWN, _WAVES_NAMED = 8, 3


class _Place(NamedTuple):
    doing: str
    address: int
    reason: str = ""


def deadlock_error(dispatch: Dispatch, launch: Launch) -> Deadlock:
    return Deadlock(_report("is deadlocked: every resident wavefront waits", dispatch, launch))


def timeout_error(dispatch: Dispatch, launch: Launch, seconds: float) -> Timeout:
    return Timeout(_report(f"ran past its timeout of {seconds:g} s", dispatch, launch))


def _report(problem: str, dispatch: Dispatch, launch: Launch) -> str:
    progress = f"{launch.finished:,} of {launch.groups:,} workgroups finished"
    heading = f"kernel {dispatch.program.info.name} {problem}, with {progress}"
    return "\n".join(
        [
            heading,
            *_places(dispatch, launch),
            *_lane_lock(dispatch, launch),
            *_residency(launch, dispatch.plan),
        ]
    )


def _places(dispatch: Dispatch, launch: Launch) -> Iterator[str]:
    reasons = _Reasons(launch)
    names: dict[_Place, list[str]] = defaultdict(list)
    for group, number, wave in resident_waves(launch):
        if wave.instructions and wave.state != WaveState.DONE:
            names[_place_of(wave, reasons)].append(_name(group, number))
    # Those at `s_barrier` only wait for the others, so they come last.
    places = sorted(names, key=lambda place: ("barrier" in place.doing, -len(names[place])))
    for place in places[:_PLACES_SHOWN]:
        waves = names[place]
        more = f"; and {len(waves) - _WAVES_NAMED:,} more" if len(waves) > _WAVES_NAMED else ""
        yield f"  {len(waves):,} wavefront(s) {place.doing} {dispatch.program.describe(place.address)}"
        if place.reason:
            yield f"    {place.reason}"
        yield f"    {'; '.join(waves[:_WAVES_NAMED])}{more}"
    if rest := places[_PLACES_SHOWN:]:
        yield f"  {sum(len(names[place]) for place in rest):,} wavefront(s) at {len(rest):,} other place(s)"


def _lane_lock(dispatch: Dispatch, launch: Launch) -> Iterator[str]:
    program = dispatch.program
    if not isinstance(program.code, MachineCode):
        return
    with TRANSLATION:
        loops = list(short_loops(program.code.instructions_from(())))
    for group, number, wave in resident_waves(launch):
        if wave.state == WaveState.READY and (poll := contended_lock(wave, loops)):
            place = program.describe(poll.address)
            yield f"  the lanes of {_name(group, number)} contend for a lock at {place}"
            yield "    they run in step, so the lane that gets it cannot free it while the others spin"
            yield "    mend: let one lane take the lock for its wavefront, or have the lanes take turns"
            return


def _name(group: Group, number: int) -> str:
    return f"workgroup {position(group)}, wavefront {number}"


def _place_of(wave: Wave, reasons: "_Reasons") -> _Place:
    address = address_of(wave.key)
    if wave.state == WaveState.WAITING:
        return _Place("waiting at", address - INSTRUCTION_BYTES, reasons.of(wave))
    return _Place("running at" if wave.state == WaveState.READY else "waiting at the barrier before", address)


class _Reasons:
    """Why a request has not been granted."""

    def __init__(self, launch: Launch) -> None:
        self._launch = launch
        self._by_resource: dict[int, str] = {}

    def of(self, wave: Wave) -> str:
        sync, request = Sync.from_address(self._launch.sync), wave.scalars[Register.REQUEST + 1]  # type: ignore[arg-type]
        if request & KIND_MASK >= Request.ORDERED_ADD:
            counter = (request >> COUNTER_SHIFT) % ORDERED_COUNTERS
            group, number = divmod(sync.turns[counter], self._launch.group_waves)
            return (
                f"on ordered counter {counter}, which wavefront {number} of workgroup number {group:,} "
                "has not released"
            )
        number = (sync.base + (request >> TARGET_SHIFT)) % RESOURCES
        if number not in self._by_resource:
            based = f" (with the device's base of {sync.base})" if sync.base else ""
            self._by_resource[number] = (
                f"on GWS resource {number}{based}{self._counts(sync.resources[number])}"
            )
        return self._by_resource[number]

    def _counts(self, resource: Resource) -> str:
        waiting = len(queued_waves(resource))
        if not waiting:
            return ""
        if resource.is_barrier and resource.awaits_init:
            return f", a barrier that was never armed; {NEEDS_COOPERATIVE}"
        if not resource.is_barrier:
            return (
                f", a semaphore at 0: expected {resource.released + waiting:,} signal(s), "
                f"{resource.released:,} arrived"
            )
        expected = waiting + resource.counter + 1
        text = f", a barrier: expected {expected:,} wavefronts, {waiting:,} arrived"
        if resource.released:
            text += f"; it has let {resource.released:,} through before"
        if expected == self._launch.groups * self._launch.group_waves + 1:
            text += "; its count must be the number of wavefronts minus one"
        return text


def _residency(launch: Launch, plan: Plan) -> Iterator[str]:
    """Only while groups wait for a slot."""
    residents = launch.max_resident
    waiting = launch.groups - launch.finished - residents
    if waiting <= 0 or launch.claimed - launch.finished < residents:
        return
    model, waves = plan.model, launch.group_waves
    yield (
        f"  the grid does not fit on {model.name}: it has {launch.groups:,} workgroups "
        f"({launch.groups * waves:,} wavefronts), and only {residents:,} ({residents * waves:,} wavefronts) "
        f"can be resident, so {waiting:,} cannot start until others end"
    )
    yield f"    {plan.residency}"
