"""Scalar arithmetic. A formula serves every width: its operands' classes come from the opcode's types."""

import operator
import re
from collections.abc import Callable
from typing import Any

from fastgcn.ir.values import I32, I64, U32, U64, Bit, Integer, add_with_carry, select
from fastgcn.isa.instruction import Format, Opcode, OperandType
from fastgcn.numerics import bitwise
from fastgcn.semantics.context import LiftContext
from fastgcn.semantics.registry import Meaning, family, meaning

Formula = Callable[..., Any]


def _add_signed(a: I32, b: I32) -> tuple[I32, Bit]:
    total = a + b
    return total, (total ^ a) & (total ^ b) < 0


def _subtract_signed(a: I32, b: I32) -> tuple[I32, Bit]:
    difference = a - b
    return difference, (a ^ b) & (a ^ difference) < 0


def _shift_and_add(count: int) -> Formula:
    def formula(a: U32, b: U32) -> tuple[U32, Bit]:
        total, carry = add_with_carry(a << count, b)
        return total, carry | (a >> 32 - count != 0)

    return formula


def _extract(a: Integer, control: U32) -> Integer:
    shifted, length = a >> control, control.field(16, 7)
    spare = a.width - length.min(a.width)
    return select(length == 0, 0, shifted << spare >> spare)


def _magnitude(a: I32) -> I32:
    return a.max(-a)


def _repeated(pattern: int, period: int) -> int:
    return sum(pattern << place for place in range(0, 64, period))


def _live_quads(a: Integer) -> Integer:
    """The lowest bit of each group of four says whether any is set."""
    pairs = a | a >> 1
    return (pairs | pairs >> 2) & _repeated(1, 4)


def _quad_mask(a: Integer) -> Integer:
    bits, gathered = _live_quads(a), 1
    while 4 * gathered < a.width:
        bits = (bits | bits >> 3 * gathered) & _repeated((1 << 2 * gathered) - 1, 8 * gathered)
        gathered *= 2
    return bits


def _replicate_bits(a: U32) -> U64:
    bits = U64(a)
    for distance in (16, 8, 4, 2, 1):
        bits = (bits | bits << distance) & _repeated((1 << distance) - 1, 2 * distance)
    return bits * 3


# Each table goes by an operation's name, with or without the types at its end.
_BITWISE: dict[str, Formula] = {
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "andn1": lambda a, b: ~a & b,
    "andn2": lambda a, b: a & ~b,
    "orn1": lambda a, b: ~a | b,
    "orn2": lambda a, b: a | ~b,
    "nand": lambda a, b: ~(a & b),
    "nor": lambda a, b: ~(a | b),
    "xnor": lambda a, b: ~(a ^ b),
}

_SCC_IS_NONZERO: dict[str, Formula] = {
    **_BITWISE,
    "not": operator.invert,
    "lshl": operator.lshift,
    "lshr": operator.rshift,
    "ashr": operator.rshift,
    "bfe": _extract,
    "abs": _magnitude,
    "absdiff": lambda a, b: _magnitude(a - b),
    "bcnt0": lambda a: (~a).popcount(),
    "bcnt1": Integer.popcount,
    "wqm": lambda a: _live_quads(a) * 15,
    "quadmask": _quad_mask,
}

_SCC_IS_GIVEN: dict[str, Formula] = {
    "add_u32": add_with_carry,
    "sub_u32": lambda a, b: (a - b, a < b),
    "add_i32": _add_signed,
    "addk": _add_signed,
    "sub_i32": _subtract_signed,
    "min": lambda a, b: (a.min(b), a < b),
    "max": lambda a, b: (a.max(b), a > b),
    **{f"lshl{count}_add": _shift_and_add(count) for count in (1, 2, 3, 4)},
}

_SCC_IS_KEPT: dict[str, Formula] = {
    "mov": lambda a: a,
    "movk": lambda a: a,
    "mul": operator.mul,
    "mulk": operator.mul,
    "mul_hi": bitwise.high_product,
    "bfm_b32": bitwise.field_mask,
    "bfm_b64": lambda size, offset: ((U64(1) << size) - 1) << offset,
    "brev": Integer.reversed,
    "ff0": lambda a: bitwise.first_from_bottom(~a),
    "ff1": bitwise.first_from_bottom,
    "flbit": bitwise.first_from_top,
    "sext_i32_i8": lambda a: I32(a).field(0, 8),
    "sext_i32_i16": lambda a: I32(a).field(0, 16),
    "pack_ll": lambda a, b: a & 0xFFFF | b << 16,
    "pack_lh": lambda a, b: a & 0xFFFF | b & 0xFFFF0000,
    "pack_hh": lambda a, b: a >> 16 | b & 0xFFFF0000,
    "bitreplicate": _replicate_bits,
}

_RELATIONS = {name: getattr(operator, name) for name in ("eq", "gt", "ge", "lt", "le")} | {"lg": operator.ne}
_ONLY_SCC: dict[str, Formula] = {
    **{f"{prefix}_{name}": relation for prefix in ("cmp", "cmpk") for name, relation in _RELATIONS.items()},
    "bitcmp0": lambda a, place: ~a.bit(place),
    "bitcmp1": Integer.bit,
}


def _keep_scc(ctx: LiftContext, result: Integer) -> None:
    ctx.write("sdst", result)


def _flag_nonzero(ctx: LiftContext, result: Integer) -> None:
    ctx.write("sdst", result)
    ctx.scc = result != 0


def _flag_given(ctx: LiftContext, results: tuple[Integer, Bit]) -> None:
    ctx.write("sdst", results[0])
    ctx.scc = results[1]


def _only_flag(ctx: LiftContext, result: Bit) -> None:
    ctx.scc = result


_TABLES: tuple[tuple[dict[str, Formula], Callable[[LiftContext, Any], None]], ...] = (
    (_SCC_IS_KEPT, _keep_scc),
    (_SCC_IS_NONZERO, _flag_nonzero),
    (_SCC_IS_GIVEN, _flag_given),
    (_ONLY_SCC, _only_flag),
)


def _reader(role: str, type: OperandType) -> Callable[[LiftContext], Integer]:
    if type.width == 64:
        wide = I64 if type.base == "i" else U64
        return lambda ctx: wide.of(ctx.read64(role).node)
    narrow = I32 if type.base == "i" else U32
    return lambda ctx: narrow.of(ctx.read(role).node)


def _on_exec(formula: Formula, saves_old: bool) -> Meaning:
    def record(ctx: LiftContext) -> None:
        old = ctx.exec_mask
        new = formula(ctx.read64("src0"), old)
        ctx.write("sdst", old if saves_old else new)
        ctx.exec_mask = new
        ctx.scc = new != 0

    return record


@family(Format.SOP1, Format.SOP2, Format.SOPK, Format.SOPC)
def _from_formula(opcode: Opcode) -> Meaning | None:
    name = opcode.operation.removeprefix("s_")
    stem = re.sub(r"(_[biu]\d+)+$", "", name)
    if stem.endswith(("_saveexec", "_wrexec")):
        return _on_exec(_BITWISE[stem.partition("_")[0]], saves_old=stem.endswith("_saveexec"))
    for table, finish in _TABLES:
        if formula := table.get(name) or table.get(stem):
            return _applying(formula, opcode, finish)
    return None


def _applying(formula: Formula, opcode: Opcode, finish: Callable[[LiftContext, Any], None]) -> Meaning:
    readers = [_reader(role, type) for role, type in opcode.types.items() if role != "sdst"]
    return lambda ctx: finish(ctx, formula(*[read(ctx) for read in readers]))


def _whole(ctx: LiftContext, role: str, index: U32 | None = None) -> Integer:
    """An operand that is as wide as the destination."""
    if ctx.operands["sdst"].count == 2:
        return ctx.read64(role, index=index)
    return ctx.read(role, index=index)


@meaning()
def s_addc_u32(ctx: LiftContext) -> None:
    _flag_given(ctx, add_with_carry(ctx.read("src0"), ctx.read("src1"), ctx.scc))


@meaning()
def s_subb_u32(ctx: LiftContext) -> None:
    a, b, borrow = ctx.read("src0"), ctx.read("src1"), ctx.scc
    _flag_given(ctx, (a - b - U32(borrow), (a < b) | (borrow & (a == b))))


@meaning("s_cselect_b32", "s_cselect_b64")
def _select(ctx: LiftContext) -> None:
    ctx.write("sdst", select(ctx.scc, _whole(ctx, "src0"), _whole(ctx, "src1")))


@meaning("s_cmov_b32", "s_cmov_b64", "s_cmovk_i32")
def _move_if(ctx: LiftContext) -> None:
    ctx.write("sdst", select(ctx.scc, _whole(ctx, "src0"), _whole(ctx, "sdst")))


@meaning("s_bitset0_b32", "s_bitset0_b64")
def _clear_bit(ctx: LiftContext) -> None:
    bits = _whole(ctx, "sdst")
    ctx.write("sdst", bits & ~(type(bits)(1) << ctx.read("src0")))


@meaning("s_bitset1_b32", "s_bitset1_b64")
def _set_bit(ctx: LiftContext) -> None:
    bits = _whole(ctx, "sdst")
    ctx.write("sdst", bits | type(bits)(1) << ctx.read("src0"))


@meaning("s_movrels_b32", "s_movrels_b64")
def _move_from_relative(ctx: LiftContext) -> None:
    ctx.write("sdst", _whole(ctx, "src0", index=ctx.m0))


@meaning("s_movreld_b32", "s_movreld_b64")
def _move_to_relative(ctx: LiftContext) -> None:
    ctx.write("sdst", _whole(ctx, "src0"), index=ctx.m0)
