"""What can be told of a kernel's code before it runs. A check needs no probes where it can find nothing."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from fastgcn.device.plan import entry_key, initial_scalars, shape_of
from fastgcn.device.program import Program
from fastgcn.ir import ops
from fastgcn.ir.immediates import Oddity
from fastgcn.ir.nodes import Block, Node
from fastgcn.isa.instruction import Instruction, OperandKind
from fastgcn.jit.opt.calls import jump_targets
from fastgcn.jit.opt.liveness import BlockDemand, demands_of
from fastgcn.loaders.lazy import lazy_property
from fastgcn.machine.keys import address_of
from fastgcn.machine.registers import VECTOR
from fastgcn.semantics.machine_code import MAX_BLOCK
from fastgcn.tools.checks.hazard.operands import Allocation
from fastgcn.tools.checks.hazard.search import HazardFinder, Shortfall
from fastgcn.tools.checks.layouts import ADDRESS_BITS, Record
from fastgcn.tools.checks.pointers import Pointers
from fastgcn.tools.checks.race.polls import Polls
from fastgcn.tools.checks.sites import Sites
from fastgcn.tools.checks.taint import ALWAYS_LIVE, Taint
from fastgcn.tools.checks.usage import usage_of
from fastgcn.tools.checks.waitcnt.queues import counting_of
from fastgcn.tools.checks.waitcnt.suspects import Step, Suspects

_MAX_INSTRUCTIONS = 8_000  # a launch seldom runs enough of a longer kernel to pay for lifting it all


class Survey:
    """Callers hold the translation lock."""

    def __init__(self, program: Program) -> None:
        info, shape = program.info, shape_of(program.image, program.info)
        self._code, self._info, self._entry = program.code, info, entry_key(info)
        self._target, self.rows = shape.target, shape.rows
        self._allocation = Allocation(
            shape.target,
            info.sgprs,
            info.vgprs,
            shape.accum_offset,
            info.entry,
            program.image.code.xnack,
            info.is_compiled,
        )
        self._code_base = program.image.base
        ids = range(VECTOR, VECTOR + (1 if info.packed_work_item_ids else info.work_item_ids))
        self.defined = {*initial_scalars(info, shape.target), *ids}
        """The registers that a wavefront starts with."""
        self.hazards, self.sites = HazardFinder(), Sites()
        self.polls = Polls(program.code, self._allocation, info.tg_split)
        self.vector_stores: set[int] = set()  # the addresses of those that store several dwords for a lane
        self.named_vgprs: set[int] = set()  # in a unified register file, AGPRs may be among them
        self._steps: dict[tuple[int, int], list[Step]] = {}
        self._suspects: dict[bool, Suspects] = {}

    def is_cut(self, block: Block) -> bool:
        """Whether another instrument has ended it early."""
        whole = self._code.by_instruction(block.key, MAX_BLOCK)
        return len(block.origins) < len(whole.origins)

    def steps(self, block: Block) -> list[Step]:
        """Of a block that was lifted by instruction. AMD IL has no counters or wait states, and so none."""
        if (span := (block.key, len(block.origins))) not in self._steps:
            self._steps[span] = list(self._read(block))
        return self._steps[span]

    def _read(self, block: Block) -> Iterator[Step]:
        own_nodes: dict[int, list[Node]] = defaultdict(list)
        for node in block.nodes:
            own_nodes[node.address].append(node)
        for origin in block.origins:
            nodes = own_nodes[origin.address]
            if sum(node.imm.dwords for node in nodes if node.op in (ops.STORE, ops.ATOMIC)) > 1:
                self.vector_stores.add(origin.address)
            if isinstance(origin, Instruction):
                goes_on = origin is not block.origins[-1] or self.is_cut(block)
                self.hazards.add(self.polls.issued(origin), goes_on)
                for kind, index, count, *_ in origin.operands.values():
                    if kind is OperandKind.VGPR:
                        self.named_vgprs.update(range(VECTOR + index, VECTOR + index + count))
                usage = self.polls.usages[origin.address] = usage_of(nodes)
                yield Step(origin, usage, counting_of(origin, usage), nodes)

    @lazy_property
    def _blocks(self) -> dict[int, Block]:
        """All that can run, lifted by instruction; none if it is unknown where a jump goes, or too long."""
        if len(self._code.instructions_from([address_of(self._entry)])) > _MAX_INSTRUCTIONS:
            return {}
        blocks, pending = dict[int, Block](), [self._entry]
        while pending:
            if (key := pending.pop()) not in blocks:
                block = self._code.by_instruction(key, MAX_BLOCK)
                if (successors := self._successors(block)) is None:
                    return {}
                blocks[key] = replace(block, successors=successors)
                pending += successors
        return blocks

    def _successors(self, block: Block) -> tuple[int, ...] | None:
        if block.successors is not None:
            return block.successors
        whole = self._code.block(block.key)  # which knows more constants, and so may also go on further
        if len(whole.origins) > len(block.origins):
            return None
        return self._jump_targets.get(block.key, whole.successors)

    @lazy_property
    def _jump_targets(self) -> dict[int, tuple[int, ...]]:
        return jump_targets(self._code, self._entry, self._code_base)

    @lazy_property
    def oddities(self) -> set[Oddity]:
        nodes = (node for block in self._blocks.values() for node in block.nodes)
        return {node.imm.oddity for node in nodes if node.op is ops.REMARK} if self._blocks else set(Oddity)

    def has_hazards(self, is_strict: bool) -> bool:
        """On any path."""
        return not self._blocks or any(is_strict or not each.is_strict for each in self._shortfalls)

    @lazy_property
    def _shortfalls(self) -> set[Shortfall]:
        edges = [Record(key=self.sites.at(address_of(self._entry)))]
        for key, block in self._blocks.items():
            self.steps(block)
            source = self.sites.at(address_of(key)) + 1 << ADDRESS_BITS
            edges += [Record(key=source | self.sites.at(address_of(each))) for each in block.successors or ()]
        return {shortfall for shortfall, _ in self.hazards.shortfalls(edges, self.sites)}

    def suspects(self, has_lds: bool) -> Suspects:
        def may_reach_lds(address: int) -> bool:
            return has_lds and not self.pointers.is_global(address)

        if has_lds not in self._suspects:
            steps = {key: self.steps(block) for key, block in self._blocks.items()}
            self._suspects[has_lds] = Suspects(self._target, self._blocks, steps, self._entry, may_reach_lds)
        return self._suspects[has_lds]

    @lazy_property
    def _demands(self) -> dict[int, BlockDemand]:
        """Of the blocks as they are lifted whole; none if any indexes registers."""
        whole = {
            key: replace(self._code.block(key), successors=block.successors)
            for key, block in self._blocks.items()
        }
        is_indexed = any(node.op in ops.TOUCH_REGISTERS for block in whole.values() for node in block.nodes)
        return {} if is_indexed else demands_of(whole, ALWAYS_LIVE)

    @lazy_property
    def pointers(self) -> Pointers:
        return Pointers(self._demands, self._entry, self._info)

    @lazy_property
    def taint(self) -> Taint | None:
        return Taint(self._demands, self._entry, self.defined) if self._demands else None
