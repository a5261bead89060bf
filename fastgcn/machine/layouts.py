"""The state of a launch, as the dispatch loop, both engines and Python see it."""

from enum import IntEnum
from typing import Annotated

from fastgcn.machine.memory import WINDOWS
from fastgcn.machine.registers import LANES, ROW_BYTES, SCALARS, SHADOW_SCALARS, VECTOR
from fastgcn.machine.simds import Simds
from fastgcn.machine.structs import Array, Struct, Word, laid_out
from fastgcn.machine.sync import Sync

TEMPORARY_BYTES = 16 << 20  # a block of formatted stores can need over 4 MiB; only what is used is touched
BITS_IN_ENTRY = 8
LOOKUPS = 512  # entries in a worker's cache of mappings
STREAMS = 32  # stores whose steps are followed, to prefetch for them
MASK_BITS = 6  # of `Launch.table`
UNUSED_SCALAR = SCALARS - 1  # where values go that the kernel did not ask for
TRACKED_ROWS, ID_ROWS = 63, 3
ALL_PRISTINE = 1 << ID_ROWS  # in `Wave.pristine_rows`, above a bit for each register of ids
PROBE_SLOTS = 4
OVERRUN_STEP = 4  # bytes of code for each Overrun: the shortest instruction
MAX_THREADS = 1024
LAST_GUARD = 62  # stands for all later ones of its block too


class WaveState(IntEnum):
    READY = 0
    AT_BARRIER = 1
    DONE = 2
    WAITING = 3  # for its request to be granted


class Status(IntEnum):
    """Why a worker came back to Python. After any but the last two it can be called again."""

    BUSY = 0  # its fuel ran out
    IDLE = 1  # there is nothing for it to run
    UNTRANSLATED = 2  # the table lacks its wavefront's key
    OUT_OF_MEMORY = 3  # the arena has no room for another workgroup
    HOST_CALL = 4
    SHORT_OF_THREADS = 5  # the queue wants more than it has hired
    STEP = 6  # the stepped wavefront needs its next piece of microcode
    FAULT = 7
    DEADLOCK = 8


class Signal(IntEnum):
    NONE = 0
    ASLEEP = 1
    WOKEN = 2


class Fault(IntEnum):
    UNMAPPED = 1
    READ_ONLY = 2
    MISALIGNED = 3
    REQUIREMENT = 4


@laid_out
class Mapping(Struct):
    """One allocation: device addresses that may be read and written. All zeros is none."""

    start: int
    end: int
    write_start: int
    write_end: int
    to_host: int  # add this to a device address
    slack: int  # bytes after its end that a kernel is let off with; see `memory/overruns.py`


@laid_out
class Overrun(Struct):
    """An instruction's first access to an allocation's slack. All zeros until then."""

    address: int
    instruction: int
    access: int  # its code
    start: int  # of the allocation
    end: int
    group: int
    wave: int
    lane: int
    older: int  # the one before it in its launch


@laid_out
class Leaf(Struct):
    """Some Mappings in a row, sorted."""

    start: int  # that of the first
    rows: int
    count: int


@laid_out
class TableHeader(Struct):
    """Where workers find a table of allocations, and agree with Python on when it may change."""

    root: int  # the address of its sorted Leaves
    leaves: int
    version: int  # from 1 on
    paused: int
    readers: int
    # For memory that the table lacks, if there is any. The routine takes the worker, the access's code, its
    # base and a mask, serves the first of those lanes or more, and gives their mask.
    outside_routine: int
    outside: int  # its own state


@laid_out
class Entry(Struct):
    """One slot of a table, the hash table from keys to their code."""

    tag: int  # the block's key plus one; 0 in a free slot
    function: int  # a compiled region, or 0
    fallback: int  # a version that assumes less, for when its guards fail, or 0
    microcode: int
    weight: int  # roughly the interpreter's time for one pass
    heat: int  # the weight interpreted so far, sampled
    failed_guards: int  # a bit for each of this block in `function` that has failed
    failed_fallback_guards: int


@laid_out
class Wave(Struct):
    """Its vector registers follow, then its scratch memory."""

    key: int
    state: int
    instructions: int
    cycles: int
    deadline: int  # the cycle from which it can be preempted
    instructions_at_turn: int  # the count when it was last preempted
    # What compiled code knows of the registers. Whatever else writes one calls `forget_rows`.
    affine_rows: int  # a bit for each of the first TRACKED_ROWS that follows from its lanes 0, 1, 16 and 32
    pristine_rows: int  # those that are as they started, and so need no setting up for the next wavefront
    group: int  # set while the scheduler has its request or its end, like the next four
    number: int  # in the launch
    rank: int  # decides between requests of the same cycle
    child: int  # in the heap of requests
    next: int  # there, or in a resource's queue
    last_addresses: Annotated[Array[int], STREAMS]  # of its stores; see `codegen/prefetching.py`
    scalars: Annotated[Array[Word], SHADOW_SCALARS.stop]
    vectors: Annotated[Array[Word], 0]


FRESH_WAVE_BYTES = Wave.layout["group"].offset


def register_offset(register: int) -> int:
    if register >= VECTOR:
        return Wave.layout["vectors"].offset + (register - VECTOR) * ROW_BYTES
    return Wave.layout["scalars"].offset + 4 * register


@laid_out
class Group(Struct):
    """A resident workgroup. Its LDS and wavefronts follow, at offsets that the plan gives."""

    next: int  # in the run queue or the free list
    older: int  # in the list of all that the arena has given
    index: int
    items: int
    waves: int
    shape: int  # the sizes that `ids` was filled for; 0 until its first use in the launch
    live: int  # wavefronts that have not ended
    cursor: int  # the wavefront whose turn it is
    order: int  # in a seeded launch, the key of this pass's shuffle
    # From here to `position`, all is zero when it starts.
    served: int  # wavefronts that have had their turn in this pass
    at_barrier: int
    is_out_of_step: int  # 0 only at the start of a pass, if all its wavefronts are ready at one key
    preempted: int
    polling: int
    turns: int
    instructions: int  # of the wavefronts that have ended
    round: int  # of its last turn; these three stay zero in a launch without a Sync
    parked: int
    ends_applied: int
    position: Annotated[Array[int], 3]
    fresh_wave: Annotated[Array[int], FRESH_WAVE_BYTES // 8]  # what its wavefronts' first fields start as
    ids: Annotated[Array[Word], 0]  # for each wavefront, the rows that its first registers start with


@laid_out
class ProbeSlot(Struct):
    """What one instrument's probes call."""

    routine: int  # of the worker, the wavefront, the worker's state, the probe's code and its three words
    states: int  # one for each worker
    state_bytes: int


@laid_out
class Launch(Struct):
    # The plan, which Python fills in.
    entry_key: int
    groups: int
    max_resident: int
    threads: int
    group_waves: int  # in a full group
    vector_rows: int
    rows_to_clear: int  # no wavefront reads a later one before writing it
    reads_only_inputs: int  # nor, if this is set, a scalar from INPUT_SCALARS up to FIRST_STATE
    id_rows: int
    packed_ids: int
    lds_offset: int
    lds_bytes: int
    waves_offset: int
    wave_bytes: int
    scratch_offset: int  # in a wavefront
    scratch_bytes: int  # of a wavefront
    group_bytes: int
    group_info_register: int
    steady_scalars: int  # a bit for each that starts the same in all launches and wavefronts
    argument_pointers: int  # a bit for the first of each pair that points to the arguments or the packet
    group_id_registers: Annotated[Array[int], 3]
    global_size: Annotated[Array[int], 3]
    group_size: Annotated[Array[int], 3]
    group_count: Annotated[Array[int], 3]
    scalars: Annotated[Array[Word], SCALARS]
    probes: Annotated[Array[ProbeSlot], PROBE_SLOTS]
    announces_groups: int  # to the first slot's routine, as each starts: with code 0, and its address
    sync: Sync  # if the kernel can make requests
    simds: Simds  # if it uses shared registers
    seed: int  # nonzero to shuffle
    memory: TableHeader
    own_mappings: int  # Mappings that no other launch sees, and that come before the table's
    own_count: int
    own_serial: int  # differs between launches unless those and the table are the same
    gds: int  # 0 for the queue's own
    gds_bytes: int
    swaps_dwords: int  # see `memory/last_dword.py`
    overruns: int  # its code object's Overruns, if any allocation can have slack
    code_bytes: int  # of that code object
    newest_overrun: int  # workers add to this list without a lock
    # Python may change these while it runs.
    table: int  # the block table's address, above the bits in its mask
    next: int  # the launch that workers go on to by themselves
    abandoned: int
    stepped_wave: int  # one more than its number in the launch, or 0
    step: int  # the microcode that it is to run next, once
    # The driver sets these.
    group_cost: int  # roughly in nanoseconds; at first that of the kernel's last launch
    begun: int
    done: int
    # Workers change the rest while they hold the lock.
    queue_head: int  # read for every group, so it is kept a cache line or two from the counters
    queue_tail: int
    gap: Annotated[Array[int], 16]
    lock: Annotated[Array[int], 1]
    claimed: int  # groups below this index have been given to workers
    finished: int
    instructions: int
    wavefronts: int
    interpreted_instructions: int
    deoptimisations: int
    fuel_used: int
    interpreted: int  # weight
    free_groups: int
    newest_group: int
    stalled_turns: int
    draws: int  # random numbers so far
    arena: int
    arena_end: int


@laid_out
class QueueState(Struct):
    """What the launches of one queue share, each in its turn."""

    current: Launch  # the last to begin
    # Counts of workers. All but `inside` include the driver.
    hired: int  # that have a thread
    wanted: int
    crew: int  # that may join the launch
    woken: int  # for it, so far
    inside: int
    dismissed: int  # set when the queue is gone
    acquire_lock: int  # Python's C functions
    release_lock: int
    arena: int
    arena_end: int
    gds: int  # for launches without a device
    workers: Annotated[Array[int], MAX_THREADS]


@laid_out
class Worker(Struct):
    """One thread's share of a queue."""

    unmapped: Annotated[Array[Mapping], 1]  # comes first; see `memory/lookup.py`
    scratch: Annotated[Array[Mapping], 1]
    queue: QueueState
    number: int  # 0 for the driver
    is_inside: int  # a helper's, while it may touch its launch
    signal: int
    wakeup: int  # the lock that it sleeps on
    polls: int  # that it may spin for first
    access_routine: int
    scalar_load_routine: int
    lookup_routine: int
    matrix_routines: int  # a table, by the number of the Product
    launch: Launch  # the last that it joined
    table: int
    table_mask: int
    memory_version: int  # these two say what the cache of mappings is valid for
    own_serial: int
    last_lookup: int
    fuel: int  # instructions left before it reports back
    until_sample: int
    float_environment: int
    failed_guard: int  # its number in the block that last took its side exit
    probe_routines: Annotated[Array[int], PROBE_SLOTS]
    probe_states: Annotated[Array[int], PROBE_SLOTS]  # its own
    window_address: Annotated[Array[int], WINDOWS]
    window_size: Annotated[Array[int], WINDOWS]
    # From here to the operands, all is zero when it joins a launch.
    group: Group
    spare_group: int
    next_group: int  # it has claimed the groups from here to `end_group`
    end_group: int
    group_instructions: int  # of the last that finished, or 0 after one that took turns
    admit: int  # start a new group before resuming an old one
    turn_credit: int  # grows with long turns and shrinks with short ones; without any it sleeps
    finished: int  # these six are not yet added to the launch's
    instructions: int
    wavefronts: int
    interpreted_instructions: int
    deoptimisations: int
    interpreted: int
    fault: int
    fault_instruction: int
    fault_lane: int
    fault_address: int
    fault_detail: int  # an access's code, or a complaint's number
    overrun_address: int  # these three are of the instruction in hand; the first is 0 if it keeps in bounds
    overrun_lane: int
    overrun_mapping: Mapping
    # Operands and results of the routines.
    low: Annotated[Array[Word], LANES]
    high: Annotated[Array[Word], LANES]
    data: Annotated[Array[Word], 8 * LANES]
    # Tables with a word for each bit of the index.
    active_lanes: Annotated[Array[Word], BITS_IN_ENTRY << BITS_IN_ENTRY]  # the places of those that are set
    lanes_before: Annotated[Array[Word], BITS_IN_ENTRY << BITS_IN_ENTRY]  # how many lower ones are
    lookups: Annotated[Array[int], LOOKUPS]
    temporaries: Annotated[Array[Word], TEMPORARY_BYTES // 4]
