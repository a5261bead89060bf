"""One HSA queue: its memory, and the thread that processes its packets."""

import ctypes
import threading
from collections.abc import Callable

from fastgcn.errors import ArgumentError, Error
from fastgcn.hsa.abi import PACKET_BYTES, PacketType, Queue, Signal, SignalKind
from fastgcn.hsa.launcher import Launcher
from fastgcn.hsa.layouts import Need, Processor
from fastgcn.hsa.libc import address_of, libc
from fastgcn.hsa.protocol import DOORBELL_BITS, SIGNAL_BITS
from fastgcn.hsa.routines import Routines
from fastgcn.hsa.topology import Node
from fastgcn.hsa.window import Window
from fastgcn.machine.memory import PAGE_BYTES, Aperture
from fastgcn.machine.structs import size_of
from fastgcn.scheduler.workspace import Pages

_KERNEL_DISPATCH_FEATURE = 1
_DOORBELL_OFFSET, _RING_OFFSET = ctypes.sizeof(Queue), PAGE_BYTES


def queue_bytes(packets: int) -> int:
    """A page follows the ring, since compilers widen the scalar loads that read a packet."""
    return _RING_OFFSET + packets * PACKET_BYTES + PAGE_BYTES


def lay_out_queue(address: int, packets: int, kind: int, number: int) -> None:
    """In zeroed memory: the amd_queue_t, its doorbell and its ring."""
    queue, doorbell = Queue.from_address(address), Signal.from_address(address + _DOORBELL_OFFSET)
    header = queue.hsa_queue
    header.type, header.features, header.size, header.id = kind, _KERNEL_DISPATCH_FEATURE, packets, number
    header.base_address, header.doorbell_signal = address + _RING_OFFSET, ctypes.addressof(doorbell)
    queue.group_segment_aperture_base_hi = Aperture.LDS
    queue.private_segment_aperture_base_hi = Aperture.PRIVATE
    doorbell.kind, doorbell.value = SignalKind.DOORBELL, -1
    doorbell.reserved1 = 1 << SIGNAL_BITS + number % DOORBELL_BITS
    ring = bytes([PacketType.INVALID]).ljust(PACKET_BYTES, b"\0") * packets
    ctypes.memmove(header.base_address, ring, len(ring))


def processor_state(window: Window) -> Processor:
    """With only what waking takes."""
    state = Processor.from_buffer(Pages(size_of(Processor)).bytes)
    state.control, state.window_end = window.addresses.start, window.addresses.stop
    state.syscall, state.clock_gettime = address_of(libc.syscall), address_of(libc.clock_gettime)
    return state


class PacketProcessor:
    """After an error it processes nothing more, like a queue that ROCm has suspended."""

    def __init__(
        self,
        address: int,
        node: Node,
        window: Window,
        launcher: Launcher,
        routines: Routines,
        on_error: Callable[[Error], None],
    ) -> None:
        self.node, self.launcher, self._routines, self._on_error = node, launcher, routines, on_error
        state = self._state = processor_state(window)
        header = Queue.from_address(address).hsa_queue
        state.queue, state.doorbell = address, header.doorbell_signal
        state.ring, state.ring_mask = header.base_address, header.size - 1
        state.drive, state.driver = launcher.queue.native_driver()  # type: ignore[assignment]
        self.size = queue_bytes(header.size)
        self._has_stopped = threading.Event()
        threading.Thread(target=self._run, daemon=True).start()

    def _run(self) -> None:
        try:
            self._process()
        except InterruptedError:
            pass
        except Error as error:
            self._has_stopped.set()  # the program's callback may destroy the queue
            self._on_error(error)
        self._has_stopped.set()

    def _process(self) -> None:
        state = self._state
        while need := self._routines.process_packets(ctypes.addressof(state)):
            if need == Need.COMPLAINT:
                packet = ctypes.string_at(state.packet, PACKET_BYTES).hex(" ", -8)
                raise ArgumentError(f"a packet is malformed, or of a kind that is not emulated: {packet}")
            self.launcher.launch(state, has_begun=need == Need.TAKE_OVER)
            state.has_launched = 1

    def stop(self) -> None:
        """Abandons the launch that is running, if there is one."""
        self._state.stopping = 1
        self._routines.wake_sleepers(ctypes.addressof(self._state), 2**32 - 1)
        if running := self.launcher.running:
            running.abandon(InterruptedError())
        self._has_stopped.wait()
