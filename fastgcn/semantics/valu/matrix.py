"""MFMA and SMFMAC. They ignore EXEC and the rounding mode. docs/cdna.md gives the order of their sums."""

import re
from collections.abc import Sequence
from functools import cache, partial

from fastgcn.ir.values import I32, I64, U32, Bit, Value, halves, lane_id, pack, permute, select
from fastgcn.isa.instruction import Format, Opcode, OperandKind
from fastgcn.isa.targets import Target
from fastgcn.machine.matrix import Product
from fastgcn.machine.registers import LANES
from fastgcn.numerics.floats import F32, F64, Float, without_denormals
from fastgcn.numerics.matrix import multiply_add
from fastgcn.numerics.small_floats import FORMATS, widened
from fastgcn.semantics.context import LiftContext, Unsupported
from fastgcn.semantics.registry import Meaning, family
from fastgcn.semantics.valu.conversions import ROUNDER
from fastgcn.semantics.valu.small_floats import format_name

_NAME = re.compile(r"v_s?mfmac?_\w+?_(\d+)x\d+x(\d+)_?(?:\d+b_)?([a-z]+\d+)(?:_(\w+))?")
_ITEM_BITS = {"f16": 16, "f64": 64}
_CDNA3_GROUPS = {"f16": 8, "bf16": 8, "xf32": 4, "fp8": 16, "bf8": 16}
_XF32_BITS = 0xFFFFE000
# By `blgp`: the lanes that B repeats after, and the lane that lane 0 reads.
_B_PATTERNS = ((64, 0), (32, 0), (32, 32), (64, 16), (16, 0), (16, 16), (16, 32), (16, 48))


@cache
def _described(opcode: Opcode, target: Target) -> tuple[Product, str, str]:
    """The product, and the formats of A and B."""
    match = _NAME.fullmatch(opcode.operation)
    assert match
    size, a_format, sparse = int(match[1]), match[3], "sparse" in opcode.traits
    blocks = opcode.types["vdst"].elements * LANES // size**2
    product = Product(size, blocks, int(match[2]) >> sparse, _ITEM_BITS.get(a_format, 32), sparse=sparse)
    if target.has("cdna3"):
        product = product._replace(group=min(_CDNA3_GROUPS.get(a_format, 0), product.depth))
    elif a_format in ("f16", "bf16"):
        product = product._replace(group=product.items, pairwise=True, flushes=target.has("cdna2"))
    return product, a_format, match[4] or a_format


def _items(dwords: list[U32], format: str) -> Sequence[Value]:
    """f16 stays in pairs, and the other narrow formats become f32."""
    match format:
        case "f16":
            return dwords
        case "f32":
            return [F32(dword).flushed_input() for dword in dwords]
        case "f64":
            return [F64(pack(low, high)) for low, high in zip(dwords[::2], dwords[1::2], strict=True)]
        case "xf32":
            return [F32(dword & _XF32_BITS) for dword in dwords]
        case "bf16":
            return [F32(bits) for dword in dwords for bits in (dword << 16, dword & 0xFFFF0000)]
        case "i8":
            return [F32.from_integer(I32(dword).field(at, 8)) for dword in dwords for at in range(0, 32, 8)]
    return [widened(FORMATS[format], dword >> at) for dword in dwords for at in range(0, 32, 8)]


def _broadcast(dwords: list[U32], period: int, first: int) -> list[U32]:
    if (period, first) == (LANES, 0):
        return dwords
    return [permute(dword, (lane_id() & period - 1) + first) for dword in dwords]


def _factors(ctx: LiftContext, product: Product) -> tuple[list[U32], list[U32]]:
    a, b = (ctx.read_dwords(role, all_lanes=True) for role in ("src0", "src1"))
    if product.sparse or product.item_bits == 64:
        return a, b
    sharing, source = 1 << ctx.fields["cbsz"], ctx.fields["abid"]
    if sharing > product.blocks or (sharing > 1 and source >= sharing):
        raise Unsupported(f"its cbsz and abid name a block that it does not have (it has {product.blocks})")
    period = LANES // sharing
    return _broadcast(a, period, period * source % LANES), _broadcast(b, *_B_PATTERNS[ctx.fields["blgp"]])


def _accumulator(ctx: LiftContext, product: Product) -> list[U32]:
    role = "vdst" if product.sparse else "src2"
    if ctx.operands[role].kind is OperandKind.CONSTANT:
        return ctx.read_dwords(role, product.result_bits // 32) * product.result_items
    return ctx.read_dwords(role, all_lanes=True)


def _sparse_indices(ctx: LiftContext, product: Product) -> U32:
    """The register holds several sets, of two bits for each item."""
    chosen = 0 if ctx.fields["cbsz"] & 3 else ctx.fields["abid"]
    return ctx.read("src2", all_lanes=True) >> 2 * product.items * chosen


def _saturated(results: list[Float], flags: list[Float]) -> list[Float]:
    """An overflow gives the largest number. `flags` are NaN where an operand was not finite to begin with."""
    largest = F32.from_bits(F32.infinity_bits - 1)
    return [
        select(
            (U32(abs(result)) == F32.infinity_bits) & ~flag.is_nan(),
            largest.with_sign_of(F32(result)),
            result,
        )
        for result, flag in zip(results, flags, strict=True)
    ]


def _multiply(opcode: Opcode, ctx: LiftContext) -> None:
    product, a_format, b_format = _described(opcode, ctx.target)
    a_dwords, b_dwords = _factors(ctx, product)
    a, b, c = (
        _items(a_dwords, format_name(a_format, ctx.target)),
        _items(b_dwords, format_name(b_format, ctx.target)),
        _accumulator(ctx, product),
    )
    multiply = partial(
        multiply_add, product, indices=_sparse_indices(ctx, product) if product.sparse else None
    )
    saturates = ctx.mode.fp16_overflow and ctx.target.has("cdna3")
    results: Sequence[Value]
    if a_format == "i8":
        # The sums are below 2**20, so f32 holds them exactly, and on top of ROUNDER as plain integers.
        sums = [I32(each.any_nan()) - I32(F32(ROUNDER)) for each in multiply(a, b, [F32(ROUNDER)] * len(c))]
        results = [_integer_sum(total, I32(old), saturates) for total, old in zip(sums, c, strict=True)]
    elif a_format == "f64":
        negated = ctx.fields["blgp"] if ctx.target.has("cdna3") else 0
        operands = (
            [-F64(item) if negated >> place & 1 else F64(item) for item in items]
            for place, items in enumerate((a, b, _items(c, "f64")))
        )
        results = [half for item in multiply(*operands) for half in halves(item)]
    else:
        obeys_mode = a_format == "f32" and not ctx.target.has("cdna3")
        addends = [F32(dword).flushed_input() if obeys_mode else F32(dword) for dword in c]
        results = floats = multiply(a, b, addends)
        if obeys_mode and F32.rules().flush_outputs:
            results = [result.flushed() for result in floats]
        if saturates and a_format in ("f32", "xf32", "bf16"):  # the other formats cannot overflow
            with without_denormals():
                zeroed = [[F32(item) * 0.0 for item in items] for items in (a, b, addends)]
            results = _saturated(floats, multiply(*zeroed))
    ctx.write_dwords("vdst", results, Bit(1))


def _integer_sum(total: I32, old: I32, saturates: bool) -> I32:
    return I32((I64(total) + I64(old)).max(-(2**31)).min(2**31 - 1)) if saturates else total + old


@family(Format.VOP3P)
def _matrix(opcode: Opcode) -> Meaning | None:
    return partial(_multiply, opcode) if "matrix" in opcode.traits else None
