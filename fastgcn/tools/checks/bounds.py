"""Finds accesses that LDS or GDS drops. The other rules of `bounds` are remarks in instructions' meanings."""

from fastgcn.machine.layouts import Worker
from fastgcn.machine.memory import Space
from fastgcn.memory.rows import lanes_above
from fastgcn.memory.slow_path import lane_address
from fastgcn.native.compiler import inlined
from fastgcn.native.primitives import larger, lowest_bit, smaller
from fastgcn.native.references import address
from fastgcn.tools.checks.layouts import CheckState, Rule, Touch
from fastgcn.tools.checks.log import report

# Tensile gives the first address, plus an offset, to the lanes that it leaves out, and reads zeros
# from the second.
_MASKED, _ZEROS = 1 << 31, 0xF00000


@inlined
def bytes_inside(worker: Worker, space: int, location: int, size: int) -> int:
    """How much of a lane's access to a window is not dropped."""
    end = smaller(worker.window_size[space], worker.high[0])
    return size if location + size <= end else larger(0, end - location) & ~3


@inlined
def check_bounds(state: CheckState, space: int, touch: int, size: int, base: int, mask: int) -> None:
    worker = state.worker
    allocated, limit = worker.window_size[space], worker.high[0]
    end = smaller(allocated, limit)
    dropped = mask & lanes_above(address(worker.low), base, end - size) if size <= end else mask
    if dropped and space == Space.LDS:
        low = address(worker.low)
        dropped &= ~lanes_above(low, base, _MASKED - 1) | lanes_above(low, base, _MASKED + allocated)
        if touch == Touch.READ:
            dropped &= ~lanes_above(low, base, _ZEROS - 1) | lanes_above(low, base, _ZEROS)
    if dropped:
        lane, detail = lowest_bit(dropped), end << 8 | (16 if limit < allocated else 0) | space
        report(
            state, Rule.DROPPED_ACCESS, state.at, -1, lane, lane_address(worker, space, base, lane), detail
        )
