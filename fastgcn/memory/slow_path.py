"""Memory accesses lane by lane: the path that handles every case, and the only one that faults."""

from fastgcn.machine.layouts import Fault, Worker
from fastgcn.machine.memory import (
    ACTION_SHIFT,
    APERTURE_SHIFT,
    ATOMIC_SHIFT,
    SCRATCH,
    SIZE_SHIFT,
    WINDOWS,
    Access,
    Action,
    Aperture,
    Atomic,
    Space,
    access_code,
)
from fastgcn.machine.registers import LANES, ROW_BYTES
from fastgcn.memory.atomics import update
from fastgcn.memory.last_dword import served_in_last_dword
from fastgcn.memory.lookup import as_mapping, mapping_at
from fastgcn.memory.overruns import in_slack, record_overrun
from fastgcn.native.compiler import inlined, native
from fastgcn.native.primitives import (
    call_region,
    copy_bytes,
    default_floats,
    fetch_add32,
    lane_movers,
    lowest_bit,
    read8,
    read16,
    read32,
    restore_floats,
    smaller,
    write8,
    write16,
    write32,
    zero_bytes,
)
from fastgcn.native.references import address
from fastgcn.native.shuffle import draw, shuffled

_WORD = 0xFFFFFFFF
_DROPPED, _FAULTED = 0, -1
_SCALAR_LOAD_PADDING = 16
_LDS_ADD, _GLOBAL_ADD = (
    access_code(Access(space, 4, Atomic.ADD), Action.ATOMIC) for space in (Space.LDS, Space.GLOBAL)
)
(load_pair, store_pair), (load_quad, store_quad) = lane_movers(2), lane_movers(4)


@native
def record_fault(worker: Worker, kind: int, code: int, at: int, lane: int, location: int) -> int:
    worker.fault = kind
    worker.fault_detail = code
    worker.fault_instruction = at
    worker.fault_lane = lane
    worker.fault_address = location
    return 1


@inlined
def in_buffer(worker: Worker, location: int, size: int, writing: int) -> int:
    mapping = mapping_at(worker, location)
    start = mapping.write_start if writing else mapping.start
    end = mapping.write_end if writing else mapping.end
    return location + mapping.to_host if start <= location <= end - size else _FAULTED


@inlined
def in_reach(worker: Worker, location: int, size: int, lane: int, writing: int) -> int:
    """In a buffer, or in its slack."""
    pointer = in_buffer(worker, location, size, writing)
    mapping = as_mapping(address(worker) + worker.last_lookup)
    if pointer == _FAULTED and mapping.slack and in_slack(worker, mapping, location, size, lane, writing):
        return location + mapping.to_host
    return pointer


@native
def in_aperture(worker: Worker, location: int, size: int, lane: int) -> int:
    offset = location & _WORD
    if location >> APERTURE_SHIFT == Aperture.PRIVATE:
        interleaved = (offset >> 2) * ROW_BYTES + 4 * lane + (offset & 3)
        return in_buffer(worker, SCRATCH + smaller(interleaved, _WORD), size, 1)
    if location >> APERTURE_SHIFT == Aperture.LDS and offset + size <= worker.window_size[Space.LDS]:
        return worker.window_address[Space.LDS] + offset
    return _FAULTED


@inlined
def locate(worker: Worker, space: int, location: int, size: int, lane: int, writing: int) -> int:
    """The host address of `size` bytes, or _DROPPED past a window's end, or _FAULTED."""
    if space < WINDOWS:
        inside = location + size <= smaller(worker.window_size[space], worker.high[lane])
        return worker.window_address[space] + location if inside else _DROPPED
    pointer = in_reach(worker, location, size, lane, writing)
    if pointer == _FAULTED and space == Space.FLAT:
        return in_aperture(worker, location, size, lane)
    return pointer


@inlined
def lane_address(worker: Worker, space: int, base: int, lane: int) -> int:
    if space < WINDOWS:
        return base + worker.low[lane] & _WORD
    return base + (worker.high[lane] << 32 | worker.low[lane])


@native
def refuse(worker: Worker, code: int, at: int, lane: int, location: int) -> int:
    readable = in_buffer(worker, location, code >> SIZE_SHIFT & 0xFF, 0) != _FAULTED
    kind = Fault.READ_ONLY if readable else Fault.UNMAPPED
    return record_fault(worker, kind, code, at, lane, location)


@inlined
def move(destination: int, source: int, size: int) -> None:
    if size == 4:
        write32(destination, read32(source))
    elif size == 2:
        write16(destination, read16(source))
    else:
        write8(destination, read8(source))


@inlined
def move_whole(pointer: int, staged: int, size: int, writing: int) -> None:
    """Kernels use aligned accesses of 8 and 16 bytes as atomics, so other threads must never see half."""
    if size == 4:
        move(pointer if writing else staged, staged if writing else pointer, 4)
    elif writing and size == 8:
        store_pair(pointer, staged)
    elif writing:
        store_quad(pointer, staged)
    elif size == 8:
        load_pair(staged, pointer)
    else:
        load_quad(staged, pointer)


@inlined
def transfer(worker: Worker, code: int, at: int, base: int, mask: int) -> int:
    space, size = code & 0xFF, code >> SIZE_SHIFT & 0xFF
    writing = code >> ACTION_SHIFT & 1
    while mask:
        lane = lowest_bit(mask)
        mask &= mask - 1
        location = lane_address(worker, space, base, lane)
        if space >= WINDOWS and location >> APERTURE_SHIFT < Aperture.LDS:
            pointer = in_reach(worker, location, size, lane, writing)
            if pointer == _FAULTED:  # even if the rest is in the next allocation
                return refuse(worker, code, at, lane, location)
            if size & 3 == 0 and size != 12:
                move_whole(pointer, address(worker.data) + 4 * lane, size, writing)
                continue
        # Scratch is interleaved by dword, so an unaligned access to it goes byte by byte.
        piece = 1 if location >> APERTURE_SHIFT == Aperture.PRIVATE and location & 3 else smaller(size, 4)
        done = 0
        while done < size:
            if not writing and done & 3 == 0:
                worker.data[done // 4 * LANES + lane] = 0
            staged = address(worker.data) + (done >> 2) * ROW_BYTES + 4 * lane + (done & 3)
            pointer = locate(worker, space, location + done, piece, lane, writing)
            if pointer == _FAULTED:
                return refuse(worker, code, at, lane, location)
            if pointer != _DROPPED:
                move(pointer if writing else staged, staged if writing else pointer, piece)
            done += piece
    return 0


@inlined
def apply_atomics(worker: Worker, code: int, at: int, base: int, mask: int) -> int:
    space, size = code & 0xFF, code >> SIZE_SHIFT & 0xFF
    contended = 0 if space == Space.LDS else 1
    data = worker.data
    while mask:
        lane = lowest_bit(mask)
        mask &= mask - 1
        location = lane_address(worker, space, base, lane)
        pointer = locate(worker, space, location, size, lane, 1)
        if pointer == _FAULTED:
            return refuse(worker, code, at, lane, location)
        if space >= WINDOWS and size > 4 and location >> APERTURE_SHIFT == Aperture.PRIVATE:
            return record_fault(worker, Fault.MISALIGNED, code, at, lane, location)
        if pointer & size - 1 and space != Space.LDS:
            return record_fault(worker, Fault.MISALIGNED, code, at, lane, location)
        old = 0
        if pointer != _DROPPED:
            a, b = data[lane], data[2 * LANES + lane]
            if size == 8:
                a |= data[LANES + lane] << 32
                b |= data[3 * LANES + lane] << 32
            old = update(pointer, code >> ATOMIC_SHIFT, size, a, b, contended)
        data[lane] = old
        data[LANES + lane] = old >> 32
    return 0


@inlined
def add_in_memory(worker: Worker, at: int, base: int, mask: int) -> int:
    """Neighbouring lanes that add to one dword do so together, since a locked operation is slow."""
    data = worker.data
    while mask:
        first = lowest_bit(mask)
        location, before, total = lane_address(worker, Space.GLOBAL, base, first), mask, 0
        pointer = in_buffer(worker, location, 4, 1)
        if pointer == _FAULTED or pointer & 3:
            return apply_atomics(worker, _GLOBAL_ADD, at, base, mask)
        while mask and lane_address(worker, Space.GLOBAL, base, lowest_bit(mask)) == location:
            data[lowest_bit(mask)], total = total, total + data[lowest_bit(mask)]
            mask &= mask - 1
        old, run = fetch_add32(pointer, total), before ^ mask
        while run:
            data[lowest_bit(run)] += old
            run &= run - 1
    return 0


@inlined
def access_mapped(worker: Worker, code: int, at: int, base: int, mask: int) -> int:
    if code >> ACTION_SHIFT & 0xFF != Action.ATOMIC:
        return transfer(worker, code, at, base, mask)
    # The commonest atomics get loops of their own.
    if code == _LDS_ADD:
        return apply_atomics(worker, _LDS_ADD, at, base, mask)
    if code == _GLOBAL_ADD:
        return add_in_memory(worker, at, base, mask)
    saved = default_floats()  # atomics round to nearest, whatever the wavefront's mode
    failed = apply_atomics(worker, code, at, base, mask)
    restore_floats(saved)
    return failed


@inlined
def served_outside(worker: Worker, code: int, base: int, mask: int) -> int:
    routine = worker.launch.memory.outside_routine
    return call_region(routine, address(worker), code, base, mask) if routine else 0


@native
def access_in_order(worker: Worker, code: int, at: int, base: int, mask: int) -> int:
    while mask and access_mapped(worker, code, at, base, mask):
        mask &= -1 << worker.fault_lane
        if worker.fault != Fault.UNMAPPED:
            return 1
        served = served_in_last_dword(worker, code) or served_outside(worker, code, base, mask)
        if not served:
            return 1
        mask ^= served
    return 0


@native
def access_shuffled(worker: Worker, code: int, at: int, base: int, mask: int) -> int:
    """In LDS and GDS, lanes act in a random order. A store has another for each dword."""
    space, size, dwords = code & 0xFF, code >> SIZE_SHIFT & 0xFF, 1
    is_store = code >> ATOMIC_SHIFT == Atomic.STORE
    if is_store:
        code = space | size << SIZE_SHIFT | Action.STORE << ACTION_SHIFT
    upper = lane_address(worker, space, base, lowest_bit(mask) & LANES - 1) >> APERTURE_SHIFT
    if space >= WINDOWS and upper != Aperture.LDS:
        return access_in_order(worker, code, at, base, mask)
    if is_store and size > 4:
        code, dwords = code - (size - 4 << SIZE_SHIFT), size // 4
    done = key = 0
    while done < dwords * LANES:
        dword, position = done // LANES, done % LANES
        if not position:
            key = draw(worker.launch)
            if dword:
                copy_bytes(address(worker.data), address(worker.data) + dword * ROW_BYTES, ROW_BYTES)
        if access_in_order(worker, code, at, base + 4 * dword, mask & 1 << shuffled(position, LANES, key)):
            return 1
        done += 1
    return 0


@native
def access_routine(worker: Worker, code: int, at: int, base: int, mask: int) -> int:
    """Perform a load, store or atomic on the operands staged in the worker. Nonzero after a fault."""
    worker.fuel -= LANES
    if worker.launch.seed and code >> ACTION_SHIFT & 0xFF == Action.ATOMIC:
        has_faulted = access_shuffled(worker, code, at, base, mask)
    else:
        has_faulted = access_in_order(worker, code, at, base, mask)
    if worker.overrun_address:
        record_overrun(worker, code, at)
    return has_faulted


@native
def scalar_load_routine(worker: Worker, at: int, location: int, dwords: int, in_range: int) -> int:
    """Compilers widen scalar loads, so one that starts inside a buffer reads zeros just past its end."""
    size = smaller(4 * dwords, in_range + 3 & ~3)
    mapping = mapping_at(worker, location)
    padded_end, end = mapping.end + _SCALAR_LOAD_PADDING - 1 & -_SCALAR_LOAD_PADDING, mapping.end
    if size and not (mapping.start <= location < end and location + size <= padded_end):
        code = Space.GLOBAL | size << SIZE_SHIFT | Action.SCALAR_LOAD << ACTION_SHIFT
        if not (mapping.slack and in_slack(worker, mapping, location, size, 0, 0)):
            zero_bytes(address(worker.data), 4 * dwords)
            is_served = served_outside(worker, code, location, 1)
            return 0 if is_served else record_fault(worker, Fault.UNMAPPED, code, at, 0, location)
        record_overrun(worker, code, at)
        end += mapping.slack
    done = 0
    while done < 4 * dwords:
        present = done < size and location + done < end
        write8(address(worker.data) + done, read8(location + done + mapping.to_host) if present else 0)
        done += 1
    return 0
