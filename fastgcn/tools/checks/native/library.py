"""The routine that every probe calls."""

from fastgcn.machine.keys import STOP_SHIFT
from fastgcn.machine.layouts import Wave, Worker
from fastgcn.machine.registers import ROW_BYTES
from fastgcn.native.compiler import compile_object, inlined, native
from fastgcn.native.host import host_target
from fastgcn.native.primitives import lowest_bit
from fastgcn.native.references import address, viewer
from fastgcn.tools.checks.layouts import (
    ADDRESS_SHIFT,
    CODE_MASK,
    DETAIL_SHIFT,
    WAVE_BITS,
    GroupWatch,
    Note,
    Probe,
    Queue,
    Watch,
    WaveWatch,
)
from fastgcn.tools.checks.native.accesses import watch_access
from fastgcn.tools.checks.native.counters import (
    before_instruction,
    before_read,
    before_write,
    issue,
    wait_for_counts,
)
from fastgcn.tools.checks.native.definedness import (
    active_lanes,
    blame_if_undefined,
    find_blame,
    pass_blame,
    report_lanes,
)
from fastgcn.tools.checks.native.log import report
from fastgcn.tools.checks.native.waves import enter_block, leave_block

as_watch, as_wave_watch, as_group_watch, as_note = map(viewer, (Watch, WaveWatch, GroupWatch, Note))


@inlined
def touch_indexed(watch: Watch, wave: Wave, register: int, writes: int) -> None:
    if writes:
        before_write(watch, register, Queue.NONE)
        if watch.wave.blame:
            watch.wave.registers[register].origin = watch.wave.blame
    else:
        before_read(watch, register)
        if watch.finds_undefined and not watch.wave.blame:
            blame_if_undefined(watch, wave, register, active_lanes(wave))
            if watch.wave.blame:
                pass_blame(watch)


@native
def answer_probe(worker: Worker, wave: Wave, header: int, a: int, b: int, c: int) -> None:
    watch = as_watch(worker.launch.probe_state)
    probe, detail = header & (1 << ADDRESS_SHIFT) - 1, header >> DETAIL_SHIFT
    watch.at = header >> ADDRESS_SHIFT & CODE_MASK
    if probe == Probe.STEP:
        note = watch.wave.note = as_note(watch.notes + detail)
        watch.serial += 1
        before_instruction(watch, note)
        if watch.finds_undefined:
            find_blame(watch, wave, note)
    elif probe == Probe.UNDEFINED:
        report_lanes(watch, detail, a)
    elif probe == Probe.ACCESS:
        watch_access(worker, wave, watch, detail, a, b, c)
    elif probe == Probe.ISSUE:
        issue(watch, watch.wave.note)
    elif probe == Probe.ENTER:
        watch.wave = as_wave_watch(address(wave) + watch.wave_offset)
        watch.group = as_group_watch(address(worker.group) + watch.group_offset)
        watch.staging = address(wave.vectors) + 2 * watch.rows * ROW_BYTES
        watch.me = worker.group.index << WAVE_BITS | worker.group.cursor
        enter_block(worker, wave, watch)
    elif probe == Probe.LEAVE:
        leave_block(worker, wave, watch, a >> STOP_SHIFT)
    elif probe == Probe.WAIT:
        wait_for_counts(watch, detail)
    elif probe == Probe.INDEXED:
        touch_indexed(watch, wave, a, detail)
    elif a:
        report(watch, detail, watch.at, -1, lowest_bit(a) if a != -1 else -1, 0, b)


def compile_routines() -> bytes:
    return compile_object([answer_probe], host_target(), thorough=True)
