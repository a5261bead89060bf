"""A modelled GPU and the state that it keeps from launch to launch."""

from typing import Any

import numpy as np

from fastgcn.errors import ArgumentError
from fastgcn.machine.memory import Space
from fastgcn.runtime.address_space import AddressSpace, host_address
from fastgcn.runtime.arguments import Misfit, as_array
from fastgcn.runtime.gws import GlobalWaveSync
from fastgcn.runtime.models import model_named


class Device:
    """`name` is a chip ("tahiti", "fiji", "vega10", "mi300x" and others) or a gfx name.

    `gws_base` is the driver's first GWS resource, which is added to every resource number.
    """

    def __init__(self, name: str, *, gws_base: int = 0) -> None:
        self.model = model_named(name)
        self.gws = GlobalWaveSync(gws_base)
        self.memory = AddressSpace()
        self._gds = np.zeros(self.model.gds_bytes, np.uint8)
        self.windows = ((int(Space.GDS), host_address(self._gds), self._gds.nbytes),)

    @property
    def name(self) -> str:
        return self.model.name

    @property
    def gds(self) -> np.ndarray:
        """The global data share, as writable bytes."""
        return self._gds[:]

    def address_of(self, array: Any) -> int:
        """The array's device address, to put in a struct or a table. Launches on this device can reach
        it there for as long as it lives."""
        try:
            return self.memory.map(*as_array(array))
        except Misfit as misfit:
            raise ArgumentError(f"the argument of address_of {misfit}") from None

    def __repr__(self) -> str:
        base = f", gws_base={self.gws.base}" if self.gws.base else ""
        return f"Device({self.name!r}{base})"
