"""The values that the runtime supplies to a kernel, in registers, hidden arguments and the packet."""

import struct
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from fastgcn.device.geometry import Geometry
from fastgcn.isa.targets import Target
from fastgcn.loaders.model import HiddenArgument, SgprInput, Supply
from fastgcn.machine.memory import GRID_SYNC, HEAP, HOST_CALLS, PRINTF, QUEUE, SCRATCH, Aperture
from fastgcn.memory.arrays import bytes_at

Bound = Mapping[int, tuple[int, np.ndarray]]  # by parameter, each with its device address
# These are the same in all launches, which compiled code counts on.
STEADY = (Supply.SCRATCH_DESCRIPTOR, Supply.SCRATCH_WAVE_OFFSET, Supply.FLAT_SCRATCH_INIT)
# These depend on a launch's arguments, or on where they are, so they are written last.
LATE = (
    Supply.ARGUMENT_POINTER,
    Supply.ARGUMENT_DESCRIPTOR,
    Supply.DISPATCH_POINTER,
    Supply.PARAMETER_DESCRIPTOR,
    Supply.PRELOADED_ARGUMENTS,
)

_PACKET = struct.Struct("<HH3HH3IIIQQQQ")
_KERNEL_DISPATCH = 2
_ARGUMENT_FIELD = slice(40, 48)
_PACKET_BYTES = 0x100  # compilers widen scalar loads
_QUEUE = bytearray(struct.pack("<64xII184x", Aperture.LDS, Aperture.PRIVATE))  # an amd_queue_t
QUEUE_MAPPING = bytes_at(QUEUE, _QUEUE)

_IDENTITY_SELECT, _UNSIGNED, _DWORDS = 0xFAC, 4 << 12, 4 << 15
_SWIZZLED, _DWORD_ELEMENTS, _INDEX_STRIDE_64, _ADD_LANE = 1 << 63, 1 << 19, 3 << 21, 1 << 23


def descriptor(address: int, size: int, flags: int = _DWORDS) -> int:
    return address | min(size, 0xFFFFFFFF) << 64 | (_IDENTITY_SELECT | _UNSIGNED | flags) << 96


def little_endian(value: int, size: int) -> bytes:
    return (value & (1 << 8 * size) - 1).to_bytes(size, "little")


def packet_for(template: bytearray, argument_address: int) -> bytearray:
    packet = template[:]
    packet[_ARGUMENT_FIELD] = argument_address.to_bytes(8, "little")
    return packet


class Supplier(NamedTuple):
    target: Target
    geometry: Geometry
    image_address: int
    lds_bytes: int
    dynamic_lds_bytes: int
    scratch_bytes: int  # per lane
    cooperative: bool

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
            case Supply.QUEUE_POINTER:
                return QUEUE
            case Supply.PRINTF_BUFFER:
                return PRINTF
            case Supply.HOSTCALL_BUFFER:
                return HOST_CALLS
            case Supply.MULTIGRID_SYNC:
                return GRID_SYNC * self.cooperative
            case Supply.HEAP:
                return HEAP
            case Supply.SHARED_BASE:
                return Aperture.LDS
            case Supply.PRIVATE_BASE:
                return Aperture.PRIVATE
            case Supply.IMAGE_DESCRIPTOR:
                return descriptor(self.image_address + index, wanted.extent)
            case Supply.SCRATCH_DESCRIPTOR:
                flags = _DWORD_ELEMENTS | _INDEX_STRIDE_64 | _ADD_LANE
                return descriptor(SCRATCH | _SWIZZLED, 0xFFFFFFFF, flags)
            case Supply.FLAT_SCRATCH_INIT:
                # Before gfx9 it is an offset and a size.
                return SCRATCH if self.target.generation == 9 else self.scratch_bytes << 32
            case Supply.SCRATCH_BYTES:
                return self.scratch_bytes
            case Supply.CONSTANT:
                return index
        return 0

    def packet(self, entry: int) -> bytearray:
        """Without the arguments' address."""
        shape, memory = self.geometry, bytearray(_PACKET_BYTES)
        sizes = (*shape.group_size, 0, *shape.global_size, self.scratch_bytes, self.lds_bytes)
        addresses = (self.image_address + entry, 0, 0, 0)
        _PACKET.pack_into(memory, 0, _KERNEL_DISPATCH, shape.dimensions, *sizes, *addresses)
        return memory


class LateSupplier(NamedTuple):
    argument_address: int
    packet_address: int
    segment: bytes | bytearray
    arrays: Bound

    def value(self, wanted: HiddenArgument | SgprInput) -> int:
        match wanted.supply:
            case Supply.ARGUMENT_POINTER:
                return self.argument_address + wanted.index
            case Supply.DISPATCH_POINTER:
                return self.packet_address
            case Supply.ARGUMENT_DESCRIPTOR:
                return descriptor(self.argument_address + wanted.index, wanted.extent)
            case Supply.PRELOADED_ARGUMENTS:
                return int.from_bytes(self.segment[wanted.index :], "little")
        address, array = self.arrays.get(wanted.index, (0, np.empty(0)))
        return descriptor(address, array.nbytes)
