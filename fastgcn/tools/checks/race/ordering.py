"""Which accesses are ordered before which, in constant space.

A checked launch runs on one thread, so each access has a time. In place of a vector clock, a wavefront keeps
whom it has heard from (`known`: a bit for each wavefront of its group, and for the other groups a hash) and
the time of the latest news (`horizon`). That can take two unordered accesses for ordered, never the reverse.
"""

from fastgcn.native.compiler import inlined, native
from fastgcn.native.primitives import larger, read64
from fastgcn.native.references import Elements, viewer
from fastgcn.tools.checks.layouts import ADDRESS_BITS, CODE_MASK, WAVE_BITS, CheckState, History, Stamp
from fastgcn.tools.checks.log import lane_pair, report

BYTES_MASK, LANE_SHIFT, STAMP_TOUCH_SHIFT, TOLD, TIME_SHIFT = 15, 4, 10, 1 << 13, 14  # of `Stamp.when`
_GROUP_WAVES = 1 << WAVE_BITS
OWN_GROUP = (1 << _GROUP_WAVES) - 1
_GROUP_HASHES = 63 - _GROUP_WAVES

as_stamps = viewer(Elements(Stamp))


@inlined
def group_bit(wave: int) -> int:
    return 1 << _GROUP_WAVES + (wave >> WAVE_BITS & 0x7FFFFFFF) % _GROUP_HASHES


@inlined
def bits_of(wave: int) -> int:
    return group_bit(wave) | 1 << (wave & _GROUP_WAVES - 1)


@inlined
def is_unordered(state: CheckState, stamp: Stamp) -> int:
    """Whether another wavefront made that access, and nothing puts it before the present."""
    other, time, wave = stamp.who >> ADDRESS_BITS, stamp.when >> TIME_SHIFT, state.wave
    if other == state.me or not time:
        return 0
    if other ^ state.me >= _GROUP_WAVES:
        return 0 if time <= wave.horizon and wave.known & group_bit(other) else 1
    if time <= state.group.barrier_time:
        return 0
    return 0 if time <= wave.horizon and wave.known >> (other & _GROUP_WAVES - 1) & 1 else 1


@inlined
def from_afar(state: CheckState, known: int) -> int:
    """News by way of another group no longer says which wavefronts of this one it is from."""
    return known | OWN_GROUP if known & group_bit(state.me) else known & ~OWN_GROUP


@native
def told_by(state: CheckState, history: History, dword: int) -> int:
    """Whom a wavefront hears from, if it synchronises with the last write to that dword."""
    stamp = as_stamps(history.writes)[dword]
    writer = stamp.who >> ADDRESS_BITS
    if not stamp.when:
        return 0
    known = bits_of(writer) | (read64(history.told + 8 * dword) if stamp.when & TOLD else 0)
    return known if writer ^ state.me < _GROUP_WAVES else from_afar(state, known)


@inlined
def hear(state: CheckState, horizon: int, known: int) -> None:
    state.wave.horizon = larger(state.wave.horizon, horizon)
    state.wave.known |= known


@inlined
def set_stamp(state: CheckState, stamp: Stamp, fields: int) -> None:
    stamp.when, stamp.who = state.now << TIME_SHIFT | fields, state.me << ADDRESS_BITS | state.at


@inlined
def stamp_read(state: CheckState, last: Stamp, other: Stamp, fields: int) -> None:
    """Two reads are kept: the last, and one that it is not ordered after."""
    if is_unordered(state, last) and not is_unordered(state, other):
        other.when, other.who = last.when, last.who
    set_stamp(state, last, fields)


@inlined
def touch_of(stamp: Stamp) -> int:
    return stamp.when >> STAMP_TOUCH_SHIFT & 7


@native
def report_against(state: CheckState, rule: int, stamp: Stamp, lane: int, subject: int, detail: int) -> None:
    lanes = lane_pair(lane, stamp.when >> LANE_SHIFT & 63) if lane >= 0 else -1
    report(state, rule, stamp.who & CODE_MASK, stamp.who >> ADDRESS_BITS, lanes, subject, detail)
