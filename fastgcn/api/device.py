"""A device as users see it."""

from collections.abc import Hashable
from typing import Any

from fastgcn.api.arguments import as_array
from fastgcn.api.elements import Misfit
from fastgcn.device.agent import Agent
from fastgcn.device.dispatch import Dispatch
from fastgcn.errors import ArgumentError
from fastgcn.loaders.lazy import lazy_property


class Device(Agent):
    """`name` is a chip ("tahiti", "fiji", "vega10", "mi300x", "rv770" and others) or a gfx name.

    `gws_base` is the driver's first GWS resource, which is added to every resource number. With
    `atomic_shared_registers`, an rv770 does what AMD documented, and not what the hardware did.
    """

    @lazy_property
    def _recent(self) -> dict[Hashable, Dispatch]:
        """They hold its memory, so kernels must not be the ones to keep them."""
        return {}

    def address_of(self, array: Any) -> int:
        """The array's device address, to put in a struct or a table. Launches on this device can reach
        it there for as long as it lives."""
        try:
            return self.memory.map(*as_array(array))
        except Misfit as misfit:
            raise ArgumentError(f"the argument of address_of {misfit}") from None
