"""What ROCm does for a cooperative launch, so that its workgroups can meet at `grid.sync()`.

The device library's barrier is GWS resource 0, which the runtime arms first. From gfx940 on it is a
counter in memory, which a hidden argument points to.
"""

import struct

from fastgcn.device.completion import Completion
from fastgcn.machine.memory import GRID_SYNC
from fastgcn.machine.sync import Resource, Sync
from fastgcn.memory.arrays import bytes_at

_SYNC_INFO = struct.Struct("<40xI4x")  # clr's MGSyncInfo. For a lone grid, all is 0 but its workgroups


class GridCounterService:
    def attach(self, run: Completion) -> None:
        self._info = bytearray(_SYNC_INFO.pack(run.launch.groups))
        mapping = bytes_at(GRID_SYNC, self._info)
        run.map(mapping._replace(write_end=mapping.end))

    def finish(self, run: Completion) -> None:
        pass


class GridBarrierService:
    """Comes after the launch has been lent the GWS. Only that launch finds the barrier armed."""

    def attach(self, run: Completion) -> None:
        barrier, groups = _barrier_of(run), run.launch.groups
        self._before = bytes(barrier)
        barrier.counter, barrier.flag, barrier.armed = groups - 1, 0, groups

    def finish(self, run: Completion) -> None:
        memoryview(_barrier_of(run)).cast("B")[:] = self._before


class UnarmedBarrierService:
    """For other launches of compiled code. A barrier that nobody armed would let wavefronts through early."""

    def attach(self, run: Completion) -> None:
        barrier = _barrier_of(run)
        barrier.awaits_init = not barrier.armed

    def finish(self, run: Completion) -> None:
        pass


def _barrier_of(run: Completion) -> Resource:
    sync = Sync.from_address(run.launch.sync)  # type: ignore[arg-type]
    return sync.resources[sync.base]
