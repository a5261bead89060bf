"""Results are rounded once, in every rounding and denormal mode."""

from fractions import Fraction
from itertools import product

import numpy as np
import pytest

from tests.numerics import accuracy, exact, lanes
from tests.numerics.exact import DENORMAL_MODES, ROUNDINGS, Rules
from tests.sampling import swept_if
from tests.semantics.harness import ENGINES

ALL_RULES = [Rules(*each) for each in product(ROUNDINGS, DENORMAL_MODES)]
HALF_RULES = ALL_RULES + [Rules(rounding, saturates=True) for rounding in ROUNDINGS]
# Each rounding meets half of the denormal modes; `--sweep` takes the rest.
SAMPLED_RULES = [
    swept_if((row + column) % 2, Rules(rounding, denormals))
    for row, rounding in enumerate(ROUNDINGS)
    for column, denormals in enumerate(DENORMAL_MODES)
]
JIT_RULES = [Rules(), Rules(exact.DOWN, exact.FLUSH)]

ARITHMETIC = {
    "add": (2, lambda a, b, *rest: exact.fma(a, 1.0, b, *rest)),
    "mul": (2, exact.product),
    "fma": (3, exact.fma),
}


def ldexp(a, exponent, dtype, rules):
    return exact.scaled(a, Fraction(2) ** exponent, dtype, rules)


def convert(a, dtype, rules):
    return exact.scaled(a, 1, dtype, rules)


BY_HAND_IN_A_SWEEP = pytest.mark.parametrize(
    "flushing", ["host", pytest.param("by_hand", marks=pytest.mark.sweep)], indirect=True
)


def check_arithmetic(dtype, rules, engine, count):
    info, rng = np.finfo(dtype), np.random.default_rng(rules.mode)
    sources = exact.operands(dtype, 3, count, rules.mode)
    exponents = (rng.integers(-3 * info.maxexp, 3 * info.maxexp, count) >> rng.integers(0, 9, count)).astype(
        "i4"
    )
    snippets = [
        lanes.instruction(f"v_{name}_f{info.bits}", dtype, row[0]) for name, row in ARITHMETIC.items()
    ]
    snippets.append(lanes.instruction(f"v_ldexp_f{info.bits}", dtype, 1) + ", v8")
    references = [(function, sources[:arity]) for arity, function in ARITHMETIC.values()]
    references.append((ldexp, [sources[0], exponents]))
    results = lanes.run(snippets, [*sources, exponents], dtype, engine, rules=rules)
    for snippet, got, (function, inputs) in zip(snippets, results, references, strict=True):
        exact.assert_same(got, exact.each(function, inputs, dtype, rules), inputs, snippet)


@pytest.fixture
def count(request):
    return 30_000 if request.config.getoption("--sweep") else 450


@pytest.mark.parametrize("rules", HALF_RULES, ids=str)
def test_f16_arithmetic(rules, count):
    check_arithmetic(np.float16, rules, "interpreter", 2 * count)


@pytest.mark.parametrize("rules", SAMPLED_RULES, ids=str)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_wider_arithmetic(dtype, rules, flushing, count):
    check_arithmetic(dtype, rules, "interpreter", count // 2)


@pytest.mark.parametrize("rules", JIT_RULES, ids=str)
@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_compiled_arithmetic(dtype, rules, count):
    check_arithmetic(dtype, rules, "jit", count)


def beside_midpoints(narrow):
    """In the next wider format: each number, two points on the way to the next, and their neighbours."""
    wide = narrow[np.isfinite(narrow)].astype(f"f{2 * narrow.itemsize}")
    info = np.finfo(narrow.dtype)
    unit = np.ldexp(1.0, np.maximum(np.frexp(wide)[1] - 1, info.minexp) - info.nmant)
    points = np.concatenate([wide + np.copysign(unit, wide) * part for part in (0, 0.5, 0.75)]).astype(
        wide.dtype
    )
    return np.concatenate([points, np.nextafter(points, np.inf), np.nextafter(points, -np.inf)])


@pytest.mark.parametrize("rules", HALF_RULES, ids=str)
@pytest.mark.parametrize(
    ("dtype", "code"), [(np.float16, "v_cvt_f16_f32 v10, v2"), (np.float32, "v_cvt_f32_f64 v10, v[2:3]")]
)
@BY_HAND_IN_A_SWEEP
def test_narrowing(dtype, code, rules, flushing, count):
    narrow = np.concatenate(
        [exact.edges(dtype), exact.random_floats(np.random.default_rng(1), dtype, count // 30)]
    )
    inputs = beside_midpoints(narrow)
    inputs = np.concatenate([inputs, exact.edges(inputs.dtype)])
    (got,) = lanes.run([code], [inputs], dtype, "interpreter", rules=rules)
    own_rules = rules._replace(saturates=rules.saturates and dtype == np.float16)
    exact.assert_same(got, exact.each(convert, [inputs], dtype, own_rules), [inputs])


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("target", ["gfx600", "gfx900"])
@np.errstate(all="ignore")
def test_every_f16_converts_as_numpy_does(engine, target):
    singles = beside_midpoints(accuracy.every_half())
    halves = np.resize(accuracy.every_half(), len(singles))
    snippets = ["v_cvt_f32_f16 v10, v2", "v_cvt_f16_f32 v10, v4"]
    widened, narrowed = lanes.run(snippets, [halves, singles], np.uint32, engine, target)
    exact.assert_same(widened.view(np.float32), halves.astype(np.float32), [halves])
    exact.assert_same(narrowed.astype(np.uint16).view(np.float16), singles.astype(np.float16), [singles])


@pytest.mark.parametrize("rules", ALL_RULES, ids=str)
@pytest.mark.parametrize("dtype", [np.float16, np.float32])
@BY_HAND_IN_A_SWEEP
def test_mad_rounds_twice_and_always_flushes(dtype, rules, flushing, count):
    def mad(a, b, c, dtype, rules):
        return exact.fma(exact.product(a, b, dtype, rules), 1.0, c, dtype, rules)

    inputs = exact.operands(dtype, 3, count // 2, rules.mode)
    code = lanes.instruction(f"v_mad_f{np.finfo(dtype).bits}", dtype, 3)
    (got,) = lanes.run([code], inputs, dtype, "interpreter", rules=rules)
    exact.assert_same(got, exact.each(mad, inputs, dtype, rules._replace(denormals=exact.FLUSH)), inputs)
