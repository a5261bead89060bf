"""The values that the runtime supplies to a kernel, in registers, hidden arguments and the packet."""

import struct
from typing import NamedTuple

from fastgcn.device.geometry import Geometry
from fastgcn.isa.targets import Target
from fastgcn.loaders.model import HiddenArgument, SgprInput, Supply
from fastgcn.machine.memory import SLOT_SHIFT, Slot

ARGUMENTS_ADDRESS = Slot.ARGUMENTS << SLOT_SHIFT
PACKET_ADDRESS = Slot.PACKET << SLOT_SHIFT
PRINTF_ADDRESS = Slot.PRINTF << SLOT_SHIFT
SCRATCH_ADDRESS = Slot.SCRATCH << SLOT_SHIFT
# These depend on a launch's arguments, so they are written last.
STEADY = (
    Supply.ARGUMENT_POINTER,
    Supply.DISPATCH_POINTER,
    Supply.SCRATCH_DESCRIPTOR,
    Supply.SCRATCH_WAVE_OFFSET,
    Supply.FLAT_SCRATCH_INIT,
)
LATE = (Supply.PARAMETER_DESCRIPTOR, Supply.PRELOADED_ARGUMENTS)

_PACKET = struct.Struct("<HH3HH3IIIQQQQ")
_KERNEL_DISPATCH = 2
_QUEUE_OFFSET, _QUEUE_BYTES, _QUEUE_APERTURES = 0x100, 0x100, 0x40

_IDENTITY_SELECT, _UNSIGNED, _DWORDS = 0xFAC, 4 << 12, 4 << 15
_SWIZZLED, _DWORD_ELEMENTS, _INDEX_STRIDE_64, _ADD_LANE = 1 << 63, 1 << 19, 3 << 21, 1 << 23


def descriptor(address: int, size: int, flags: int = _DWORDS) -> int:
    return address | min(size, 0xFFFFFFFF) << 64 | (_IDENTITY_SELECT | _UNSIGNED | flags) << 96


def little_endian(value: int, size: int) -> bytes:
    return (value & (1 << 8 * size) - 1).to_bytes(size, "little")


class Supplier(NamedTuple):
    target: Target
    geometry: Geometry
    image_address: int
    lds_bytes: int
    dynamic_lds_bytes: int
    scratch_bytes: int  # per lane

    def value(self, wanted: HiddenArgument | SgprInput) -> int:
        """0 for what varies by wavefront or comes late, and for services that are not there."""
        shape, index = self.geometry, wanted.index
        match wanted.supply:
            case Supply.GLOBAL_SIZE:
                return shape.global_size[index]
            case Supply.GLOBAL_OFFSET:
                return shape.offset[index]
            case Supply.GROUP_SIZE:
                return shape.group_size[index]
            case Supply.GROUP_COUNT:
                return shape.group_count[index]
            case Supply.FULL_GROUP_COUNT:
                return shape.global_size[index] // shape.group_size[index]
            case Supply.REMAINDER:
                return shape.global_size[index] % shape.group_size[index]
            case Supply.DIMENSIONS:
                return shape.dimensions
            case Supply.DYNAMIC_LDS_BYTES:
                return self.dynamic_lds_bytes
            case Supply.ARGUMENT_POINTER:
                return ARGUMENTS_ADDRESS + index
            case Supply.DISPATCH_POINTER:
                return PACKET_ADDRESS
            case Supply.QUEUE_POINTER:
                return PACKET_ADDRESS + _QUEUE_OFFSET
            case Supply.PRINTF_BUFFER:
                return PRINTF_ADDRESS
            case Supply.HOSTCALL_BUFFER:
                return Slot.HOST_CALLS << SLOT_SHIFT
            case Supply.HEAP:
                return Slot.HEAP << SLOT_SHIFT
            case Supply.SHARED_BASE:
                return Slot.LDS_APERTURE
            case Supply.PRIVATE_BASE:
                return Slot.PRIVATE_APERTURE
            case Supply.ARGUMENT_DESCRIPTOR:
                return descriptor(ARGUMENTS_ADDRESS + index, wanted.extent)
            case Supply.IMAGE_DESCRIPTOR:
                return descriptor(self.image_address + index, wanted.extent)
            case Supply.SCRATCH_DESCRIPTOR:
                flags = _DWORD_ELEMENTS | _INDEX_STRIDE_64 | _ADD_LANE
                return descriptor(SCRATCH_ADDRESS | _SWIZZLED, 0xFFFFFFFF, flags)
            case Supply.FLAT_SCRATCH_INIT:
                # Before gfx9 it is an offset and a size.
                return SCRATCH_ADDRESS if self.target.generation >= 9 else self.scratch_bytes << 32
            case Supply.SCRATCH_BYTES:
                return self.scratch_bytes
            case Supply.CONSTANT:
                return index
        return 0

    def packet_and_queue(self, entry: int) -> bytearray:
        shape, memory = self.geometry, bytearray(_QUEUE_OFFSET + _QUEUE_BYTES)
        sizes = (*shape.group_size, 0, *shape.global_size, self.scratch_bytes, self.lds_bytes)
        addresses = (self.image_address + entry, ARGUMENTS_ADDRESS, 0, 0)
        _PACKET.pack_into(memory, 0, _KERNEL_DISPATCH, shape.dimensions, *sizes, *addresses)
        struct.pack_into(
            "<II", memory, _QUEUE_OFFSET + _QUEUE_APERTURES, Slot.LDS_APERTURE, Slot.PRIVATE_APERTURE
        )
        return memory
