"""The state that each worker keeps while it profiles a launch, or stamps its stores."""

from typing import Annotated

from fastgcn.machine.registers import LANES
from fastgcn.machine.structs import Array, Struct, Word, laid_out

COUNTERS = 1 << 22
MAX_BANKS = 64
WINDOW_DWORDS = 1 << 16
LINE_SHIFT = 6
LINE_SLOTS = 1 << 11
MAX_STAMPED = 1 << 12
PATTERN_SLOTS = 1 << 8
# A probe's third word: where in its instruction the access is, and the first counter of its Traffic.
FIRST_ACCESS, LAST_ACCESS, TRAFFIC_SHIFT = 1, 2, 2


@laid_out
class Traffic(Struct):
    """One instruction's counters for memory, named as in its Counts."""

    lds_cycles: int
    lds_conflicts: int
    lines: int
    fewest_lines: int  # that could hold the same bytes
    bytes: int


@laid_out
class Pattern(Struct):
    """A recent access, with addresses counted from its first lane's. Most accesses repeat one."""

    code: int
    mask: int
    alignment: int
    traffic: Annotated[Array[Traffic], 1]
    distances: Annotated[Array[Word], LANES]


@laid_out
class Line(Struct):
    """A slot in the hash table of the cache lines that an instruction has touched."""

    epoch: int
    number: int
    bytes: int  # a bit for each


@laid_out
class Stamp(Struct):
    """The last store to one element."""

    place: int  # launch << 32 | instruction; launches count from 1, so 0 says that there was no store
    lane: int  # counted through all the launch's wavefronts


@laid_out
class StampedArray(Struct):
    """An array by its host addresses, or GDS by its offsets, and the stamps."""

    start: int
    end: int
    element_bytes: int
    stamps: int


@laid_out
class StampState(Struct):
    counters: Annotated[Array[int], COUNTERS]
    launch: int
    array_count: int
    arrays: Annotated[Array[StampedArray], MAX_STAMPED]


@laid_out
class TrafficState(Struct):
    counters: Annotated[Array[int], COUNTERS]
    banks: int
    crosses_reads: int  # whether the phases of a 16-byte read take lanes from two rows
    has_wide_reads: int  # those of 8 and 16 bytes reach twice the banks
    # Entries of `seen` and `lines` count only while they hold the current epoch.
    bank_epoch: int
    line_epoch: int
    instruction_lines: int
    instruction_bytes: int
    depth: Annotated[Array[Word], MAX_BANKS]
    seen: Annotated[Array[int], WINDOW_DWORDS]
    lines: Annotated[Array[Line], LINE_SLOTS]
    patterns: Annotated[Array[Pattern], PATTERN_SLOTS]
