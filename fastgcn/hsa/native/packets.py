"""A queue's packet processor. It takes packets in order, each to its end, as if all had the barrier bit."""

from fastgcn.hsa.abi import (
    PACKET_BYTES,
    BarrierPacket,
    BarrierValuePacket,
    Condition,
    DispatchPacket,
    PacketType,
    Queue,
    Signal,
    VendorHeader,
    VendorPacketType,
)
from fastgcn.hsa.layouts import Need, Processor
from fastgcn.hsa.native.repeating import repeat_launch
from fastgcn.hsa.native.waiting import (
    announce_sleep,
    note_spin,
    now,
    sleep_until,
    spin_time,
    wake_bit,
    wake_sleepers,
)
from fastgcn.hsa.protocol import FIRST_NAP_NS, LONGEST_NAP_NS
from fastgcn.native.compiler import inlined, native
from fastgcn.native.primitives import (
    fetch_add64,
    read8,
    read32,
    read64,
    read_shared,
    relax,
    smaller,
    write16,
    write64,
    write_shared,
)
from fastgcn.native.references import address

_WRITTEN, _READ = Queue.write_dispatch_id.offset, Queue.read_dispatch_id.offset
_VALUE, _START, _END = Signal.value.offset, Signal.start_ts.offset, Signal.end_ts.offset
_COMPLETION, _FORMAT = DispatchPacket.completion_signal.offset, VendorHeader.AmdFormat.offset
_DEPENDENCIES = BarrierPacket.dep_signal.offset
_DEPENDENCIES_END = _DEPENDENCIES + BarrierPacket.dep_signal.size
_WATCHED, _OPERAND, _MASK, _CONDITION = (
    getattr(BarrierValuePacket, name).offset for name in ("signal", "value", "mask", "cond")
)
_STOPPING = Processor.layout["stopping"].offset
_MALFORMED = -1


@inlined
def is_signal_or_none(processor: Processor, handle: int) -> int:
    is_in_window = processor.control < handle < processor.window_end - PACKET_BYTES
    return 1 if not handle or (is_in_window and not handle & 7) else 0


@inlined
def holds_for(condition: int, value: int, operand: int) -> int:
    if condition == Condition.EQ:
        return value == operand
    if condition == Condition.NE:
        return value != operand
    return value < operand if condition == Condition.LT else value >= operand


@inlined
def barrier_obstacle(processor: Processor, packet: int, needs_all: int) -> int:
    bits, place = 0, packet + _DEPENDENCIES
    while place < packet + _DEPENDENCIES_END:
        signal = read64(place)
        if not is_signal_or_none(processor, signal):
            return _MALFORMED
        if signal and read_shared(signal + _VALUE):
            bits |= wake_bit(signal)
        elif signal and not needs_all:
            return 0
        place += 8
    return bits


@inlined
def value_obstacle(processor: Processor, packet: int) -> int:
    signal = read64(packet + _WATCHED)
    if read8(packet + _FORMAT) != VendorPacketType.BARRIER_VALUE or not is_signal_or_none(processor, signal):
        return _MALFORMED
    if not signal:
        return 0
    value = read_shared(signal + _VALUE) & read64(packet + _MASK)
    return 0 if holds_for(read32(packet + _CONDITION), value, read64(packet + _OPERAND)) else wake_bit(signal)


@native
def obstacle(processor: Processor, index: int) -> int:
    """The bits of the signals that the packet in hand waits for: 0 if it can go on."""
    packet, doorbell = processor.packet, processor.doorbell
    if index > read_shared(doorbell + _VALUE) or index >= read_shared(processor.queue + _WRITTEN):
        return wake_bit(doorbell)
    kind = read_shared(packet) & 0xFF
    if kind == PacketType.INVALID:  # another producer has rung for a later one
        return wake_bit(doorbell)
    if not is_signal_or_none(processor, read64(packet + _COMPLETION)):
        return _MALFORMED
    if kind == PacketType.BARRIER_AND or kind == PacketType.BARRIER_OR:
        return barrier_obstacle(processor, packet, kind == PacketType.BARRIER_AND)
    if kind == PacketType.VENDOR_SPECIFIC:
        return value_obstacle(processor, packet)
    return 0 if kind == PacketType.KERNEL_DISPATCH else _MALFORMED


@inlined
def await_packet(processor: Processor, index: int) -> int:
    """Gives what `obstacle` last did, which is no bits unless the processor is stopping."""
    bits = obstacle(processor, index)
    if bits <= 0:
        return bits
    nap, spin, waited, start = FIRST_NAP_NS, spin_time(processor), 0, now(processor)
    while bits > 0 and not read_shared(address(processor) + _STOPPING):
        waited = now(processor) - start
        if waited < spin:
            relax()
        else:
            epoch = announce_sleep(processor, bits)
            if obstacle(processor, index) == bits and not read_shared(address(processor) + _STOPPING):
                sleep_until(processor, start + waited + nap, epoch, bits)
                nap = smaller(2 * nap, LONGEST_NAP_NS)
        bits = obstacle(processor, index)
    if spin:
        note_spin(processor, waited < spin)
    return bits


@inlined
def complete_packet(processor: Processor) -> None:
    signal = read64(processor.packet + _COMPLETION)
    write16(processor.packet, PacketType.INVALID)
    write_shared(processor.queue + _READ, read64(processor.queue + _READ) + 1)
    if signal:
        bit = wake_bit(signal)
        write64(signal + _START, processor.started)
        write64(signal + _END, now(processor))
        fetch_add64(signal + _VALUE, -1)
        wake_sleepers(processor, bit)


@native
def process_packets(processor: Processor) -> int:
    """Until it has a Need."""
    is_done, processor.has_launched = processor.has_launched, 0
    while True:
        if is_done:
            complete_packet(processor)
        index = read64(processor.queue + _READ)
        processor.packet = processor.ring + (index & processor.ring_mask) * PACKET_BYTES
        bits = await_packet(processor, index)
        if read_shared(address(processor) + _STOPPING):
            return Need.NOTHING
        if bits == _MALFORMED:
            return Need.COMPLAINT
        processor.started, is_done = now(processor), 1
        need = repeat_launch(processor) if read8(processor.packet) == PacketType.KERNEL_DISPATCH else 0
        if need:
            return need
