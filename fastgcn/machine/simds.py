"""The SIMDs of a chip with shared registers, and the state of a launch on them.

A SIMD runs a *team* at a time: one group, or two if a group has an odd number of wavefronts, so that they
make whole pairs.
"""

from typing import Annotated

from fastgcn.machine.registers import ROW_BYTES
from fastgcn.machine.structs import Array, Struct, laid_out

SHARED_REGISTERS = 128  # of a SIMD. Each is four rows: x, y, z and w.
SHARED_BYTES = SHARED_REGISTERS * 4 * ROW_BYTES
MAX_SIMDS = 16
# An instruction reads shared registers at its start, and writes them half-way through.
INSTRUCTION_CYCLES = 4


def team_size(group_waves: int) -> int:
    return 1 + group_waves % 2


@laid_out
class Simds(Struct):
    """A SIMD's place counts from the one that gets the launch's first group."""

    count: int
    registers: int  # their address
    first: int
    clock_mask: int  # the bits of a cycle count that order a pair's accesses
    team: int  # groups
    groups: int  # the address of their memory, place by place
    place: int  # whose turn it is
    started: Annotated[Array[int], MAX_SIMDS]  # by place, how many groups
    horizon: Annotated[Array[int], MAX_SIMDS]  # the cycle at which a pair gives way to the next
