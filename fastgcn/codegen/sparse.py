"""Runs a loop that gathers or scatters for one active lane after another, when few are active.

A gather costs the same however few lanes it has, and each chunk's tests are branches that the host cannot
foresee. Scalar code has one such branch for the whole loop, and its misses in the cache still overlap.
"""

from collections.abc import Iterator
from typing import Any

from fastgcn.codegen.frame import Frame
from fastgcn.codegen.paths import Paths
from fastgcn.machine.registers import LANES, RUN
from fastgcn.native.llvm import EVEN, I1, I64


class Sparse:
    """Use its `chunks` in place of the frame's. The body is emitted twice, first for a chunk of one lane."""

    def __init__(self, frame: Frame, mask: Any, most: int) -> None:
        """It goes lane by lane if the runs from the first active one to the last have `most` each at most."""
        build = frame.build
        self._frame, self._mask = frame, mask
        idle = (build.intrinsic(name, mask, I1(0)) for name in ("cttz", "ctlz"))
        runs = build.sub(
            I64(LANES // RUN), build.add(*(build.lshr(lanes, I64(RUN.bit_length() - 1)) for lanes in idle))
        )
        others = build.sub(build.intrinsic("ctpop", mask), I64(1))
        self._is_sparse = build.icmp_unsigned(
            "<", others, build.mul(runs, I64(min(most, frame.host.sparse_lanes)))
        )
        self._ballots: dict[Any, Any] = {}

    def chunks(self, **traits: Any) -> Iterator[Any]:
        frame, paths = self._frame, Paths(self._frame)
        with paths.attempt() as dense:
            frame.build.proceed_if(self._is_sparse, dense, EVEN)
            yield from frame.loop.chunks(1, within=self._mask)
            paths.done(frame.loop.results)
        yield from frame.loop.chunks(frame.host.chunk_for(**traits), within=self._mask)
        paths.done(frame.loop.results)
        self._ballots = dict(zip(frame.loop.results, paths.join(), strict=True))

    def mask_out(self, ballot: Any) -> Any:
        """A ballot of the loop, whichever way it ran."""
        return self._ballots[ballot]
