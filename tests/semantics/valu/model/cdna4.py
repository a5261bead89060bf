"""Older operations for which an MI350X was measured to have other rules."""

from dataclasses import replace
from functools import reduce

from tests.semantics.valu.ieee import F16, F32, FORMATS, fused_total, total
from tests.semantics.valu.model.lane import MODELS, Model

CHANGED: dict[str, Model] = {}


def _change(names, function, **changes):
    for name in names.split():
        CHANGED[name] = replace(MODELS[name], function=function, **changes)


def _extremes(T):
    """Of two NaNs the first is picked, and the median puts -0 below +0."""
    format_ = FORMATS[T]

    def extreme(name):
        def of_two(c, a, b):
            signals = c.mode.ieee and not a & b & format_.quiet
            is_first = format_.is_nan(a) and format_.is_nan(b) and not signals
            return a if is_first else MODELS[f"v_{name}_{T}"].function(c, a, b)

        return lambda c, *sources: reduce(lambda a, b: of_two(c, a, b), sources)

    def median(c, *sources):
        if any(map(format_.is_nan, sources)):
            return extreme("min")(c, *sources)
        ordered = sorted(sources, key=lambda bits: (format_.value(bits), bits < format_.sign))
        return format_.as_output(ordered[1], c.mode)

    _change(f"v_med3_{T}", median)
    for name in ("min", "max"):
        _change(f"v_{name}3_{T}" + f" v_{name}_f16 v_pk_{name}_f16" * (T == "f16"), extreme(name))


def _beside_ties(random):
    """Sums that an f32, and some that an f64, would round to a tie between two f16s."""
    for _ in range(128):
        below = random.randrange(F16.infinity)
        tie = random.choice([1, -1]) * (F16.value(below) + min(F16.value(below + 1), 2.0**16)) / 2
        little = random.choice([1, -1]) * 2.0 ** random.randint(-100, -26)
        yield F32.bits(tie), F32.one, F32.bits(tie * little)
        yield F32.bits(tie), F32.bits(little), F32.bits(tie)


_extremes("f16")
_extremes("f32")
_change("v_sub_f16", lambda c, a, b: total(a, -b, c.mode.round64))
_change("v_subrev_f16", lambda c, a, b: total(b, -a, c.mode.round64))
_change(
    "v_fma_mixlo_f16 v_fma_mixhi_f16",
    lambda c, *sources: fused_total(*sources, c.mode.round64),
    rows=_beside_ties,
)
