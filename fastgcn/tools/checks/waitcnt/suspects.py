"""Finds the instructions that may use what is in flight, on any path. Only those need a probe.

This errs towards suspicion; `counters.py` has the last word, on the paths that a launch takes.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import NamedTuple

from fastgcn.ir.nodes import Block, Node
from fastgcn.isa.instruction import Instruction
from fastgcn.isa.targets import Target
from fastgcn.tools.checks.dataflow import before_blocks
from fastgcn.tools.checks.layouts import Queue, Trait
from fastgcn.tools.checks.usage import Usage
from fastgcn.tools.checks.waitcnt.batches import Batch
from fastgcn.tools.checks.waitcnt.queues import COUNTERS, Counting, awaited_counts, saturation

_ANY_REGISTER, _NO_REGISTER = -1, -2
_LOCKS = (Queue.STORE_DATA, Queue.GDS_DATA)
_OF_LDS = (Queue.LDS, Queue.FLAT_LDS)


class Step(NamedTuple):
    instruction: Instruction
    usage: Usage
    counting: Counting
    nodes: list[Node]


class _Pending(NamedTuple):
    queue: Queue
    counter: str
    register: int


InFlight = dict[_Pending, int]
"""Each with the fewest operations that may have followed it in its queue."""

_ANYTHING: InFlight = {
    _Pending(queue, counter, _ANY_REGISTER): 0 for queue, counters in COUNTERS.items() for counter in counters
}


def _either(a: InFlight, b: InFlight) -> InFlight:
    return a | {pending: min(later, a.get(pending, later)) for pending, later in b.items()}


class Suspects:
    def __init__(
        self,
        target: Target,
        blocks: Mapping[int, Block],
        steps: Mapping[int, Sequence[Step]],
        entry: int,
        may_reach_lds: Callable[[int], bool],
    ) -> None:
        """The blocks are all of the kernel's, or none. `may_reach_lds` takes a flat instruction's address."""
        self._saturation, self._may_reach_lds = saturation(target), may_reach_lds

        def after(key: int, in_flight: InFlight) -> InFlight:
            return reduce(self._after, steps[key], in_flight)

        self._before = before_blocks(blocks, entry, InFlight(), after, _either) if blocks else {}
        found = {address for key in blocks for address in self.within(key, steps[key])}
        traits = [
            step.counting.traits for key in blocks for step in steps[key] if step.instruction.address in found
        ]
        self.exist = not blocks or bool(found)
        self.involve_lds = not blocks or any(each & (Trait.IS_BARRIER | Trait.MOVES_LDS) for each in traits)

    def within(self, key: int, steps: Sequence[Step]) -> set[int]:
        """The addresses of those in the block at that key."""
        in_flight, found, read, written = self._before.get(key, _ANYTHING), set[int](), set[int](), set[int]()
        for step in steps:
            # A probe takes the wait that it misses as made, so one for each register is enough.
            is_known = read.issuperset(step.usage.reads) and written.issuperset(step.usage.writes)
            if self._is_suspect(step, in_flight, is_known):
                found.add(step.instruction.address)
            read.update(step.usage.reads)
            written.update(() if step.counting.queue else step.usage.writes)
            in_flight = self._after(in_flight, step)
        return found

    def batch_at(self, key: int) -> Batch:
        busy = {pending.queue for pending in self._before.get(key, _ANYTHING)}
        return Batch(self._saturation, busy | {Queue.VECTOR} if Queue.FLAT_LDS in busy else busy)

    def queue_of(self, step: Step) -> Queue:
        queue = step.counting.queue
        return (
            Queue.VECTOR
            if queue is Queue.FLAT_LDS and not self._may_reach_lds(step.instruction.address)
            else queue
        )

    def _is_suspect(self, step: Step, in_flight: InFlight, is_known: bool) -> bool:
        usage, counting = step.usage, step.counting
        own_queue, traits = self.queue_of(step), counting.traits
        if traits & Trait.MOVES_LDS:
            return True
        for queue, _, register in in_flight:
            is_overtaken = queue is not own_queue or queue >= Queue.SCALAR
            if (
                (register == _ANY_REGISTER and not is_known)
                or usage.is_indexed
                or (register in usage.reads and queue not in _LOCKS)
                or (register in usage.writes and is_overtaken)
                or (queue is Queue.GDS and traits & Trait.FOLLOWS_GWS_WAIT)
                or (queue is Queue.SCALAR and traits & Trait.TESTS_VCCZ)
                or (queue in _OF_LDS and traits & Trait.IS_BARRIER)
            ):
                return True
        return False

    def _after(self, in_flight: InFlight, step: Step) -> InFlight:
        instruction, usage, counting, _ = step
        if counting.queue:
            in_flight = self._issued(in_flight, self.queue_of(step), (*usage.writes, _NO_REGISTER))
        if counting.lock_queue:
            in_flight = self._issued(in_flight, counting.lock_queue, counting.locks)
        if counts := awaited_counts(instruction):
            in_flight = {
                pending: later
                for pending, later in in_flight.items()
                if later < counts.get(pending.counter, later + 1)
            }
        return in_flight

    def _issued(self, in_flight: InFlight, queue: Queue, registers: Sequence[int]) -> InFlight:
        """In a queue that keeps no order, nothing counts as having followed."""
        if queue < Queue.SCALAR:
            moved = ((pending, later + (pending.queue is queue)) for pending, later in in_flight.items())
            in_flight = {
                pending: later for pending, later in moved if later < self._saturation[pending.queue]
            }
        return in_flight | {
            _Pending(queue, counter, register): 0 for counter in COUNTERS[queue] for register in registers
        }
