"""Reading vector ALU sources, with SDWA, DPP, `op_sel`, `abs` and `neg`."""

from typing import Any, NamedTuple

from fastgcn.ir.values import I32, I64, U32, U64, Integer, Value, lanes, pack
from fastgcn.isa.instruction import Format, Opcode, OperandKind, OperandType
from fastgcn.numerics.floats import F32, F64, Float
from fastgcn.numerics.half import F16
from fastgcn.semantics.context import LiftContext
from fastgcn.semantics.valu import dpp

# By the value of an SDWA select: the first bit and the width.
SDWA_PARTS = ((0, 8), (8, 8), (16, 8), (24, 8), (0, 16), (16, 16), (0, 32))

_FLOATS: dict[int, type[Float]] = {16: F16, 32: F32, 64: F64}
_INLINE_FLOATS = range(240, 249)
_WHOLE_DWORDS = frozenset({Format.VOP1, Format.VOP2, Format.VOPC, Format.VOP3})


class Source(NamedTuple):
    role: str
    place: int
    """Its bit in `op_sel` and the like."""
    type: OperandType
    kind: Any
    """The class of an element."""
    mixed: bool
    """Whether the instruction chooses between f16 and f32."""


def sources_of(opcode: Opcode) -> tuple[Source, ...]:
    return tuple(
        Source(role, place, opcode.types[role], _kind(opcode.types[role]), "mix" in opcode.traits)
        for place, role in enumerate(("src0", "src1", "src2"))
        if role in opcode.types
    )


def _kind(operand: OperandType) -> type[Value]:
    if operand.is_float:
        return F32 if operand.base == "bf" else _FLOATS[operand.width]
    if operand.width == 64:
        return I64 if operand.base == "i" else U64
    return I32 if operand.base == "i" else U32


def read_source(ctx: LiftContext, source: Source) -> Any:
    role, place, (base, width, elements), kind, mixed = source
    operand = ctx.operands[role]
    is_plain = ctx.instruction.encoding in _WHOLE_DWORDS and not (operand.neg or operand.abs)
    if is_plain and width == 32 and elements == 1:  # most are
        dword = ctx.read(role)
        return dword if kind is U32 else kind.of(dword.node)
    if base == "mask":
        return lanes(ctx.read64(role)).under(ctx.exec)
    if width >= 128:
        return ctx.read_dwords(role)
    if mixed:
        return _mixed(ctx, source)
    if elements > 1:
        return _elements(ctx, source)
    bits = _bits(ctx, source)
    if width == 16:
        bits = _part(bits, 16 * (ctx.fields["op_sel"] >> place & 1), 16, base == "i")
    negated = operand.neg or bool(ctx.fields.get("neg_lo", 0) >> place & 1)
    return _signed(_typed(bits, source), width, operand.abs, negated)


def _typed(bits: Integer, source: Source) -> Any:
    return source.kind.of((bits << 16 if source.type.base == "bf" else bits).node)


def _bits(ctx: LiftContext, source: Source) -> Integer:
    role, encoding = source.role, ctx.instruction.encoding
    if encoding is Format.DPP and role == "src0":
        dwords = [dpp.moved(ctx, dword) for dword in ctx.read_dwords(role)]
        return pack(*dwords) if len(dwords) == 2 else dwords[0]
    if source.type.dwords == 2:
        return pack(*read_pair(ctx, role)) if source.type.elements == 2 else ctx.read64(role)
    dword = ctx.read(role)
    if encoding is Format.SDWA and role != "src2":
        return _part(dword, *SDWA_PARTS[ctx.fields[f"{role}_sel"]], ctx.operands[role].sext)
    return dword


def read_pair(ctx: LiftContext, role: str) -> list[U32]:
    """Two 32-bit elements. What is not a pair of registers has one value, which serves for both."""
    is_single = ctx.operands[role].kind in (OperandKind.CONSTANT, OperandKind.SPECIAL)
    return [ctx.read(role)] * 2 if is_single else ctx.read_dwords(role)


def _part(bits: Integer, offset: int, width: int, signed: bool) -> Integer:
    if bits.width == 64:
        return U32(bits >> offset)
    return (I32 if signed else U32)(bits).field(offset, width)


def _signed(value: Any, width: int, absolute: bool, negated: bool) -> Any:
    """The modifiers work on the top bit, whatever the type."""
    if isinstance(value, Float):
        value = abs(value) if absolute else value
        return -value if negated else value
    if not (absolute or negated):
        return value
    sign = 1 << (width - 1)
    value = value & ~sign if absolute else value
    return (value ^ sign if negated else value).field(0, width)


def _elements(ctx: LiftContext, source: Source) -> list[Value]:
    role, place, (base, width, count), _, _ = source
    operand, fields = ctx.operands[role], ctx.fields
    words = ctx.read_dwords(role) if source.type.dwords > 2 else [_bits(ctx, source)]
    opcode, absolute = ctx.instruction.opcode, operand.abs
    if opcode and "neg_hi" in opcode.traits:
        choices: list[tuple[int, bool]] = [(0, operand.neg), (1, operand.abs)]
        absolute = False
    elif count == 2 and ctx.instruction.encoding is Format.VOP3P:
        choices = [
            (fields[select] >> place & 1, bool(fields[neg] >> place & 1))
            for select, neg in (("op_sel", "neg_lo"), ("op_sel_hi", "neg_hi"))
        ]
    else:
        choices = [(index, operand.neg) for index in range(count)]
    items = [_part(word, at, width, base == "i") for word in words for at in range(0, word.width, width)]
    return [_signed(_typed(items[index], source), width, absolute, negated) for index, negated in choices]


def _mixed(ctx: LiftContext, source: Source) -> F32:
    operand, dword = ctx.operands[source.role], ctx.read(source.role)
    if ctx.fields["op_sel_hi"] >> source.place & 1:
        half = F16(dword.field(16 * (ctx.fields["op_sel"] >> source.place & 1), 16))
        value = (half.flushed() if ctx.target.has("mad_mix") else half).to_f32()
    elif operand.kind is OperandKind.CONSTANT and operand.index in _INLINE_FLOATS:
        value = F16(dword).to_f32()  # decoded by the table's type
    else:
        value = F32(dword)
    return _signed(value, 32, operand.abs, operand.neg)
