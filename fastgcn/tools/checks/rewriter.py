"""Puts in a kernel's blocks the probes that a launch's checks need."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from fastgcn.device.program import Program
from fastgcn.ir import ops
from fastgcn.ir.immediates import Oddity
from fastgcn.ir.nodes import Block, Node
from fastgcn.machine.memory import WINDOWS, Space
from fastgcn.scheduler.variants import Rewriter
from fastgcn.tools.checks.counter_probes import CounterProbes, Footprints
from fastgcn.tools.checks.layouts import Event
from fastgcn.tools.checks.pointers import Bases
from fastgcn.tools.checks.probes import Prober
from fastgcn.tools.checks.race.probing import RaceProbes
from fastgcn.tools.checks.race.touches import Touches
from fastgcn.tools.checks.survey import Survey
from fastgcn.tools.checks.uninit.following import Follower
from fastgcn.tools.checks.uninit.registers import ShadowRegisters
from fastgcn.tools.checks.usage import usage_of
from fastgcn.tools.checks.waitcnt.suspects import Step

_ACCESSES = (ops.LOAD, ops.STORE, ops.ATOMIC, ops.SCALAR_LOAD)


def _space_of(access: Node) -> Space:
    return Space.GLOBAL if access.op is ops.SCALAR_LOAD else access.imm.space


@dataclass(frozen=True)
class Probing:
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
        return CheckRewriter(program.analysis(Survey), self, slot)


class CheckRewriter(Rewriter):
    by_instruction = True

    def __init__(self, survey: Survey, probing: Probing, slot: int) -> None:
        self.survey, self.probing, self.slot = survey, probing, slot
        self.footprints = Footprints(probing.early_uses)
        self.touches = Touches(survey.polls, survey.sites) if probing.races else None
        self.shadows = (
            ShadowRegisters(survey, probing.has_lds, probing.has_scratch) if probing.undefined else None
        )

    def rewrite(self, block: Block) -> Block:
        if block.is_image_switch:
            return block
        with Prober(block.key, self.slot, self.survey.sites, self.probing.oddities) as prober:
            return replace(block, nodes=_BlockRewriter(self, prober, block).nodes())


class _BlockRewriter:
    def __init__(self, kernel: CheckRewriter, prober: Prober, block: Block) -> None:
        survey, probing = self._survey, self._probing = kernel.survey, kernel.probing
        self._prober, self._block, self._steps = prober, block, survey.steps(block)
        self._follower = Follower(prober, kernel.shadows) if kernel.shadows else None
        self._counters = self._races = None
        if probing.counts:
            self._counters = CounterProbes(
                prober, survey.suspects(probing.has_lds), kernel.footprints, self._steps
            )
        if kernel.touches:
            self._races = RaceProbes(prober, kernel.touches, self._steps, self._may_race)

    def nodes(self) -> list[Node]:
        prober, is_cut = self._prober, self._survey.is_cut(self._block)
        if self._probing.edges:
            prober.probe(Event.ENTER)
        for step in self._steps:
            self._add_instruction(step)
        if not self._steps:
            self._add_shader()
        if self._follower:
            self._follower.finish(is_cut)
        if self._races:
            self._races.probe_gathered_reads()
        if self._counters:
            prober.end_batch()
            prober.probe_stop(prober.next_key)
        if self._probing.edges and is_cut:
            prober.probe(Event.CUT)
        return prober.finish(prober.next_key, self._block.successors).nodes

    def _add_instruction(self, step: Step) -> None:
        self._prober.address = step.instruction.address
        if self._counters:
            self._counters.before_instruction(step)
        if self._races:
            self._races.before_instruction(step)
        for node in step.nodes:
            self._add_node(node, step.nodes, step.usage.reads, step)
        if self._counters:
            self._counters.after_instruction(step)

    def _add_shader(self) -> None:
        """Only their addresses tell AMD IL's instructions apart, and registers are stored late."""
        reads = usage_of(self._block.nodes).reads
        for _, group in groupby(self._block.nodes, lambda node: node.address):
            for node in (together := list(group)):
                self._prober.address = node.args[0].address if node.op is ops.PUT else node.address
                self._add_node(node, together, reads, None)

    def _add_node(
        self, node: Node, instruction: Sequence[Node], reads: Container[int], step: Step | None
    ) -> None:
        if self._follower:
            self._follower.follow(node, instruction, reads)
        if self._races and self._may_race(node):
            self._races.copy_access(node, instruction, step)
        elif node.op is not ops.PART or node not in self._prober.values:
            if node.op in _ACCESSES and self._probing.sees(node):
                self._prober.probe_access(node)
            elif node.op in ops.TOUCH_REGISTERS and self._counters:
                self._counters.before_indexing(node)
            self._prober.copy(node)

    def _may_race(self, node: Node) -> bool:
        if node.op not in _ACCESSES:
            return False
        return _space_of(node) < WINDOWS or not self._survey.pointers.is_within(
            node.address, self._probing.unshared
        )
