"""Follows a loaded value through a kernel's registers, which are the bits of an integer here."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from fastgcn.isa.instruction import Flow, Format, Instruction
from fastgcn.tools.checks.hazard.operands import EXEC, M0, VECTORS, Issued
from fastgcn.tools.checks.usage import Usage

_STEPS_TO_A_TEST = 24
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
    has_consequences: bool
    """It is an access or a branch, or steers later ones."""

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
            has_consequences=is_access or flow is Flow.BRANCH or bool(writes & (EXEC | M0)),
        )

    def spread(self, held: int, has_all_lanes: bool = True) -> int:
        """The registers that depend on the value afterwards."""
        if self.reads & held:
            return held | self.writes
        return held & ~(self.replaces if has_all_lanes else self.replaces & ~VECTORS)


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
    """How many times EXEC has been narrowed since the load, up to a few."""
    if not effect.writes & EXEC:
        return before
    return max(before - 1, 0) if effect.issued.name == "s_or_b64" else min(before + 1, 3)


def is_discarded(load: Issued, effect_at: EffectAt, idle_operands: Callable[[Issued], int]) -> bool:
    """Whether on every path the value is overwritten or left, and reaches no access and no branch.

    `idle_operands` are those that an instruction made no use of, in any lane.
    """
    pending, seen = [(way, 0, load.writes) for way in ways_on(load.instruction)], dict[tuple[int, int], int]()
    while pending:
        address, narrowings, held = pending.pop()
        held &= ~seen.get((address, narrowings), 0)
        if not held:
            continue
        seen[address, narrowings] = held | seen.get((address, narrowings), 0)
        effect = effect_at(address)
        idle = idle_operands(effect.issued) & effect.reads if effect.reads & held else 0
        if effect.is_opaque or (effect.has_consequences and effect.reads & held & ~idle):
            return False
        kept = held & idle & ~(0 if narrowings else effect.replaces)
        held, narrowings = effect.spread(held & ~idle, not narrowings) | kept, _narrowings(effect, narrowings)
        pending += [(way, narrowings, held) for way in ways_on(effect.issued.instruction)]
    return bool(load.writes)
