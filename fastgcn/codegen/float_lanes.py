"""The float operations of the lane IR. Values stay integers between them, as in `lanes.py`."""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any

from llvmlite import ir

from fastgcn.codegen.frame import Emitter, Frame
from fastgcn.codegen.lanes import INTEGER_EMITTERS, bits_of, lanewise, reordered, width_of
from fastgcn.codegen.nans import in_x86_order, with_first_nan
from fastgcn.codegen.paths import Paths
from fastgcn.ir import ops
from fastgcn.native.llvm import I1, I32, I64, call, constant, element_of, is_vector, like, suffix
from fastgcn.numerics.floats import F32, F64

_FLOATS = {32: ir.FloatType(), 64: ir.DoubleType()}
_FRACTION_BITS = {kind.size: kind.fraction_bits for kind in (F32, F64)}


def _float(build: Any, bits: Any) -> Any:
    return build.bitcast(bits, like(bits, _FLOATS[width_of(bits)]))


def _bits(build: Any, value: Any) -> Any:
    return build.bitcast(value, like(value, I32 if element_of(value.type) == _FLOATS[32] else I64))


def _constrained(
    build: Any, name: str, result: Any, *values: Any, options: tuple[str, ...], exceptions: str = "ignore"
) -> Any:
    """Plain float operations would ignore the host's rounding and flushing modes."""
    texts = [ir.MetaDataString(build.module, text) for text in (*options, f"fpexcept.{exceptions}")]
    return call(build, f"llvm.experimental.constrained.{name}", result, *values, *texts)


def _holds(build: Any, predicate: str, a: Any, b: Any) -> Any:
    return _constrained(build, f"fcmp.{suffix(a.type)}", like(a, I1), a, b, options=(predicate,))


_ROUNDED = ("round.dynamic",)


def _arithmetic(name: str) -> Emitter:
    def emit(frame: Frame, *operands: Any) -> Any:
        build = frame.build
        values = [_float(build, operand) for operand in operands]
        if frame.host.passes_on_first_nan:
            return _bits(build, in_x86_order(frame, name, values))
        kind = values[0].type
        result = _constrained(build, f"{name}.{suffix(kind)}", kind, *values, options=_ROUNDED)
        return _bits(build, with_first_nan(frame, result, values))

    return emit


def _conversion(name: str, width: int, options: tuple[str, ...] = _ROUNDED) -> Emitter:
    def emit(frame: Frame, operand: Any) -> Any:
        build = frame.build
        operand = reordered(frame, operand) if width > width_of(operand) else operand
        value = operand if name == "sitofp" else _float(build, operand)
        kind = like(value, _FLOATS[width])
        typed_name = f"{name}.{suffix(kind)}.{suffix(value.type)}"
        result = _bits(build, _constrained(build, typed_name, kind, value, options=options))
        return reordered(frame, result) if width < width_of(operand) else result

    return emit


def _to_whole_number(name: str) -> Emitter:
    """Before SSE4.1 LLVM would call a library, whose functions ignore flushing or heed the rounding mode."""

    def emit(frame: Frame, a: Any) -> Any:
        build = frame.build
        value, magnitude, holds = _float(build, a), partial(build.intrinsic, "fabs"), partial(_holds, build)
        if frame.host.rounds_to_whole_numbers:  # if it may trap, a constant NaN keeps its payload
            typed_name = f"{name}.{suffix(value.type)}"
            return _bits(
                build, _constrained(build, typed_name, value.type, value, options=(), exceptions="maytrap")
            )
        integer = build.fptosi(value, a.type)
        truncated = build.sitofp(integer, value.type)
        if name == "roundeven":
            rest, half = magnitude(build.fsub(value, truncated)), constant(value.type, 0.5)
            is_odd = build.trunc(integer, like(a, I1))
            goes_out = build.select(is_odd, holds("ole", half, rest), holds("olt", half, rest))
        elif name == "trunc":
            goes_out = constant(like(a, I1), 0)
        else:
            goes_out = holds("olt" if name == "floor" else "ogt", value, truncated)
        size = build.fadd(magnitude(truncated), build.uitofp(goes_out, value.type))
        always_whole = constant(value.type, 2.0 ** _FRACTION_BITS[width_of(a)])
        has_fraction = holds("olt", magnitude(value), always_whole)
        whole = build.select(has_fraction, build.intrinsic("copysign", size, value), value)
        return _bits(build, with_first_nan(frame, whole, [value]))

    return emit


def _float_comparison(predicate: str) -> Emitter:
    def emit(frame: Frame, a: Any, b: Any) -> Any:
        build = frame.build
        return bits_of(frame, partial(_holds, build, predicate), _float(build, a), _float(build, b))

    return emit


def _saturating(signed: bool) -> Emitter:
    lowest, highest = (-(2**31), 2**31 - 1) if signed else (0, 2**32 - 1)

    def emit(frame: Frame, operand: Any) -> Any:
        build = frame.build
        value, kind = _float(build, operand), like(operand, I32)
        least, beyond = constant(value.type, float(lowest)), constant(value.type, highest + 1.0)
        raised = build.select(build.fcmp_ordered(">", value, least), value, least)  # one instruction on x86
        result = (build.fptosi if signed else build.fptoui)(raised, kind)
        result = build.select(build.fcmp_ordered(">=", value, beyond), constant(kind, highest), result)
        if signed:
            result = build.select(build.fcmp_unordered("uno", value, value), constant(kind, 0), result)
        return reordered(frame, result) if width_of(operand) == 64 else result

    return emit


def _on_sign(change: Callable[[Any, Any], Any]) -> Emitter:
    return lambda frame, a: _bits(frame.build, change(frame.build, _float(frame.build, a)))


for _op, _emit in {
    ops.FNEG: _on_sign(lambda build, value: build.fneg(value)),
    ops.FABS: _on_sign(lambda build, value: build.intrinsic("fabs", value)),
    ops.FADD: _arithmetic("fadd"),
    ops.FSUB: _arithmetic("fsub"),
    ops.FMUL: _arithmetic("fmul"),
    ops.FDIV: _arithmetic("fdiv"),
    ops.FMA: _arithmetic("fma"),
    ops.SQRT: _arithmetic("sqrt"),
    ops.FLOOR: _to_whole_number("floor"),
    ops.CEIL: _to_whole_number("ceil"),
    ops.TRUNC: _to_whole_number("trunc"),
    ops.ROUND_EVEN: _to_whole_number("roundeven"),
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
def _f32_from_unsigned(frame: Frame, a: Any) -> Any:
    build = frame.build
    # Both halves convert exactly, so this rounds once. LLVM's own sequence assumes round-to-nearest.
    exact = _conversion("sitofp", 32)
    high, low = build.lshr(a, constant(a.type, 16)), build.and_(a, constant(a.type, 0xFFFF))
    scale = _bits(build, constant(like(a, _FLOATS[32]), 65536.0))
    return _arithmetic("fma")(frame, exact(frame, high), scale, exact(frame, low))


@lanewise(ops.LDEXP)
def _ldexp(frame: Frame, a: Any, exponent: Any) -> Any:
    build, paths, number = frame.build, Paths(frame), partial(constant, exponent.type)
    kind = F32 if width_of(a) == 32 else F64
    limit = kind.bias - 1

    def times_power(value: Any, power: Any) -> Any:
        top = build.shl(build.add(power, number(kind.bias)), number(kind.fraction_bits % 32))
        factor = top if kind is F32 else INTEGER_EMITTERS[ops.PACK](frame, number(0), top)
        return _arithmetic("fmul")(frame, value, factor)

    with paths.attempt() as far:
        excess = build.intrinsic("usub.sat", build.add(exponent, number(limit)), number(2 * limit))
        within = frame.vectors.all_zero(excess) if is_vector(a) else build.icmp_unsigned("==", excess, I32(0))
        build.proceed_if(within, far)
        paths.done([times_power(a, exponent)])
    powers = []
    for _factor in range(3):
        raised = build.intrinsic("smax", exponent, number(-limit))
        powers.append(build.intrinsic("smin", raised, number(limit)))
        exponent = build.sub(exponent, powers[-1])
    # The largest factor comes last, so an earlier product is inexact only far out of range.
    paths.done([reduce(times_power, reversed(powers), a)])
    return paths.join()[0]


@lanewise(ops.UNORDERED)
def _unordered(frame: Frame, a: Any, b: Any) -> Any:
    build = frame.build
    return bits_of(frame, partial(build.fcmp_unordered, "uno"), _float(build, a), _float(build, b))
