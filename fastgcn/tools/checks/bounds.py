"""Finds accesses that LDS or GDS drops. The other rules of `bounds` are remarks in instructions' meanings."""

from fastgcn.machine.layouts import Worker
from fastgcn.native.compiler import inlined
from fastgcn.native.primitives import larger, smaller
from fastgcn.tools.checks.layouts import CheckState, Rule
from fastgcn.tools.checks.log import report


@inlined
def bytes_inside(worker: Worker, state: CheckState, space: int, location: int, size: int, lane: int) -> int:
    """Reports an access that its window drops, and gives how much of it is left."""
    allocated, limit = worker.window_size[space], worker.high[lane]
    end = smaller(allocated, limit)
    if location + size <= end:
        return size
    detail = end << 8 | (16 if limit < allocated else 0) | space
    report(state, Rule.DROPPED_ACCESS, state.at, -1, lane, location, detail)
    return larger(0, end - location) & ~3
