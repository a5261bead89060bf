"""A launch as a value."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from fastgcn.device import abi
from fastgcn.device.agent import Agent
from fastgcn.device.geometry import Geometry
from fastgcn.device.program import Program
from fastgcn.errors import ArgumentError
from fastgcn.machine.memory import ARGUMENTS, PACKETS
from fastgcn.memory.arrays import Arrays, Buffer, bytes_at
from fastgcn.memory.table import Allocation, set_own_mappings
from fastgcn.scheduler.workspace import SPARE_GDS_BYTES

_PRELOADED_BYTES = 256  # a kernel without metadata may start with more in registers than it declares


class Packed(Protocol):
    """Arguments that are not in the device's memory yet. Only their own launch sees them."""

    fields: list[tuple[int, bytes]]  # offset and bytes
    short_end: int | None  # where they end, if the kernel may want more
    memory: Arrays  # where their arrays are: the device's or, without a device, one of their own
    arrays: dict[int, tuple[int, np.ndarray]]  # device address and array, by position

    def buffers(self) -> Callable[[], list[Buffer]]: ...


class Dispatch:
    """What an AQL packet says. It can be submitted any number of times, and keeps no array alive."""

    def __init__(
        self,
        program: Program,
        geometry: Geometry,
        arguments: Packed | int,
        lds_bytes: int = 0,
        scratch_bytes: int | None = None,
        *,
        device: Agent | None,
        cooperative: bool = False,
        packet: int = 0,
    ) -> None:
        """The sizes include what the kernel declares, and are never less.

        An int is the address on the device of all the arguments, hidden ones included. `packet` is that
        of the AQL packet, if there is a real one.
        """
        self.program, self.geometry, self.device, self.cooperative = program, geometry, device, cooperative
        info, model = program.info, device.model if device else program.default_model
        self.plan = program.plan(model, geometry, max(lds_bytes, info.lds_bytes), scratch_bytes, cooperative)
        self.needs_services = program.needs_services or cooperative or bool(device and device.simds)
        serial = next(device.dispatches) if device else 0
        address = arguments if isinstance(arguments, int) else ARGUMENTS[serial % len(ARGUMENTS)]
        self.argument_address, packet_address = address, PACKETS[serial % len(PACKETS)]
        self._packet = abi.packet_for(self.plan.packet, address)
        mappings = [program.image.mapping, bytes_at(packet_address, self._packet), abi.QUEUE_MAPPING]
        self._segment: bytes | bytearray
        if not isinstance(arguments, int):
            self.memory, arrays, self._buffers = arguments.memory, arguments.arrays, arguments.buffers()
            self._segment = self.plan.segment(address, arguments.fields, arrays)
            if arguments.short_end is not None:  # so that a load of a missing argument faults
                del self._segment[arguments.short_end :]
            mappings += bytes_at(address, self._segment), *self.memory.own_mappings(arrays.values())
        elif device:
            self.memory, arrays, self._buffers = device.memory, {}, list
            self._segment = device.memory.read(address, max(info.argument_bytes, _PRELOADED_BYTES))
        else:
            raise ArgumentError("arguments that are given by their address need a device")

        launch = self.launch = self.plan.bind(
            abi.LateSupplier(address, packet or packet_address, self._segment, arrays)
        )
        launch.memory, launch.swaps_dwords = self.memory.table.address, program.swaps_dwords
        if self.memory.has_slack:
            launch.overruns, launch.code_bytes = program.image.overruns.address, program.image.memory.nbytes
        self.own_mappings, self._rows = mappings, set_own_mappings(launch, mappings)
        launch.gds, launch.gds_bytes = device.gds_window if device else (0, SPARE_GDS_BYTES)

    def argument(self, offset: int) -> int:
        """The pointer at that offset."""
        return int.from_bytes(self._segment[offset : offset + 8], "little")

    def allocation_at(self, address: int) -> Allocation | None:
        own = (each for each in self.own_mappings if each.start <= address < each.end)
        return next(own, None) or self.memory.find(address)

    def buffers(self) -> list[Buffer]:
        """All that the kernel can reach, named for messages. It takes as long as there are allocations."""
        image = self.program.image
        named = [*self._buffers(), Buffer("the argument segment", self.argument_address, len(self._segment))]
        others = [
            Buffer(self.memory.label_at(each.start), each.start, each.end - each.start)
            for each in self.memory.table
            if not any(each.start <= buffer.address < each.end for buffer in named)
        ]
        return [*named, *others, Buffer("the code object's code and data", image.base, image.memory.nbytes)]
