"""Describes each access of a kernel to the race check, as it is translated."""

from collections.abc import Sequence

from fastgcn.errors import Error
from fastgcn.ir import ops
from fastgcn.ir.nodes import Node
from fastgcn.isa.instruction import Instruction
from fastgcn.machine.memory import Atomic, Space
from fastgcn.machine.structs import size_of
from fastgcn.scheduler.workspace import Pages
from fastgcn.tools.checks.hazard.operands import Issued
from fastgcn.tools.checks.layouts import Queue, Touch
from fastgcn.tools.checks.probes import parts_of
from fastgcn.tools.checks.race.memory_model import SCALAR_MODEL, has_scope_bit
from fastgcn.tools.checks.race.polls import Polls
from fastgcn.tools.checks.race.values import guards_accesses, is_tested
from fastgcn.tools.checks.race_layouts import MAX_SITES, AccessSite, Level, Manner
from fastgcn.tools.checks.sites import Sites

_ATOMIC_TOUCHES = {
    Atomic.SWAP: Touch.SWAP,
    Atomic.COMPARE_SWAP: Touch.COMPARE,
    Atomic.FLOAT_COMPARE_SWAP: Touch.COMPARE,
}
_IDLE_ON_ZERO = (Atomic.ADD, Atomic.SUB, Atomic.OR, Atomic.XOR, Atomic.UNSIGNED_MAX)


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

    def __init__(self, polls: Polls, sites: Sites) -> None:
        self.polls, self._sites = polls, sites
        self._pages = Pages(MAX_SITES * size_of(AccessSite), sparse=True)
        self.table = (AccessSite * MAX_SITES).from_buffer(self._pages.bytes)
        self._numbers: dict[tuple[bytes, str], int] = {}
        self.by_operand: dict[tuple[int, str], set[int]] = {}
        """For an instruction's address and a role, or "" for all, the sites that tell whether it was used."""
        self.unprobed: set[int] = set()
        """The addresses of accesses that cannot race, and so never tell."""

    def of_access(self, node: Node, nodes: Sequence[Node], instruction: Instruction | None) -> int:
        site = AccessSite(at=self._sites.at(node.address), touch=_touch_of(node, nodes))
        if node.op is ops.SCALAR_LOAD:
            site.space, site.size, site.manner = Space.GLOBAL, 4 * node.imm, Manner.ONE_ADDRESS
        else:
            site.space, site.size = node.imm.space, node.imm.size
        if site.touch == Touch.FETCH and site.size == 4 and node.imm.atomic in _IDLE_ON_ZERO:
            site.manner |= Manner.IDLES_ON_ZERO
        if instruction:
            self._classify(site, self.polls.issued(instruction))
            self._route(site, self.polls.issued(instruction))
        return self._number(site, node.address, "")

    def linked(self, number: int, address: int, offset: int, following: int) -> int:
        """A site like that one, among reads that share a probe. They need no ticket, being waited for."""
        site = AccessSite.from_buffer_copy(self.table[number])
        site.queue, site.offset, site.next = Queue.NONE, offset, following
        return self._number(site, address, "")

    def address_of(self, site: AccessSite) -> int:
        return self._sites.address_of(site.at)

    def of_choice(self, address: int, role: str) -> int:
        """For one of the two sources of a `v_cndmask_b32`."""
        return self._number(AccessSite(at=self._sites.at(address)), address, role)

    def _classify(self, site: AccessSite, each: Issued) -> None:
        """Whether it reads a flag or data."""
        is_load = site.touch < Touch.WRITE
        spins = is_load and self.polls.spin_at(each.address) is not None
        if spins:
            site.touch = Touch.POLL
        elif each.unit == "vmem" and site.space == Space.LDS and is_load:
            site.touch = Touch.READ
        is_atomic = site.touch not in (Touch.READ, Touch.WRITE)
        is_flag = is_atomic and each.writes and is_tested(each, self.polls.effect_at)
        if is_flag and (spins or not is_load or guards_accesses(each, self.polls.effect_at)):
            site.manner |= Manner.TESTED
        elif site.touch == Touch.POLL and self.polls.has_flags:
            site.manner |= Manner.LOADS_DATA
        elif site.touch == Touch.READ and site.size >= 4 and each.address in self.polls.after_swaps:
            site.manner |= 0 if is_tested(each, self.polls.effect_at) else Manner.LOADS_DATA

    def _route(self, site: AccessSite, each: Issued) -> None:
        """Its counter and its caches."""
        is_load, is_scalar = site.touch < Touch.WRITE, each.unit == "smem"
        if each.unit == "ds" and site.space == Space.LDS:
            site.queue, site.lds_level = Queue.LDS, Level.LGKMCNT
        elif each.unit == "vmem":
            site.queue, site.level = Queue.VECTOR, Level.VMCNT
            site.lds_level = Level.VMCNT if site.space == Space.LDS else Level.ORDERED
        elif is_scalar:
            site.manner |= Manner.SCALAR
            site.queue, site.level = (Queue.NONE, Level.ORDERED) if is_load else (Queue.SCALAR, Level.LGKMCNT)
        model = SCALAR_MODEL if is_scalar else self.polls.model
        if site.space >= Space.GLOBAL and not has_scope_bit(each.instruction, model):
            cache = Level.SCALAR_CACHE if is_scalar else Level.VECTOR_CACHE
            invalidated = (is_load and self.polls.spin_at(each.address)) or set()
            site.cache = cache if is_load and cache not in invalidated else 0
            passes_l1 = each.fields.get("glc") or Level.OWN_CACHE in invalidated
            if self.polls.tg_split and site.cache == Level.VECTOR_CACHE and not passes_l1:
                site.manner |= Manner.OWN_CACHE
            if site.touch == Touch.WRITE and model.write_back:
                site.manner |= Manner.DIRTIES | Manner.WRITTEN_BACK * self.polls.is_written_back(each)

    def _number(self, site: AccessSite, address: int, role: str) -> int:
        number = self._numbers.setdefault((bytes(site), role), len(self._numbers) + 1)
        if number >= MAX_SITES:
            raise Error(f"a kernel with more than {MAX_SITES - 1:,} accesses cannot be checked for races")
        self.table[number] = site
        self.by_operand.setdefault((address, role), set()).add(number)
        return number
