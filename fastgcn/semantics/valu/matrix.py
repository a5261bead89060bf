"""MFMA and SMFMAC. They ignore EXEC and the rounding mode. docs/cdna.md gives the order of their sums."""

import re
from functools import cache, partial

from fastgcn.ir.values import I32, I64, U32, Bit, lane_id, permute, select
from fastgcn.isa.instruction import Format, Opcode, OperandKind
from fastgcn.isa.targets import Target
from fastgcn.isa.vector_readers import FACTOR_FORMATS
from fastgcn.machine.matrix import Product, Summing
from fastgcn.machine.registers import LANES
from fastgcn.numerics.floats import F32
from fastgcn.numerics.matrix import multiply_add
from fastgcn.semantics.context import LiftContext, Unsupported
from fastgcn.semantics.registry import Meaning, family, meaning
from fastgcn.semantics.valu.conversions import ROUNDER
from fastgcn.semantics.valu.small_floats import format_name

_NAME = re.compile(r"v_s?mfmac?_\w+?_(\d+)x\d+x(\d+)_?(?:\d+b_)?([a-z]\w*?)(?:_(\w+))?")
# By generation, the latest first: how products of these formats are summed, and how many at most at a time.
_SUMMING: tuple[tuple[str, str, Summing, int], ...] = (
    ("cdna4", "e2m3 e3m2 e2m1", "coarse", 32),
    ("cdna4", "e4m3 e5m2 e2m3 e3m2 e2m1", "coarse", 16),
    ("cdna3", "e4m3fnuz e5m2fnuz", "interleaved", 16),
    ("cdna3", "f16 bf16", "aligned", 8),
    ("cdna3", "xf32", "aligned", 4),
    ("cdna2", "f16 bf16", "pairwise", 4),
    ("cdna1", "f16 bf16", "exact", 4),
)
# By `blgp`: the lanes that B repeats after, and the lane that lane 0 reads.
_B_PATTERNS = ((64, 0), (32, 0), (32, 32), (64, 16), (16, 0), (16, 16), (16, 32), (16, 48))
_SATURATED_BYTES = 16  # the products of i8 that gfx950 adds to C at a time

_Operands = tuple[list[U32], list[U32], list[U32]]  # the dwords of A, B and C


@cache
def _described(opcode: Opcode, target: Target, *formats: str) -> Product:
    """`formats` are those of A and B, where the name does not give them."""
    match = _NAME.fullmatch(opcode.operation)
    assert match
    size, sparse = int(match[1]), "sparse" in opcode.traits
    blocks = opcode.types["vdst"].elements * LANES // size**2
    a, b = (format_name(name, target) for name in formats or (match[3], match[4] or match[3]))
    return _with_summing(Product(size, blocks, int(match[2]) >> sparse, a, b, sparse=sparse), target)


def _with_summing(product: Product, target: Target) -> Product:
    """Until CDNA3, a group is what one lane holds."""
    most = product.depth if target.has("cdna3") else product.items
    for generation, formats, summing, group in _SUMMING:
        if target.has(generation) and {product.a, product.b} <= set(formats.split()):
            return product._replace(summing=summing, group=min(group, most))
    return product


def _broadcast(dwords: list[U32], period: int, first: int) -> list[U32]:
    if (period, first) == (LANES, 0):
        return dwords
    return [permute(dword, (lane_id() & period - 1) + first) for dword in dwords]


def _in_one_run(dwords: list[U32], size: int) -> list[U32]:
    """With eight dwords, all lanes' first four hold the first half of `k`. This gives each lane one run."""
    if len(dwords) < 8:
        return dwords
    lane = lane_id()
    is_odd, is_late = lane & size != 0, lane >= LANES // 2
    source = (lane & -size) * 2 + (lane & size - 1) + select(is_late, U32(size), 0)
    halves = []
    for early, late in zip(dwords[:4], dwords[4:], strict=True):
        # Half of the lanes want each register, so two exchanges serve all.
        one = permute(select(is_odd, late, early), source)
        other = permute(select(is_odd, early, late), source ^ size)
        halves.append((select(is_late, other, one), select(is_late, one, other)))
    return [pair[half] for half in (0, 1) for pair in halves]


def _factors(opcode: Opcode, ctx: LiftContext, product: Product) -> tuple[list[U32], list[U32]]:
    a, b = (ctx.read_dwords(role, all_lanes=True) for role in ("src0", "src1"))
    is_plain = ctx.target.has("cdna3") and product.blocks == 1 and product.a != "f32"
    if is_plain or product.a == "f64":
        return _in_one_run(a, product.size), _in_one_run(b, product.size)
    sharing, source = 1 << ctx.fields["cbsz"], ctx.fields["abid"]
    if sharing > product.blocks or (sharing > 1 and source >= sharing):
        raise Unsupported(f"its cbsz and abid name a block that it does not have (it has {product.blocks})")
    if sharing > 1:  # neighbouring blocks share one
        lane = lane_id() & ~((sharing - 1) * product.size) | source * product.size
        a = [permute(dword, lane) for dword in a]
    return a, _broadcast(b, *_B_PATTERNS[ctx.fields["blgp"]])


def _accumulator(ctx: LiftContext, product: Product) -> list[U32]:
    role = "vdst" if product.sparse else "src2"
    if ctx.operands[role].kind is OperandKind.CONSTANT:
        return ctx.read_dwords(role, product.result_bits // 32) * product.result_items
    return ctx.read_dwords(role, all_lanes=True)


def _sparse_indices(ctx: LiftContext, product: Product) -> U32:
    """The register holds several sets, of two bits for each item."""
    chosen = 0 if ctx.fields["cbsz"] & 3 else ctx.fields["abid"]
    return ctx.read("src2", all_lanes=True) >> 2 * product.items * chosen


def _scale(ctx: LiftContext, place: int) -> U32:
    """`op_sel_hi` and `op_sel` pick a vector register's byte. Any other source gives its f32 exponent."""
    role = f"scale{place}"
    byte = 2 * (ctx.fields["op_sel_hi"] >> place & 1) + (ctx.fields["op_sel"] >> place & 1)
    offset = 8 * byte if ctx.operands[role].kind is OperandKind.VGPR else F32.fraction_bits
    return ctx.read(role, all_lanes=True).field(offset, 8)


def _integer_product(ctx: LiftContext, product: Product, operands: _Operands, extras: list[U32]) -> list[U32]:
    """The sums are at most 2**20, so f32 holds them exactly, and on top of ROUNDER as plain integers."""
    (a, b, c), rounder = operands, U32(F32(ROUNDER))
    groups = max(product.depth // _SATURATED_BYTES, 1) if _saturates(ctx) and ctx.target.has("cdna4") else 1
    for group in range(groups):
        own = (
            [select(lane_id() * groups & -LANES == group * LANES, each, 0) for each in a] if groups > 1 else a
        )
        sums = [I32(each - rounder) for each in multiply_add(product, own, b, [rounder] * len(c), extras)]
        c = [U32(_integer_sum(total, I32(old), _saturates(ctx))) for total, old in zip(sums, c, strict=True)]
    return c


def _double_product(ctx: LiftContext, product: Product, operands: _Operands, extras: list[U32]) -> list[U32]:
    negated = ctx.fields["blgp"] if ctx.target.has("cdna3") else 0
    absolute = ctx.fields["cbsz"] if ctx.target.has("cdna4") else 0
    a, b, c = (
        [
            dword & ~((absolute >> place & at & 1) << 31) ^ (negated >> place & at & 1) << 31
            for at, dword in enumerate(dwords)
        ]
        for place, dwords in enumerate(operands)
    )
    return multiply_add(product, a, b, c, extras)


def _float_product(ctx: LiftContext, product: Product, operands: _Operands, extras: list[U32]) -> list[U32]:
    a, b, c = operands
    is_plain_fma = product.a == "f32" and (ctx.target.has("cdna4") or not ctx.target.has("cdna3"))
    if product.a == "f32":
        a, b = _flushed_inputs(a), _flushed_inputs(b)
    product = product._replace(saturating=_saturates(ctx) and not is_plain_fma)
    results = multiply_add(product, a, b, _flushed_inputs(c) if is_plain_fma else c, extras)
    if is_plain_fma and F32.rules().flush_outputs:
        return [U32(F32(result).flushed()) for result in results]
    return results


def _flushed_inputs(dwords: list[U32]) -> list[U32]:
    return [U32(F32(dword).flushed_input()) for dword in dwords]


def _saturates(ctx: LiftContext) -> bool:
    return ctx.mode.fp16_overflow and ctx.target.has("cdna3")


def _in_chosen_formats(opcode: Opcode, ctx: LiftContext) -> Product:
    fields, scaled = ctx.fields, "scale0" in ctx.operands
    if not {fields["cbsz"], fields["blgp"]} <= FACTOR_FORMATS.keys():
        raise Unsupported(f"its cbsz and blgp must be 0 to 4, for {', '.join(FACTOR_FORMATS.values())}")
    if fields["abid"] & 1 and not scaled:
        raise Unsupported("its abid asks for scales, and no v_mfma_ld_scale_b32 comes right before it")
    if scaled and (fields["neg_lo"] or fields["neg_hi"]):
        raise Unsupported("its neg_lo and neg_hi must be 0")
    formats = FACTOR_FORMATS[fields["cbsz"]], FACTOR_FORMATS[fields["blgp"]]
    return _described(opcode, ctx.target, *formats)._replace(scaled=scaled)


@meaning()
def v_mfma_ld_scale_b32(ctx: LiftContext) -> None:
    """The decoder has joined it to any product that would use its scales."""


def _multiply(opcode: Opcode, ctx: LiftContext) -> None:
    product = (
        _in_chosen_formats(opcode, ctx) if "scalable" in opcode.traits else _described(opcode, ctx.target)
    )
    operands = *_factors(opcode, ctx, product), _accumulator(ctx, product)
    extras = [_sparse_indices(ctx, product)] if product.sparse else []
    extras += [_scale(ctx, 0), _scale(ctx, 1)] if product.scaled else []
    multiply = {"i8": _integer_product, "f64": _double_product}.get(product.a, _float_product)
    ctx.write_dwords("vdst", multiply(ctx, product, operands, extras), Bit(1))


def _integer_sum(total: I32, old: I32, saturates: bool) -> I32:
    return I32((I64(total) + I64(old)).max(-(2**31)).min(2**31 - 1)) if saturates else total + old


@family(Format.VOP3P)
def _matrix(opcode: Opcode) -> Meaning | None:
    return partial(_multiply, opcode) if "matrix" in opcode.traits else None
