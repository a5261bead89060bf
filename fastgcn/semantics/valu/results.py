"""Writing vector ALU results, with `omod`, `clamp`, SDWA and the rules for 16 bits."""

from typing import Any

from fastgcn.ir.values import I32, I64, U32, Bit, Value, select
from fastgcn.isa.instruction import Format, Opcode, OperandType
from fastgcn.numerics.floats import Float
from fastgcn.semantics.step import Step
from fastgcn.semantics.valu.sources import SDWA_PARTS

_OMOD_FACTORS = (1.0, 2.0, 4.0, 0.5)
_SDWA_SIGN_EXTEND, _SDWA_PRESERVE = 1, 2


def write_result(step: Step, opcode: Opcode, result: Any, written: Bit) -> None:
    type = opcode.types["vdst"]
    if isinstance(result, list):
        elements = [_finished(step, element, type) for element in result]
        if type.width != 16:
            step.write_dwords("vdst", elements, written)
            return
        value: Value = (U32(elements[0]) & 0xFFFF) | (U32(elements[1]) << 16)
    else:
        value = _finished(step, result, type)
        if type.width == 16:
            value = _in_half(step, opcode, U32(value) if type.is_float else U32(value) & 0xFFFF)
    if step.instruction.encoding is Format.SDWA:
        value = _in_part(step, U32(value))
    step.write("vdst", value, written)


def _finished(step: Step, value: Value, type: OperandType) -> Value:
    if isinstance(value, Float):
        fields = step.fields
        if fields["omod"] and not step.mode.ieee and value.rules().flush_outputs:
            value = select(value.exponent_field() == 0, 0.0, value * _OMOD_FACTORS[fields["omod"]])
        return _clamped(step, value) if fields["clamp"] else value
    if value.width == 64 and type.width != 64:
        width = min(type.width, 32)
        lowest = -(1 << (width - 1)) if type.base == "i" else 0
        return U32(I64(value).max(lowest).min(lowest + (1 << width) - 1))
    return value


def _clamped(step: Step, value: Float) -> Float:
    kind, number = type(value), value.any_nan()
    inside = select(number.sign(), 0.0, kind.from_bits(number.bits.min(kind(1.0).bits)))
    return select(value.is_nan(), 0.0 if step.mode.dx10_clamp else value, inside)


def _in_half(step: Step, opcode: Opcode, bits: U32) -> U32:
    if step.fields["op_sel"] & 8 or opcode.operation.endswith("mixhi_f16"):
        return _inserted(step, bits, 16, 16)
    if step.target.generation == 9 and _keeps_upper_half(opcode):
        return _inserted(step, bits, 0, 16)
    return bits


def _keeps_upper_half(opcode: Opcode) -> bool:
    """gfx9's own 16-bit operations do, and so do the short multiply-adds."""
    if opcode.format in (Format.VOP3, Format.VOP3P):
        return "_legacy_" not in opcode.operation
    return "src2" in opcode.types


def _in_part(step: Step, bits: U32) -> U32:
    offset, width = SDWA_PARTS[step.fields["dst_sel"]]
    unused = step.fields["dst_unused"]
    if unused == _SDWA_PRESERVE:
        return _inserted(step, bits.field(0, width), offset, width)
    return U32((I32(bits) if unused == _SDWA_SIGN_EXTEND else bits).field(0, width) << offset)


def _inserted(step: Step, bits: U32, offset: int, width: int) -> U32:
    return (step.read("vdst") & ~(((1 << width) - 1) << offset)) | (bits << offset)
