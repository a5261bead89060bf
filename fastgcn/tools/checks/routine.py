"""The routine that every probe calls."""

from fastgcn.machine.keys import STOP_SHIFT
from fastgcn.machine.layouts import Wave, Worker
from fastgcn.machine.memory import Space
from fastgcn.machine.registers import VECTOR, Register
from fastgcn.machine.structs import size_of
from fastgcn.native.compiler import inlined, native
from fastgcn.native.primitives import lowest_bit, zero_bytes
from fastgcn.native.references import address, viewer
from fastgcn.scheduler.native.groups import wave_of
from fastgcn.tools.checks.accesses import check_access
from fastgcn.tools.checks.layouts import (
    ADDRESS_BITS,
    ADDRESS_SHIFT,
    CODE_MASK,
    DETAIL_SHIFT,
    HISTORY_BYTES,
    WAVE_BITS,
    CheckState,
    Event,
    Footprint,
    GroupCheck,
    Queue,
    RegisterCheck,
    Rule,
    WaveCheck,
)
from fastgcn.tools.checks.log import report, tally
from fastgcn.tools.checks.race.history import place_history
from fastgcn.tools.checks.sync import resume_wave, stop_wave
from fastgcn.tools.checks.uninit.definedness import (
    blame_indexed,
    fill_with_ones,
    find_blame,
    report_lanes,
    undefine_registers,
)
from fastgcn.tools.checks.waitcnt.counters import (
    before_instruction,
    before_read,
    before_write,
    issue,
    wait_for_counts,
)

_WAVE_BYTES, _REGISTER_BYTES, _GROUP_BYTES = size_of(WaveCheck), size_of(RegisterCheck), size_of(GroupCheck)
as_wave_check, as_group_check, as_footprint = map(viewer, (WaveCheck, GroupCheck, Footprint))


@inlined
def start_checking(worker: Worker, wave: Wave, state: CheckState) -> None:
    launch, started, number = worker.launch, 0, 0
    while number < worker.group.waves:
        started |= wave_of(launch, worker.group, number).scalars[Register.IS_CHECKED]
        number += 1
    wave.scalars[Register.IS_CHECKED] = 1
    if not started:
        zero_bytes(address(state.group), _GROUP_BYTES)
        fill_with_ones(address(state.group.undefined), launch.lds_bytes)
        zero_bytes(state.windows[Space.LDS].writes, launch.lds_bytes // 4 * HISTORY_BYTES)
    zero_bytes(address(state.wave), _WAVE_BYTES + (VECTOR + state.rows) * _REGISTER_BYTES)
    if state.finds_undefined:
        undefine_registers(state, wave, launch.id_rows)


@native
def enter_block(worker: Worker, wave: Wave, state: CheckState) -> None:
    launch, group = worker.launch, worker.group
    state.worker, state.me = worker, group.index << WAVE_BITS | group.cursor
    here = state.wave = as_wave_check(address(wave) + state.wave_offset)
    state.group = as_group_check(address(group) + state.group_offset)
    lds_history = address(state.group.undefined) + launch.lds_bytes
    place_history(state.windows[Space.LDS], lds_history, launch.lds_bytes // 4)
    if not wave.scalars[Register.IS_CHECKED]:
        start_checking(worker, wave, state)
    here.load_blame = 0
    resume_wave(launch, state)
    if state.logs_edges and not here.is_cut:
        tally(state, Rule.EDGE, here.block << ADDRESS_BITS | state.at)
        here.block = state.at + 1


@native
def answer_probe(worker: Worker, wave: Wave, state: CheckState, code: int, a: int, b: int, c: int) -> None:
    event, detail = code & (1 << ADDRESS_SHIFT) - 1, code >> DETAIL_SHIFT
    state.at = code >> ADDRESS_SHIFT & CODE_MASK
    if event == Event.STEP:
        footprint = state.wave.footprint = as_footprint(state.footprints + detail)
        state.serial += 1
        before_instruction(state, footprint)
        if state.finds_undefined:
            find_blame(state, wave, footprint)
    elif event == Event.UNDEFINED:
        report_lanes(state, detail, a)
    elif event == Event.ACCESS:
        check_access(worker, wave, state, detail, a, b, c)
    elif event == Event.ISSUE:
        issue(state, state.wave.footprint)
    elif event == Event.ENTER:
        enter_block(worker, wave, state)
    elif event == Event.LEAVE:
        state.wave.is_cut = detail
        stop_wave(worker, wave, state, a >> STOP_SHIFT)
    elif event == Event.WAIT:
        wait_for_counts(state, detail)
    elif event == Event.INDEXED:
        if detail:
            before_write(state, a, Queue.NONE)
        else:
            before_read(state, a)
        blame_indexed(state, wave, a, detail)
    elif a:
        report(state, detail, state.at, -1, lowest_bit(a) if a != -1 else -1, 0, b)
