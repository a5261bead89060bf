"""Reads of LDS that cannot race yet wait in a list, and most are dropped from it at the next barrier.

Each wavefront has the span that it has written, and the span of its reads in the list. A read goes to the
history at once if it meets another's span, and the whole list does before a write that meets another's reads.
"""

from fastgcn.machine.memory import Space
from fastgcn.native.compiler import inlined, native
from fastgcn.native.primitives import larger, lowest_bit, smaller
from fastgcn.native.references import Elements, address, viewer
from fastgcn.tools.checks.layouts import CheckState
from fastgcn.tools.checks.race.clocks import passed_time
from fastgcn.tools.checks.race.history import touch_stretch
from fastgcn.tools.checks.race.runs import copy_row, greatest_word, lanes_stepping, last_of_run, least_word
from fastgcn.tools.checks.race.stamps import as_sites, author_of, in_group, site_number, site_of, time_of
from fastgcn.tools.checks.race_layouts import (
    DEFERRED_READS,
    GATHERED,
    SITE_SHIFT,
    DeferredRead,
    Level,
    RaceState,
    Span,
)
from fastgcn.tools.checks.views import as_wave_check, as_wave_order

as_reads, as_spans = viewer(Elements(DeferredRead)), viewer(Elements(Span))


@inlined
def meets(spans: int, waves: int, start: int, end: int) -> int:
    while waves:
        span = as_spans(spans)[lowest_bit(waves)]
        if span.start < end and start < span.end:
            return 1
        waves &= waves - 1
    return 0


@inlined
def widen(span: Span, is_in_use: int, start: int, end: int) -> None:
    span.start = smaller(span.start, start) if is_in_use else start
    span.end = larger(span.end, end) if is_in_use else end


@inlined
def become(state: CheckState, wave: int) -> None:
    """Another wavefront of the workgroup."""
    race = state.race
    distance = (wave - race.me) * state.worker.launch.wave_bytes
    state.wave, race.wave = (
        as_wave_check(address(state.wave) + distance),
        as_wave_order(address(race.wave) + distance),
    )
    race.me = wave


@inlined
def replay_lanes(state: CheckState, read: DeferredRead, number: int, base: int) -> None:
    race, low, lanes = state.race, read.low, read.lanes
    race.stamp = read.stamp ^ (site_number(read.stamp) ^ number) << SITE_SHIFT
    race.site, race.old_bytes = site_of(race, race.stamp), 0
    race.touch, size = race.site.touch, race.site.size
    followers = lanes & lanes << 1 & (lanes_stepping(address(low), size) | lanes_stepping(address(low), 0))
    lanes &= ~followers
    while lanes:
        first = lowest_bit(lanes)
        start, last = (
            base + low[first] & 0xFFFFFFFF,
            base + low[last_of_run(first, followers)] & 0xFFFFFFFF,
        )
        touch_stretch(state, race.windows[Space.LDS], start, last + size, 0)
        lanes &= lanes - 1


@inlined
def replay_read(state: CheckState, read: DeferredRead) -> None:
    become(state, author_of(state.race, read.stamp))
    number = site_number(read.stamp)
    while number:
        site = as_sites(state.race.sites)[number]
        base = site.offset if read.base == GATHERED else read.base
        replay_lanes(state, read, number, base)
        number = site.next if read.base == GATHERED else 0


@native
def replay_reads(state: CheckState) -> None:
    race, group, number = state.race, state.race.group, 0
    me, stamp, touch = race.me, race.stamp, race.touch
    race.space = Space.LDS
    while number < group.deferred_reads:
        read = as_reads(address(group) + race.deferred_offset)[number]
        if time_of(race, read.stamp) > passed_time(race, Level.LGKMCNT, author_of(race, read.stamp)):
            replay_read(state, read)
        number += 1
    become(state, me)
    race.stamp, race.site, race.touch, race.old_bytes = stamp, site_of(race, stamp), touch, 0
    group.deferred_reads = group.readers = group.rereaders = 0


@native
def before_lds_write(state: CheckState, start: int, end: int) -> None:
    race, group = state.race, state.race.group
    number = in_group(race, race.me)
    own, is_direct = 1 << number, 1 if race.site.lds_level == Level.VMCNT else 0
    if meets(address(group.read), group.readers if is_direct else group.readers & ~own, start, end):
        replay_reads(state)
    widen(group.written[number], group.writers & own, start, end)
    group.writers |= own
    group.direct_loaders |= is_direct << number


@inlined
def defer_read(state: CheckState, start: int, end: int) -> int:
    race, group = state.race, state.race.group
    number = in_group(race, race.me)
    if meets(address(group.written), group.writers & ~(1 << number & ~group.direct_loaders), start, end):
        return 0
    if group.deferred_reads == DEFERRED_READS:
        replay_reads(state)
    read = as_reads(address(group) + race.deferred_offset)[group.deferred_reads]
    read.stamp, read.base, read.lanes = race.stamp, race.base, race.active
    group.rereaders |= meets(address(group.written), group.writers & 1 << number, start, end) << number
    copy_row(address(read.low), address(state.worker.low))
    widen(group.read[number], group.readers >> number & 1, start, end)
    group.readers |= 1 << number
    group.deferred_reads += 1
    return 1


@inlined
def is_deferred(state: CheckState, first: int, size: int, limit: int) -> int:
    """For a plain read of LDS, of `size` bytes from `first` beyond each lane's address."""
    race, low = state.race, address(state.worker.low)
    end = greatest_word(low, first, race.active) + size
    if end > limit:
        return 0
    return 1 if race.is_lds_private else defer_read(state, least_word(low, first, race.active), end)


@native
def forget_settled(race: RaceState) -> None:
    """As a barrier opens. What is still in flight stays."""
    group, waves = race.group, race.group.readers | race.group.writers
    unfinished = 0
    while waves:
        number = lowest_bit(waves)
        issued = passed_time(race, Level.ORDERED, number)
        if passed_time(race, Level.LGKMCNT, number) != issued:
            unfinished |= 1 << number
        if passed_time(race, Level.VMCNT, number) == issued:
            group.direct_loaders &= ~(1 << number)
        waves &= waves - 1
    group.readers &= unfinished
    group.rereaders &= unfinished
    group.writers &= unfinished | group.direct_loaders
    if not group.readers:
        group.deferred_reads = 0
