"""A modelled GPU and the state that it keeps from launch to launch."""

import copy
import itertools
from collections.abc import Callable

import numpy as np

from fastgcn.device.gws import GlobalWaveSync
from fastgcn.device.models import model_named
from fastgcn.device.simds import SimdArray
from fastgcn.errors import ArgumentError
from fastgcn.isa.targets import AMD_IL
from fastgcn.machine.registers import LANES
from fastgcn.memory.allocations import Memory
from fastgcn.memory.arrays import host_address


class Agent:
    """HSA's word for a device. Users have it as `api.device.Device`."""

    def __init__(self, name: str, *, gws_base: int = 0, atomic_shared_registers: bool = False) -> None:
        self.model = model_named(name)
        self.gws = GlobalWaveSync(gws_base)
        self.memory = Memory()
        self._gds = np.zeros(self.model.gds_bytes, np.uint8)
        self.gds_window = host_address(self._gds), self._gds.nbytes
        self.dispatches = itertools.count()  # each has its own addresses for its packet and arguments
        # Set if a program's own runtime has the buffers for printf and host calls, and only needs waking.
        self.interrupt: Callable[[], None] | None = None
        self.simds: SimdArray | None = None
        if self.model.code is AMD_IL:
            self.simds = SimdArray(self.model.compute_units, bool(atomic_shared_registers))
        elif atomic_shared_registers:
            raise ArgumentError(f"{self.name} has no shared registers; only rv770 has")

    def with_own_gws(self) -> "Agent":
        """The same device as a cooperative queue sees it, to which the driver gives GWS resources."""
        twin = copy.copy(self)
        twin.gws = GlobalWaveSync(self.gws.base)
        return twin

    @property
    def name(self) -> str:
        return self.model.name

    @property
    def gds(self) -> np.ndarray:
        """The global data share, as writable bytes."""
        return self._gds[:]

    @property
    def shared_registers(self) -> np.ndarray:
        """Writable dwords, by SIMD, register, lane and component. Only an rv770 has any."""
        if self.simds:
            self.simds.lose_track()
        return self.simds.registers.swapaxes(2, 3) if self.simds else np.zeros((0, 0, LANES, 4), np.uint32)

    def __repr__(self) -> str:
        base = f", gws_base={self.gws.base}" if self.gws.base else ""
        atomic = ", atomic_shared_registers=True" if self.simds and self.simds.atomic else ""
        return f"Device({self.name!r}{base}{atomic})"
