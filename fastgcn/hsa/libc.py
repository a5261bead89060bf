"""The few calls into the C library that Python has no form of."""

import ctypes
import platform
from ctypes import c_int, c_long, c_size_t

MAP_FIXED_NOREPLACE = 0x100000
FUTEX_WAIT_BITSET, FUTEX_WAKE_BITSET = 9, 10
_FUTEX_CALLS = {"x86_64": 202}  # newer processors share one number
SYS_FUTEX = _FUTEX_CALLS.get(platform.machine(), 98)

libc = ctypes.CDLL(None, use_errno=True)
libc.mmap.argtypes, libc.mmap.restype = [c_size_t, c_size_t, c_int, c_int, c_int, c_long], c_size_t
libc.madvise.argtypes = [c_size_t, c_size_t, c_int]


def address_of(function: object) -> int:
    """Of a ctypes function, for native code to call."""
    return ctypes.cast(function, ctypes.c_void_p).value or 0  # type: ignore[arg-type]
