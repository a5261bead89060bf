"""What one thread writes down about a launch that is being profiled or watched."""

from typing import Annotated

from fastgcn.machine.structs import Array, Struct, Word, laid_out

COUNTERS = 1 << 22
MAX_BANKS = 32
WINDOW_DWORDS = 1 << 14
LINE_SHIFT = 6
LINE_SLOTS = 1 << 11
MAX_WATCHED = 1 << 12


@laid_out
class Traffic(Struct):
    """One instruction's counters for memory."""

    bank_cycles: int
    bank_phases: int  # the cycles that it would take without conflicts
    lines: int
    fewest_lines: int  # that could hold the same bytes
    bytes: int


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
class Watched(Struct):
    """An array in host memory, and its stamps."""

    start: int
    end: int
    element_bytes: int
    stamps: int


@laid_out
class Notebook(Struct):
    banks: int
    crosses_reads: int  # whether the phases of a 16-byte read take lanes from two rows
    launch: int
    watched_count: int
    # Entries of `seen` and `lines` count only while they hold the current epoch.
    bank_epoch: int
    line_epoch: int
    instruction_lines: int
    instruction_bytes: int
    depth: Annotated[Array[Word], MAX_BANKS]
    seen: Annotated[Array[int], WINDOW_DWORDS]
    lines: Annotated[Array[Line], LINE_SLOTS]
    watched: Annotated[Array[Watched], MAX_WATCHED]
    counters: Annotated[Array[int], COUNTERS]
