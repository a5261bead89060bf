"""vmcnt, expcnt and lgkmcnt: what is still in flight, for all that the program has waited for.

Where a queue keeps its order, an operation with k later ones behind it is done once the counter is down
to k, whatever else shares that counter. In any other queue it takes a count of zero.
"""

from fastgcn.native.compiler import inlined, native
from fastgcn.native.primitives import larger, smaller
from fastgcn.tools.checks.layouts import (
    BATCH_BITS,
    BATCHED_QUEUES,
    QUEUE_BITS,
    CheckState,
    Footprint,
    Queue,
    Rule,
    Touch,
    Trait,
    WaveCheck,
)
from fastgcn.tools.checks.log import report

_QUEUE_MASK, _BATCH_MASK = (1 << QUEUE_BITS) - 1, (1 << BATCH_BITS) - 1
_FIRST, _SECOND, _THIRD = map(int, BATCHED_QUEUES)


@inlined
def in_flight(wave: WaveCheck, ticket: int) -> int:
    return 1 if ticket >> QUEUE_BITS > wave.done[ticket & _QUEUE_MASK] else 0


@native
def report_in_flight(state: CheckState, rule: int, ticket: int, other_at: int, subject: int) -> int:
    """The detail is the weakest wait that would do, and it gives that count."""
    wave, queue, number = state.wave, ticket & _QUEUE_MASK, ticket >> QUEUE_BITS
    count = wave.issued[queue] - number if queue < Queue.SCALAR else 0
    record = report(state, rule, other_at, -1, -1, subject, count << QUEUE_BITS | queue)
    record.detail = smaller(record.detail, count << QUEUE_BITS | queue)
    return count


@native
def report_early(state: CheckState, rule: int, ticket: int, other_at: int, subject: int) -> None:
    """The wait is then taken as made, so one slip is one finding."""
    count, queue = report_in_flight(state, rule, ticket, other_at, subject), ticket & _QUEUE_MASK
    vm = count if queue == Queue.VECTOR or queue == Queue.FLAT_LDS else 0xFF
    exp = count if queue == Queue.STORE_DATA or queue == Queue.GDS_DATA else 0xFF
    wait_for_counts(state, vm | exp << 8 | (count if queue != Queue.VECTOR and exp == 0xFF else 0xFF) << 16)


@inlined
def drain(wave: WaveCheck, queue: int, count: int) -> None:
    wave.done[queue] = larger(wave.done[queue], wave.issued[queue] - count)


@native
def wait_for_counts(state: CheckState, counts: int) -> None:
    wave, vm, exp, lgkm = state.wave, counts & 0xFF, counts >> 8 & 0xFF, counts >> 16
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
def advance(wave: WaveCheck, queue: int, issued: int, left: int) -> None:
    wave.issued[queue] += issued & _BATCH_MASK
    drain(wave, queue, left & _BATCH_MASK)


@inlined
def apply_batch(wave: WaveCheck, issued: int, left: int) -> None:
    advance(wave, _FIRST, issued, left)
    advance(wave, _SECOND, issued >> BATCH_BITS, left >> BATCH_BITS)
    advance(wave, _THIRD, issued >> 2 * BATCH_BITS, left >> 2 * BATCH_BITS)


@inlined
def before_read(state: CheckState, register: int) -> None:
    entry = state.wave.registers[register]
    if in_flight(state.wave, entry.awaited):
        report_early(state, Rule.EARLY_READ, entry.awaited, entry.loader, register)


@native
def before_write(state: CheckState, register: int, queue: int) -> None:
    """A load may follow another into the same register if their queue keeps them in order."""
    wave = state.wave
    entry = wave.registers[register]
    if in_flight(wave, entry.awaited) and (queue != entry.awaited & _QUEUE_MASK or queue >= Queue.SCALAR):
        report_early(state, Rule.EARLY_OVERWRITE, entry.awaited, entry.loader, register)
    if in_flight(wave, entry.lock) and in_flight(wave, entry.lock_backstop):
        report_early(state, Rule.DATA_OVERWRITTEN, entry.lock, entry.locker, register)


@inlined
def before_instruction(state: CheckState, footprint: Footprint) -> None:
    wave, position = state.wave, 0
    while position < footprint.reads:
        before_read(state, footprint.registers[position])
        position += 1
    while position < footprint.reads + footprint.writes and not footprint.queue:
        before_write(state, footprint.registers[position], Queue.NONE)
        position += 1
    if footprint.traits & Trait.FOLLOWS_GWS_WAIT and in_flight(wave, wave.gws):
        following, state.at = state.at, wave.gws_user
        report_early(state, Rule.GWS_WITHOUT_WAIT, wave.gws, following, 0)
        state.at = following
    if footprint.traits & Trait.TESTS_VCCZ and in_flight(wave, last_ticket(wave, Queue.SCALAR)):
        report_early(state, Rule.STALE_VCCZ, last_ticket(wave, Queue.SCALAR), wave.scalar_loader, 0)


@inlined
def note_lds_access(wave: WaveCheck, touch: int, lanes: int) -> None:
    if lanes:
        wave.touched_lds |= 3 if touch >= Touch.WRITE else 1


@inlined
def last_ticket(wave: WaveCheck, queue: int) -> int:
    return wave.issued[queue] << QUEUE_BITS | queue


@inlined
def take_ticket(state: CheckState, queue: int) -> int:
    """A wavefront stalls before a counter would overflow."""
    state.wave.issued[queue] += 1
    if queue < Queue.SCALAR:
        drain(state.wave, queue, state.no_wait[queue])
    return last_ticket(state.wave, queue)


@native
def issue(state: CheckState, footprint: Footprint) -> None:
    wave, queue = state.wave, footprint.queue
    if queue == Queue.FLAT_LDS and not wave.touched_lds:
        queue = Queue.VECTOR
    position, locked = footprint.reads, footprint.reads + footprint.writes
    while position < locked:
        before_write(state, footprint.registers[position], queue)
        position += 1
    ticket = take_ticket(state, queue)
    lock = take_ticket(state, footprint.lock_queue) if footprint.lock_queue else 0
    position = footprint.reads
    while position < locked + footprint.locks:
        entry = wave.registers[footprint.registers[position]]
        if position < locked:
            entry.awaited, entry.loader = ticket, state.at
        else:
            entry.lock, entry.lock_backstop, entry.locker = lock, ticket, state.at
        position += 1
    if queue == Queue.SCALAR:
        wave.scalar_loader = state.at
    elif wave.touched_lds > 1 and queue != Queue.VECTOR:
        wave.lds_write, wave.lds_writer = ticket, state.at
    wave.touched_lds = 0


@inlined
def require_lds_written(state: CheckState) -> None:
    """lgkmcnt alone tells when a flat store's lanes in LDS are done."""
    wave, ticket = state.wave, state.wave.lds_write
    if ticket & _QUEUE_MASK != Queue.FLAT_LDS:
        if in_flight(wave, ticket):
            report_in_flight(state, Rule.UNFINISHED_LDS_WRITE, ticket, wave.lds_writer, 0)
    elif ticket >> QUEUE_BITS > wave.flat_done[1]:
        report(state, Rule.UNFINISHED_LDS_WRITE, wave.lds_writer, -1, -1, 0, Queue.LDS)
        wave.lds_write = 0
