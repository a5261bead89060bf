"""The routine that every probe calls."""

from fastgcn.machine.keys import STOP_SHIFT
from fastgcn.machine.layouts import Wave, Worker
from fastgcn.native.compiler import inlined, native
from fastgcn.native.primitives import lowest_bit
from fastgcn.native.references import address, viewer
from fastgcn.tools.checks.accesses import check_access
from fastgcn.tools.checks.layouts import (
    ADDRESS_SHIFT,
    CODE_MASK,
    DETAIL_SHIFT,
    WAVE_BITS,
    CheckState,
    Event,
    Footprint,
    GroupCheck,
    Queue,
    WaveCheck,
)
from fastgcn.tools.checks.log import report
from fastgcn.tools.checks.sync import enter_block, leave_block
from fastgcn.tools.checks.uninit.definedness import (
    active_lanes,
    blame_if_undefined,
    find_blame,
    pass_blame,
    report_lanes,
)
from fastgcn.tools.checks.waitcnt.counters import (
    before_instruction,
    before_read,
    before_write,
    issue,
    wait_for_counts,
)

as_wave_check, as_group_check, as_footprint = map(viewer, (WaveCheck, GroupCheck, Footprint))


@inlined
def touch_indexed(state: CheckState, wave: Wave, register: int, writes: int) -> None:
    if writes:
        before_write(state, register, Queue.NONE)
        if state.wave.blame:
            state.wave.registers[register].origin = state.wave.blame
    else:
        before_read(state, register)
        if state.finds_undefined and not state.wave.blame:
            blame_if_undefined(state, wave, register, active_lanes(wave))
            if state.wave.blame:
                pass_blame(state)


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
        state.wave = as_wave_check(address(wave) + state.wave_offset)
        state.group = as_group_check(address(worker.group) + state.group_offset)
        state.worker = worker
        state.me = worker.group.index << WAVE_BITS | worker.group.cursor
        enter_block(worker, wave, state)
    elif event == Event.LEAVE:
        state.wave.is_cut = detail
        leave_block(worker, wave, state, a >> STOP_SHIFT)
    elif event == Event.WAIT:
        wait_for_counts(state, detail)
    elif event == Event.INDEXED:
        touch_indexed(state, wave, a, detail)
    elif a:
        report(state, detail, state.at, -1, lowest_bit(a) if a != -1 else -1, 0, b)
