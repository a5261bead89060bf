"""What the C library and its session agree on, besides ROCR's API. `header.py` puts it into C."""

from ctypes import c_bool, c_uint32, c_uint64, sizeof
from enum import IntEnum

from fastgcn.hsa.abi import Signal, SymbolInfo, record
from fastgcn.machine.memory import ARRAYS

DRIVER_LIBRARY = "libfastgcn-driver.so"  # beside the C library; only rocminfo loads it

# The window lies above AddressSanitizer's shadow, and below programs, their heaps and their libraries.
WINDOW_START, WINDOW_BYTES = 0x1100 << 32, 1 << 42
# It starts with a Control. The C library hands out the signals, and the session all that follows them.
SIGNALS_OFFSET, SIGNAL_COUNT = 1 << 21, 1 << 20
HEAP_OFFSET = 2 * (SIGNALS_OFFSET + SIGNAL_COUNT * sizeof(Signal))
# Device addresses for locked memory. No host has them, and a session has no arrays.
ALIASES = ARRAYS

# All waits sleep on one futex. Each names the bits of what it waits for, so a change wakes few.
SIGNAL_BITS, DOORBELL_BITS = 22, 8
HANDLERS_BIT = SIGNAL_BITS + DOORBELL_BITS
COPIES_BIT = HANDLERS_BIT + 1
SPIN_NS = 40_000  # before it sleeps: about what being woken would take
# Spinning keeps the other side from a core that they share, so after it has failed, some waits go without.
MOST_WAITS_WITHOUT_SPIN = 63
# Kernels and programs also write signals as plain memory, which wakes nobody, so sleepers look now and then.
FIRST_NAP_NS, LONGEST_NAP_NS = 500_000, 32_000_000

LONG_COPY_BYTES = 1 << 24
MAX_ARGUMENTS, MAX_HANDLES = 8, 64
MAX_GPUS, COPY_ENGINES = 16, 2

LISTED_LOCKS = 64
Range = record("Range", start=c_uint64, end=c_uint64)
Control = record(
    "Control",
    epoch=c_uint32,  # the futex, which grows with each waking
    sleepers=c_uint32,  # the bits that somebody may be sleeping on
    spin_ns=c_uint64,
    # HIP asks about the host's pointer several times in each copy, and it is seldom locked.
    unlisted_locks=c_uint64,
    locks=Range * LISTED_LOCKS,  # of host addresses
)
# The first message. It comes with the window's file, the process's memory and a socket for orders.
Greeting = record("Greeting", window=c_uint64, window_bytes=c_uint64, visible_devices=c_uint64)
# Each later one. The answer is a status, and the session writes results into the process itself.
Call = record("Call", number=c_uint64, arguments=c_uint64 * MAX_ARGUMENTS)
Handles = record("Handles", count=c_uint64, handles=c_uint64 * MAX_HANDLES)


class Command(IntEnum):
    """What a session can have done in the process. The answer is one word."""

    CALL_BACK = 0  # a function, and its three arguments
    COMPARE_SWAP = 1  # an address, a size, the expected value and the new one
    COPY = 2  # to, from and a size
    PRINT = 3  # an address and a size, for standard error
    ABORT = 4


Order = record("Order", command=c_uint64, words=c_uint64 * 4)

# HIP asks about every symbol of a code object for each of its kernels, so symbols lie in the window.
_SYMBOL_FIELDS = {
    c_uint64: "NAME AGENT VARIABLE_ADDRESS KERNEL_OBJECT",
    c_bool: "IS_DEFINITION VARIABLE_IS_CONST KERNEL_DYNAMIC_CALLSTACK",
}
_FIELD_TYPES = {name: kind for kind, names in _SYMBOL_FIELDS.items() for name in names.split()}
Symbol = record("Symbol", **{each.name.lower(): _FIELD_TYPES.get(each.name, c_uint32) for each in SymbolInfo})
SymbolTable = record(
    "SymbolTable", symbols=c_uint64, count=c_uint64
)  # sorted by name; an executable's handle
