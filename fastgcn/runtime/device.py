"""A modelled GPU and the state that it keeps from launch to launch."""

import numpy as np

from fastgcn.machine.memory import Space
from fastgcn.runtime.address_space import AddressSpace, host_address
from fastgcn.runtime.models import model_named


class Device:
    """`name` is a chip ("tahiti", "hawaii", "fiji", "polaris10", "vega10", "vega20") or a gfx name."""

    def __init__(self, name: str) -> None:
        self.model = model_named(name)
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

    def __repr__(self) -> str:
        return f"Device({self.name!r})"
