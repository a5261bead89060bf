"""A launch as a value."""

from collections.abc import Callable
from typing import NamedTuple

from fastgcn.device import abi
from fastgcn.device.agent import Agent
from fastgcn.device.geometry import Geometry
from fastgcn.device.program import Program
from fastgcn.errors import ArgumentError
from fastgcn.machine.memory import PACKETS
from fastgcn.memory.arrays import Arrays, Buffer, bytes_at
from fastgcn.memory.table import lend_mappings
from fastgcn.scheduler.workspace import SPARE_GDS_BYTES

_PRELOADED_BYTES = 256  # a kernel without metadata may start with more in registers than it declares


class Packed(NamedTuple):
    """Arguments that are not in the device's memory yet. Only their own launch sees them."""

    segment: bytearray
    memory: Arrays  # where their arrays are: the device's or, without a device, one of their own
    arrays: abi.Bound
    buffers: Callable[[], list[Buffer]]


class Dispatch:
    """What an AQL packet says. It can be submitted any number of times, and keeps no array alive."""

    def __init__(
        self,
        program: Program,
        geometry: Geometry,
        argument_address: int,
        lds_bytes: int = 0,
        scratch_bytes: int | None = None,
        *,
        device: Agent | None,
        packed: Packed | None = None,
    ) -> None:
        """The sizes include what the kernel declares, and are never less.

        Unless they are `packed`, the arguments, hidden ones included, are at that address on the device.
        """
        self.program, self.geometry, self.argument_address = program, geometry, argument_address
        info, model = program.info, device.model if device else program.default_model
        self.plan = program.plan(model, geometry, max(lds_bytes, info.lds_bytes), scratch_bytes)
        self.device = device
        self.needs_services = program.needs_services or bool(device and device.simds)
        packet_address = PACKETS[next(device.dispatches) % len(PACKETS) if device else 0]
        self._packet = abi.packet_for(self.plan.packet, argument_address)
        mappings = [program.image.mapping, bytes_at(packet_address, self._packet), abi.QUEUE_MAPPING]
        self._segment: bytes | bytearray
        if packed:
            self._segment, self.memory, arrays, self._buffers = packed
            mappings.append(bytes_at(argument_address, packed.segment))
            mappings += self.memory.own_mappings(arrays.values())
        elif device:
            self.memory, arrays, self._buffers = device.memory, {}, list
            self._segment = self.memory.read(argument_address, max(info.argument_bytes, _PRELOADED_BYTES))
        else:
            raise ArgumentError("arguments that are given by their address need a device")

        launch = self.launch = self.plan.bind(
            abi.LateSupplier(argument_address, packet_address, self._segment, arrays)
        )
        launch.memory = self.memory.table.address
        self.own_mappings, self._rows = mappings, lend_mappings(launch, mappings)
        launch.gds, launch.gds_bytes = device.gds_window if device else (0, SPARE_GDS_BYTES)

    def buffers(self) -> list[Buffer]:
        """All that the kernel can reach, named for messages. It takes as long as there are allocations."""
        image = self.program.image
        named = [*self._buffers(), Buffer("the argument segment", self.argument_address, len(self._segment))]
        others = [
            Buffer("an array of the device", each.start, each.end - each.start)
            for each in self.memory.table
            if not any(each.start <= buffer.address < each.end for buffer in named)
        ]
        return [*named, *others, Buffer("the code object's code and data", image.base, image.memory.nbytes)]
