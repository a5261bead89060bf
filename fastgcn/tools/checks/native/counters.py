"""vmcnt, expcnt and lgkmcnt: what is still in flight, for all that the program has waited for.

Where a queue keeps its order, an operation with k later ones behind it is done once the counter is down
to k, whatever else shares that counter. In any other queue it takes a count of zero.
"""

from fastgcn.native.compiler import inlined, native
from fastgcn.native.primitives import larger, smaller
from fastgcn.tools.checks.layouts import QUEUE_BITS, Note, Queue, Rule, Trait, Watch, WaveWatch
from fastgcn.tools.checks.native.log import report

_QUEUE_MASK = (1 << QUEUE_BITS) - 1


@inlined
def in_flight(wave: WaveWatch, ticket: int) -> int:
    return 1 if ticket >> QUEUE_BITS > wave.done[ticket & _QUEUE_MASK] else 0


@native
def report_early(watch: Watch, rule: int, ticket: int, other_at: int, subject: int) -> None:
    """The detail is the weakest wait that would do. It is then taken as made, so one slip is one finding."""
    wave, queue, number = watch.wave, ticket & _QUEUE_MASK, ticket >> QUEUE_BITS
    count = wave.issued[queue] - number if queue < Queue.SCALAR else 0
    record = report(watch, rule, other_at, -1, -1, subject, count << QUEUE_BITS | queue)
    record.detail = smaller(record.detail, count << QUEUE_BITS | queue)
    vm = count if queue == Queue.VECTOR or queue == Queue.FLAT_LDS else 0xFF
    exp = count if queue == Queue.STORE_DATA or queue == Queue.GDS_DATA else 0xFF
    wait_for_counts(watch, vm | exp << 8 | (count if queue != Queue.VECTOR and exp == 0xFF else 0xFF) << 16)


@inlined
def drain(wave: WaveWatch, queue: int, count: int) -> None:
    wave.done[queue] = larger(wave.done[queue], wave.issued[queue] - count)


@native
def wait_for_counts(watch: Watch, counts: int) -> None:
    wave, vm, exp, lgkm = watch.wave, counts & 0xFF, counts >> 8 & 0xFF, counts >> 16
    drain(wave, Queue.VECTOR, vm)
    drain(wave, Queue.LDS, lgkm)
    drain(wave, Queue.GDS, lgkm)
    drain(wave, Queue.STORE_DATA, exp)
    drain(wave, Queue.GDS_DATA, exp)
    if vm == 0:
        wave.flat_done[0] = wave.issued[Queue.FLAT_LDS]
    if lgkm == 0:
        wave.flat_done[1] = wave.issued[Queue.FLAT_LDS]
        drain(wave, Queue.SCALAR, 0)
    wave.done[Queue.FLAT_LDS] = larger(
        wave.done[Queue.FLAT_LDS], smaller(wave.flat_done[0], wave.flat_done[1])
    )


@inlined
def before_read(watch: Watch, register: int) -> None:
    state = watch.wave.registers[register]
    if in_flight(watch.wave, state.awaited):
        report_early(watch, Rule.EARLY_READ, state.awaited, state.loader, register)


@native
def before_write(watch: Watch, register: int, queue: int) -> None:
    """A load may follow another into the same register if their queue keeps them in order."""
    wave = watch.wave
    state = wave.registers[register]
    if in_flight(wave, state.awaited) and (queue != state.awaited & _QUEUE_MASK or queue >= Queue.SCALAR):
        report_early(watch, Rule.EARLY_OVERWRITE, state.awaited, state.loader, register)
    if in_flight(wave, state.lock) and in_flight(wave, state.lock_backstop):
        report_early(watch, Rule.DATA_OVERWRITTEN, state.lock, state.locker, register)


@inlined
def before_instruction(watch: Watch, note: Note) -> None:
    wave, position = watch.wave, 0
    wave.touched_lds = 0
    while position < note.reads:
        before_read(watch, note.registers[position])
        position += 1
    while position < note.reads + note.writes and not note.queue:
        before_write(watch, note.registers[position], Queue.NONE)
        position += 1
    if note.traits & Trait.FOLLOWS_GWS_WAIT and in_flight(wave, wave.gws):
        following, watch.at = watch.at, wave.gws_user
        report_early(watch, Rule.GWS_WITHOUT_WAIT, wave.gws, following, 0)
        watch.at = following
    if note.traits & Trait.TESTS_VCCZ and in_flight(wave, last_ticket(wave, Queue.SCALAR)):
        report_early(watch, Rule.STALE_VCCZ, last_ticket(wave, Queue.SCALAR), wave.scalar_loader, 0)


@inlined
def last_ticket(wave: WaveWatch, queue: int) -> int:
    return wave.issued[queue] << QUEUE_BITS | queue


@inlined
def take_ticket(watch: Watch, queue: int) -> int:
    """A wavefront stalls before a counter would overflow."""
    watch.wave.issued[queue] += 1
    if queue < Queue.SCALAR:
        drain(watch.wave, queue, watch.no_wait[queue])
    return last_ticket(watch.wave, queue)


@native
def issue(watch: Watch, note: Note) -> None:
    wave, queue = watch.wave, note.queue
    if queue == Queue.FLAT_LDS and not wave.touched_lds:
        queue = Queue.VECTOR
    position, locked = note.reads, note.reads + note.writes
    while position < locked:
        before_write(watch, note.registers[position], queue)
        position += 1
    ticket = take_ticket(watch, queue)
    lock = take_ticket(watch, note.lock_queue) if note.lock_queue else 0
    position = note.reads
    while position < locked + note.locks:
        state = wave.registers[note.registers[position]]
        if position < locked:
            state.awaited, state.loader = ticket, watch.at
        else:
            state.lock, state.lock_backstop, state.locker = lock, ticket, watch.at
        position += 1
    if queue == Queue.SCALAR:
        wave.scalar_loader = watch.at
    elif wave.touched_lds > 1 and queue != Queue.VECTOR:
        wave.lds_write, wave.lds_writer = ticket, watch.at


@inlined
def require_lds_written(watch: Watch) -> None:
    """lgkmcnt alone tells when a flat store's lanes in LDS are done."""
    wave, ticket = watch.wave, watch.wave.lds_write
    if ticket & _QUEUE_MASK != Queue.FLAT_LDS:
        if in_flight(wave, ticket):
            report_early(watch, Rule.UNFINISHED_LDS_WRITE, ticket, wave.lds_writer, 0)
    elif ticket >> QUEUE_BITS > wave.flat_done[1]:
        report(watch, Rule.UNFINISHED_LDS_WRITE, wave.lds_writer, -1, -1, 0, Queue.LDS)
        wave.lds_write = 0
