"""What the race check's routines and Python share. `layouts.py` needs it, and `race/` needs that."""

from enum import IntEnum
from typing import Annotated

from fastgcn.machine.memory import WINDOWS
from fastgcn.machine.registers import LANES
from fastgcn.machine.structs import Array, Struct, Word, laid_out
from fastgcn.machine.sync import ORDERED_COUNTERS, RESOURCES

GROUP_WAVES = 16  # at most
OTHER_WAVES, ANY_WAVE = GROUP_WAVES, GROUP_WAVES + 1  # for a reader whose number has not been kept
STANDS_FOR_OTHERS, STANDS_FOR_PAST = 1 << GROUP_WAVES, 2 << GROUP_WAVES  # beside users; see `doubts.py`


class Level(IntEnum):
    """What is known of an access. A clock has the time up to which each holds, for each wavefront."""

    ORDERED = 0  # it was issued before the present
    VMCNT = 1  # it has completed, if that counter counts it
    LGKMCNT = 2
    WRITTEN_BACK = 3
    # These two hold only within a compute unit: it was ordered before an invalidate of that cache.
    VECTOR_CACHE = 4
    SCALAR_CACHE = 5
    OWN_CACHE = 6  # under `tg_split`, the same for the wavefront's L1, which it shares with no other


class Manner(IntEnum):
    SCALAR = 1  # it goes through the scalar cache
    DIRTIES = 2  # a store that stays in a cache until that is written back
    TESTED = 4  # its value is compared at once, as a flag's is
    IDLES_ON_ZERO = 8  # an atomic that then only reads
    ONE_ADDRESS = 16  # the base
    LOADS_DATA = 32  # a load that is no poll of a flag, nor the start of a compare-and-swap loop
    OWN_CACHE = 64  # under `tg_split`, a load that may hit in the L1
    WRITTEN_BACK = 128  # a store that dirties, with a write-back before its wavefront can wait or end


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
NARROW = 1 << 5  # a write of so few dwords that it may be meant as a flag
AMONG_STORES = NARROW  # of a load: it met a store that is not behind its whole workgroup
OVERWRITTEN = 1 << 6  # a later store covers it, except against others of that value
CROWD, FOREIGN = 1 << 7, 1 << 8  # it stands for others of its kind too: of its workgroup, and of others
SEEN = 1 << 9  # a poll has found the write, so it has landed
SPLIT, LOCKED = 1 << 10, 1 << 11  # these two belong to the cell
SITE_SHIFT, TIME_SHIFT, STAMP_BITS = 12, 28, 63
MAX_SITES = 1 << TIME_SHIFT - SITE_SHIFT


@laid_out
class Cell(Struct):
    first: int
    second: int


MOST_STAMPS = 32  # of a dword; see `keeping.py`

LINE_SHIFT = 6
LINE_BYTES = 1 << LINE_SHIFT
LINE_CELLS = LINE_BYTES // 4
CELL_BYTES = 16
LINE_HISTORY_BYTES = LINE_CELLS * CELL_BYTES + LINE_BYTES


class Lost(IntEnum):
    LOADS = 1  # of what had not been written
    STORES = 2
    OVERWRITTEN = 4


@laid_out
class History(Struct):
    """A line's first cell stands for all of it until it is SPLIT, so the rest are seldom touched."""

    start: int
    end: int
    heads: int  # the lines' other cells follow them, and then a word for each dword's release
    lost: int  # what some cell had no room for
    has_repeats: int  # of a value that another had stored


NODE_BITS = 4
NODE_WORDS = 1 << NODE_BITS
NODE_BYTES = 4 * NODE_WORDS
NODES_AT_ONCE = 64  # that a worker takes. None gets the first of these
COMMON = 1  # in place of the node of a dword's release
TREE_LEVELS = int(Level.VECTOR_CACHE)  # a tree has a time for each of these, for each wavefront
FAR_TREES, CACHE_TREES = 0b001, 0b110  # only the first holds on another compute unit
SHARED_TREES = FAR_TREES | CACHE_TREES
OWN_TREE = 0b1000  # it is never passed on


class Writers(IntEnum):
    ONE_WAVE = 0
    ONE_GROUP = 1
    ANY = 2
    BY_BYTE = 3  # it is no clock, and has a release for each byte of a dword in place of its trees


@laid_out
class Clock(Struct):
    """It fits in a node. Each cache's tree is the first one, as that was at the last invalidate."""

    trees: Annotated[Array[Word], 4]
    writer: int  # of a release: the last
    writers: int
    lock: int


IN_FLIGHT = 64  # more than any counter holds


@laid_out
class Flight(Struct):
    """The times of one queue's accesses, by their tickets."""

    noted: int  # the last ticket
    before: Annotated[Array[Word], IN_FLIGHT]  # the time before which all had earlier tickets


@laid_out
class WaveOrder(Struct):
    has_clock: int  # until then it knows only of barriers
    has_news: int  # since its last barrier
    group_news: int  # the version that it has
    vector_poll: int  # the ticket of one that brings news and has not been waited for, or 0
    scalar_poll: int
    is_fenced: int  # in a cooperative launch, it has invalidated its cache since its last store
    writing_back: int  # the ticket, or 0
    write_back_queue: int
    written_back: Annotated[Array[Word], GROUP_WAVES]  # what that covers
    clocks: Annotated[Array[Clock], 3]  # its own, and what each of those polls brings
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
    now: int  # counts accesses
    barrier_time: int
    arrived_news: int  # versions of the two clocks
    news: int
    ended_waves: int  # a bit for each
    deferred_reads: int  # how many; see `deferred_reads.py`
    writers: int  # a bit for each wavefront whose range in `written` counts, like the next for `read`
    readers: int
    rereaders: int  # those with a read in the list that meets their own span in `written`
    direct_loaders: int  # those with loads into LDS in flight
    has_far_news: int  # its clocks may tell of other workgroups
    has_common_news: int  # since the last barrier, a wavefront has acquired `common`
    has_spills: int  # in LDS
    clocks: Annotated[Array[Clock], 2]  # what has arrived at the barrier, and what has passed it
    common: Annotated[Array[Clock], 1]  # for LDS; see `releases.py`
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
    clocks: Annotated[Array[Clock], 2]  # all that has been released into it, and what leavers get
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
    nodes_taken: int
    tallies_left: int  # that may still get releases of their own; see `releases.py`
    spilled: int  # the nodes that lists of stamps hold, but for the workers' own counts
    has_common_news: int  # a wavefront may have learnt from a shared release what its flag would not tell
    common: Annotated[Array[Clock], 1]
    resources: Annotated[Array[ResourceOrder], RESOURCES + ORDERED_COUNTERS]


@laid_out
class LastStore(Struct):
    """A thread's, to global memory or GDS."""

    lock: int
    stamp: int
    base: int
    lanes: int
    size: int
    is_to_gds: int
    compared_lane: int
    low: Annotated[Array[Word], LANES]
    high: Annotated[Array[Word], LANES]
    data: Annotated[Array[Word], 8 * LANES]


@laid_out
class RaceState(Struct):
    """One worker's."""

    launch: LaunchOrder
    sites: int
    workers: int  # the first RaceState
    is_shared: int  # between threads
    nodes: int  # see `trees.py`
    holders: int  # a word for each node
    height: int  # of a tree
    exact_nodes: int  # once so many have been taken, no release gets a clock of its own
    most_nodes: int
    free_node: int  # the first of a list
    fresh_node: int
    merges_left: int  # of nodes. While this is negative, no release gets a clock of its own either
    kept_merges: int  # scattered writes leave so many for flags
    group_shift: int  # of a wavefront's number
    wave_shift: int  # of a stamp
    last_time: int
    barrier_completes: int  # see `MemoryModel`
    is_cooperative: int
    tg_split: int
    listens: int  # a bit for each space in which the kernel can acquire
    may_order: int  # by more than barriers
    is_lds_private: int  # to one wavefront, whose accesses keep their order: only lanes can conflict
    spill_room: int  # in nodes, like the next
    spilled: int
    steps_left: int  # through bundles
    doubted_site: int  # see `doubts.py`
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
    is_scattered: int
    released: int  # the node of its last release, and of the one that it added to
    released_over: int
    parted: int  # the same for the last release by byte, with the bytes that were written
    parted_over: int
    parted_bytes: int
    is_in_common: int
    heard: int  # the node of the last release that it acquired
    unseen: int  # the last spill in which it saw those bytes written, and what that became
    seen_bytes: int
    seen: int
    # The run of lanes in hand.
    history: History
    space: int
    lane: int
    to_host: int
    compared_lane: int  # the last
    # The last change to a cell, which most often the next one needs too.
    old_bytes: int  # 0 if it cannot be repeated
    old_first: int
    old_second: int
    new_first: int
    new_second: int
    has_lists: int  # among those four
    inherited: int  # flags
    compared: int  # the bytes of a store that were compared with memory, if it depends on that
    was_equal: int
    repeated: int  # the bytes for which it repeats a store that is not safely behind it
    count: int  # of `stamps`
    kept_count: int
    has_rival: int
    stamps: Annotated[Array[int], MOST_STAMPS]
    kept: Annotated[Array[int], 2 * MOST_STAMPS + 1]
    windows: Annotated[Array[History], WINDOWS]
    no_history: Annotated[Array[History], 1]
    last_store: Annotated[Array[LastStore], 1]
    no_leaf: Annotated[Array[Word], NODE_WORDS]  # written to once there is no room for a node
    users: Annotated[Array[Word], MAX_SITES]  # for each site, a bit for each wavefront that had lanes there


@laid_out
class SharedRegister(Struct):
    """Stamps, for one lane."""

    write: int
    read: int
    other_read: int
