"""Describes each access of a kernel to the race check, as it is translated."""

import re
from collections.abc import Sequence

from fastgcn.errors import Error
from fastgcn.ir import ops
from fastgcn.ir.code import Code
from fastgcn.ir.nodes import Node
from fastgcn.isa.instruction import Flow, Instruction
from fastgcn.loaders.lazy import lazy_property
from fastgcn.machine.memory import Atomic, Space
from fastgcn.machine.structs import size_of
from fastgcn.scheduler.workspace import Pages
from fastgcn.semantics.machine_code import MachineCode
from fastgcn.tools.checks.hazard.operands import Allocation, Issued
from fastgcn.tools.checks.layouts import Queue, Touch
from fastgcn.tools.checks.probes import parts_of
from fastgcn.tools.checks.race.memory_model import SCALAR_MODEL, has_scope_bit, model_of
from fastgcn.tools.checks.race.spins import spinning_loads
from fastgcn.tools.checks.race.values import is_tested
from fastgcn.tools.checks.race_layouts import MAX_SITES, AccessSite, Level, Manner
from fastgcn.tools.checks.sites import Sites

_ATOMIC_TOUCHES = {
    Atomic.SWAP: Touch.SWAP,
    Atomic.COMPARE_SWAP: Touch.COMPARE,
    Atomic.FLOAT_COMPARE_SWAP: Touch.COMPARE,
}
_IDLE_ON_ZERO = (Atomic.ADD, Atomic.SUB, Atomic.OR, Atomic.XOR, Atomic.UNSIGNED_MAX)
_RETURNS_FROM_DS = re.compile(r"ds_\w*(_rtn_|append|consume)")
_EVERY_SPACE = frozenset((Space.LDS, Space.GDS, Space.GLOBAL))


def _touch_of(node: Node, instruction: Sequence[Node]) -> Touch:
    if node.op is ops.ATOMIC:
        usual = Touch.FETCH if parts_of(node, instruction) else Touch.UPDATE
        return _ATOMIC_TOUCHES.get(node.imm.atomic, usual)
    if node.op is ops.STORE:
        return Touch.WRITE
    is_fenced = any(other.op is ops.FENCE for other in instruction[: instruction.index(node)])
    return Touch.POLL if is_fenced else Touch.READ


class Touches:
    """The table of a kernel's AccessSites. Number 0 is none."""

    def __init__(self, code: Code, allocation: Allocation, sites: Sites) -> None:
        self._code, self._entry, self._sites = code, allocation.entry, sites
        self.model = model_of(allocation.target)
        self._allocation, self._issued = allocation, dict[int, Issued]()
        self._pages = Pages(MAX_SITES * size_of(AccessSite), sparse=True)
        self.table, self.address = (
            (AccessSite * MAX_SITES).from_buffer(self._pages.bytes),
            self._pages.address,
        )
        self._numbers: dict[tuple[bytes, str], int] = {}
        self._searched: set[int] = set()
        self._spins: dict[int, set[Level]] = {}
        self.by_operand: dict[tuple[int, str], set[int]] = {}
        """For an instruction's address and a role, or "" for all, the sites that tell whether it was used."""

    def issued(self, instruction: Instruction) -> Issued:
        if instruction.address not in self._issued:
            self._issued[instruction.address] = Issued(instruction, self._allocation)
        return self._issued[instruction.address]

    def issued_at(self, address: int) -> Issued:
        return self._issued.get(address) or self.issued(self._code.instruction_at(address))

    @lazy_property
    def moves_lds(self) -> bool:
        """Whether the kernel loads from memory straight into LDS, or stores the other way."""
        found = self._code.instructions_from([self._entry]) if isinstance(self._code, MachineCode) else ()
        return any(
            each.fields.get("lds") or (each.opcode and "_lds_" in each.opcode.operation) for each in found
        )

    @lazy_property
    def acquiring_spaces(self) -> frozenset[Space]:
        """Where the kernel has a poll, or an atomic that returns a value."""
        if not isinstance(self._code, MachineCode):
            return _EVERY_SPACE
        spaces, spins = set[Space](), self._spins_around(self._entry)
        for each in self._code.instructions_from([self._entry]):
            name, fields = each.opcode.operation if each.opcode else "", each.fields
            if each.opcode and each.opcode.flow not in (Flow.NEXT, Flow.END) and each.branch_target is None:
                return _EVERY_SPACE
            if name.startswith("ds_") and (each.address in spins or _RETURNS_FROM_DS.match(name)):
                spaces.add(Space.GDS if fields["gds"] else Space.LDS)
            elif each.address in spins or (
                (fields.get("glc") or fields.get("scc")) and re.search("_load|_atomic", name)
            ):
                spaces |= {Space.GLOBAL, Space.LDS} if name.startswith("flat_") else {Space.GLOBAL}
        return frozenset(spaces)

    def of_access(self, node: Node, nodes: Sequence[Node], instruction: Instruction | None) -> int:
        site = AccessSite(at=self._sites.at(node.address), touch=_touch_of(node, nodes))
        if node.op is ops.SCALAR_LOAD:
            site.space, site.size, site.manner = Space.GLOBAL, 4 * node.imm, Manner.ONE_ADDRESS
        else:
            site.space, site.size = node.imm.space, node.imm.size
        if site.touch == Touch.FETCH and site.size == 4 and node.imm.atomic in _IDLE_ON_ZERO:
            site.manner |= Manner.IDLES_ON_ZERO
        if instruction:
            self._describe(site, self.issued(instruction))
        return self._number(site, node.address, "")

    def of_choice(self, address: int, role: str) -> int:
        """For one of the two sources of a `v_cndmask_b32`."""
        return self._number(AccessSite(at=self._sites.at(address)), address, role)

    def _describe(self, site: AccessSite, each: Issued) -> None:
        is_load, is_scalar = site.touch < Touch.WRITE, each.unit == "smem"
        spin = self._spins_around(each.address).get(each.address) if is_load else None
        if spin is not None:
            site.touch = Touch.POLL
        elif each.unit == "vmem" and site.space == Space.LDS and is_load:
            site.touch = Touch.READ
        if site.touch not in (Touch.READ, Touch.WRITE) and each.writes and is_tested(each, self.issued_at):
            site.manner |= Manner.TESTED
        if each.unit == "ds" and site.space == Space.LDS:
            site.queue, site.lds_level = Queue.LDS, Level.LGKMCNT
        elif each.unit == "vmem":
            site.queue, site.level = Queue.VECTOR, Level.VMCNT
            site.lds_level = Level.VMCNT if site.space == Space.LDS else Level.ORDERED
        elif is_scalar:
            site.manner |= Manner.SCALAR
            site.queue, site.level = (Queue.NONE, Level.ORDERED) if is_load else (Queue.SCALAR, Level.LGKMCNT)
        model = SCALAR_MODEL if is_scalar else self.model
        if site.space >= Space.GLOBAL and not has_scope_bit(each.instruction, model):
            cache = Level.SCALAR_CACHE if is_scalar else Level.VECTOR_CACHE
            site.cache = cache if is_load and cache not in (spin or ()) else 0
            site.manner |= Manner.DIRTIES if site.touch == Touch.WRITE and model.write_back else 0

    def _spins_around(self, address: int) -> dict[int, set[Level]]:
        if address not in self._searched:
            found = [
                each for each in self._code.instructions_from([address]) if each.address not in self._searched
            ]
            self._searched.update(each.address for each in found)
            self._spins.update(spinning_loads(found, self.issued_at))
        return self._spins

    def _number(self, site: AccessSite, address: int, role: str) -> int:
        number = self._numbers.setdefault((bytes(site), role), len(self._numbers) + 1)
        if number >= MAX_SITES:
            raise Error(f"a kernel with more than {MAX_SITES - 1:,} accesses cannot be checked for races")
        self.table[number] = site
        self.by_operand.setdefault((address, role), set()).add(number)
        return number
