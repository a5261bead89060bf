"""Writing vector ALU results, with `omod`, `clamp`, SDWA and the rules for 16 bits."""

from typing import Any

from fastgcn.ir.values import I32, I64, U32, Bit, Value, select
from fastgcn.isa.instruction import Format, Opcode, OperandType
from fastgcn.numerics.floats import Float
from fastgcn.semantics.context import LiftContext
from fastgcn.semantics.valu.sources import SDWA_PARTS

_OMOD_FACTORS = (1.0, 2.0, 4.0, 0.5)
_SDWA_SIGN_EXTEND, _SDWA_PRESERVE = 1, 2


def write_result(ctx: LiftContext, opcode: Opcode, result: Any, written: Bit) -> None:
    type = opcode.types["vdst"]
    if isinstance(result, list):
        elements = [_finished(ctx, element, type) for element in result]
        if type.width == 16:
            pairs = zip(elements[::2], elements[1::2], strict=True)
            elements = [(U32(low) & 0xFFFF) | (U32(high) << 16) for low, high in pairs]
        if len(elements) > 1:
            ctx.write_dwords("vdst", elements, written)
            return
        (value,) = elements
    else:
        value = _finished(ctx, result, type)
        if type.width == 16:
            value = _in_half(ctx, opcode, U32(value) if type.is_float else U32(value) & 0xFFFF)
    if ctx.instruction.encoding is Format.SDWA:
        value = _in_part(ctx, U32(value))
    ctx.write("vdst", value, written)


def _finished(ctx: LiftContext, value: Value, type: OperandType) -> Value:
    if isinstance(value, Float):
        fields = ctx.fields
        if fields["omod"] and not ctx.mode.ieee and value.rules().flush_outputs:
            value = select(value.exponent_field() == 0, 0.0, value * _OMOD_FACTORS[fields["omod"]])
        value = _clamped(ctx, value) if fields["clamp"] else value
        return U32(value) >> 16 if type.base == "bf" else value
    if value.width == 64 and type.width != 64:
        width = min(type.width, 32)
        lowest = -(1 << (width - 1)) if type.base == "i" else 0
        return U32(I64(value).max(lowest).min(lowest + (1 << width) - 1))
    return value


def _clamped(ctx: LiftContext, value: Float) -> Float:
    kind = type(value)
    inside = select(value.sign(), 0.0, kind.from_bits(value.bits.min(kind(1.0).bits)))
    return select(value.is_nan(), 0.0 if ctx.mode.dx10_clamp else value, inside)


def _in_half(ctx: LiftContext, opcode: Opcode, bits: U32) -> U32:
    if ctx.fields["op_sel"] & 8 or opcode.operation.endswith("mixhi_f16"):
        return _inserted(ctx, bits, 16, 16)
    if ctx.target.generation == 9 and _keeps_upper_half(opcode):
        return _inserted(ctx, bits, 0, 16)
    return bits


def _keeps_upper_half(opcode: Opcode) -> bool:
    """gfx9's own 16-bit operations do, and so do the short multiply-adds."""
    if opcode.format in (Format.VOP3, Format.VOP3P):
        return "_legacy_" not in opcode.operation
    return "src2" in opcode.types


def _in_part(ctx: LiftContext, bits: U32) -> U32:
    offset, width = SDWA_PARTS[ctx.fields["dst_sel"]]
    unused = ctx.fields["dst_unused"]
    if unused == _SDWA_PRESERVE:
        return _inserted(ctx, bits.field(0, width), offset, width)
    return U32((I32(bits) if unused == _SDWA_SIGN_EXTEND else bits).field(0, width) << offset)


def _inserted(ctx: LiftContext, bits: U32, offset: int, width: int) -> U32:
    return (ctx.read("vdst") & ~(((1 << width) - 1) << offset)) | (bits << offset)
