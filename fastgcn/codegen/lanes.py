"""The integer and cross-lane operations of the lane IR, for one step's lanes or one uniform value.

Generated Python calls these by the operations' names, and the interpreter is built from them too.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir

from fastgcn.codegen.frame import Row, as_value, frame
from fastgcn.ir import ops
from fastgcn.ir.ops import Op
from fastgcn.machine.registers import LANES
from fastgcn.native.llvm import (
    I32,
    I64,
    call,
    constant,
    element_of,
    is_vector,
    like,
    numbers,
    shuffle,
    suffix,
)
from fastgcn.native.processor import processor

Emitter = Callable[..., Any]
EMITTERS: dict[Op, Emitter] = {}
_WITH_CONDITIONS = {ops.SELECT, ops.CANONICAL, ops.TO_SIGNED, ops.TO_UNSIGNED} | {
    op for op in ops.ALL if op.result == "1"
}


def emits(op: Op) -> Callable[[Emitter], Emitter]:
    """Register a function that takes its operands as they come."""

    def register(emit: Emitter) -> Emitter:
        EMITTERS[op] = emit
        return emit

    return register


def lanewise(op: Op) -> Callable[[Emitter], Emitter]:
    """Register a function of LLVM's builder and operands that are all vectors or all uniform."""

    def register(emit: Emitter) -> Emitter:
        def apply(*operands: Any) -> Any:
            values = [as_value(operand) for operand in operands]
            if frame().lane is not None:
                values = [frame().spread(value) for value in values]
            if op in _WITH_CONDITIONS:
                return frame().piecewise(partial(emit, frame().builder), *values)
            return emit(frame().builder, *values)

        EMITTERS[op] = apply
        return emit

    return register


def width_of(value: Any) -> int:
    return element_of(value.type).width


def _wide_order(count: int) -> list[int]:
    """The lanes that a vector of 64-bit values holds. AVX interleaves fastest within 16 bytes."""
    eight = (0, 1, 4, 5, 2, 3, 6, 7) if processor().lanes == 8 else range(8)
    return [lane - lane % 8 + eight[lane % 8] for lane in range(count)]


def reordered(build: Any, value: Any) -> Any:
    """32-bit values from the order of lanes to that of 64-bit ones, or back."""
    return shuffle(build, value, value, _wide_order(value.type.count)) if is_vector(value) else value


def _pack(build: Any, low: Any, high: Any) -> Any:
    if not is_vector(low):
        return build.or_(build.zext(low, I64), build.shl(build.zext(high, I64), I64(32)))
    count = low.type.count
    order = [lane + half for lane in _wide_order(count) for half in (0, count)]
    return build.bitcast(shuffle(build, low, high, order), like(low, I64))


def _half(build: Any, value: Any, upper: int) -> Any:
    if not is_vector(value):
        return build.trunc(build.lshr(value, I64(32 * upper)), I32)
    count = value.type.count
    dwords = build.bitcast(value, ir.VectorType(I32, 2 * count))
    return shuffle(build, dwords, dwords, [2 * place + upper for place in _wide_order(count)])


def _resized(build: Any, value: Any, width: int) -> Any:
    if width == width_of(value):
        return value
    return _pack(build, value, constant(value.type, 0)) if width == 64 else _half(build, value, 0)


def bits_of(build: Any, test: Callable[..., Any], *operands: Any) -> Any:
    """A bit for each lane, from a test that gives LLVM's conditions."""
    if (
        not is_vector(operands[0])
        or element_of(operands[0].type) in (I32, ir.FloatType())
        or processor().lanes != 8
    ):
        return frame().as_bits(test(*operands))
    return _half(build, by_register(build, lambda *parts: _widened(build, test(*parts)), *operands), 0)


def _widened(build: Any, condition: Any) -> Any:
    return build.sext(condition, like(condition, I64))


def by_register(build: Any, emit: Callable[..., Any], *operands: Any) -> Any:
    """For 64-bit operands, of which a piece fills two registers. LLVM would pack their conditions."""
    count = operands[0].type.count
    low, high = (
        emit(*(shuffle(build, operand, operand, order) for operand in operands))
        for order in (range(count // 2), range(count // 2, count))
    )
    return shuffle(build, low, high, range(count))


def _select(build: Any, bits: Any, a: Any, b: Any) -> Any:
    if not is_vector(a) or width_of(a) == 32 or processor().lanes != 8:
        return build.select(frame().truth(bits), a, b)
    return by_register(
        build, lambda mask, *ways: build.select(frame().truth(mask), *ways), _pack(build, bits, bits), a, b
    )


def intrinsic(name: str, *flags: Any) -> Emitter:
    return lambda build, *values: call(
        build, f"llvm.{name}.{suffix(values[0].type)}", values[0].type, *values, *flags
    )


def _shift(method: str) -> Emitter:
    def emit(build: Any, value: Any, count: Any) -> Any:
        count = build.and_(count, constant(count.type, width_of(value) - 1))
        return getattr(build, method)(value, _resized(build, count, width_of(value)))

    return emit


def _comparison(method: str, relation: str) -> Emitter:
    return lambda build, a, b: bits_of(build, partial(getattr(build, method), relation), a, b)


def _counter(name: str, *flags: Any) -> Emitter:
    return lambda build, value: _resized(build, intrinsic(name, *flags)(build, value), 32)


def _multiply_high(signed: bool) -> Emitter:
    def emit(build: Any, a: Any, b: Any) -> Any:
        if not is_vector(a):
            extend = build.sext if signed else build.zext
            return build.trunc(build.lshr(build.mul(extend(a, I64), extend(b, I64)), I64(32)), I32)
        # Hosts multiply the even lanes, or the odd, into products twice as wide.
        count, products = a.type.count, []
        wide = ir.VectorType(I64, count // 2)
        lower, places = build.ashr if signed else build.lshr, constant(wide, 32)
        for lift in (lambda pairs: build.shl(pairs, places), lambda pairs: pairs):
            x, y = (lower(lift(build.bitcast(value, wide)), places) for value in (a, b))
            products.append(build.bitcast(build.mul(x, y), a.type))
        return shuffle(
            build, products[0], products[1], [(lane | 1) + lane % 2 * count for lane in range(count)]
        )

    return emit


_DEFINED_FOR_ZERO = ir.IntType(1)(0)
INTEGER_EMITTERS: dict[Op, Emitter] = {
    ops.COPY: lambda build, a: a,
    ops.ADD: lambda build, a, b: build.add(a, b),
    ops.SUB: lambda build, a, b: build.sub(a, b),
    ops.MUL: lambda build, a, b: build.mul(a, b),
    ops.MUL_HIGH: _multiply_high(signed=False),
    ops.SIGNED_MUL_HIGH: _multiply_high(signed=True),
    ops.CARRY: lambda build, a, b: frame().as_bits(build.icmp_unsigned("<", build.add(a, b), a)),
    ops.AND: lambda build, a, b: build.and_(a, b),
    ops.UNLIKELY: lambda build, a, b: build.and_(a, b),
    ops.OR: lambda build, a, b: build.or_(a, b),
    ops.XOR: lambda build, a, b: build.xor(a, b),
    ops.SHL: _shift("shl"),
    ops.LSHR: _shift("lshr"),
    ops.ASHR: _shift("ashr"),
    ops.UMIN: intrinsic("umin"),
    ops.UMAX: intrinsic("umax"),
    ops.SMIN: intrinsic("smin"),
    ops.SMAX: intrinsic("smax"),
    ops.POPCOUNT: _counter("ctpop"),
    ops.LEADING_ZEROS: _counter("ctlz", _DEFINED_FOR_ZERO),
    ops.TRAILING_ZEROS: _counter("cttz", _DEFINED_FOR_ZERO),
    ops.BIT_REVERSE: intrinsic("bitreverse"),
    ops.EQ: _comparison("icmp_unsigned", "=="),
    ops.NE: _comparison("icmp_unsigned", "!="),
    ops.ULT: _comparison("icmp_unsigned", "<"),
    ops.ULE: _comparison("icmp_unsigned", "<="),
    ops.SLT: _comparison("icmp_signed", "<"),
    ops.SLE: _comparison("icmp_signed", "<="),
    ops.SELECT: _select,
    ops.FROM_BIT: lambda build, bits: (
        build.sub(constant(bits.type, 0), bits) if is_vector(bits) else build.zext(bits, I32)
    ),
    ops.PACK: _pack,
    ops.LOW: lambda build, a: _half(build, a, 0),
    ops.HIGH: lambda build, a: _half(build, a, 1),
    ops.ZERO_EXTEND: lambda build, a: _resized(build, a, 64),
    ops.SIGN_EXTEND: lambda build, a: (
        _pack(build, a, build.ashr(a, constant(a.type, 31))) if is_vector(a) else build.sext(a, I64)
    ),
}
for _op, _emit in INTEGER_EMITTERS.items():
    lanewise(_op)(_emit)


@emits(ops.LANE_ID)
def _lane_id() -> Any:
    here = frame()
    return here.builder.or_(here.splat(here.builder.trunc(here.lane, I32)), numbers(range(here.step)))


@emits(ops.LANES)
def _lanes(mask: Any) -> Any:
    return frame().lanes_of(mask)


@emits(ops.BALLOT)
def ballot(bits: Any) -> Any:
    """The result is complete after the loop."""
    here, build = frame(), frame().builder
    latest = build.shl(here.bitmask(here.spread(as_value(bits))), here.lane)
    return here.carry(I64(0), partial(build.or_, latest))


def in_step(whole: Any, lane: Any) -> Any:
    """One step of a whole operand, which is a row or a uniform value."""
    return whole[lane] if isinstance(whole, Row) else frame().spread(as_value(whole))


def _element(row: Row, lane: Any) -> Any:
    build = frame().builder
    return row.pointer(build.zext(build.and_(as_value(lane), I32(LANES - 1)), I64), I32)


@emits(ops.READ_LANE)
def _read_lane(row: Row, lane: Any) -> Any:
    return frame().builder.load(_element(row, lane))


@emits(ops.PERMUTE)
def _permute(row: Row, sources: Any) -> Row:
    here, build = frame(), frame().builder
    result = here.new_row()
    for lane in here.steps():
        indices, value = in_step(sources, lane), here.vector(I32)(ir.Undefined)
        for position in map(I32, range(here.step)):
            value = build.insert_element(
                value, _read_lane(row, build.extract_element(indices, position)), position
            )
        result[lane] = value
    return result


@emits(ops.SCATTER)
def _scatter(values: Any, targets: Any, mask: Any) -> Row:
    here, build = frame(), frame().builder
    result = here.new_row()
    for lane in here.steps():
        result[lane] = 0
    for lane in here.steps():
        step = [in_step(whole, lane) for whole in (values, targets, mask)]
        for position in map(I32, range(here.step)):
            value, target, active = (build.extract_element(vector, position) for vector in step)
            place = _element(result, target)
            build.store(build.select(build.icmp_signed("<", active, I32(0)), value, build.load(place)), place)
    return result
