"""The pure operations of the lane IR, for one step's lanes or for one uniform value.

Generated Python calls these by the operations' names, and the interpreter is built from them too.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir

from fastgcn.engine.native.building import (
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
from fastgcn.engine.native.frame import Row, as_value, frame
from fastgcn.engine.processor import processor
from fastgcn.ir import ops
from fastgcn.ir.ops import Op
from fastgcn.machine.registers import LANES

Emitter = Callable[..., Any]
EMITTERS: dict[Op, Emitter] = {}
_FLOATS = {32: ir.FloatType(), 64: ir.DoubleType()}
_QUIET_NAN = {32: 0x7FC00000, 64: 0x7FF8 << 48}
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


def _width(value: Any) -> int:
    return element_of(value.type).width


def _wide_order(count: int) -> list[int]:
    """The lanes that a vector of 64-bit values holds. AVX interleaves fastest within 16 bytes."""
    eight = (0, 1, 4, 5, 2, 3, 6, 7) if processor().lanes == 8 else range(8)
    return [lane - lane % 8 + eight[lane % 8] for lane in range(count)]


def _reordered(build: Any, value: Any) -> Any:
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
    if width == _width(value):
        return value
    return _pack(build, value, constant(value.type, 0)) if width == 64 else _half(build, value, 0)


def _bits_of(build: Any, test: Callable[..., Any], *operands: Any) -> Any:
    """A bit for each lane, from a test that gives LLVM's conditions."""
    if (
        not is_vector(operands[0])
        or element_of(operands[0].type) in (I32, _FLOATS[32])
        or processor().lanes != 8
    ):
        return frame().as_bits(test(*operands))
    return _half(build, _by_register(build, lambda *parts: _widened(build, test(*parts)), *operands), 0)


def _widened(build: Any, condition: Any) -> Any:
    return build.sext(condition, like(condition, I64))


def _by_register(build: Any, emit: Callable[..., Any], *operands: Any) -> Any:
    """For 64-bit operands, of which a piece fills two registers. LLVM would pack their conditions."""
    count = operands[0].type.count
    low, high = (
        emit(*(shuffle(build, operand, operand, order) for operand in operands))
        for order in (range(count // 2), range(count // 2, count))
    )
    return shuffle(build, low, high, range(count))


def _select(build: Any, bits: Any, a: Any, b: Any) -> Any:
    if not is_vector(a) or _width(a) == 32 or processor().lanes != 8:
        return build.select(frame().truth(bits), a, b)
    return _by_register(
        build, lambda mask, *ways: build.select(frame().truth(mask), *ways), _pack(build, bits, bits), a, b
    )


def _intrinsic(name: str, *flags: Any) -> Emitter:
    return lambda build, *values: call(
        build, f"llvm.{name}.{suffix(values[0].type)}", values[0].type, *values, *flags
    )


def _shift(method: str) -> Emitter:
    def emit(build: Any, value: Any, count: Any) -> Any:
        count = build.and_(count, constant(count.type, _width(value) - 1))
        return getattr(build, method)(value, _resized(build, count, _width(value)))

    return emit


def _comparison(method: str, relation: str) -> Emitter:
    return lambda build, a, b: _bits_of(build, partial(getattr(build, method), relation), a, b)


def _counter(name: str, *flags: Any) -> Emitter:
    return lambda build, value: _resized(build, _intrinsic(name, *flags)(build, value), 32)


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


def _float(build: Any, bits: Any) -> Any:
    return build.bitcast(bits, like(bits, _FLOATS[_width(bits)]))


def _bits(build: Any, value: Any) -> Any:
    return build.bitcast(value, like(value, I32 if element_of(value.type) == _FLOATS[32] else I64))


def _constrained(build: Any, name: str, result: Any, *values: Any, options: tuple[str, ...]) -> Any:
    """Plain float operations would ignore the host's rounding and flushing modes."""
    texts = [ir.MetaDataString(build.module, text) for text in (*options, "fpexcept.ignore")]
    return call(build, f"llvm.experimental.constrained.{name}", result, *values, *texts)


_ROUNDED = ("round.dynamic",)


def _arithmetic(name: str, options: tuple[str, ...] = _ROUNDED) -> Emitter:
    def emit(build: Any, *operands: Any) -> Any:
        values = [_float(build, operand) for operand in operands]
        kind = values[0].type
        return _bits(build, _constrained(build, f"{name}.{suffix(kind)}", kind, *values, options=options))

    return emit


def _conversion(name: str, width: int, options: tuple[str, ...] = _ROUNDED) -> Emitter:
    def emit(build: Any, operand: Any) -> Any:
        operand = _reordered(build, operand) if width > _width(operand) else operand
        value = operand if name == "sitofp" else _float(build, operand)
        kind = like(value, _FLOATS[width])
        typed_name = f"{name}.{suffix(kind)}.{suffix(value.type)}"
        result = _bits(build, _constrained(build, typed_name, kind, value, options=options))
        return _reordered(build, result) if width < _width(operand) else result

    return emit


def _float_comparison(predicate: str) -> Emitter:
    def emit(build: Any, a: Any, b: Any) -> Any:
        def test(a: Any, b: Any) -> Any:
            return _constrained(
                build, f"fcmp.{suffix(a.type)}", like(a, ir.IntType(1)), a, b, options=(predicate,)
            )

        return _bits_of(build, test, _float(build, a), _float(build, b))

    return emit


def _saturating(signed: bool) -> Emitter:
    lowest, highest = (-(2**31), 2**31 - 1) if signed else (0, 2**32 - 1)

    def emit(build: Any, operand: Any) -> Any:
        value, kind = _float(build, operand), like(operand, I32)
        result = (build.fptosi if signed else build.fptoui)(value, kind)
        for condition, replacement in (
            (build.fcmp_ordered("<=", value, constant(value.type, float(lowest))), lowest),
            (build.fcmp_ordered(">=", value, constant(value.type, highest + 1.0)), highest),
            (build.fcmp_unordered("uno", value, value), 0),
        ):
            result = build.select(condition, constant(kind, replacement), result)
        return _reordered(build, result) if _width(operand) == 64 else result

    return emit


for _op, _emit in {
    ops.FNEG: lambda build, a: _bits(build, build.fneg(_float(build, a))),
    ops.FABS: lambda build, a: _bits(build, _intrinsic("fabs")(build, _float(build, a))),
    ops.FADD: _arithmetic("fadd"),
    ops.FSUB: _arithmetic("fsub"),
    ops.FMUL: _arithmetic("fmul"),
    ops.FDIV: _arithmetic("fdiv"),
    ops.FMA: _arithmetic("fma"),
    ops.SQRT: _arithmetic("sqrt"),
    ops.FLOOR: _arithmetic("floor", ()),
    ops.CEIL: _arithmetic("ceil", ()),
    ops.TRUNC: _arithmetic("trunc", ()),
    ops.ROUND_EVEN: _arithmetic("roundeven", ()),
    ops.WIDEN: _conversion("fpext", 64, ()),
    ops.NARROW: _conversion("fptrunc", 32),
    ops.FEQ: _float_comparison("oeq"),
    ops.FLT: _float_comparison("olt"),
    ops.FLE: _float_comparison("ole"),
    ops.F32_FROM_SIGNED: _conversion("sitofp", 32),
    ops.F64_FROM_SIGNED: _conversion("sitofp", 64),
    ops.TO_SIGNED: _saturating(signed=True),
    ops.TO_UNSIGNED: _saturating(signed=False),
}.items():
    lanewise(_op)(_emit)


@lanewise(ops.F32_FROM_UNSIGNED)
def _f32_from_unsigned(build: Any, a: Any) -> Any:
    # Both halves convert exactly, so this rounds once. LLVM's own sequence assumes round-to-nearest.
    exact = _conversion("sitofp", 32)
    high, low = build.lshr(a, constant(a.type, 16)), build.and_(a, constant(a.type, 0xFFFF))
    scale = _bits(build, constant(like(a, _FLOATS[32]), 65536.0))
    return _arithmetic("fma")(build, exact(build, high), scale, exact(build, low))


@lanewise(ops.UNORDERED)
def _unordered(build: Any, a: Any, b: Any) -> Any:
    return _bits_of(build, partial(build.fcmp_unordered, "uno"), _float(build, a), _float(build, b))


@lanewise(ops.CANONICAL)
def _canonical(build: Any, a: Any) -> Any:
    def canonical(a: Any) -> Any:
        value = _float(build, a)
        return build.select(
            build.fcmp_unordered("uno", value, value), constant(a.type, _QUIET_NAN[_width(a)]), a
        )

    return _by_register(build, canonical, a) if is_vector(a) and _width(a) == 64 else canonical(a)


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
