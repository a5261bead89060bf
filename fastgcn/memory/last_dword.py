"""The dword that a buffer ends in the middle of.

Compilers build an atomic on a byte or a half from a load of its whole dword and a compare-and-swap. In a
kernel that has one, the bytes past the end read as zeros, and may be swapped only for zeros.
"""

from fastgcn.machine.layouts import Worker
from fastgcn.machine.memory import ACTION_SHIFT, ATOMIC_SHIFT, SIZE_SHIFT, Action, Atomic
from fastgcn.machine.registers import LANES
from fastgcn.memory.lookup import mapping_at
from fastgcn.native.compiler import native
from fastgcn.native.primitives import compare_swap32, read32


@native
def served_in_last_dword(worker: Worker, code: int) -> int:
    """The bit of the lane that has just faulted, if its access has now been done."""
    location, lane, data = worker.fault_address, worker.fault_lane, worker.data
    mapping = mapping_at(worker, location)
    inside, pointer = mapping.end - location, location + mapping.to_host
    is_whole = code >> SIZE_SHIFT & 0xFF == 4 and not (location | pointer) & 3
    if not (worker.launch.swaps_dwords and is_whole and mapping.start <= location and 0 < inside < 4):
        return 0
    own, whole = (1 << 8 * inside) - 1, read32(pointer)
    if code >> ACTION_SHIFT & 0xFF != Action.LOAD:
        expected, new = data[lane], data[2 * LANES + lane]
        is_writable = mapping.write_start <= location and mapping.write_end == mapping.end
        if code >> ATOMIC_SHIFT != Atomic.COMPARE_SWAP or not is_writable or new & ~own:
            return 0
        while whole & own == expected:
            before, whole = whole, compare_swap32(pointer, whole, whole & ~own | new)
            if whole == before:
                break
    data[lane] = whole & own
    return 1 << lane
