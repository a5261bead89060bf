"""Follows a loaded value through a kernel's registers, which are the bits of an integer here."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from fastgcn.isa.instruction import Flow, Format, Instruction
from fastgcn.tools.checks.hazard.operands import EXEC, M0, VECTORS, Issued
from fastgcn.tools.checks.race.memory_model import is_coherent
from fastgcn.tools.checks.usage import Usage

_STEPS_TO_A_TEST, _STEPS_TO_A_GUARD = 24, 512
_SIGNALS = re.compile("s_(barrier|sendmsg|trap)")
_TO_ELSE = ("s_xor_b64", "s_or_saveexec_b64", "s_andn2_saveexec_b64")
_NARROWS = re.compile("s_and_saveexec|v_cmpx")
_MOST_NARROWINGS = 3  # that are told apart
_COMPARES = re.compile(r"[sv]_(bit)?cmp")


class Effect(NamedTuple):
    """Of one instruction on the values in registers."""

    issued: Issued
    reads: int
    writes: int
    replaces: int
    """Those of `writes` that keep nothing in the lanes that are active."""
    is_opaque: bool
    """There is no telling where a value goes from here."""
    is_visible: bool
    """Outside the wavefront's registers."""
    steers: bool
    """It decides which instructions run next, or in which lanes."""

    @classmethod
    def of(cls, each: Issued, usage: Usage) -> "Effect":
        reads, writes = (sum(1 << register for register in {*part}) for part in (usage.reads, usage.writes))
        reads, writes = each.reads | (reads if each.unit == "salu" else reads & ~EXEC), each.writes | writes
        flow = each.instruction.opcode.flow if each.instruction.opcode else None
        is_access = each.unit in ("vmem", "smem", "ds") and not re.search("swizzle|permute", each.name)
        is_partial = each.instruction.encoding is Format.DPP or (is_access and "d16" in each.name)
        return cls(
            each,
            reads,
            writes,
            replaces=0 if is_partial else writes,
            is_opaque=flow in (None, Flow.CALL, Flow.COMPUTED_JUMP)
            or (usage.is_indexed and not each.is_matrix)
            or "gpr_idx" in each.name,
            is_visible=is_access or flow is Flow.END or bool(writes & M0 or _SIGNALS.match(each.name)),
            steers=flow is Flow.BRANCH or bool(writes & EXEC),
        )

    def spread(self, held: int) -> int:
        """The registers that depend on the value afterwards."""
        if self.reads & held:
            return held | self.writes
        return held & ~self.replaces


EffectAt = Callable[[int], Effect]


def is_tested(load: Issued, effect_at: EffectAt) -> bool:
    """Whether its value is soon compared, as that of a flag is."""
    each, held = load, load.writes
    if _COMPARES.match(load.name):  # with `src_lds_direct`
        return True
    for _ in range(_STEPS_TO_A_TEST):
        effect = effect_at(each.address + each.instruction.size)
        each, opcode = effect.issued, effect.issued.instruction.opcode
        if _COMPARES.match(each.name) and effect.reads & held:
            return True
        held = effect.spread(held)
        if not held or not opcode or opcode.flow not in (Flow.NEXT, Flow.BRANCH):
            break
    return False


def ways_on(instruction: Instruction) -> Iterator[int]:
    if instruction.branch_target is not None:
        yield instruction.branch_target
    if instruction.opcode and instruction.opcode.flow in (Flow.NEXT, Flow.BRANCH):
        yield instruction.address + instruction.size


def _narrowings(effect: Effect, before: int) -> int:
    """How many times EXEC has been narrowed and not restored."""
    if not effect.writes & EXEC:
        return before
    name = effect.issued.name
    return before - 1 if name == "s_or_b64" else max(before, 1) if name in _TO_ELSE else before + 1


def _reaches_inactive_lanes(effect: Effect) -> bool:
    each = effect.issued
    return (
        each.is_matrix or "lane" in each.name or bool(effect.writes & EXEC and not _NARROWS.match(each.name))
    )


def _is_plain_load(each: Issued) -> bool:
    is_load = each.unit == "vmem" and "_load_" in each.name and bool(each.writes)
    return is_load and not is_coherent(each.instruction)


def _past_conditional(
    start: int, load: Issued, held: int, effect_at: EffectAt, may_load: bool = True
) -> tuple[int, int] | None:
    """Where its ways meet again and what they write, if they only compute, and make other loads.

    The addresses of those must not be made from the value, which is in the registers that are `held`.
    """
    pending, seen, written = {(0, start)}, set[tuple[int, int]](), 0
    while pending:
        narrowings, address = place = min(pending, key=lambda place: (-place[0], place[1]))
        if seen and pending == {(0, address)}:
            return address, written & ~EXEC
        seen.add(place)
        effect = effect_at(address)
        narrowings, written = _narrowings(effect, narrowings), written | effect.writes
        is_other_load = _is_plain_load(effect.issued) and address != load.address and not effect.reads & held
        is_visible = effect.is_visible and not (may_load and is_other_load)
        if effect.is_opaque or is_visible or not 0 <= narrowings <= _MOST_NARROWINGS:
            return None
        held = effect.spread(held) & ~EXEC
        pending = (pending | {(narrowings, way) for way in ways_on(effect.issued.instruction)}) - seen
    return None


def _picks_by(effect: Effect, held: int) -> bool:
    """Whether it is a select on the value, and no mere copy of the condition into a vector register."""
    each = effect.issued
    if (
        each.name not in ("v_cndmask_b32", "s_cselect_b32")
        or not effect.reads & ~each.registers("src0", "src1") & held
    ):
        return False
    return bool(each.registers("src0", "src1"))


def guards_accesses(load: Issued, effect_at: EffectAt) -> bool:
    """Whether its value decides if one is made. A flag's does; data that is compared picks among values."""
    pending, seen = [(way, load.writes) for way in ways_on(load.instruction)], dict[int, int]()
    while pending:
        address, held = pending.pop()
        if not held & ~seen.get(address, 0):
            continue
        held = seen[address] = held | seen.get(address, 0)
        effect = effect_at(address)
        if effect.is_opaque or len(seen) > _STEPS_TO_A_GUARD:
            return True
        if effect.steers and effect.reads & held:
            if not (past := _past_conditional(address, load, held, effect_at, may_load=False)):
                return True
            pending.append((past[0], held & ~past[1]))
            continue
        held = held & ~effect.replaces if _picks_by(effect, held) else effect.spread(held)
        pending += [(way, held) for way in ways_on(effect.issued.instruction)]
    return not load.writes


def is_discarded(load: Issued, effect_at: EffectAt, idle_operands: Callable[[Issued], int]) -> bool:
    """Whether on every path the value is overwritten or left, reaches no access, and decides none but loads.

    `idle_operands` are those that an instruction made no use of, in any lane.
    """
    pending = [(way, 0, load.writes, 0) for way in ways_on(load.instruction)]
    seen: dict[tuple[int, int], tuple[int, int]] = {}
    while pending:
        address, narrowings, held, hidden = pending.pop()  # the last have it only in inactive lanes
        old_held, old_hidden = seen.get((address, narrowings), (0, 0))
        held, hidden = held & ~old_held, hidden & ~old_hidden
        if not held | hidden:
            continue
        seen[address, narrowings] = held | old_held, hidden | old_hidden
        effect = effect_at(address)
        if _reaches_inactive_lanes(effect):
            held, hidden = held | hidden, 0
        idle = idle_operands(effect.issued) & effect.reads if effect.reads & held else 0
        is_used = effect.reads & held & ~idle
        if effect.is_opaque or (is_used and effect.is_visible):
            return False
        if is_used and effect.steers:
            if not (past := _past_conditional(address, load, held, effect_at)):
                return False
            pending.append((past[0], narrowings, held | hidden | past[1], 0))
            continue
        hidden |= held & effect.replaces & VECTORS if narrowings else 0
        held = effect.spread(held & ~idle) | held & idle & ~effect.replaces
        narrowings = min(max(_narrowings(effect, narrowings), 0), _MOST_NARROWINGS)
        pending += [(way, narrowings, held, hidden) for way in ways_on(effect.issued.instruction)]
    return bool(load.writes)
