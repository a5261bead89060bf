"""A kernel's accesses to memory that the process has locked. They are system calls on its memory.

Neighbouring lanes share one. An atomic is worked out here, and the process then swaps the result in, so it
is atomic towards the program's own threads too.
"""

from fastgcn.hsa.layouts import LockedMemory
from fastgcn.hsa.native.waiting import stack_space
from fastgcn.machine.layouts import Leaf, Mapping, Worker
from fastgcn.machine.memory import ACTION_SHIFT, ATOMIC_SHIFT, SIZE_SHIFT, Action, Space
from fastgcn.machine.registers import LANES, ROW_BYTES
from fastgcn.machine.structs import size_of
from fastgcn.memory.atomics import combined
from fastgcn.memory.lookup import as_leaf, as_mapping, last_from
from fastgcn.memory.overruns import in_slack
from fastgcn.memory.slow_path import lane_address
from fastgcn.native.compiler import inlined, native
from fastgcn.native.primitives import (
    call_region,
    copy_bytes,
    larger,
    lowest_bit,
    read32,
    read64,
    smaller,
    write64,
    zero_bytes,
)
from fastgcn.native.references import address, viewer

_MAPPING_BYTES, _LEAF_BYTES = size_of(Mapping), size_of(Leaf)
_SPAN = 4096  # the most bytes in one system call
span_buffer, word_buffer, lane_buffer = stack_space(_SPAN), stack_space(8), stack_space(8 * LANES)
as_locked = viewer(LockedMemory)


@inlined
def lock_at(worker: Worker, locked: LockedMemory, location: int) -> Mapping:
    """It may have the address only in its slack. An empty one if there is none."""
    if locked.table.leaves:
        leaf = as_leaf(last_from(locked.table.root, locked.table.leaves, _LEAF_BYTES, location))
        mapping = as_mapping(last_from(leaf.rows, leaf.count, _MAPPING_BYTES, location))
        if mapping.start <= location < mapping.end + mapping.slack:
            return mapping
    return worker.unmapped[0]


@inlined
def moves(locked: LockedMemory, function: int, buffer: int, size: int, host: int) -> int:
    return call_region(function, locked.file, buffer, size, host) == size


@native
def stage_lane(worker: Worker, lane: int, packed: int, size: int, writing: int) -> None:
    """Between the lane's dwords in the worker, which lie a row apart, and its bytes in a row."""
    done = 0
    while done < size:
        staged = address(worker.data) + done // 4 * ROW_BYTES + 4 * lane
        if writing:
            copy_bytes(packed + done, staged, smaller(size, 4))
        else:
            zero_bytes(staged, 4)
            copy_bytes(staged, packed + done, smaller(size, 4))
        done += 4


@inlined
def transfer_run(worker: Worker, mapping: Mapping, size: int, writing: int, base: int, mask: int) -> int:
    """The first lane, and the next ones that lie just after it or, for a load, near. Gives their mask."""
    locked, buffer = as_locked(worker.launch.memory.outside), span_buffer()
    first = lane_address(worker, Space.GLOBAL, base, lowest_bit(mask))
    rest, length, room = mask & mask - 1, size, smaller(_SPAN, mapping.end - first)
    while rest:
        offset = lane_address(worker, Space.GLOBAL, base, lowest_bit(rest)) - first
        if not 0 <= offset <= room - size or (writing and offset != length):
            break
        rest, length = rest & rest - 1, larger(length, offset + size)
    if not (writing or moves(locked, locked.pread, buffer, length, first + mapping.to_host)):
        return 0
    lanes = mask ^ rest
    while lanes:
        lane = lowest_bit(lanes)
        stage_lane(
            worker, lane, buffer + lane_address(worker, Space.GLOBAL, base, lane) - first, size, writing
        )
        lanes &= lanes - 1
    if writing and not moves(locked, locked.pwrite, buffer, length, first + mapping.to_host):
        return 0
    return mask ^ rest


@inlined
def operand_of(worker: Worker, row: int, lane: int, size: int) -> int:
    return worker.data[row * LANES + lane] | (worker.data[(row + 1) * LANES + lane] << 32 if size == 8 else 0)


@inlined
def update_run(worker: Worker, mapping: Mapping, size: int, kind: int, base: int, mask: int) -> int:
    """The first lane, and the next ones with the same address. Gives their mask."""
    locked, word, olds = as_locked(worker.launch.memory.outside), word_buffer(), lane_buffer()
    location, rest = lane_address(worker, Space.GLOBAL, base, lowest_bit(mask)), mask
    while rest and lane_address(worker, Space.GLOBAL, base, lowest_bit(rest)) == location:
        rest &= rest - 1
    host, is_swapped = location + mapping.to_host, 0
    while not is_swapped:
        write64(word, 0)
        if host & size - 1 or not moves(locked, locked.pread, word, size, host):
            return 0
        expected, lanes = read64(word), mask ^ rest
        while lanes:
            lane, old = lowest_bit(lanes), read64(word) if size == 8 else read32(word)
            write64(olds + 8 * lane, old)
            a, b = operand_of(worker, 0, lane, size), operand_of(worker, 2, lane, size)
            write64(word, combined(kind, size, old, a, b))
            lanes &= lanes - 1
        new = read64(word) if size == 8 else read32(word)
        is_swapped = 1 if new == expected else call_region(locked.compare_swap, host, size, expected, new)
    lanes = mask ^ rest
    while lanes:
        stage_lane(worker, lowest_bit(lanes), olds + 8 * lowest_bit(lanes), 8, 0)
        lanes &= lanes - 1
    return mask ^ rest


@native
def access_locked(worker: Worker, code: int, base: int, mask: int) -> int:
    """A table's `outside_routine`."""
    locked, served = as_locked(worker.launch.memory.outside), 0
    action, size = code >> ACTION_SHIFT & 0xFF, code >> SIZE_SHIFT & 0xFF
    if action == Action.SCALAR_LOAD:
        mapping = lock_at(worker, locked, base)
        size = smaller(size, mapping.end + mapping.slack - base)  # compilers widen them
        return size > 0 and moves(locked, locked.pread, address(worker.data), size, base + mapping.to_host)
    while mask:
        lane = lowest_bit(mask)
        location = lane_address(worker, Space.GLOBAL, base, lane)
        mapping = lock_at(worker, locked, location)
        if not mapping.end:
            break
        if location + size > mapping.end and not in_slack(worker, mapping, location, size, lane, action):
            break
        if action == Action.ATOMIC:
            run = update_run(worker, mapping, size, code >> ATOMIC_SHIFT, base, mask)
        else:
            run = transfer_run(worker, mapping, size, action, base, mask)
        if not run:
            break
        served, mask = served | run, mask ^ run
    return served
