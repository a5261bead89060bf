"""What probes, their routines and Python share."""

from enum import IntEnum, auto
from typing import Annotated

from fastgcn.machine.layouts import Worker
from fastgcn.machine.structs import Array, Struct, Word, laid_out
from fastgcn.tools.checks.race_layouts import RaceState


class Event(IntEnum):
    """A probe's code holds this, an instruction's site and a detail. Its operands follow."""

    START = 0  # of a workgroup, from the scheduler; then its address
    ENTER = 1  # a block
    CUT = 2  # another instrument has ended the block early
    STEP = 3  # before an instruction that may use what is in flight; detail: where its Footprint is
    INDEXED = 4  # in one of those; detail: whether it writes; then the register
    ISSUE = 5  # after one that a counter counts; detail: its Footprint
    WAIT = 6  # detail: a byte each for vmcnt, expcnt and lgkmcnt
    ACCESS = 7  # detail: see below; then the base, the active lanes and its site, and rows: address and data
    SHADOWS = 8  # the same, with the data's shadows; it gives those of what is loaded
    REPORT = 9  # detail: a Rule; then the lanes that break it, and a number for the message
    UNDEFINED = 10  # detail: a Rule of `uninit`; then the lanes that break it, and the origin
    STOP = 11  # at a barrier, a request or the end; then the next key
    ACQUIRE = 12  # after a poll, or an atomic that returns a value; as ACCESS
    CACHE = 13  # detail: the Level that it brings; then its Queue
    CHOICE = 14  # the lanes that a select takes from each source, and the sites of those
    BATCH = 15  # for each of BATCHED_QUEUES: how many were issued; then how many are left
    READS = 16  # of LDS, gathered: their least and their end offset, the active lanes and the first site


ADDRESS_SHIFT, DETAIL_SHIFT = 5, 32
EVENT_MASK = (1 << ADDRESS_SHIFT) - 1
ADDRESS_BITS = DETAIL_SHIFT - ADDRESS_SHIFT
CODE_MASK = (1 << ADDRESS_BITS) - 1


class Touch(IntEnum):
    """What an access does, as far as races go."""

    READ = 0
    POLL = 1  # a read that goes past the cache
    WRITE = 2
    UPDATE = 3  # an atomic that returns nothing
    FETCH = 4  # one that returns the old value
    SWAP = 5
    COMPARE = 6  # compare and swap


# An access's detail is its space, then these.
TOUCH_SHIFT, SIZE_SHIFT = 4, 8


class Rule(IntEnum):
    EDGE = 0  # no fault: one block followed another, which is all that `hazard` needs to know
    EARLY_READ = auto()
    EARLY_OVERWRITE = auto()
    DATA_OVERWRITTEN = auto()
    UNFINISHED_LDS_WRITE = auto()
    USED_LDS_WRITE = auto()  # no fault by itself: another wavefront used the bytes of an unfinished one
    EARLY_LDS_READ = auto()
    EARLY_LDS_WRITE = auto()
    STALE_VCCZ = auto()
    DATA_RACE = auto()
    UNFINISHED_LDS_READ = auto()
    UNFINISHED_ACCESS = auto()
    UNFINISHED_ACQUIRE = auto()
    MISSING_WRITE_BACK = auto()
    STALE_READ = auto()
    NARROW_SCOPE = auto()
    LANE_CONFLICT = auto()
    LOST_UPDATE = auto()
    UNDEFINED_ADDRESS = auto()
    UNDEFINED_BRANCH = auto()
    UNDEFINED_STORE = auto()
    UNDEFINED_CONTROL = auto()
    DROPPED_ACCESS = auto()
    REALIGNED_ACCESS = auto()
    OUT_OF_RANGE = auto()
    PAGE_OVERRUN = auto()
    WAIT_STATES = auto()
    ERRATUM = auto()
    MISSED_BARRIER = auto()
    DIFFERENT_BARRIERS = auto()  # no fault by itself, but it may explain a race
    GWS_BEFORE_INIT = auto()
    GWS_INIT_RACE = auto()
    GWS_WITHOUT_WAIT = auto()
    GWS_COUNT_CHANGE = auto()

    @property
    def label(self) -> str:
        return self.name.lower().replace("_", "-")


class Queue(IntEnum):
    """Operations that share a counter and an order of completion."""

    NONE = 0
    VECTOR = 1
    LDS = 2
    GDS = 3
    STORE_DATA = 4  # these two hold data that has yet to be read out of its registers
    GDS_DATA = 5
    SCALAR = 6  # these two complete in any order
    FLAT_LDS = 7


BATCHED_QUEUES, BATCH_BITS = (Queue.VECTOR, Queue.LDS, Queue.SCALAR), 16
QUEUE_BITS = 3  # a ticket is an operation's number in its queue, above the queue


class Trait(IntEnum):
    IS_BARRIER = 1
    TESTS_VCCZ = 2
    MOVES_LDS = 4  # it loads from memory straight into LDS, or stores the other way
    FOLLOWS_GWS_WAIT = 8  # must not run before the wait for a GWS operation


@laid_out
class Footprint(Struct):
    """What the routines need to know of one instruction."""

    reads: int
    writes: int
    locks: int
    queue: int
    lock_queue: int
    traits: int
    registers: Annotated[Array[Word], 0]  # those it reads, then writes, then locks


class Source(IntEnum):
    """Where an undefined value came from."""

    LDS = 1
    SCRATCH = 2
    SHARED = 3
    REGISTER = 4  # plus its number


SOURCE_BITS = 14


@laid_out
class Fill(Struct):
    """Words of a wavefront that all start with one value."""

    offset: int
    words: int
    value: int


@laid_out
class RegisterCheck(Struct):
    awaited: int  # the ticket of the load that will write it
    loader: int
    lock: int  # the ticket that frees it
    lock_backstop: int  # that of the whole operation, which frees it too
    locker: int


@laid_out
class WaveCheck(Struct):
    block: int  # the last one's address plus one
    is_cut: int  # the next block is only the rest of that one
    issued: Annotated[Array[int], len(Queue)]
    done: Annotated[Array[int], len(Queue)]
    flat_done: Annotated[Array[int], 2]  # as vmcnt and as lgkmcnt tell
    touched_lds: int  # by this instruction: 1 if it read, 3 if it wrote
    lds_write: int  # the ticket of the last
    lds_writer: int
    scalar_loader: int
    gws: int  # the ticket of the last
    gws_user: int
    resource: int  # one more than the one it has been waiting at
    barriers: int
    at_barrier: int
    scratch_ready: int  # bytes of the scratch shadow that have been set up
    registers: Annotated[Array[RegisterCheck], 0]


@laid_out
class GroupCheck(Struct):
    barriers: int  # that have been passed
    most_arrivals: int  # of any wavefront, the last of which was at `barrier`
    barrier: int
    waiting_wave: int
    fewest_at_end: int  # one more than the fewest barriers that a wavefront ended with, at `end`
    end: int
    ended_wave: int


WAVE_BITS = 4  # a wavefront's name is its workgroup's index, above its own in that group


@laid_out
class Record(Struct):
    """A rule that was broken, how often, and the first time."""

    rule: int
    key: int
    count: int
    serial: int  # of the last instruction that was counted, with its wavefront and its site
    at: int
    other_at: int
    wave: int
    other_wave: int
    lane: int
    other_lane: int
    subject: int  # a register, an address or a resource
    detail: int


MAX_RECORDS = 1 << 19
INDEX_SLOTS = 2 * MAX_RECORDS


@laid_out
class CheckState(Struct):
    """One worker's part of a checked launch."""

    footprints: int
    finds_races: int
    finds_undefined: int
    finds_early_uses: int
    rows: int  # the kernel's own vector registers
    wave_offset: int  # of the WaveCheck in a wavefront, like the next one
    scratch_shadow_offset: int
    group_offset: int
    no_wait: Annotated[Array[int], len(Queue)]  # the count at which each queue's counter saturates
    fills: int  # the address of the first Fill, and of the end
    end_of_fills: int
    shared_shadow: int
    # Where the probe is that is being answered.
    wave: WaveCheck
    group: GroupCheck
    worker: Worker
    me: int
    at: int
    serial: int  # differs from one pass of a wavefront through a block to the next
    race: RaceState
    records: int
    index: Annotated[Array[Word], INDEX_SLOTS]  # a hash table of records' numbers, plus one
    log: Annotated[Array[Record], MAX_RECORDS]
