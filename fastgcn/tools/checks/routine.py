"""The routine that every probe calls."""

from fastgcn.machine.keys import STOP_SHIFT
from fastgcn.machine.layouts import Group, Wave, Worker
from fastgcn.machine.memory import WINDOWS, Aperture, Space
from fastgcn.machine.registers import SCALARS, VECTOR
from fastgcn.machine.structs import size_of
from fastgcn.memory.rows import lanes_in
from fastgcn.native.compiler import inlined, native
from fastgcn.native.primitives import lowest_bit, zero_bytes
from fastgcn.native.references import address
from fastgcn.scheduler.native.groups import as_group, wave_of
from fastgcn.tools.checks.bounds import check_bounds
from fastgcn.tools.checks.layouts import (
    ADDRESS_BITS,
    ADDRESS_SHIFT,
    CODE_MASK,
    DETAIL_SHIFT,
    EVENT_MASK,
    SIZE_SHIFT,
    TOUCH_SHIFT,
    WAVE_BITS,
    CheckState,
    Event,
    GroupCheck,
    Queue,
    RegisterCheck,
    Rule,
    WaveCheck,
)
from fastgcn.tools.checks.log import report, tally
from fastgcn.tools.checks.race.accesses import after_access, after_reads, before_access, note_choice
from fastgcn.tools.checks.race.ordering import control_cache
from fastgcn.tools.checks.race.starting import locate_order, start_order
from fastgcn.tools.checks.sync import resume_wave, stop_wave
from fastgcn.tools.checks.uninit.definedness import (
    fill_with_ones,
    move_shadows,
    report_undefined,
    undefine_registers,
)
from fastgcn.tools.checks.views import as_footprint, as_group_check, as_wave_check
from fastgcn.tools.checks.waitcnt.counters import (
    apply_batch,
    before_instruction,
    before_read,
    before_write,
    issue,
    note_lds_access,
    wait_for_counts,
)

_WAVE_BYTES, _REGISTER_BYTES, _GROUP_BYTES = size_of(WaveCheck), size_of(RegisterCheck), size_of(GroupCheck)


@native
def start_checking(worker: Worker, state: CheckState, group: Group) -> None:
    launch, number = worker.launch, 0
    zero_bytes(address(group) + state.group_offset, _GROUP_BYTES)
    if state.finds_races:
        start_order(state, launch, group)
    if state.finds_undefined:
        fill_with_ones(address(group) + launch.lds_offset + launch.lds_bytes, launch.lds_bytes)
    while number < group.waves:
        wave = wave_of(launch, group, number)
        here = as_wave_check(address(wave) + state.wave_offset)
        zero_bytes(address(here), _WAVE_BYTES)
        if state.finds_early_uses:
            zero_bytes(address(here.registers), SCALARS * _REGISTER_BYTES)
            zero_bytes(address(here.registers[VECTOR]), state.rows * _REGISTER_BYTES)
        undefine_registers(state, wave)
        number += 1


@inlined
def locate_probe(worker: Worker, wave: Wave, state: CheckState, code: int) -> None:
    group = worker.group
    state.worker, state.me = worker, group.index << WAVE_BITS | group.cursor
    state.at = code >> ADDRESS_SHIFT & CODE_MASK
    state.serial = wave.instructions
    state.wave = as_wave_check(address(wave) + state.wave_offset)
    state.group = as_group_check(address(group) + state.group_offset)
    if state.finds_races:
        locate_order(state)
        resume_wave(state)


@inlined
def enter_block(state: CheckState) -> None:
    here = state.wave
    if not here.is_cut:
        tally(state, Rule.EDGE, here.block << ADDRESS_BITS | state.at)
        here.block = state.at + 1
    here.is_cut = 0


@native
def answer_access(worker: Worker, state: CheckState, detail: int, base: int, mask: int, site: int) -> None:
    space, touch = detail & 7, detail >> TOUCH_SHIFT & 7
    if space < WINDOWS:
        check_bounds(state, space, touch, detail >> SIZE_SHIFT & 0xFF, base, mask)
    if space == Space.LDS and state.finds_early_uses:
        note_lds_access(state.wave, touch, mask)
    elif space == Space.FLAT:
        note_lds_access(state.wave, touch, mask & lanes_in(worker, base, Aperture.LDS))
    if site:
        before_access(state, site, base, mask)


@native
def answer_event(worker: Worker, wave: Wave, state: CheckState, code: int, a: int, b: int, c: int) -> None:
    event, detail = code & EVENT_MASK, code >> DETAIL_SHIFT
    if event == Event.START:
        start_checking(worker, state, as_group(a))
        return
    locate_probe(worker, wave, state, code)
    if event == Event.ACCESS:
        answer_access(worker, state, detail, a, b, c)
    elif event == Event.READS:
        if b:
            after_reads(state, c, a, b)
    elif event == Event.ISSUE:
        issue(state, as_footprint(state.footprints + detail))
    elif event == Event.WAIT:
        wait_for_counts(state, detail)
    elif event == Event.STEP:
        before_instruction(state, as_footprint(state.footprints + detail))
    elif event == Event.SHADOWS:
        move_shadows(worker, wave, state, detail, a, b)
    elif event == Event.STOP:
        stop_wave(worker, wave, state, a >> STOP_SHIFT)
    elif event == Event.ACQUIRE:
        after_access(state, c, a, b)
    elif event == Event.CACHE:
        control_cache(state, detail, a)
    elif event == Event.CHOICE:
        note_choice(state.race, c, a, b)
    elif event == Event.ENTER:
        enter_block(state)
    elif event == Event.CUT:
        state.wave.is_cut = 1
    elif event == Event.INDEXED and detail:
        before_write(state, a, Queue.NONE)
    elif event == Event.INDEXED:
        before_read(state, a)
    elif event == Event.UNDEFINED and a:
        report_undefined(state, detail, a, b)
    elif a:
        report(state, detail, state.at, -1, lowest_bit(a) if a != -1 else -1, 0, b)


@native
def answer_probe(worker: Worker, wave: Wave, state: CheckState, code: int, a: int, b: int, c: int) -> None:
    if code & EVENT_MASK == Event.BATCH:
        apply_batch(as_wave_check(address(wave) + state.wave_offset), a, b)
    else:
        answer_event(worker, wave, state, code, a, b, c)
