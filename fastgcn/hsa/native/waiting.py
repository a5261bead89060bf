"""A session's half of sleeping on signals and waking. `client/waiting.c` explains it, and is the other."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils

from fastgcn.hsa.abi import Signal
from fastgcn.hsa.layouts import Processor
from fastgcn.hsa.libc import FUTEX_WAIT_BITSET, FUTEX_WAKE_BITSET, SYS_FUTEX
from fastgcn.hsa.protocol import MOST_WAITS_WITHOUT_SPIN, Control
from fastgcn.native.compiler import inlined, native
from fastgcn.native.llvm import I8, I64
from fastgcn.native.primitives import (
    call_region,
    compare_swap32,
    fetch_add32,
    primitive,
    read32,
    read64,
    write64,
)

_EPOCH, _SLEEPERS = Control.epoch.offset, Control.sleepers.offset
_SPIN, _WAKE_BIT = Control.spin_ns.offset, Signal.reserved1.offset
_CLOCK_MONOTONIC, _SECOND, _EVERYBODY = 1, 10**9, 2**31 - 1


def stack_space(size: int) -> Any:
    """A native function that gives the address of that many bytes in its caller's frame."""
    return primitive(lambda build: build.ptrtoint(cgutils.alloca_once(build, ir.ArrayType(I8, size)), I64))


timespec = stack_space(16)


@native
def now(processor: Processor) -> int:
    time = timespec()
    call_region(processor.clock_gettime, _CLOCK_MONOTONIC, time)
    return read64(time) * _SECOND + read64(time + 8)


@inlined
def wake_bit(signal: int) -> int:
    return read32(signal + _WAKE_BIT)


@inlined
def change_sleepers(processor: Processor, added: int, removed: int) -> None:
    place = processor.control + _SLEEPERS
    old = read32(place)
    while compare_swap32(place, old, old & ~removed | added) != old:
        old = read32(place)


@native
def wake_sleepers(processor: Processor, bits: int) -> None:
    if fetch_add32(processor.control + _SLEEPERS, 0) & bits:
        change_sleepers(processor, 0, bits)
        futex = processor.control + _EPOCH
        fetch_add32(futex, 1)
        call_region(processor.syscall, SYS_FUTEX, futex, FUTEX_WAKE_BITSET, _EVERYBODY, 0, 0, bits)


@inlined
def spin_time(processor: Processor) -> int:
    if not processor.spin_pause_left:
        return read64(processor.control + _SPIN)
    processor.spin_pause_left -= 1
    return 0


@inlined
def note_spin(processor: Processor, was_enough: int) -> None:
    processor.spin_pause = 0 if was_enough else 2 * processor.spin_pause + 1 & MOST_WAITS_WITHOUT_SPIN
    processor.spin_pause_left = processor.spin_pause


@inlined
def announce_sleep(processor: Processor, bits: int) -> int:
    """Gives the epoch. The caller looks once more at what it waits for, and then sleeps."""
    epoch = fetch_add32(processor.control + _EPOCH, 0)
    change_sleepers(processor, bits, 0)
    return epoch


@native
def sleep_until(processor: Processor, deadline: int, epoch: int, bits: int) -> None:
    time, futex = timespec(), processor.control + _EPOCH
    write64(time, deadline // _SECOND)
    write64(time + 8, deadline % _SECOND)
    call_region(processor.syscall, SYS_FUTEX, futex, FUTEX_WAIT_BITSET, epoch, time, 0, bits)
