"""Runs a dispatch like an earlier one without Python, which would take longer than a short launch does."""

from fastgcn.hsa.abi import DispatchPacket
from fastgcn.hsa.layouts import KEY_WORDS, TEMPLATE_BITS, Need, Processor, Template
from fastgcn.hsa.native.waiting import now
from fastgcn.machine.layouts import Launch, Status
from fastgcn.machine.structs import size_of
from fastgcn.native.compiler import inlined
from fastgcn.native.primitives import call_region, copy_bytes, read64
from fastgcn.native.references import address
from fastgcn.scheduler.block_table import HASH_FACTOR

_ARGUMENTS, _LAUNCH_BYTES = DispatchPacket.kernarg_address.offset, size_of(Launch)
_HEADER_BITS = 16
_FUEL, _SLICES = 100_000, 4  # after so much, Python's watch over the clock and the engines costs nothing
_INTERPRETED_WEIGHT = 2_000_000  # after so much, Python runs one, to consider compiling


@inlined
def key_word(packet: int, index: int) -> int:
    return read64(packet + 8 * index) >> (0 if index else _HEADER_BITS)


@inlined
def find_template(processor: Processor) -> int:
    """Gives whether `processor.template` fits the packet. If not, it has been cleared for it."""
    packet, digest, index = processor.packet, 0, 0
    while index < KEY_WORDS:
        digest = (digest ^ key_word(packet, index)) * HASH_FACTOR
        digest ^= digest >> 29
        index += 1
    template = processor.templates[digest * HASH_FACTOR >> 64 - TEMPLATE_BITS & (1 << TEMPLATE_BITS) - 1]
    processor.template, index = template, 0
    while index < KEY_WORDS:
        if template.key[index] != key_word(packet, index):
            template.key[index], template.is_ready = key_word(packet, index), 0
        index += 1
    return template.is_ready


@inlined
def set_pointer(launch: Launch, register: int, pointer: int) -> None:
    if register >= 0:
        launch.scalars[register], launch.scalars[register + 1] = pointer, pointer >> 32


@inlined
def count_launch(processor: Processor, template: Template, launch: Launch) -> None:
    template.launches += 1
    template.instructions += launch.instructions
    template.wavefronts += launch.wavefronts
    template.nanoseconds += now(processor) - processor.started
    template.fuel_used += launch.fuel_used
    template.interpreted += launch.interpreted


@inlined
def repeat_launch(processor: Processor) -> int:
    """Gives a Need."""
    if not find_template(processor) or processor.template.interpreted > _INTERPRETED_WEIGHT:
        return Need.LAUNCH
    template, launch, arguments = (
        processor.template,
        processor.launch[0],
        read64(processor.packet + _ARGUMENTS),
    )
    copy_bytes(address(launch), address(template.launch), _LAUNCH_BYTES)
    set_pointer(launch, template.argument_register, arguments)
    set_pointer(launch, template.packet_register, processor.packet)
    if template.preload_count:
        first, size = arguments + template.preload_offset, 4 * template.preload_count
        if not processor.control < first < processor.window_end - size:
            return Need.LAUNCH
        copy_bytes(address(launch.scalars) + 4 * template.preload_register, first, size)
    slices = processor.status = 0
    while slices < _SLICES and processor.status <= Status.IDLE and not launch.done:
        processor.status = call_region(processor.drive, address(processor.driver), _FUEL, address(launch))
        slices += 1
    if not launch.done or launch.newest_overrun:
        return Need.TAKE_OVER
    count_launch(processor, template, launch)
    return Need.NOTHING
