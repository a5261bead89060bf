"""Vector clocks: what a wavefront knows of the others' accesses.

Each workgroup counts its own accesses, so threads share no time. Most wavefronts only ever learn from
barriers, which their workgroup keeps a few numbers for, and never get a clock. In a launch with more
wavefronts than slots, some share one. That can take a race for ordered, never the reverse.
"""

from typing import Any

from llvmlite import ir

from fastgcn.machine.structs import aligned, size_of
from fastgcn.native.compiler import inlined, native
from fastgcn.native.llvm import I32, call
from fastgcn.native.primitives import larger, primitive, read32, smaller, write32, zero_bytes
from fastgcn.native.references import address
from fastgcn.tools.checks.layouts import CheckState, Queue
from fastgcn.tools.checks.race.layouts import GROUP_WAVES, IN_FLIGHT, Flight, Level, RaceState, WaveOrder
from fastgcn.tools.checks.race.stamps import author_of, in_group, is_near, time_of

_WAVE_BYTES, _LEVELS = aligned(size_of(WaveOrder)), len(Level)


@primitive
def join_sixteen(build: Any, clock: Any, other: Any) -> None:
    kind = ir.VectorType(I32, 16)
    own, theirs = (build.inttoptr(each, kind.as_pointer()) for each in (clock, other))
    later = call(build, "llvm.umax.v16i32", kind, build.load(own, align=4), build.load(theirs, align=4))
    build.store(later, own, align=4)


@native
def join(clock: int, other: int, size: int) -> None:
    while size:
        size -= 64
        join_sixteen(clock + size, other + size)


@inlined
def entry_of(race: RaceState, clock: int, level: int, wave: int) -> int:
    return clock + 4 * (level * race.slots + (wave & race.slots - 1))


@inlined
def group_entry(race: RaceState, clock: int, wave: int, number: int) -> int:
    """Counts through all levels of that wavefront's workgroup."""
    return entry_of(race, clock, number >> race.group_shift, wave ^ in_group(race, number))


@native
def join_until(race: RaceState, clock: int, other: int, size: int, stamp: int) -> None:
    """Leaves out what the stamp's workgroup did after it. A stamp of 0 leaves out nothing."""
    author, count, number = author_of(race, stamp), _LEVELS << race.group_shift if stamp else 0, 0
    while number < count:
        race.ceilings[number] = larger(read32(group_entry(race, clock, author, number)), time_of(race, stamp))
        number += 1
    join(clock, other, size)
    while number:
        number -= 1
        entry = group_entry(race, clock, author, number)
        write32(entry, smaller(read32(entry), race.ceilings[number]))


@inlined
def advance_entry(race: RaceState, clock: int, level: int, wave: int, time: int) -> None:
    entry = entry_of(race, clock, level, wave)
    write32(entry, larger(read32(entry), time))


@inlined
def clock_of(race: RaceState) -> int:
    return address(race.wave) + _WAVE_BYTES


@inlined
def acquiring_clock(race: RaceState) -> int:
    return clock_of(race) + race.clock_bytes


@native
def open_clock(race: RaceState) -> int:
    """The wavefront's own, for it to learn something."""
    if not race.wave.has_clock:
        zero_bytes(clock_of(race), race.clock_bytes)
    race.wave.has_clock = race.wave.has_news = 1
    return clock_of(race)


@inlined
def flight_of(race: RaceState, queue: int) -> Flight:
    return race.wave.flights[0 if queue == Queue.VECTOR else 1 if queue == Queue.LDS else 2]


@inlined
def note_ticket(state: CheckState, queue: int) -> None:
    """For the access that is about to be issued."""
    flight, ticket = flight_of(state.race, queue), state.wave.issued[queue] + 1
    flight.noted = larger(flight.noted, ticket - IN_FLIGHT)
    while flight.noted < ticket:
        flight.noted += 1
        flight.before[flight.noted & IN_FLIGHT - 1] = state.race.group.now


@inlined
def drained(state: CheckState, queue: int) -> int:
    """The time up to which the wavefront's own accesses in that queue have completed."""
    flight, done = flight_of(state.race, queue), state.wave.done[queue]
    if done >= flight.noted or done >= state.wave.issued[queue]:
        return state.race.group.now
    return flight.before[done + 1 & IN_FLIGHT - 1]


@native
def own_time(state: CheckState, level: int) -> int:
    """For the first three levels."""
    if level == Level.ORDERED:
        return state.race.group.now
    if level == Level.VMCNT:
        return drained(state, Queue.VECTOR)
    return smaller(drained(state, Queue.LDS), drained(state, Queue.SCALAR))


@inlined
def passed_time(race: RaceState, level: int, wave: int) -> int:
    """What the last barrier told of a wavefront of this workgroup."""
    return race.group.passed[level * GROUP_WAVES + in_group(race, wave)]


@inlined
def known_time(state: CheckState, level: int, wave: int) -> int:
    race = state.race
    time = read32(entry_of(race, clock_of(race), level, wave)) if race.wave.has_clock else 0
    if level > Level.LGKMCNT or not is_near(race, wave):
        return time
    return own_time(state, level) if wave == race.me else larger(time, passed_time(race, level, wave))


@native
def weakest_count(state: CheckState, time: int) -> int:
    """The `vmcnt` at which the wavefront's own access of that time has completed."""
    flight = flight_of(state.race, Queue.VECTOR)
    ticket = flight.noted
    while ticket > state.wave.done[Queue.VECTOR] + 1 and flight.before[ticket & IN_FLIGHT - 1] >= time:
        ticket -= 1
    return state.wave.issued[Queue.VECTOR] - ticket
