"""Vector clocks: what a wavefront knows of the others' accesses.

Each workgroup counts its own accesses, so threads share no time. Most wavefronts only ever learn from
barriers, which their workgroup keeps a few numbers for, and never get a clock.
"""

from fastgcn.native.compiler import inlined, native
from fastgcn.native.primitives import larger, lowest_bit, read32, smaller, write32
from fastgcn.native.references import address
from fastgcn.tools.checks.layouts import CheckState, Queue
from fastgcn.tools.checks.race.stamps import in_group, is_near
from fastgcn.tools.checks.race.trees import drop, join_tree, own_word, time_at
from fastgcn.tools.checks.race_layouts import (
    GROUP_WAVES,
    IN_FLIGHT,
    SHARED_TREES,
    TREE_LEVELS,
    Clock,
    Flight,
    Level,
    RaceState,
)


@inlined
def root_of(clock: Clock, level: int) -> int:
    return address(clock.trees) + 4 * larger(level - TREE_LEVELS + 1, 0)


@inlined
def index_of(level: int, wave: int) -> int:
    return wave * TREE_LEVELS + (level if level < TREE_LEVELS else Level.ORDERED)


@inlined
def time_in(race: RaceState, clock: Clock, level: int, wave: int) -> int:
    tree = read32(root_of(clock, level))
    return time_at(race, tree, index_of(level, wave)) if tree else 0


@inlined
def raise_word(word: int, time: int) -> None:
    write32(word, larger(read32(word), time))


@native
def advance_entry(race: RaceState, clock: Clock, level: int, wave: int, time: int) -> None:
    if time > time_in(race, clock, level, wave):
        write32(own_word(race, root_of(clock, level), index_of(level, wave)), time)


@native
def join_clock(race: RaceState, clock: Clock, other: Clock, trees: int) -> None:
    """`trees` has a bit for each."""
    while trees:
        if other.trees[lowest_bit(trees)]:
            join_tree(race, address(clock.trees) + 4 * lowest_bit(trees), other.trees[lowest_bit(trees)])
        trees &= trees - 1


@native
def forget(race: RaceState, clock: Clock, trees: int) -> None:
    while trees:
        drop(race, clock.trees[lowest_bit(trees)], race.height)
        clock.trees[lowest_bit(trees)] = 0
        trees &= trees - 1


@inlined
def copy_clock(race: RaceState, clock: Clock, other: Clock) -> None:
    forget(race, clock, SHARED_TREES)
    join_clock(race, clock, other, SHARED_TREES)


@inlined
def clock_of(race: RaceState) -> Clock:
    return race.wave.clocks[0]


@inlined
def news_of(race: RaceState, queue: int) -> Clock:
    """What the polls in flight in that queue bring."""
    return race.wave.clocks[1 if queue == Queue.VECTOR else 2]


@inlined
def awaited_queue(race: RaceState, wave: int, time: int) -> int:
    """That of a poll in flight which tells of that access."""
    if time <= time_in(race, news_of(race, Queue.VECTOR), Level.ORDERED, wave):
        return Queue.VECTOR
    return Queue.SCALAR if time <= time_in(race, news_of(race, Queue.SCALAR), Level.ORDERED, wave) else 0


@inlined
def open_clock(race: RaceState) -> Clock:
    """The wavefront's own, for it to learn something."""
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
    time = time_in(race, clock_of(race), level, wave) if race.wave.has_clock else 0
    if level > Level.LGKMCNT or not is_near(race, wave):
        return time
    return own_time(state, level) if wave == race.me else larger(time, passed_time(race, level, wave))


@native
def knows_only_barriers(state: CheckState) -> int:
    """Whether it can have learnt nothing of its workgroup since the last one."""
    race, number = state.race, in_group(state.race, -1)
    while number and race.wave.has_clock:
        if time_in(race, clock_of(race), Level.ORDERED, race.me ^ number) > race.group.barrier_time:
            return 0
        number -= 1
    return 0 if race.wave.vector_poll | race.wave.scalar_poll else 1


@native
def weakest_count(state: CheckState, time: int) -> int:
    """The `vmcnt` at which the wavefront's own access of that time has completed."""
    flight = flight_of(state.race, Queue.VECTOR)
    ticket = flight.noted
    while ticket > state.wave.done[Queue.VECTOR] + 1 and flight.before[ticket & IN_FLIGHT - 1] >= time:
        ticket -= 1
    return state.wave.issued[Queue.VECTOR] - ticket
