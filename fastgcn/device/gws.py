"""The GWS resources of a device, and lending them to a launch."""

from typing import Any

from fastgcn.errors import ArgumentError
from fastgcn.machine.structs import size_of
from fastgcn.machine.sync import NEVER, RESOURCES, Sync
from fastgcn.scheduler.snapshot import queued_waves
from fastgcn.scheduler.workspace import Pages


class GlobalWaveSync:
    def __init__(self, base: Any = 0) -> None:
        if not (hasattr(base, "__index__") and 0 <= base < RESOURCES):
            raise ArgumentError(f"gws_base must be from 0 to {RESOURCES - 1}, not {base!r}")
        self.base = int(base)
        self._states: dict[int, tuple[int, ...]] = {}  # by resource: counter, flag, type and init
        self.users: list[Any] = []  # launches, in line

    def lend(self, launch: Any) -> Sync:
        """To the first of `users`. The Sync's memory lasts as long as the object that this gives."""
        pages = Pages(size_of(Sync) + size_of(int) * launch.groups * launch.group_waves)
        launch.sync = pages.address
        sync = Sync.from_buffer(pages.bytes)
        sync.base, sync.horizon, sync.round = self.base, NEVER, 1
        sync.active = sync.unseen = sync.first_groups = min(launch.groups, launch.max_resident)
        for number, state in self._states.items():
            resource = sync.resources[number]
            resource.counter, resource.flag, resource.is_barrier, resource.armed = state
        return sync

    def take_back(self, sync: Sync) -> None:
        """Wavefronts that a failed launch left at a barrier are gone, so they no longer count as there."""
        for number in range(RESOURCES):
            resource = sync.resources[number]
            abandoned = len(queued_waves(resource)) if resource.first and resource.is_barrier else 0
            self._states[number] = (
                resource.counter + abandoned,
                resource.flag,
                resource.is_barrier,
                resource.armed,
            )
