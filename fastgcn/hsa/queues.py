"""The calls that create and destroy queues."""

import ctypes
import itertools
from collections.abc import Callable
from functools import partial

from fastgcn.device.agent import Agent
from fastgcn.hsa.abi import Queue, QueueType, Status
from fastgcn.hsa.attributes import MAX_QUEUES, QUEUE_SIZES
from fastgcn.hsa.calls import U32, Refusal, u64
from fastgcn.hsa.failures import Failures, QueueCallback
from fastgcn.hsa.launcher import Launcher
from fastgcn.hsa.process import Process
from fastgcn.hsa.processor import PacketProcessor, lay_out_queue, processor_state, queue_bytes
from fastgcn.hsa.protocol import SIGNAL_BITS
from fastgcn.hsa.routines import Routines
from fastgcn.hsa.topology import Topology
from fastgcn.hsa.window import Window

_HIGHEST_PRIORITY = 2
_AGENT, _DOORBELL_ID = 0, 1  # a queue's attributes


class Queues:
    def __init__(
        self,
        topology: Topology,
        process: Process,
        window: Window,
        failures: Failures,
        routines: Routines,
        new_launcher: Callable[[Agent, bool], Launcher],
    ) -> None:
        self._topology, self._process, self._window, self._failures = topology, process, window, failures
        self._routines, self._new_launcher = routines, new_launcher
        self._processors: dict[int, PacketProcessor] = {}
        self._masks: dict[int, int] = {}
        self._numbers = itertools.count()
        self._waker = processor_state(window)
        for node in topology.nodes:
            if node.gpu:  # a kernel's interrupt does not say which signal it has changed
                wake, every_signal = routines.wake_sleepers, (1 << SIGNAL_BITS) - 1
                node.gpu.interrupt = partial(wake, ctypes.addressof(self._waker), every_signal)

    def hsa_queue_create(
        self, agent: int, packets: U32, kind: U32, callback: int, data: int, scratch: U32, lds: U32
    ) -> bytes:
        node = self._topology.node(agent)
        if not node.gpu:
            raise Refusal(Status.ERROR_INVALID_QUEUE_CREATION)
        if packets.bit_count() != 1 or packets > QUEUE_SIZES[-1] or kind > max(QueueType):
            raise Refusal
        if sum(each.node is node for each in self._processors.values()) == MAX_QUEUES:
            raise Refusal(Status.ERROR_OUT_OF_RESOURCES)
        packets = max(packets, QUEUE_SIZES[0])
        address = self._window.take(queue_bytes(packets))
        lay_out_queue(address, packets, kind, next(self._numbers))
        node.gpu.memory.map_at_host(address, queue_bytes(packets), writable=False, label="a queue")
        on_error = partial(self._failures.deliver, node, QueueCallback(callback, address, data))
        launcher = self._new_launcher(node.gpu, kind == QueueType.COOPERATIVE)
        self._processors[address] = PacketProcessor(
            address, node, self._window, launcher, self._routines, on_error
        )
        return u64(address)

    def hsa_queue_inactivate(self, queue: int) -> None:
        self._processor(queue).stop()

    def hsa_queue_destroy(self, queue: int) -> None:
        processor = self._processor(queue)
        processor.stop()
        processor.launcher.templates.harvest_all()
        assert processor.node.gpu
        processor.node.gpu.memory.unmap(queue)
        self._window.give_back(queue, processor.size)
        del self._processors[queue]
        self._masks.pop(queue, None)

    def hsa_amd_queue_get_info(self, queue: int, attribute: U32) -> bytes:
        agent, doorbell = (
            self._processor(queue).node.handle,
            Queue.from_address(queue).hsa_queue.doorbell_signal,
        )
        if attribute not in (_AGENT, _DOORBELL_ID):
            raise Refusal(reason=f"the attribute {attribute:#x} is not emulated")
        return u64(agent if attribute == _AGENT else doorbell)

    def hsa_amd_profiling_set_profiler_enabled(self, queue: int, is_enabled: U32) -> None:
        """Every packet is timed."""
        self._processor(queue)

    def hsa_amd_queue_set_priority(self, queue: int, priority: U32) -> None:
        """A hint. Every queue has a thread of its own."""
        self._processor(queue)
        if priority > _HIGHEST_PRIORITY:
            raise Refusal

    def hsa_amd_queue_cu_set_mask(self, queue: int, bits: U32, mask: int) -> None:
        """It is kept for the asking. A kernel cannot tell on which compute unit it runs."""
        if bits % 32:
            raise Refusal
        every_unit = self._every_unit(queue)
        given = int.from_bytes(self._process.read(mask, bits // 8), "little")
        self._masks[queue] = given & every_unit if bits else every_unit

    def hsa_amd_queue_cu_get_mask(self, queue: int, bits: U32) -> bytes:
        if not bits or bits % 32:
            raise Refusal
        return (self._masks.get(queue, self._every_unit(queue)) % (1 << bits)).to_bytes(bits // 8, "little")

    def harvest(self) -> None:
        """Bring the report up to date."""
        for processor in self._processors.values():
            processor.launcher.templates.harvest_all()

    def _every_unit(self, queue: int) -> int:
        gpu = self._processor(queue).node.gpu
        assert gpu
        return (1 << gpu.model.compute_units) - 1

    def _processor(self, queue: int) -> PacketProcessor:
        if queue not in self._processors:
            raise Refusal(Status.ERROR_INVALID_QUEUE)
        return self._processors[queue]
