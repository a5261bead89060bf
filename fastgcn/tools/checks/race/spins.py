"""Finds the plain loads that wait for a flag.

In LDS, and at workgroup scope before gfx942, an atomic load is a plain one in machine code. What gives it
away is a loop that reads one address until its value changes: a compiler would hoist any other such load.
Hand-written code compares `src_lds_direct` for that purpose alone, and may do its spinning in a subroutine.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from operator import attrgetter

from fastgcn.device.lane_locks import short_loops
from fastgcn.isa.instruction import Instruction, OperandKind, Special
from fastgcn.tools.checks.hazard.operands import Issued
from fastgcn.tools.checks.race.memory_model import level_reached
from fastgcn.tools.checks.race.values import Effect, EffectAt, is_tested
from fastgcn.tools.checks.race_layouts import Level

_PEELED_WITHIN = 24  # instructions
_LDS_DIRECT = OperandKind.SPECIAL, Special.LDS_DIRECT


def operation_of(instruction: Instruction) -> str:
    return instruction.opcode.operation if instruction.opcode else ""


def _reads_lds_directly(instruction: Instruction) -> bool:
    return "src0" in instruction.operands and instruction.operands["src0"][:2] == _LDS_DIRECT


def _is_load(instruction: Instruction) -> bool:
    name = operation_of(instruction)
    return "_load_" in name or name.startswith("ds_read") or _reads_lds_directly(instruction)


def _steady_loads(body: Sequence[Effect]) -> Iterator[Issued]:
    """Those whose address is the same in each pass, of memory that the loop does not store to."""
    varying, written_units = 0, set()
    for effect in body:
        each, varying = effect.issued, varying | effect.writes
        if (each.stored or "data0" in each.instruction.operands) and not each.writes:
            written_units.add(each.unit)
    for effect in body:
        each, is_steady = effect.issued, not effect.reads & varying
        if (
            is_steady
            and _is_load(each.instruction)
            and ("ds" if each.unit == "valu" else each.unit) not in written_units
        ):
            yield each
        is_computed = is_steady and each.unit in ("salu", "valu")
        varying = varying & ~effect.writes if is_computed else varying | effect.writes


def spinning_loads(
    instructions: Sequence[Instruction], effect_at: EffectAt
) -> Iterator[tuple[int, set[Level]]]:
    """Their addresses, each with the caches that its loop invalidates."""
    for each in instructions:
        if operation_of(each).startswith("v_cmp") and _reads_lds_directly(each):
            yield each.address, set()
    for loop in short_loops(instructions):
        if not any(map(_is_load, loop)):
            continue
        if any(operation_of(each) == "s_barrier" for each in loop):
            continue
        caches = {level for each in loop if (level := level_reached(each))}
        for load in _steady_loads([effect_at(each.address) for each in loop]):
            # A compiler may have peeled the first pass off.
            first = bisect_left(instructions, loop[0].address, key=attrgetter("address"))
            alike = [
                effect_at(each.address).issued
                for each in instructions[max(first - _PEELED_WITHIN, 0) : first]
                if each.opcode is load.instruction.opcode
                and each.fields.get("offset", -1) == load.fields.get("offset")
            ]
            if is_tested(load, effect_at):
                yield from (
                    (each.address, caches) for each in (*alike[-1:], load) if is_tested(each, effect_at)
                )
