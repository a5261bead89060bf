"""How a block's microcode lies in memory: a header, its constants, and its micro-ops, all in 32-bit words.

A micro-op is its handler's distance from the interpreter's entry, its immediates, and the *places* of its
results and operands. A place is an offset plus the number of its Base, so registers are used where they lie.
"""

from enum import IntEnum

from fastgcn.machine.layouts import TEMPORARY_BYTES


class Header(IntEnum):
    """The offset of each of its 64-bit fields."""

    ENTRY = 0  # the interpreter's address, so that microcode can be called as a compiled region is
    START = 8  # the offset of the first micro-op
    COMMIT = 16  # that of the first to change anything, or 0; one that fails before it takes the side exit
    SIDE_EXIT = 24  # the address of other microcode for the same block
    NEEDS_ALL_LANES = 32  # if not 0, it takes the side exit at once unless EXEC is full
    END = 40


class Base(IntEnum):
    WAVE = 0
    TEMPORARIES = 1  # from the middle of the worker's: rows upwards, and words downwards
    MICROCODE = 2


BASE_MASK = 3
TEMPORARIES_MIDDLE = TEMPORARY_BYTES // 2
SPACING_BYTES = 32
