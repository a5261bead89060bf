"""Puts in a kernel's blocks the probes that a launch's checks need."""

from array import array
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from fastgcn.device.program import Program
from fastgcn.ir import ops
from fastgcn.ir.immediates import Oddity
from fastgcn.ir.nodes import Block, Node
from fastgcn.ir.values import U32
from fastgcn.machine.memory import WINDOWS, Space
from fastgcn.machine.registers import VECTOR
from fastgcn.machine.structs import aligned
from fastgcn.scheduler.variants import Rewriter
from fastgcn.scheduler.workspace import Pages
from fastgcn.tools.checks.layouts import Event, Footprint, Queue
from fastgcn.tools.checks.pointers import Bases
from fastgcn.tools.checks.probes import Prober
from fastgcn.tools.checks.race.memory_model import level_reached
from fastgcn.tools.checks.race.probing import RaceProbes
from fastgcn.tools.checks.race.touches import Touches
from fastgcn.tools.checks.survey import Survey
from fastgcn.tools.checks.uninit.following import Follower
from fastgcn.tools.checks.uninit.registers import ShadowRegisters
from fastgcn.tools.checks.usage import usage_of
from fastgcn.tools.checks.waitcnt.queues import awaited_counts, packed_counts
from fastgcn.tools.checks.waitcnt.suspects import Step

_FOOTPRINT_BYTES = 1 << 27
_ACCESSES = (ops.LOAD, ops.STORE, ops.ATOMIC, ops.SCALAR_LOAD)


def _space_of(access: Node) -> Space:
    return Space.GLOBAL if access.op is ops.SCALAR_LOAD else access.imm.space


class Probing(NamedTuple):
    """What a launch has probes for. Launches that agree on it share their translations."""

    early_uses: bool
    edges: bool
    races: bool
    unshared: Bases  # accesses through these cannot race
    bounds: bool
    undefined: bool
    oddities: frozenset[Oddity]
    has_lds: bool
    has_scratch: bool

    @property
    def is_needed(self) -> bool:
        return any((self.counts, self.edges, self.bounds, self.undefined, self.oddities))

    @property
    def counts(self) -> bool:
        """Whether it follows what is in flight."""
        return self.early_uses or self.races

    def sees(self, access: Node) -> bool:
        space = _space_of(access)
        may_be_lds = space in (Space.LDS, Space.FLAT) and self.has_lds
        return (self.bounds and space < WINDOWS) or (self.early_uses and may_be_lds)

    def __call__(self, program: Program, slot: int) -> "CheckRewriter":
        return CheckRewriter(Survey.of(program), self, slot)


class CheckRewriter(Rewriter):
    by_instruction = True

    def __init__(self, survey: Survey, probing: Probing, slot: int) -> None:
        self.survey, self._probing, self.slot = survey, probing, slot
        self._offsets: dict[bytes, int] = {}
        self.footprints = Pages(_FOOTPRINT_BYTES, sparse=True)
        self.touches = Touches(survey.polls, survey.sites) if probing.races else None
        self.shadows = (
            ShadowRegisters(survey, probing.has_lds, probing.has_scratch) if probing.undefined else None
        )

    def rewrite(self, block: Block) -> Block:
        if not block.origins and block.successors is None:  # it only chooses an image instruction's key
            return block
        survey, probing = self.survey, self._probing
        with Prober(block.key, self.slot, survey.sites, probing.oddities) as prober:
            follower = Follower(prober, self.shadows) if self.shadows else None
            races = RaceProbes(prober, self.touches, self.slot) if self.touches else None
            if probing.edges:
                prober.probe(Event.ENTER)
            if steps := survey.steps(block):
                suspects = (
                    survey.suspects(probing.has_lds).within(block.key, steps) if probing.early_uses else set()
                )
                if probing.races and not probing.early_uses:
                    prober.batch = survey.suspects(probing.has_lds).batch_at(block.key)
                for step in steps:
                    self._add_instruction(prober, follower, races, step, step.instruction.address in suspects)
            else:
                self._add_shader(prober, follower, races, block.nodes)
            key = prober.next_key
            if follower:
                follower.finish(is_cut=survey.is_cut(block))
            if probing.counts:
                prober.end_batch()
                prober.probe_stop(key)
            if probing.edges and survey.is_cut(block):
                prober.probe(Event.CUT)
            return replace(block, nodes=prober.finish(key, block.successors).nodes)

    def _add_instruction(
        self,
        prober: Prober,
        follower: Follower | None,
        races: RaceProbes | None,
        step: Step,
        is_suspect: bool,
    ) -> None:
        prober.address = step.instruction.address
        if is_suspect:
            prober.probe(Event.STEP, self._footprint(step))
        if races:
            races.before_instruction(step, self._may_race(step.nodes))
        for node in step.nodes:
            if follower:
                follower.follow(node, step.nodes, step.usage.reads)
            self._add_node(prober, races, node, step.nodes, step, is_suspect)
        if self._probing.counts:
            self._probe_counters(prober, step)

    def _add_shader(
        self, prober: Prober, follower: Follower | None, races: RaceProbes | None, nodes: Sequence[Node]
    ) -> None:
        """Only their addresses tell AMD IL's instructions apart, and registers are stored late."""
        reads = usage_of(nodes).reads
        for _, group in groupby(nodes, lambda node: node.address):
            for node in (together := list(group)):
                prober.address = node.args[0].address if node.op is ops.PUT else node.address
                if follower:
                    follower.follow(node, together, reads)
                self._add_node(prober, races, node, together, None, False)

    def _add_node(
        self,
        prober: Prober,
        races: RaceProbes | None,
        node: Node,
        nodes: Sequence[Node],
        step: Step | None,
        is_suspect: bool,
    ) -> None:
        if races and self._may_race([node]):
            races.copy_access(node, nodes, step)
        elif node.op is not ops.PART or node not in prober.values:
            self._probe_effect(prober, node, is_suspect)
            prober.copy(node)

    def _may_race(self, nodes: Sequence[Node]) -> bool:
        pointers, unshared = self.survey.pointers, self._probing.unshared
        accesses = (node for node in nodes if node.op in _ACCESSES)
        return any(
            _space_of(each) < WINDOWS or not pointers.is_within(each.address, unshared) for each in accesses
        )

    def _probe_effect(self, prober: Prober, node: Node, is_suspect: bool) -> None:
        if node.op in _ACCESSES and self._probing.sees(node):
            prober.probe_access(node)
        elif node.op in ops.TOUCH_REGISTERS and is_suspect:
            first = VECTOR if node.op in (ops.GET_INDEXED, ops.PUT_INDEXED) else 0
            prober.probe(
                Event.INDEXED, not node.op.result, (U32.of(prober.values[node.args[0]]) + first).node
            )

    def _probe_counters(self, prober: Prober, step: Step) -> None:
        queue, counts = (
            self.survey.suspects(self._probing.has_lds).queue_of(step),
            awaited_counts(step.instruction),
        )
        if not prober.batch:
            if queue:
                prober.probe(Event.ISSUE, self._footprint(step))
            if counts:
                prober.probe(Event.WAIT, packed_counts(counts))
        elif queue is Queue.FLAT_LDS:  # only its addresses tell which queue it joins
            prober.probe(Event.ISSUE, self._footprint(step))
            prober.batch.forget(Queue.VECTOR)
        elif queue:
            prober.batch.issue(queue, self._may_race(step.nodes) or bool(level_reached(step.instruction)))
        elif counts:
            prober.batch.wait(counts)

    def _footprint(self, step: Step) -> int:
        """Its offset in `footprints`, which never move. Equal ones are kept once."""
        usage, counting = step.usage, step.counting
        lists = (usage.reads, usage.writes, counting.locks) if self._probing.early_uses else ((), (), ())
        head = Footprint(*map(len, lists), counting.queue, counting.lock_queue, counting.traits)
        data = bytes(head) + array("I", sum(lists, ())).tobytes()
        if data not in self._offsets:
            self._offsets[data] = self.footprints.bytes.tell()
            self.footprints.bytes.write(data.ljust(aligned(len(data), 8), b"\0"))
        return self._offsets[data]
