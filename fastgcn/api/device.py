"""A device as users see it."""

from typing import Any

from fastgcn.api.arguments import as_array
from fastgcn.api.elements import Misfit
from fastgcn.device.agent import Agent
from fastgcn.errors import ArgumentError


class Device(Agent):
    """`name` is a chip ("tahiti", "fiji", "vega10", "mi300x", "rv770" and others) or a gfx name.

    `gws_base` is the driver's first GWS resource, which is added to every resource number. With
    `atomic_shared_registers`, an rv770 does what AMD documented, and not what the hardware did.
    """

    def address_of(self, array: Any) -> int:
        """The array's device address, to put in a struct or a table. Launches on this device can reach
        it there for as long as it lives."""
        try:
            return self.memory.map(*as_array(array))
        except Misfit as misfit:
            raise ArgumentError(f"the argument of address_of {misfit}") from None
