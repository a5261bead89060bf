"""Fetches into the host's cache what an access is likely to want next.

Most stream through memory. Stores that take long steps are followed too, since the host cannot run past many
that miss, and so are loads in a loop. A wavefront's memory last held the same wavefront of the workgroup
before, so the step from an access's last address there is the one from group to group or, in a loop, from
pass to pass.
"""

from typing import Any

from fastgcn.codegen.frame import Frame
from fastgcn.ir.immediates import Extent
from fastgcn.machine.layouts import STREAMS
from fastgcn.native.llvm import I32, I64, VOID, call

_STREAMING = I64(2048)  # bytes ahead, for short steps or unknown ones
_GROUPS_AHEAD, _PASSES_AHEAD, _LINE_BYTES = 2, 8, 64
_SHORT_LOOP = 64  # passes; what a shorter one streams in is still there for the wavefronts beside it
_SHORTEST, _LONGEST = 1 << 13, 1 << 26  # distances; a longer step is from another array


def _distance(frame: Frame, address: Any, at: int) -> Any:
    """Notes the address, and gives the bytes from it to where the access will soon be."""
    build = frame.build
    last = frame.state.field("last_addresses", at // 8 % STREAMS)
    steps = _GROUPS_AHEAD if frame.passes is None else _PASSES_AHEAD
    distance = build.mul(build.sub(address, build.load(last)), I64(steps))
    build.store(address, last)
    is_long = build.icmp_unsigned("<", build.sub(distance, I64(_SHORTEST)), I64(_LONGEST))
    if frame.passes is not None:
        is_long = build.and_(is_long, build.icmp_unsigned(">", frame.passes, I64(_SHORT_LOOP)))
    return build.select(is_long, distance, _STREAMING)


class Prefetcher:
    """For the accesses that share a bounds guard, and made where that is."""

    def __init__(self, frame: Frame, address: Any, extent: Extent, at: int) -> None:
        self._frame, self._passes = frame, frame.passes
        is_contiguous = 0 < extent.stride << extent.shift <= extent.end - extent.first
        is_followed = is_contiguous and (extent.writing or frame.passes is not None)
        self._distance = _distance(frame, address, at) if is_followed else _STREAMING

    def prefetch(self, pointer: Any, size: int) -> None:
        """Not in a loop that stays in one place."""
        if self._frame.passes in (None, self._passes):
            prefetch(self._frame, pointer, size, self._distance)


def prefetch(frame: Frame, pointer: Any, size: int, distance: Any = _STREAMING) -> None:
    """For a chunk of contiguous lanes of that size. Of two lines that they straddle, the later is new."""
    ahead = frame.build.gep(pointer, [distance])
    for line in range(0, size * frame.loop.chunk, _LINE_BYTES):
        place = frame.build.gep(ahead, [I64(line + _LINE_BYTES - 1)])
        call(frame.build, "llvm.prefetch.p0", VOID, place, I32(0), I32(3), I32(1))
