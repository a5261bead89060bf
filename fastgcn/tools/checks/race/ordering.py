"""How wavefronts learn of each other's accesses: barriers, flags, atomics and cache instructions."""

from fastgcn.machine.memory import Space
from fastgcn.native.compiler import inlined, native
from fastgcn.native.primitives import copy_bytes, larger, smaller
from fastgcn.native.references import address
from fastgcn.tools.checks.layouts import CheckState, Queue
from fastgcn.tools.checks.race.clocks import (
    advance_entry,
    clock_of,
    copy_clock,
    forget,
    index_of,
    join_clock,
    known_time,
    news_of,
    note_ticket,
    open_clock,
    own_time,
    raise_word,
    root_of,
    time_in,
)
from fastgcn.tools.checks.race.stamps import in_group, is_near
from fastgcn.tools.checks.race.trees import join_tree, own_word
from fastgcn.tools.checks.race_layouts import (
    ARRIVAL_ROWS,
    CACHE_TREES,
    FAR_TREES,
    GROUP_WAVES,
    SHARED_TREES,
    Clock,
    Level,
    Manner,
    RaceState,
    WaveOrder,
    Writers,
)


@inlined
def first_mate(race: RaceState) -> int:
    return race.me - in_group(race, race.me)


@native
def release_into(state: CheckState, clock: Clock, space: int) -> None:
    """For a flag in that space."""
    race = state.race
    if race.wave.has_clock:
        join_clock(race, clock, clock_of(race), SHARED_TREES)
    mate, end = first_mate(race), first_mate(race) + state.worker.group.waves
    may_skip_wait = space != Space.LDS and not race.tg_split
    while mate < end:
        ordered = known_time(state, Level.ORDERED, mate)
        landed, counted = known_time(state, Level.VMCNT, mate), known_time(state, Level.LGKMCNT, mate)
        if mate == race.me:
            # The present access has no ticket yet. A wavefront's LDS accesses keep their order.
            landed = smaller(landed, ordered - 1)
            counted = ordered if space == Space.LDS else smaller(counted, ordered - 1)
        elif may_skip_wait and race.barrier_completes:
            landed = ordered
        elif may_skip_wait and race.wave.has_clock:
            # LLVM's release at workgroup scope has no wait for `vmcnt`, and a wider one builds on it.
            landed = larger(landed, time_in(race, clock_of(race), Level.ORDERED, mate))
        if ordered:
            times = own_word(race, root_of(clock, Level.ORDERED), index_of(Level.ORDERED, mate))
            raise_word(times + 4 * Level.ORDERED, ordered)
            raise_word(times + 4 * Level.VMCNT, landed)
            raise_word(times + 4 * Level.LGKMCNT, counted)
        mate += 1


@native
def collect(state: CheckState, release: Clock) -> None:
    """From another compute unit, a load brings its news only once it has been waited for."""
    race, wave = state.race, state.race.wave
    if release.writers == Writers.ONE_WAVE and release.writer == race.me:
        return
    is_beside = is_near(race, release.writer)
    is_local = (
        is_beside and release.writers != Writers.ANY and not (race.tg_split and race.space != Space.LDS)
    )
    if is_beside:
        join_clock(race, open_clock(race), release, SHARED_TREES if is_local else CACHE_TREES)
    if is_local:
        return
    queue = Queue.SCALAR if race.site.manner & Manner.SCALAR else race.site.queue
    race.group.has_far_news = 1
    if queue == Queue.VECTOR:
        wave.vector_poll = wave.vector_poll if wave.vector_poll else state.wave.issued[queue] + 1
    elif queue == Queue.SCALAR:
        wave.scalar_poll = wave.scalar_poll if wave.scalar_poll else state.wave.issued[queue] + 1
    is_counted = queue == Queue.VECTOR or queue == Queue.SCALAR
    join_clock(race, news_of(race, queue) if is_counted else open_clock(race), release, FAR_TREES)


@native
def learn_from_afar(race: RaceState, news: Clock) -> None:
    """ROCm's grid barrier invalidates before it waits, not after. As all wavefronts do so, that serves."""
    clock, race.group.has_far_news = open_clock(race), 1
    join_clock(race, clock, news, FAR_TREES)
    if race.wave.is_fenced:
        join_tree(race, root_of(clock, Level.VECTOR_CACHE), news.trees[0])
    if race.wave.is_fenced and race.tg_split:
        join_tree(race, root_of(clock, Level.OWN_CACHE), news.trees[0])


@inlined
def still_in_flight(state: CheckState, poll: int, queue: int) -> int:
    if not 0 < poll <= state.wave.done[queue]:
        return poll
    learn_from_afar(state.race, news_of(state.race, queue))
    forget(state.race, news_of(state.race, queue), FAR_TREES)
    return 0


@native
def catch_up(state: CheckState) -> None:
    """Take in the polls and the write-back that have been waited for."""
    race, wave, done = state.race, state.race.wave, state.wave.done
    wave.vector_poll = still_in_flight(state, wave.vector_poll, Queue.VECTOR)
    wave.scalar_poll = still_in_flight(state, wave.scalar_poll, Queue.SCALAR)
    if 0 < wave.writing_back <= done[wave.write_back_queue]:
        wave.writing_back = number = 0
        clock, level = (
            open_clock(race),
            Level.VMCNT if wave.write_back_queue == Queue.VECTOR else Level.LGKMCNT,
        )
        while number < state.worker.group.waves:
            advance_entry(
                race, clock, Level.WRITTEN_BACK, first_mate(race) + number, wave.written_back[number]
            )
            advance_entry(race, clock, level, first_mate(race) + number, wave.written_back[number])
            number += 1


@native
def reach_level(state: CheckState, level: int, queue: int) -> None:
    """A write-back or an invalidate covers all that is ordered before it, whichever wavefront did it."""
    race, wave, number = state.race, state.race.wave, 0
    if level == Level.WRITTEN_BACK:
        wave.writing_back, wave.write_back_queue = state.wave.issued[queue] + 1, queue
    else:
        clock = open_clock(race)
        wave.is_fenced |= race.is_cooperative if level == Level.VECTOR_CACHE else 0
        join_tree(race, root_of(clock, level), clock.trees[0])
    while number < state.worker.group.waves:
        time = known_time(state, Level.ORDERED, first_mate(race) + number)
        if level == Level.WRITTEN_BACK:
            wave.written_back[number] = time
        else:
            advance_entry(race, clock_of(race), level, first_mate(race) + number, time)
        number += 1


@inlined
def control_cache(state: CheckState, level: int, queue: int) -> None:
    if level != Level.OWN_CACHE:
        reach_level(state, level, queue)
    if state.race.tg_split and (level == Level.VECTOR_CACHE or level == Level.OWN_CACHE):
        reach_level(state, Level.OWN_CACHE, queue)


@inlined
def tick(state: CheckState, queue: int) -> None:
    race = state.race
    if queue:
        note_ticket(state, queue)
    if race.group.now < race.last_time:
        race.group.now += 1
    else:
        race.launch.is_out_of_time = 1


@inlined
def bring_news(race: RaceState, wave: WaveOrder) -> None:
    if wave.has_news:
        join_clock(race, race.group.clocks[0], wave.clocks[0], SHARED_TREES)
        race.group.arrived_news += 1
        wave.has_news = 0


@native
def tell_group(state: CheckState, has_ended: int) -> None:
    """At a barrier, or at its end, by which all its accesses have completed."""
    race, group, level = state.race, state.race.group, 0
    while level <= Level.LGKMCNT:
        time = group.now if has_ended else own_time(state, level)
        group.arrived[level * GROUP_WAVES + in_group(race, race.me)] = time
        level += 1
    group.arrived[level * GROUP_WAVES + in_group(race, race.me)] = state.at
    if not has_ended and state.worker.group.waves > 1:
        bring_news(race, race.wave)


@native
def open_barrier(race: RaceState) -> None:
    """The first to leave settles what all learn, before any can arrive at the next."""
    group = race.group
    group.barrier_time, group.has_common_news = group.now, 0
    copy_bytes(address(group.passed), address(group.arrived), 4 * ARRIVAL_ROWS * GROUP_WAVES)
    if group.news != group.arrived_news:
        group.news = group.arrived_news
        copy_clock(race, group.clocks[1], group.clocks[0])


@inlined
def hear_group(race: RaceState) -> None:
    if race.wave.group_news != race.group.news:
        join_clock(race, open_clock(race), race.group.clocks[1], SHARED_TREES)
        race.wave.group_news, race.wave.has_news = race.group.news, 0
