"""Fetches into the host's cache what an access is likely to want next.

Most stream through memory. Stores that take long steps are followed too, since the host cannot run past many
that miss. A wavefront's memory last held the same wavefront of the workgroup before, so the step from a
store's last address there is the one from group to group or, in a loop, from pass to pass.
"""

from typing import Any

from fastgcn.codegen.frame import Frame
from fastgcn.machine.layouts import STREAMS
from fastgcn.native.llvm import I32, I64, VOID, call

_STREAMING = I64(2048)  # bytes ahead, for short steps or unknown ones
_STEPS_AHEAD, _LINE_BYTES = 2, 64
_SHORTEST, _LONGEST = 1 << 13, 1 << 26  # distances; a longer step is from another array


def distance_for(frame: Frame, address: Any) -> Any:
    """Notes the address, and gives the bytes from it to where the access will soon be."""
    build = frame.build
    last = frame.state.field("last_addresses", len(build.function.blocks) // 4 % STREAMS)
    distance = build.mul(build.sub(address, build.load(last)), I64(_STEPS_AHEAD))
    build.store(address, last)
    is_long = build.icmp_unsigned("<", build.sub(distance, I64(_SHORTEST)), I64(_LONGEST))
    return build.select(is_long, distance, _STREAMING)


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
