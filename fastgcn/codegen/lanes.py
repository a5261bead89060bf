"""The integer and cross-lane operations of the lane IR, for one chunk's lanes or one uniform value."""

from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir

from fastgcn.codegen import chains
from fastgcn.codegen.frame import EMITTERS, Emitter, Frame, emits
from fastgcn.codegen.vectors import Row
from fastgcn.ir import ops
from fastgcn.ir.ops import Op
from fastgcn.machine.registers import LANES
from fastgcn.native.llvm import I32, I64, as_value, constant, element_of, is_vector, like, numbers, shuffle

_WITH_CONDITIONS = {ops.SELECT, ops.TO_SIGNED, ops.TO_UNSIGNED} | {op for op in ops.ALL if op.result == "1"}


def lanewise(op: Op) -> Callable[[Emitter], Emitter]:
    """Register a function of a Frame and operands that are all vectors or all uniform."""

    def register(emit: Emitter) -> Emitter:
        def apply(frame: Frame, *operands: Any) -> Any:
            values = map(as_value if frame.loop.lane is None else frame.vectors.spread, operands)
            if op in _WITH_CONDITIONS:
                return frame.vectors.piecewise(partial(emit, frame), *values)
            if op in chains.LINKS and frame.loop.lane is not None and frame.loop.chunk > 1:
                return chains.link(frame, op, emit, list(values))
            return emit(frame, *values)

        EMITTERS[op] = apply
        return emit

    return register


def width_of(value: Any) -> int:
    return element_of(value.type).width


def _wide_order(frame: Frame, count: int) -> list[int]:
    """The lanes that a vector of 64-bit values holds. AVX interleaves fastest within 16 bytes."""
    eight = (0, 1, 4, 5, 2, 3, 6, 7) if frame.host.lanes == 8 else range(8)
    return [lane - lane % 8 + eight[lane % 8] for lane in range(count)]


def reordered(frame: Frame, value: Any) -> Any:
    """32-bit values from the order of lanes to that of 64-bit ones, or back."""
    if not is_vector(value):
        return value
    return shuffle(frame.build, value, value, _wide_order(frame, value.type.count))


def _pack(frame: Frame, low: Any, high: Any) -> Any:
    build = frame.build
    if not is_vector(low):
        return build.or_(build.zext(low, I64), build.shl(build.zext(high, I64), I64(32)))
    count = low.type.count
    order = [lane + half for lane in _wide_order(frame, count) for half in (0, count)]
    return build.bitcast(shuffle(build, low, high, order), like(low, I64))


def _half(frame: Frame, value: Any, upper: int) -> Any:
    build = frame.build
    if not is_vector(value):
        return build.trunc(build.lshr(value, I64(32)) if upper else value, I32)
    count = value.type.count
    dwords = build.bitcast(value, ir.VectorType(I32, 2 * count))
    return shuffle(build, dwords, dwords, [2 * place + upper for place in _wide_order(frame, count)])


def _resized(frame: Frame, value: Any, width: int) -> Any:
    if width == width_of(value):
        return value
    return _pack(frame, value, constant(value.type, 0)) if width == 64 else _half(frame, value, 0)


def bits_of(frame: Frame, test: Callable[..., Any], *operands: Any) -> Any:
    """A bit for each lane, from a test that gives LLVM's conditions."""
    is_wide = is_vector(operands[0]) and element_of(operands[0].type) not in (I32, ir.FloatType())
    if not is_wide or frame.host.lanes != 8:
        return frame.vectors.as_bits(test(*operands))
    words = by_register(frame, lambda *parts: frame.build.sext(test(*parts), like(parts[0], I64)), *operands)
    return _half(frame, words, 0)


def by_register(frame: Frame, emit: Callable[..., Any], *operands: Any) -> Any:
    """For 64-bit operands, of which a piece fills two registers. LLVM would pack their conditions."""
    count = operands[0].type.count
    low, high = (
        emit(*(shuffle(frame.build, operand, operand, order) for operand in operands))
        for order in (range(count // 2), range(count // 2, count))
    )
    return shuffle(frame.build, low, high, range(count))


def _select(frame: Frame, bits: Any, a: Any, b: Any) -> Any:
    def choose(mask: Any, a: Any, b: Any) -> Any:
        return frame.build.select(frame.vectors.truth(mask), a, b)

    if not is_vector(a) or width_of(a) == 32 or frame.host.lanes != 8:
        return choose(bits, a, b)
    return by_register(frame, choose, _pack(frame, bits, bits), a, b)


def _instruction(method: str) -> Emitter:
    return lambda frame, a, b: getattr(frame.build, method)(a, b)


def _bitwise(method: str) -> Emitter:
    """LLVM would move conditions out of mask registers to combine them, and back."""

    def emit(frame: Frame, *operands: Any) -> Any:
        vectors, combine = frame.vectors, getattr(frame.build, method)
        if not any(map(vectors.is_condition, operands)):
            return combine(*operands)
        return vectors.piecewise(lambda *bits: vectors.as_bits(combine(*map(vectors.truth, bits))), *operands)

    return emit


def _intrinsic(name: str) -> Emitter:
    return lambda frame, *values: frame.build.intrinsic(name, *values)


def _shift(method: str) -> Emitter:
    def emit(frame: Frame, value: Any, count: Any) -> Any:
        shift, width = getattr(frame.build, method), width_of(value)
        if (places := getattr(count, "constant", None)) is not None:
            return shift(value, constant(value.type, places & width - 1))
        return shift(value, _resized(frame, frame.build.and_(count, constant(count.type, width - 1)), width))

    return emit


def _comparison(method: str, relation: str) -> Emitter:
    return lambda frame, a, b: bits_of(frame, partial(getattr(frame.build, method), relation), a, b)


def _counter(name: str, *flags: Any) -> Emitter:
    return lambda frame, value: _resized(frame, frame.build.intrinsic(name, value, *flags), 32)


def _multiply_high(frame: Frame, a: Any, b: Any, signed: bool) -> Any:
    build = frame.build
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
    return shuffle(build, products[0], products[1], [(lane | 1) + lane % 2 * count for lane in range(count)])


_DEFINED_FOR_ZERO = ir.IntType(1)(0)
INTEGER_EMITTERS: dict[Op, Emitter] = {
    ops.COPY: lambda frame, a: a,
    ops.ADD: _instruction("add"),
    ops.SUB: _instruction("sub"),
    ops.MUL: _instruction("mul"),
    ops.MUL_HIGH: partial(_multiply_high, signed=False),
    ops.SIGNED_MUL_HIGH: partial(_multiply_high, signed=True),
    ops.CARRY: lambda frame, a, b: _comparison("icmp_unsigned", "<")(frame, frame.build.add(a, b), a),
    ops.AND: _bitwise("and_"),
    ops.UNLIKELY: _bitwise("and_"),
    ops.OR: _bitwise("or_"),
    ops.XOR: _bitwise("xor"),
    ops.SHL: _shift("shl"),
    ops.LSHR: _shift("lshr"),
    ops.ASHR: _shift("ashr"),
    ops.UMIN: _intrinsic("umin"),
    ops.UMAX: _intrinsic("umax"),
    ops.SMIN: _intrinsic("smin"),
    ops.SMAX: _intrinsic("smax"),
    ops.POPCOUNT: _counter("ctpop"),
    ops.LEADING_ZEROS: _counter("ctlz", _DEFINED_FOR_ZERO),
    ops.TRAILING_ZEROS: _counter("cttz", _DEFINED_FOR_ZERO),
    ops.BIT_REVERSE: _intrinsic("bitreverse"),
    ops.EQ: _comparison("icmp_unsigned", "=="),
    ops.NE: _comparison("icmp_unsigned", "!="),
    ops.ULT: _comparison("icmp_unsigned", "<"),
    ops.ULE: _comparison("icmp_unsigned", "<="),
    ops.SLT: _comparison("icmp_signed", "<"),
    ops.SLE: _comparison("icmp_signed", "<="),
    ops.SELECT: _select,
    ops.FROM_BIT: lambda frame, bits: (
        frame.build.sub(constant(bits.type, 0), bits) if is_vector(bits) else frame.build.zext(bits, I32)
    ),
    ops.PACK: _pack,
    ops.LOW: partial(_half, upper=0),
    ops.HIGH: partial(_half, upper=1),
    ops.ZERO_EXTEND: partial(_resized, width=64),
    ops.SIGN_EXTEND: lambda frame, a: (
        _pack(frame, a, frame.build.ashr(a, constant(a.type, 31)))
        if is_vector(a)
        else frame.build.sext(a, I64)
    ),
}
for _op, _emit in INTEGER_EMITTERS.items():
    lanewise(_op)(_emit)


@emits(ops.LANE_ID)
def _lane_id(frame: Frame) -> Any:
    first = frame.vectors.splat(frame.build.trunc(frame.loop.lane, I32))
    return frame.build.or_(first, numbers(range(frame.loop.chunk))) if is_vector(first) else first


@emits(ops.LANES)
def _lanes(frame: Frame, mask: Any) -> Any:
    return frame.vectors.lanes_of(mask)


@emits(ops.BALLOT)
def _ballot(frame: Frame, bits: Any) -> Any:
    """The result is complete after the loop."""
    latest = frame.build.shl(frame.vectors.bitmask(frame.vectors.spread(bits)), frame.loop.lane)
    return frame.loop.carry(I64(0), partial(frame.build.or_, latest))


def _element(frame: Frame, row: Row, lane: Any) -> Any:
    return row.pointer(frame.build.zext(frame.build.and_(as_value(lane), I32(LANES - 1)), I64), I32)


@emits(ops.READ_LANE)
def _read_lane(frame: Frame, row: Row, lane: Any) -> Any:
    return frame.build.load(_element(frame, row, lane))


@emits(ops.PERMUTE)
def _permute(frame: Frame, row: Row, sources: Any) -> Row:
    build, result = frame.build, frame.new_row()
    for lane in frame.loop.chunks():
        indices, value = frame.in_chunk(sources), frame.vectors.of(I32)(ir.Undefined)
        for position in map(I32, range(frame.loop.chunk)):
            source = build.extract_element(indices, position)
            value = build.insert_element(value, _read_lane(frame, row, source), position)
        result[lane] = value
    return result


@emits(ops.SCATTER)
def _scatter(frame: Frame, values: Any, targets: Any, mask: Any) -> Row:
    build, result = frame.build, frame.new_row()
    frame.copy_row(0, result)
    for _ in frame.loop.chunks():
        vectors = [frame.in_chunk(whole) for whole in (values, targets, mask)]
        for position in map(I32, range(frame.loop.chunk)):
            value, target, active = (build.extract_element(vector, position) for vector in vectors)
            place = _element(frame, result, target)
            build.store(build.select(build.icmp_signed("<", active, I32(0)), value, build.load(place)), place)
    return result
