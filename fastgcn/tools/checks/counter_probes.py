"""Adds the probes that follow the counters to a block."""

from array import array
from collections.abc import Sequence

from fastgcn.ir import ops
from fastgcn.ir.nodes import Node
from fastgcn.ir.values import U32
from fastgcn.machine.registers import VECTOR
from fastgcn.machine.structs import aligned
from fastgcn.scheduler.workspace import Pages
from fastgcn.tools.checks.layouts import Event, Footprint, Queue
from fastgcn.tools.checks.probes import Prober
from fastgcn.tools.checks.waitcnt.queues import awaited_counts, packed_counts
from fastgcn.tools.checks.waitcnt.suspects import Step, Suspects

_FOOTPRINT_BYTES = 1 << 27


class Footprints:
    """They never move, and equal ones are kept once."""

    def __init__(self, has_registers: bool) -> None:
        self._pages, self._offsets = Pages(_FOOTPRINT_BYTES, sparse=True), dict[bytes, int]()
        self.address, self.has_registers = self._pages.address, has_registers

    def offset_of(self, step: Step) -> int:
        usage, counting = step.usage, step.counting
        lists = (usage.reads, usage.writes, counting.locks) if self.has_registers else ((), (), ())
        head = Footprint(*map(len, lists), counting.queue, counting.lock_queue, counting.traits)
        data = bytes(head) + array("I", sum(lists, ())).tobytes()
        if data not in self._offsets:
            self._offsets[data] = self._pages.bytes.tell()
            self._pages.bytes.write(data.ljust(aligned(len(data), 8), b"\0"))
        return self._offsets[data]


class CounterProbes:
    def __init__(
        self, prober: Prober, suspects: Suspects, footprints: Footprints, steps: Sequence[Step]
    ) -> None:
        self._prober, self._suspects, self._footprints = prober, suspects, footprints
        self._watched = suspects.within(prober.key, steps) if footprints.has_registers else set()
        prober.batch = None if footprints.has_registers else suspects.batch_at(prober.key)

    def before_instruction(self, step: Step) -> None:
        if step.instruction.address in self._watched:
            self._prober.probe(Event.STEP, self._footprints.offset_of(step))

    def before_indexing(self, node: Node) -> None:
        if node.address in self._watched:
            first = VECTOR if node.op in (ops.GET_INDEXED, ops.PUT_INDEXED) else 0
            register = U32.of(self._prober.values[node.args[0]]) + first
            self._prober.probe(Event.INDEXED, not node.op.result, register.node)

    def after_instruction(self, step: Step) -> None:
        prober, batch = self._prober, self._prober.batch
        queue, counts = self._suspects.queue_of(step), awaited_counts(step.instruction)
        if counts and batch:
            batch.wait(counts)
        elif counts:
            prober.probe(Event.WAIT, packed_counts(counts))
        elif (
            queue and batch and queue is not Queue.FLAT_LDS
        ):  # only its addresses tell which queue that joins
            batch.issue(queue)
        elif queue:
            prober.probe(Event.ISSUE, self._footprints.offset_of(step))
            if batch:
                batch.forget(Queue.VECTOR)
