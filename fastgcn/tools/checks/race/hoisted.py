"""Finds the loads that only selects use. A compiler leaves these when it hoists a load out of a branch."""

from collections.abc import Sequence

from fastgcn.isa.instruction import Format, OperandKind
from fastgcn.tools.checks.hazard.operands import EXEC, VECTORS, Issued
from fastgcn.tools.checks.race.values import Effect, EffectAt, is_discarded

SOURCES = "src0", "src1"


def is_select(each: Issued) -> bool:
    return each.name == "v_cndmask_b32" and each.instruction.operands["src2"].kind is OperandKind.SGPR


def _keeps_to_its_lane(effect: Effect) -> bool:
    each = effect.issued
    is_plain = each.unit == "valu" and not each.is_matrix and each.instruction.encoding is not Format.DPP
    return is_plain and not effect.writes & ~VECTORS and "lane" not in each.name


def selects_of(load: Issued, following: Sequence[Effect], effect_at: EffectAt) -> dict[int, str]:
    """By address, with the source that has the value; none if anything else can use it.

    The `following` instructions are those that run straight after the load.
    """
    held, selects = load.writes, dict[int, str]()
    for effect in following:
        each = effect.issued
        if not held or effect.writes & EXEC or (effect.reads & held and not _keeps_to_its_lane(effect)):
            break
        roles = [role for role in SOURCES if each.registers(role) & held] if is_select(each) else []
        if len(roles) == 1:
            selects[each.address] = roles[0]
            held &= ~effect.replaces
        else:
            held = effect.spread(held)

    def idle_operands(each: Issued) -> int:
        return each.registers(selects[each.address]) if each.address in selects else 0

    return selects if selects and is_discarded(load, effect_at, idle_operands) else {}
