"""A modelled GPU and the state that it keeps from launch to launch."""

from typing import Any

import numpy as np

from fastgcn.api.arguments import as_array
from fastgcn.api.elements import Misfit
from fastgcn.device.gws import GlobalWaveSync
from fastgcn.device.models import model_named
from fastgcn.device.simds import SimdArray
from fastgcn.errors import ArgumentError
from fastgcn.isa.targets import AMD_IL
from fastgcn.machine.memory import Space
from fastgcn.machine.registers import LANES
from fastgcn.memory.allocations import AddressSpace, host_address


class Device:
    """`name` is a chip ("tahiti", "fiji", "vega10", "mi300x", "rv770" and others) or a gfx name.

    `gws_base` is the driver's first GWS resource, which is added to every resource number. With
    `atomic_shared_registers`, an rv770 does what AMD documented, and not what the hardware did.
    """

    def __init__(self, name: str, *, gws_base: int = 0, atomic_shared_registers: bool = False) -> None:
        self.model = model_named(name)
        self.gws = GlobalWaveSync(gws_base)
        self.memory = AddressSpace()
        self._gds = np.zeros(self.model.gds_bytes, np.uint8)
        self.windows = ((int(Space.GDS), host_address(self._gds), self._gds.nbytes),)
        self.simds: SimdArray | None = None
        if self.model.code is AMD_IL:
            self.simds = SimdArray(self.model.compute_units, bool(atomic_shared_registers))
        elif atomic_shared_registers:
            raise ArgumentError(f"{self.name} has no shared registers; only rv770 has")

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

    def address_of(self, array: Any) -> int:
        """The array's device address, to put in a struct or a table. Launches on this device can reach
        it there for as long as it lives."""
        try:
            return self.memory.map(*as_array(array))
        except Misfit as misfit:
            raise ArgumentError(f"the argument of address_of {misfit}") from None

    def __repr__(self) -> str:
        base = f", gws_base={self.gws.base}" if self.gws.base else ""
        atomic = ", atomic_shared_registers=True" if self.simds and self.simds.atomic else ""
        return f"Device({self.name!r}{base}{atomic})"
