"""Block keys: where a wavefront goes next.

A key is one 64-bit word. Bits 0-31 are an offset in the code, bits 32-44 the part of the mode that
changes what instructions mean, bits 45-58 the same of an image instruction's descriptors, and bits 59-62 the
reason, if any, to return to the scheduler first.
The offset is signed, since a kernel may call a function of another code object, before or after its own.
"""

from enum import IntEnum

MODE_SHIFT = 32
IMAGE_MODE_SHIFT = 45
STOP_SHIFT = 59
ADDRESS_MASK = (1 << MODE_SHIFT) - 1
KEY_MASK = (1 << STOP_SHIFT) - 1
CODE_REACH = 1 << MODE_SHIFT - 1  # in bytes, either way
HOST_EVENT = 0xCA


class Stop(IntEnum):
    NONE = 0
    PREEMPT = 1  # its share of cycles is spent
    SLEEP = 2
    BARRIER = 3
    END = 4
    FAULT = 5  # the worker's fault record says why
    REQUEST = 6  # for the scheduler; see `sync.py`
    HOST = 7  # it has sent the interrupt HOST_EVENT, and goes on once Python has answered
    DEOPT = 8  # a compiled block's guard has failed, so another version must run it
    PAUSE = 9  # the workgroup's other wavefronts are to catch up; see `semantics/pacing.py`


def make_key(address: int, mode: int) -> int:
    return address & ADDRESS_MASK | mode << MODE_SHIFT


def address_of(key: int) -> int:
    return key & ADDRESS_MASK


def signed_offset(address: int) -> int:
    return (address + CODE_REACH & ADDRESS_MASK) - CODE_REACH


def mode_of(key: int) -> int:
    return (key & (1 << IMAGE_MODE_SHIFT) - 1) >> MODE_SHIFT


def image_mode_of(key: int) -> int:
    return (key & KEY_MASK) >> IMAGE_MODE_SHIFT
