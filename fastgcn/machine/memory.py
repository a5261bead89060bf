"""Address spaces, and the kinds of access that native code performs on them."""

from enum import IntEnum
from typing import NamedTuple

APERTURE_SHIFT = 32
PAGE_BYTES = 4096  # the unit in which a GPU maps memory


class Aperture(IntEnum):
    """The upper halves of addresses that mean other memory to each wavefront or workgroup."""

    SCRATCH = 0x8001  # interleaved: dword d of lane n is at 256 d + 4 n
    LDS = 0x1_0000  # only flat instructions see these two, which lie where AMD's driver puts them
    PRIVATE = 0x2_0000


# Host memory can be mapped at its own address, so all else lies where neither x86-64 nor Arm has any, and
# still within the 48 bits of a buffer descriptor.
RESERVED = range(0x8000 << 32, 0xA800 << 32)
SCRATCH = Aperture.SCRATCH << APERTURE_SHIFT
QUEUE, PRINTF, HOST_CALLS = 0x8003 << 32, 0x8004 << 32, 0x8005 << 32
HEAP = 0x8006 << 32  # never mapped, so that a fault there can be explained
GRID_SYNC = 0x8007 << 32
PACKETS = range(0x8008 << 32, 0x8009 << 32, 1 << 16)
ARGUMENTS = range(0x8010 << 32, 0x8110 << 32, 1 << 24)
IMAGES = range(0x8200 << 32, 0x8600 << 32, 1 << 32)
ARRAYS = range(0x8800 << 32, RESERVED.stop)


class Space(IntEnum):
    """The first four are windows: an access past their end reads zero or is dropped, dword by dword."""

    LDS = 0
    GDS = 1
    SHARED_REGISTERS = 2
    LDS_SHADOW = 3  # as large as LDS, which it follows; only checked launches have it
    GLOBAL = 4
    FLAT = 5


WINDOWS = 4
OF_THE_GROUP = (Space.LDS, Space.LDS_SHADOW)


class Atomic(IntEnum):
    """What an atomic stores, given the `old` value and its operands `a` and `b`."""

    ADD = 0
    SUB = 1
    REVERSE_SUB = 2  # a - old
    INCREMENT = 3  # 0 if old >= a else old + 1
    DECREMENT = 4  # a if old == 0 or old > a else old - 1
    SIGNED_MIN = 5
    SIGNED_MAX = 6
    UNSIGNED_MIN = 7
    UNSIGNED_MAX = 8
    AND = 9
    OR = 10
    XOR = 11
    MASK_OR = 12  # old & ~a | b
    SWAP = 13
    COMPARE_SWAP = 14  # b if old == a else old
    WRAP = 15  # old - a if old >= a else old + b
    FLOAT_COMPARE_SWAP = 16
    FLOAT_MIN = 17
    FLOAT_MAX = 18
    FLOAT_ADD = 19  # for f32, bit 0 of b flushes denormal inputs and bit 1 a denormal sum
    STORE = 20  # in a seeded launch only: a plain store of any size
    PACKED_F16_ADD = 21  # these two take b as FLOAT_ADD does
    PACKED_BF16_ADD = 22


class Access(NamedTuple):
    """One memory operation. `size` is bytes per lane: 1, 2, 4, 8, 12 or 16."""

    space: Space
    size: int
    atomic: Atomic = Atomic.ADD

    @property
    def dwords(self) -> int:
        return (self.size + 3) // 4


class Action(IntEnum):
    LOAD = 0
    STORE = 1
    ATOMIC = 2
    SCALAR_LOAD = 3


# An access travels to the routines, and back in a fault record, as one number with a byte for each part.
SIZE_SHIFT, ACTION_SHIFT, ATOMIC_SHIFT = 8, 16, 24


def access_code(access: Access, action: Action) -> int:
    return access.space | access.size << SIZE_SHIFT | action << ACTION_SHIFT | access.atomic << ATOMIC_SHIFT


def access_of(code: int) -> Access:
    return Access(Space(code & 0xFF), code >> SIZE_SHIFT & 0xFF, Atomic(code >> ATOMIC_SHIFT))
