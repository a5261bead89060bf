"""Follows a loaded value through a kernel's registers, which are the bits of an integer here."""

import re
from collections.abc import Callable, Iterator
from functools import cache

from fastgcn.isa.instruction import Flow, Format, Instruction, Special
from fastgcn.machine.registers import Register
from fastgcn.tools.checks.hazard.operands import EXEC, M0, VCC, VECTORS, Issued, IssuedAt

SCC = 1 << Register.SCC
_STEPS_TO_A_TEST = 24
_COMPARES = re.compile(r"[sv]_(bit)?cmp")


@cache
def _unnamed(name: str) -> tuple[int, int]:
    """What it reads and what it writes, besides its operands."""
    reads = SCC * bool(re.match(r"s_(addc|subb|cselect|cmov|cbranch_scc)", name))
    reads |= VCC * bool(re.match(r"s_cbranch_vcc|v_div_fmas", name))
    writes = SCC * bool(
        re.match(
            r"s_(add|sub|min|max|n?and|n?or|xn?or|not|lsh|ashr|bfe|abs|b?i?t?cmp|bcnt|wqm|quadmask)", name
        )
    )
    return reads, writes | EXEC * ("exec" in name and "cbranch" not in name)


def reads_of(each: Issued) -> int:
    flags = (
        SCC * each.names(Special.SCC) | VCC * each.names(Special.VCCZ) | M0 * each.names(Special.LDS_DIRECT)
    )
    return each.reads | _unnamed(each.name)[0] | flags


def writes_of(each: Issued) -> int:
    return each.writes | _unnamed(each.name)[1]


def spread(each: Issued, held: int, has_all_lanes: bool = True) -> int:
    """The registers that depend on the value afterwards."""
    if reads_of(each) & held:
        return held | writes_of(each)
    is_partial = each.instruction.encoding in (Format.SDWA, Format.DPP) or re.search(
        "16|writelane|cmov", each.name
    )
    return held if is_partial else held & ~(writes_of(each) & (-1 if has_all_lanes else ~VECTORS))


def is_tested(load: Issued, issued_at: IssuedAt) -> bool:
    """Whether its value is soon compared, as that of a flag is."""
    each, held = load, load.writes
    if _COMPARES.match(load.name):  # with `src_lds_direct`
        return True
    for _ in range(_STEPS_TO_A_TEST):
        each = issued_at(each.address + each.instruction.size)
        if _COMPARES.match(each.name) and reads_of(each) & held:
            return True
        held = spread(each, held)
        if (
            not held
            or not each.instruction.opcode
            or each.instruction.opcode.flow not in (Flow.NEXT, Flow.BRANCH)
        ):
            break
    return False


def ways_on(instruction: Instruction) -> Iterator[int]:
    if instruction.branch_target is not None:
        yield instruction.branch_target
    if instruction.opcode and instruction.opcode.flow in (Flow.NEXT, Flow.BRANCH):
        yield instruction.address + instruction.size


def _narrowings(each: Issued, before: int) -> int:
    """How many times EXEC has been narrowed since the load, up to a few."""
    if not writes_of(each) & EXEC:
        return before
    return max(before - 1, 0) if each.name == "s_or_b64" else min(before + 1, 3)


def is_discarded(load: Issued, issued_at: IssuedAt, idle_operands: Callable[[Issued], int]) -> bool:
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
        each = issued_at(address)
        opcode, idle = each.instruction.opcode, idle_operands(each)
        if (
            not opcode
            or opcode.flow in (Flow.CALL, Flow.COMPUTED_JUMP)
            or re.search("movrel|gpr_idx", each.name)
        ):
            return False
        is_access = each.unit in ("vmem", "smem", "ds") and not re.search("swizzle|permute", each.name)
        if reads_of(each) & held & ~idle and (
            is_access or opcode.flow is Flow.BRANCH or writes_of(each) & (EXEC | M0)
        ):
            return False
        held = spread(each, held & ~idle, not narrowings) | held & idle & ~(0 if narrowings else each.writes)
        pending += [(way, _narrowings(each, narrowings), held) for way in ways_on(each.instruction)]
    return bool(load.writes)
