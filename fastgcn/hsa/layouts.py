"""What a session's Python shares with its native code."""

from enum import IntEnum
from typing import Annotated

from fastgcn.machine.layouts import Launch, TableHeader, Worker
from fastgcn.machine.structs import Array, Struct, laid_out

TEMPLATE_BITS = 8
KEY_WORDS = 5  # of a dispatch packet: all but its arguments and its signal


class Need(IntEnum):
    """Why a packet processor came back to Python."""

    NOTHING = 0  # it has been stopped
    LAUNCH = 1  # of the packet, which has no template that will do
    TAKE_OVER = 2  # its own launch of the packet, which is long or wants something
    COMPLAINT = 3  # the packet is malformed


@laid_out
class Template(Struct):
    """A launch that has run before, and that can run again with other arguments."""

    is_ready: int
    # The scalar registers that differ from launch to launch. A pointer that the kernel lacks has -1.
    argument_register: int
    packet_register: int
    preload_register: int
    preload_offset: int
    preload_count: int
    # Of the launches that Python has not seen.
    launches: int
    instructions: int
    wavefronts: int
    nanoseconds: int
    fuel_used: int
    interpreted: int
    key: Annotated[Array[int], KEY_WORDS]
    launch: Annotated[Array[Launch], 1]


@laid_out
class Processor(Struct):
    """The state of one queue's packet processor."""

    # These are in the window.
    control: int
    window_end: int
    queue: int
    ring: int
    ring_mask: int
    doorbell: int
    # Functions.
    syscall: int
    clock_gettime: int
    drive: int
    driver: Worker
    # Python sets these.
    stopping: int
    has_launched: int  # the packet in hand
    spin_pause: int  # in waits that go without spinning
    spin_pause_left: int
    # Of the packet in hand.
    packet: int
    started: int
    template: Template  # the one for its key, whatever that holds
    status: int  # of the launch to take over
    launch: Annotated[Array[Launch], 1]
    templates: Annotated[Array[Template], 1 << TEMPLATE_BITS]


@laid_out
class LockedMemory(Struct):
    table: TableHeader  # whose `to_host` leads into the process
    file: int  # its memory
    pread: int
    pwrite: int
    compare_swap: int  # has it do that, given an address, a size, the expected value and the new one
