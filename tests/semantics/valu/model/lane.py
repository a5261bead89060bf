"""How an operation is described, and what happens around it in one lane: flushing, rounding, omod, clamp."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

from tests.semantics.valu.ieee import FORMATS, KEEPS_OUTPUTS, Mode, product, width_of
from tests.semantics.valu.model.outcomes import Allowed, either, mapped


class Context(NamedTuple):
    generation: int | None
    """None unless the model `varies`, so that generations share their results."""
    mode: Mode
    clamp: bool = False
    omod: float = 1.0


def obeys_mode(c):
    return [c.mode]


def flushes(c):
    return [c.mode._replace(denormals32=0, denormals64=0)]


def keeps(c):
    return [c.mode._replace(denormals32=3, denormals64=3)]


def may_keep(c):
    return obeys_mode(c) + keeps(c)


@dataclass(frozen=True, eq=False)
class Model:
    result: str | None
    sources: tuple[str, ...]
    """Types such as "f32" and "i16"; "mask" for a lane's bit of an operand; "vcc" and "lane" are implicit."""
    function: Callable | None
    """Takes a Context and the sources. For a float result it gives a number to be rounded, or else an int
    or Allowed for bits. A list holds alternatives."""
    flag: Callable | None = None
    """The lane's bit of the scalar destination, or None where that is open."""
    modes: Callable = obeys_mode
    """The modes that the operation may really work in."""
    varies: bool = False
    raw: bool = False
    """Float sources come as bits."""
    flushes_sources: bool = True
    saturates: bool = False
    accumulates: bool = False
    literal: int | None = None
    """The source that is always a literal."""
    preserves: bool = False
    """On gfx9, a 16-bit result leaves the register's other half alone."""
    op_sel: bool = False
    packed: bool = False
    mix: bool = False
    high: bool = False
    """The result goes to the upper half."""
    rows: Callable | None = None
    """Takes a Random and gives rows of inputs that suit the operation."""
    only_rows: bool = False


MODELS: dict[str, Model] = {}


def define(names, signature, function, **traits):
    """`signature` is such as "f32 = f32 i32"; with nothing on the left, there is only a flag."""
    result, sources = signature.split("=")
    for name in names.split():
        assert name not in MODELS, name
        MODELS[name] = Model(result.strip() or None, tuple(sources.split()), function, **traits)


def derive(name, original, **changes):
    MODELS[name] = replace(MODELS[original], **changes)


def signed(bits, width):
    return (bits + (1 << width - 1)) % (1 << width) - (1 << width - 1)


def saturated(number, type_):
    width = width_of(type_)
    low = -(1 << width - 1) if type_[0] == "i" else 0
    return max(low, min(low + (1 << width) - 1, number))


def fields(bits, width, count):
    return [bits >> width * n & (1 << width) - 1 for n in range(count)]


def _arguments(model, mode, columns):
    for type_, column in zip(model.sources, columns, strict=True):
        if format_ := FORMATS.get(type_):
            if model.flushes_sources:
                column = [format_.as_input(bits, mode) for bits in column]
            yield column if model.raw else list(map(format_.value, column))
        elif type_[0] == "i":
            width = width_of(type_)
            yield [signed(bits, width) for bits in column]
        else:
            yield column


def results(model, c, columns):
    """Each lane's result, for a column of bits for each source."""
    readings = []
    for mode in dict.fromkeys(model.modes(c)):
        actual = c._replace(mode=mode)
        rows = zip(*_arguments(model, mode, columns), strict=True)
        column = [_as_bits(model, actual, model.function(actual, *row)) for row in rows]
        if format_ := FORMATS.get(model.result):
            # An operation that always flushes has omod by CLRX's account, and by AMD's only if MODE flushes.
            readings += [_modified(format_, actual, each, column) for each in {mode, c.mode}]
        else:
            readings.append(column)
    return readings[0] if len(readings) == 1 else list(map(either, *readings))


def flags(model, c, columns):
    (mode,) = model.modes(c)
    return [model.flag(c, *row) for row in zip(*_arguments(model, mode, columns), strict=True)]


def _as_bits(model, c, result):
    if isinstance(result, list):
        return either(*(_as_bits(model, c, each) for each in result))
    if isinstance(result, Allowed):
        return result
    if format_ := FORMATS.get(model.result):
        return result if isinstance(result, int) else format_.bits(result, c.mode)
    if c.clamp and model.saturates:
        result = saturated(result, model.result)
    return result % (1 << width_of(model.result))


def _modified(format_, c, omod_mode, column):
    def multiplied(bits):
        if format_.is_nan(bits):
            return bits | format_.quiet
        if not bits & format_.infinity:
            return 0
        result = format_.bits(product(format_.value(bits), c.omod), omod_mode)
        return either(0, result) if result == format_.sign else result

    def clamped(bits):
        if format_.is_nan(bits):
            return 0 if c.mode.dx10_clamp else bits
        # No source says which zero -0 becomes.
        return (
            either(0, bits) if bits == format_.sign else 0 if bits & format_.sign else min(bits, format_.one)
        )

    if c.omod != 1 and not omod_mode.ieee and not format_.denormals(omod_mode) & KEEPS_OUTPUTS:
        column = [mapped(multiplied, each) for each in column]
    return [mapped(clamped, each) for each in column] if c.clamp else column
