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
_SHORTEST, _LONGEST = 1 << 13, 1 << 26  # distances; a longer step is from another array


class Prefetcher:
    """For the accesses that share a bounds guard, and made where that is."""

    def __init__(self, frame: Frame, address: Any, extent: Extent) -> None:
        self._frame, self._moves, self._distance = frame, frame.is_repeating, _STREAMING
        is_contiguous = extent.stride and extent.stride << extent.shift <= extent.end - extent.first
        if is_contiguous and (frame.is_repeating or extent.writing):
            build = frame.build
            last = frame.state.field("last_addresses", len(build.function.blocks) // 4 % STREAMS)
            steps = _PASSES_AHEAD if frame.is_repeating else _GROUPS_AHEAD
            distance = build.mul(build.sub(address, build.load(last)), I64(steps))
            build.store(address, last)
            is_long = build.icmp_unsigned("<", build.sub(distance, I64(_SHORTEST)), I64(_LONGEST))
            self._distance = build.select(is_long, distance, _STREAMING)

    def prefetch(self, pointer: Any, size: int) -> None:
        if self._moves or not self._frame.is_repeating:
            prefetch(self._frame, pointer, size, self._distance)


def prefetch(frame: Frame, pointer: Any, size: int, distance: Any = _STREAMING) -> None:
    """For a chunk of contiguous lanes of that size. Of two lines that they straddle, the later is new."""
    ahead = frame.build.gep(pointer, [distance])
    for line in range(0, size * frame.loop.chunk, _LINE_BYTES):
        call(
            frame.build,
            "llvm.prefetch.p0",
            VOID,
            frame.build.gep(ahead, [I64(line + _LINE_BYTES - 1)]),
            I32(0),
            I32(3),
            I32(1),
        )
