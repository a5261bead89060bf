"""How wavefronts learn of each other's accesses: barriers, flags, atomics and cache instructions.

Machine code does not say which store is a release, so in a kernel that can acquire, every store and atomic
leaves its wavefront's clock in a mailbox. The stamp says which, and a load that finds the stamp acquires it.
"""

from fastgcn.machine.memory import Space
from fastgcn.machine.structs import aligned, size_of
from fastgcn.native.compiler import inlined, native
from fastgcn.native.primitives import copy_bytes, larger, read32, smaller, zero_bytes
from fastgcn.native.references import address
from fastgcn.tools.checks.layouts import CheckState, Queue
from fastgcn.tools.checks.race.clocks import (
    acquiring_clock,
    advance_entry,
    clock_of,
    entry_of,
    join,
    join_until,
    known_time,
    note_ticket,
    open_clock,
    own_time,
)
from fastgcn.tools.checks.race.layouts import (
    ARRIVAL_ROWS,
    BY_ADDRESS,
    BY_ANY,
    CROWD,
    FOREIGN,
    GROUP_WAVES,
    LDS_MAILBOXES,
    MAILBOX_HEAD,
    MAILBOXES,
    GroupOrder,
    Level,
    Manner,
    RaceState,
)
from fastgcn.tools.checks.race.locks import lock_word, unlock_word
from fastgcn.tools.checks.race.stamps import author_of, in_group, is_near

_GROUP_BYTES = aligned(size_of(GroupOrder))


@inlined
def travelling_bytes(race: RaceState) -> int:
    """The part of a clock that means anything on another compute unit."""
    return 4 * race.slots * Level.VECTOR_CACHE


@inlined
def first_mate(race: RaceState) -> int:
    return race.me - in_group(race, race.me)


@native
def release_into(state: CheckState, clock: int, space: int) -> None:
    """For a flag in that space."""
    race = state.race
    if race.wave.has_clock:
        join(clock, clock_of(race), race.clock_bytes)
    mate, end = first_mate(race), first_mate(race) + state.worker.group.waves
    while mate < end:
        ordered = known_time(state, Level.ORDERED, mate)
        landed, counted = known_time(state, Level.VMCNT, mate), known_time(state, Level.LGKMCNT, mate)
        if mate == race.me:
            # The present access has no ticket yet. A wavefront's LDS accesses keep their order.
            landed = smaller(landed, ordered - 1)
            counted = ordered if space == Space.LDS else smaller(counted, ordered - 1)
        elif space != Space.LDS and race.barrier_completes:
            landed = ordered
        elif space != Space.LDS and race.wave.has_clock:
            # LLVM's release at workgroup scope has no wait for `vmcnt`, and a wider one builds on it.
            landed = larger(landed, read32(entry_of(race, clock_of(race), Level.ORDERED, mate)))
        advance_entry(race, clock, Level.ORDERED, mate, ordered)
        advance_entry(race, clock, Level.VMCNT, mate, landed)
        advance_entry(race, clock, Level.LGKMCNT, mate, counted)
        mate += 1


@native
def mailbox_of(race: RaceState, flag: int, key: int) -> int:
    """`key` is a dword's address for BY_ADDRESS, and a wavefront for no flag."""
    count = LDS_MAILBOXES if race.space == Space.LDS else MAILBOXES
    if flag == BY_ADDRESS:
        number = (key >> 2) + (key >> 2) // count + (key >> 16) * 37 + (key >> 32) * 101 & count - 1
    else:
        number = 2 * count if flag else count + (key & count - 1)
    offset = number * (MAILBOX_HEAD + race.clock_bytes)
    if race.space != Space.LDS:
        return race.mailboxes + offset
    mailbox = address(race.group) + _GROUP_BYTES + 2 * race.clock_bytes + offset
    if not race.group.open_mailboxes >> number & 1:
        race.group.open_mailboxes |= 1 << number
        zero_bytes(mailbox, MAILBOX_HEAD + race.clock_bytes)
    return mailbox


@native
def release(state: CheckState, flag: int, key: int) -> None:
    mailbox = mailbox_of(state.race, flag, key)
    lock_word(state.race, mailbox)
    release_into(state, mailbox + MAILBOX_HEAD, state.race.space)
    unlock_word(mailbox)


@native
def collect(state: CheckState, mailbox: int, is_local: int, until: int) -> None:
    """From another compute unit, a load brings its news only once it has been waited for."""
    race, wave = state.race, state.race.wave
    if mailbox + is_local == race.heard and (not race.heard_until or race.heard_until == until):
        return
    race.heard, race.heard_until = mailbox + is_local, until
    queue = Queue.SCALAR if race.site.manner & Manner.SCALAR else race.site.queue
    if is_local or (queue != Queue.VECTOR and queue != Queue.SCALAR):
        clock = open_clock(race)
    else:
        clock = acquiring_clock(race)
        if wave.acquiring and wave.acquiring_queue != queue:
            finish_acquiring(race)  # there is room for only one
        if not wave.acquiring:
            wave.acquiring, wave.acquiring_queue = state.wave.issued[queue] + 1, queue
            zero_bytes(clock, travelling_bytes(race))
    # Its entries only grow, so it needs no lock.
    size = race.clock_bytes if is_local else travelling_bytes(race)
    join_until(race, clock, mailbox + MAILBOX_HEAD, size, until)


@native
def acquire(state: CheckState, stamp: int, location: int) -> None:
    """What was released with that write. Its mailbox may have had more since, from other writes."""
    race = state.race
    author = author_of(race, stamp)
    if author == race.me and not stamp & (CROWD | FOREIGN):
        return
    is_local = 0 if stamp & FOREIGN else is_near(race, author)
    race.group.has_far_news |= 0 if race.space == Space.LDS else 1
    # The stamp's time is no limit for the other writes that it stands for, or for others in its slots.
    is_shared = stamp & (CROWD | FOREIGN | BY_ANY) or race.shares_slots & race.group.has_far_news
    until = 0 if is_shared else stamp
    if stamp & BY_ADDRESS:
        collect(state, mailbox_of(race, BY_ADDRESS, location), is_local, until)
    if stamp & BY_ANY or not stamp & BY_ADDRESS:
        collect(state, mailbox_of(race, stamp & BY_ANY, author), is_local, until)


@native
def learn_from_afar(race: RaceState, news: int) -> None:
    """ROCm's grid barrier invalidates before it waits, not after. As all wavefronts do so, that serves."""
    clock, race.group.has_far_news = open_clock(race), 1
    join(clock, news, travelling_bytes(race))
    if race.wave.is_fenced:
        join(entry_of(race, clock, Level.VECTOR_CACHE, 0), news, 4 * race.slots)


@inlined
def finish_acquiring(race: RaceState) -> None:
    race.wave.acquiring = 0
    learn_from_afar(race, acquiring_clock(race))


@native
def catch_up(state: CheckState) -> None:
    """Take in the acquire and the write-back that have been waited for."""
    race, wave, done = state.race, state.race.wave, state.wave.done
    if 0 < wave.acquiring <= done[wave.acquiring_queue]:
        finish_acquiring(race)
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
def control_cache(state: CheckState, level: int, queue: int) -> None:
    """A write-back or an invalidate covers all that is ordered before it, whichever wavefront did it."""
    race, wave, number = state.race, state.race.wave, 0
    if level == Level.WRITTEN_BACK:
        wave.writing_back, wave.write_back_queue = state.wave.issued[queue] + 1, queue
    else:
        clock = open_clock(race)
        wave.is_fenced |= race.is_cooperative if level == Level.VECTOR_CACHE else 0
        join(entry_of(race, clock, level, 0), clock, 4 * race.slots)
    while number < state.worker.group.waves:
        time = known_time(state, Level.ORDERED, first_mate(race) + number)
        if level == Level.WRITTEN_BACK:
            wave.written_back[number] = time
        else:
            advance_entry(race, clock_of(race), level, first_mate(race) + number, time)
        number += 1


@inlined
def tick(state: CheckState, queue: int) -> None:
    race = state.race
    if queue:
        note_ticket(state, queue)
    if race.group.now < race.last_time:
        race.group.now += 1
    else:
        race.launch.is_out_of_time = 1


@native
def tell_group(state: CheckState, has_ended: int) -> None:
    """At a barrier, or at its end, by which all its accesses have completed."""
    race, group, level = state.race, state.race.group, 0
    while level <= Level.LGKMCNT:
        time = group.now if has_ended else own_time(state, level)
        group.arrived[level * GROUP_WAVES + in_group(race, race.me)] = time
        level += 1
    group.arrived[level * GROUP_WAVES + in_group(race, race.me)] = state.at
    if race.wave.has_news and state.worker.group.waves > 1:
        arrived = address(group) + _GROUP_BYTES
        if not group.arrived_news:
            zero_bytes(arrived, race.clock_bytes)
        join(arrived, clock_of(race), race.clock_bytes)
        group.arrived_news += 1
        race.wave.has_news = 0


@native
def open_barrier(race: RaceState) -> None:
    """The first to leave settles what all learn, before any can arrive at the next."""
    group, arrived = race.group, address(race.group) + _GROUP_BYTES
    group.barrier_time = group.now
    copy_bytes(address(group.passed), address(group.arrived), 4 * ARRIVAL_ROWS * GROUP_WAVES)
    if group.news != group.arrived_news:
        group.news = group.arrived_news
        copy_bytes(arrived + race.clock_bytes, arrived, race.clock_bytes)


@inlined
def hear_group(race: RaceState) -> None:
    if race.wave.group_news != race.group.news:
        join(open_clock(race), address(race.group) + _GROUP_BYTES + race.clock_bytes, race.clock_bytes)
        race.wave.group_news, race.wave.has_news = race.group.news, 0
