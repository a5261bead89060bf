"""What the race check's routines and Python share."""

from enum import IntEnum
from typing import Annotated

from fastgcn.machine.memory import WINDOWS
from fastgcn.machine.registers import LANES
from fastgcn.machine.structs import Array, Struct, Word, laid_out
from fastgcn.machine.sync import ORDERED_COUNTERS, RESOURCES

GROUP_WAVES = 16  # at most
OTHER_WAVES, ANY_WAVE = GROUP_WAVES, GROUP_WAVES + 1  # for a reader whose number has not been kept


class Level(IntEnum):
    """What is known of an access. A clock has the time up to which each holds, for each wavefront."""

    ORDERED = 0  # it was issued before the present
    VMCNT = 1  # it has completed, if that counter counts it
    LGKMCNT = 2
    WRITTEN_BACK = 3
    # These two hold only within a compute unit: it was ordered before an invalidate of that cache.
    VECTOR_CACHE = 4
    SCALAR_CACHE = 5


class Manner(IntEnum):
    SCALAR = 1  # it goes through the scalar cache
    DIRTIES = 2  # a store that stays in a cache until that is written back
    TESTED = 4  # its value is compared at once, as a flag's is
    IDLES_ON_ZERO = 8  # an atomic that then only reads
    ONE_ADDRESS = 16  # the base
    LOADS_DATA = 32  # a load that is no poll of a flag, nor the start of a compare-and-swap loop


@laid_out
class AccessSite(Struct):
    """One access of an instruction."""

    at: int
    space: int
    size: int
    touch: int
    manner: int
    queue: int  # that counts it
    level: int  # that says when it has completed
    lds_level: int  # the same, for its lanes in LDS
    cache: int  # the level that a load needs for a fresh value, or 0 if it goes past the caches
    offset: int  # these two are for LDS reads that share a probe; see `probing.py`
    next: int


# A stamp is one access to a dword: a bit for each byte, these flags, the site, the time and the wavefront.
BYTES = 15
WRITES = 1 << 4
BY_ADDRESS, BY_ANY = 1 << 5, 1 << 6  # the mailboxes that hold what its writers released
CROWD, FOREIGN = 1 << 7, 1 << 8  # it stands for others of its kind too: of its workgroup, and of others
SEEN = 1 << 9  # a poll has found the write, so it has landed
OVERWRITTEN = SEEN  # of a read: a later store covers it, except against others of that value
SPLIT, LOCKED = 1 << 10, 1 << 11  # these two belong to the cell
SITE_SHIFT, TIME_SHIFT, STAMP_BITS = 12, 28, 63
MAX_SITES = 1 << TIME_SHIFT - SITE_SHIFT


@laid_out
class Cell(Struct):
    first: int
    second: int


LINE_SHIFT = 6
LINE_BYTES = 1 << LINE_SHIFT
LINE_CELLS = LINE_BYTES // 4
CELL_BYTES = 16


@laid_out
class History(Struct):
    """A line's first cell stands for all of it until it is SPLIT, so the rest are seldom touched."""

    start: int
    end: int
    heads: int  # the lines' other cells follow them


IN_FLIGHT = 64  # more than any counter holds


@laid_out
class Flight(Struct):
    """The times of one queue's accesses, by their tickets."""

    noted: int  # the last ticket
    before: Annotated[Array[Word], IN_FLIGHT]  # the time before which all had earlier tickets


@laid_out
class WaveOrder(Struct):
    """Its clock follows, and then the one that it is acquiring."""

    has_clock: int  # until then it knows only of barriers
    has_news: int  # since its last barrier
    group_news: int  # the version that it has
    acquiring: int  # the ticket of the load, or 0
    acquiring_queue: int
    is_fenced: int  # in a cooperative launch, it has invalidated its cache since its last store
    writing_back: int  # the ticket, or 0
    write_back_queue: int
    written_back: Annotated[Array[Word], GROUP_WAVES]  # what that covers
    flights: Annotated[Array[Flight], 3]  # vector, LDS and scalar


@laid_out
class Span(Struct):
    start: int
    end: int


@laid_out
class Repeats(Struct):
    """Spans a wavefront's stores of a value that another had stored, since a cell cannot name them all."""

    since: int  # the time of the first, or 0
    start: int
    end: int


@laid_out
class DeferredRead(Struct):
    stamp: int
    base: int  # or GATHERED
    lanes: int
    low: Annotated[Array[Word], LANES]


DEFERRED_READS = 256
GATHERED = -1  # it stands for its site and all that follow that, each at its own offset
BARRIER_ROW, ARRIVAL_ROWS = (
    3,
    4,
)  # a wavefront brings its first three levels to a barrier, and then that one's site


@laid_out
class GroupOrder(Struct):
    """Two clocks follow, for what has arrived at the barrier and what has passed it, and then mailboxes."""

    now: int  # counts accesses
    barrier_time: int
    arrived_news: int  # versions of the two clocks
    news: int
    open_mailboxes: int  # a bit for each
    deferred_reads: int  # how many; see `deferred_reads.py`
    writers: int  # a bit for each wavefront whose range in `written` counts, like the next for `read`
    readers: int
    direct_loaders: int  # those with loads into LDS in flight
    has_far_news: int  # its clocks may tell of other workgroups
    repeats: Annotated[Array[Repeats], 2 * GROUP_WAVES]  # in LDS, and elsewhere
    written: Annotated[Array[Span], GROUP_WAVES]
    read: Annotated[Array[Span], GROUP_WAVES]
    arrived: Annotated[Array[Word], ARRIVAL_ROWS * GROUP_WAVES]
    passed: Annotated[Array[Word], ARRIVAL_ROWS * GROUP_WAVES]


@laid_out
class Use(Struct):
    """Of a GWS resource."""

    stamp: int
    at: int


@laid_out
class ResourceOrder(Struct):
    armed: int  # one more than the last init's value
    released: int  # the scheduler's count when its second clock was last copied from its first
    init: Annotated[Array[Use], 1]
    uses: Annotated[Array[Use], 2]


@laid_out
class LaunchOrder(Struct):
    """What the workers share."""

    lock: int
    free_histories: int  # negative once there was no room for one
    history_room: int
    history_end: int
    is_out_of_time: int
    resources: Annotated[Array[ResourceOrder], RESOURCES + ORDERED_COUNTERS]


LDS_MAILBOXES, MAILBOXES = 16, 256  # by address, and as many by wavefront; one more takes the rest
MAILBOX_HEAD = 64  # bytes before its clock, for its lock


@laid_out
class RaceState(Struct):
    """One worker's."""

    launch: LaunchOrder
    sites: int
    workers: int  # the first RaceState
    is_shared: int  # between threads
    slots: int  # in a clock, for each level: a power of two
    shares_slots: int
    clock_bytes: int
    group_shift: int  # of a wavefront's number
    wave_shift: int  # of a stamp
    last_time: int
    barrier_completes: int  # see `MemoryModel`
    is_cooperative: int
    listens: int  # a bit for each space in which the kernel can acquire
    mailboxes: int
    resource_clocks: int
    histories: int  # a hash table with a History for each allocation that has been touched
    history_mask: int
    wave_offset: int  # from its WaveCheck
    group_offset: int  # in a group
    lds_offset: int  # of its history, from its GroupOrder, like the next
    deferred_offset: int
    # The wavefront in hand.
    wave: WaveOrder
    group: GroupOrder
    me: int
    # Its access.
    site: AccessSite
    touch: int
    stamp: int  # with no bytes
    base: int
    active: int
    storing: int  # the stamp of its last store to global memory
    stores: int  # the address of its `CheckState.stores`
    # The run of lanes in hand.
    space: int
    lane: int
    to_host: int
    heard: int  # the last mailbox
    heard_until: int  # the stamp that limited it, or 0
    ceilings: Annotated[Array[Word], len(Level) * GROUP_WAVES]  # see `join_until`
    # The last change to a cell, which most often the next one needs too.
    old_bytes: int  # 0 if it cannot be repeated
    old_first: int
    old_second: int
    new_first: int
    new_second: int
    inherited: int  # flags
    overwritten: int  # a stamp
    has_rival: int
    windows: Annotated[Array[History], WINDOWS]
    no_history: Annotated[Array[History], 1]
    users: Annotated[Array[Word], MAX_SITES]  # for each site, a bit for each wavefront that had lanes there


@laid_out
class SharedRegister(Struct):
    """Stamps, for one lane."""

    write: int
    read: int
    other_read: int
