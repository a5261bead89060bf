"""Puts probes in a kernel's blocks, and remembers what the findings will need to know of them."""

from array import array
from dataclasses import replace
from itertools import groupby

from fastgcn.device.plan import shape_of
from fastgcn.device.program import Program
from fastgcn.ir import ops
from fastgcn.ir.nodes import Block, Node
from fastgcn.isa.instruction import Instruction, OperandKind
from fastgcn.machine.registers import VECTOR
from fastgcn.machine.structs import aligned
from fastgcn.scheduler.variants import Rewriter
from fastgcn.scheduler.workspace import Pages
from fastgcn.semantics.machine_code import MachineCode
from fastgcn.tools.checks.hazard.operands import Allocation, Issued
from fastgcn.tools.checks.hazard.search import HazardFinder
from fastgcn.tools.checks.layouts import Event, Footprint, Trait
from fastgcn.tools.checks.probes import Prober
from fastgcn.tools.checks.sites import Sites
from fastgcn.tools.checks.usage import Usage, usage_of
from fastgcn.tools.checks.waitcnt.queues import Counting, awaited_counts, counting_of

_FOOTPRINT_BYTES = 1 << 27


class CheckRewriter(Rewriter):
    by_instruction = True
    follows_undefined = False

    def __init__(self, program: Program, slot: int) -> None:
        info, shape = program.info, shape_of(program.image, program.info)
        self.slot, self._code, self._rows = slot, program.code, shape.rows
        self._allocation = Allocation(
            shape.target, info.sgprs, info.vgprs, shape.accum_offset, info.entry, program.image.code.xnack
        )
        self._offsets: dict[tuple[Usage, Counting], int] = {}
        self.footprints = Pages(_FOOTPRINT_BYTES, sparse=True)
        self.hazards, self.sites = HazardFinder(), Sites()
        self.vector_stores: set[int] = set()  # the addresses of those that store several dwords for a lane
        self.named_vgprs: set[int] = set()  # in a unified register file, AGPRs may be among them

    def rewrite(self, block: Block) -> Block:
        prober, is_cut = Prober(block.key, self.slot, self._rows, self.follows_undefined, self.sites), False
        if isinstance(self._code, MachineCode):
            is_cut = self._code.is_cut(block)
            for origin, (_, nodes) in zip(
                block.origins, groupby(block.nodes, lambda node: node.address), strict=True
            ):
                assert isinstance(origin, Instruction)
                self._add_instruction(prober, origin, list(nodes), is_cut or origin is not block.origins[-1])
        else:
            self._add_shader(prober, block.nodes)
        return replace(block, nodes=prober.finish(block.nodes[-1].args[0], is_cut))

    def _add_instruction(
        self, prober: Prober, instruction: Instruction, nodes: list[Node], goes_on: bool
    ) -> None:
        usage = usage_of(nodes)
        counting = counting_of(instruction, usage)
        self.hazards.add(Issued(instruction, self._allocation), goes_on)
        for kind, index, count, *_ in instruction.operands.values():
            if kind is OperandKind.VGPR:
                self.named_vgprs.update(range(VECTOR + index, VECTOR + index + count))
        if len(usage.data) > 1:
            self.vector_stores.add(instruction.address)
        prober.step(instruction.address, self._footprint(usage, counting))
        prober.add([node for node in nodes if node.op is not ops.LEAVE])
        prober.write_shadows()
        if counting.queue:
            prober.probe(Event.ISSUE)
        if (counts := awaited_counts(instruction)) is not None:
            prober.probe(Event.WAIT, counts)

    def _add_shader(self, prober: Prober, nodes: list[Node]) -> None:
        """AMD IL has no counters or wait states, so its blocks can stay whole."""
        counting = Counting(traits=Trait.SEES_EARLIER_LOADS)
        # A store to a register stands by itself, so that it passes on the blame for its own value only.
        alone = (ops.PUT, ops.LEAVE)
        for _, group in groupby(nodes, lambda node: node if node.op in alone else node.address):
            together = list(group)
            if roots := [node for node in together if node.op in ops.ROOTS and node.op is not ops.COUNT]:
                address = roots[0].args[0].address if roots[0].op is ops.PUT else roots[0].address
                if sum(node.imm.dwords for node in roots if node.op is ops.STORE) > 1:
                    self.vector_stores.add(address)
                prober.step(address, self._footprint(usage_of(roots), counting))
            prober.add([node for node in together if node.op is not ops.LEAVE])
        prober.write_shadows()

    def _footprint(self, usage: Usage, counting: Counting) -> int:
        """Its offset in `footprints`, which never move. Equal ones are kept once."""
        if (usage, counting) not in self._offsets:
            lists = usage.reads, usage.writes, counting.locks
            traits = counting.traits | Trait.READS_ALL_LANES * usage.across_lanes
            head = Footprint(*map(len, lists), counting.queue, counting.lock_queue, traits)
            data = bytes(head) + array("I", sum(lists, ())).tobytes()
            self._offsets[usage, counting] = self.footprints.bytes.tell()
            self.footprints.bytes.write(data.ljust(aligned(len(data), 8), b"\0"))
        return self._offsets[usage, counting]


class ShadowingRewriter(CheckRewriter):
    follows_undefined = True
