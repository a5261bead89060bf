"""Probes machine code. It is lifted an instruction at a time, so that each one's reads and writes show."""

from collections.abc import Iterable

from fastgcn.ir import ops
from fastgcn.ir.nodes import Block
from fastgcn.isa.instruction import Flow, Instruction, OperandKind
from fastgcn.loaders.model import CodeObject, KernelInfo
from fastgcn.machine.keys import KEY_MASK, address_of
from fastgcn.machine.registers import VECTOR, register_name
from fastgcn.semantics.machine_code import MachineCode
from fastgcn.tools.checks.counting import awaited_counts, counting_of
from fastgcn.tools.checks.hazards import HazardFinder, Shortfall
from fastgcn.tools.checks.layouts import Probe, Record
from fastgcn.tools.checks.operands import Allocation, Issued
from fastgcn.tools.checks.probes import Prober
from fastgcn.tools.checks.usage import usage_of
from fastgcn.tools.checks.watched import WatchedCode


class WatchedMachineCode(WatchedCode):
    def __init__(
        self, code: MachineCode, source: CodeObject, kernel: KernelInfo, rows: int, follows_undefined: bool
    ) -> None:
        super().__init__(code, source, rows, follows_undefined)
        self._code, self._kernel = code, kernel
        self._allocation = Allocation(source.target, kernel.sgprs, kernel.accum_offset or kernel.vgprs)
        self._runs: dict[int, list[Issued]] = {}  # the instructions of the block at each address
        self._hazards = HazardFinder(source.target, self._runs)

    def shortfalls(self, edges: Iterable[Record]) -> Iterable[tuple[Shortfall, Record]]:
        return self._hazards.shortfalls(edges)

    def twins_before(self, address: int) -> int:
        image, entry = self.source.image, self._kernel.entry
        same = image[address : address + self._code.instruction_at(address).size]
        return image.count(same, entry if entry <= address else 0, address)

    def register_name(self, number: int) -> str:
        accumulator = number - VECTOR - self._allocation.accum_offset
        named_as_vgpr = any(
            number in each.registers(*each.instruction.operands, kind=OperandKind.VGPR)
            for run in self._runs.values()
            for each in run
        )
        if self._kernel.agprs and accumulator >= 0 and not named_as_vgpr:
            return f"a{accumulator}"
        return register_name(number)

    def _probed(self, prober: Prober, start: int, count: int) -> Block:
        key, leaders = start, set(self.region_at(address_of(start)).starts)
        run: list[Issued] = []
        while True:
            single = self._code.prefix(key, 1)
            (instruction,), (following,) = single.origins, single.nodes[-1].args
            assert isinstance(instruction, Instruction)
            run.append(Issued(instruction, usage_of(single.nodes), self._allocation))
            self._add(prober, run[-1], single)
            goes_on = following.op is ops.CONST and following.imm <= KEY_MASK and len(run) < count
            if not (goes_on and instruction.opcode and instruction.opcode.flow is Flow.NEXT):
                break
            if address_of(key := following.imm) in leaders:
                break
        self._runs[address_of(start)] = run
        return Block(start, prober.finish(following), [each.instruction for each in run], single.successors)

    def _add(self, prober: Prober, issued: Issued, single: Block) -> None:
        instruction, usage = issued.instruction, issued.usage
        counting = counting_of(instruction, usage)
        if len(usage.data) > 1:
            self.vector_stores.add(instruction.address)
        prober.step(instruction.address, self.notes.offset_of(usage, counting))
        prober.add(single.nodes[:-1])
        prober.write_shadows()
        if counting.queue:
            prober.probe(Probe.ISSUE)
        if (counts := awaited_counts(instruction)) is not None:
            prober.probe(Probe.WAIT, counts)
