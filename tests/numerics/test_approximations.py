"""The approximate instructions stay within the error that AMD documents."""

import numpy as np
import pytest

from tests.numerics import accuracy, exact, lanes
from tests.sampling import swept_if
from tests.semantics.harness import ENGINES


def over(limit, errors):
    return {name: found for name, found in errors.items() if found[0] > limit}


def singles(sweep):
    """A spread over all bits, and a denser one around 1, where the polynomials do all the work."""
    thinning = 1 if sweep else 61
    spread = np.arange(0, 1 << 32, 499 * thinning).astype(np.uint32).view(np.float32)
    near_one = np.arange(0x3E000000, 0x40800000, 7 * thinning, dtype=np.uint32).view(np.float32)
    ends = np.array([-150, -126.00001, -126, -125.99999, 127, 127.99999, 128, 0.25, 0.75], np.float32)
    return np.concatenate([spread, near_one, -near_one, ends, exact.edges(np.float32)])


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("denormals", [exact.KEEP, exact.FLUSH])
def test_f32_is_within_one_ulp(request, engine, denormals):
    inputs = singles(request.config.getoption("--sweep"))
    assert not over(1.0, accuracy.largest_errors(inputs, engine, exact.Rules(denormals=denormals)))


@pytest.mark.parametrize("engine", ENGINES)
def test_every_f16_is_within_the_documented_error(engine):
    assert not over(0.51, accuracy.largest_errors(accuracy.every_half(), engine))


@pytest.mark.parametrize("denormals", [exact.KEEP, swept_if(True, exact.FLUSH)])
def test_gfx950_is_within_the_documented_errors(request, denormals):
    """AMD gives no bound for the card's f32 sine and cosine."""
    inputs, rules = singles(request.config.getoption("--sweep")), exact.Rules(denormals=denormals)
    errors = accuracy.largest_errors(inputs, "interpreter", rules, "gfx950")
    assert over(1.0, errors).keys() <= {"sin", "cos"}
    assert np.isfinite([errors[name][0] for name in ("sin", "cos")]).all()  # the zeros and NaNs are right
    assert not over(0.51, accuracy.largest_errors(accuracy.every_half(), "interpreter", target="gfx950"))


def test_gfx950_has_the_same_bits_in_both_engines_and_for_uniform_operands():
    inputs = np.repeat(singles(sweep=False)[::400], 64)
    varying = [f"v_{name}_f32 v10, v2" for name in accuracy.REFERENCES]
    uniform = [f"v_readfirstlane_b32 s8, v2\nv_{name}_f32 v10, s8" for name in accuracy.REFERENCES]
    expected = lanes.run(varying, [inputs], np.uint32, "interpreter", "gfx950").tolist()
    assert lanes.run(uniform, [inputs], np.uint32, "interpreter", "gfx950").tolist() == expected
    assert lanes.run(varying + uniform, [inputs], np.uint32, "jit", "gfx950").tolist() == 2 * expected


def test_gfx950_saturates_poles_and_keeps_signalling_nans_outside_ieee_mode():
    code = "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 9, 1), 0\nv_rcp_f16 v10, v2\nv_rcp_f32 v11, v4"
    halves, words = np.uint16([0, 0x8000, 0x7C01]), np.uint32([0, 0x80000000, 0x7F800123])
    (got,) = lanes.run(
        [code], [halves, words], np.uint64, "interpreter", "gfx950", exact.Rules(saturates=True)
    )
    assert got.tolist() == [0x7F800000_00007BFF, 0xFF800000_0000FBFF, 0x7F800123_00007C01]


def test_f64_is_about_as_coarse_as_hardware_may_be():
    errors = accuracy.largest_double_errors(2000, "interpreter")
    assert not over(2**29, errors)
    assert len(over(2**28, errors)) == len(errors)


@pytest.mark.parametrize("engine", ENGINES)
def test_gfx950s_f64_has_about_the_precision_of_an_f32(engine):
    errors = accuracy.largest_double_errors(2000, engine, "gfx950")
    assert not over(2**29, errors)
    assert len(over(2**26, errors)) == len(errors)


def test_a_missing_newton_step_shows():
    x = np.random.default_rng(0).uniform(1, 2, 256)
    estimate = "v_rcp_f64 v[10:11], v[2:3]"
    step = "\nv_fma_f64 v[12:13], -v[2:3], v[10:11], 1.0\nv_fma_f64 v[10:11], v[12:13], v[10:11], v[10:11]"
    one, two = lanes.run([estimate + step, estimate + 2 * step], [x], np.float64, "interpreter")
    assert abs(one - 1 / x).max() > 2.0**-50
    assert two.tolist() == (1 / x).tolist()


@pytest.mark.parametrize("rounding", [exact.UP, exact.DOWN, exact.TOWARD_ZERO])
@pytest.mark.parametrize("target", ["gfx900", "gfx950"])
def test_rounding_mode_changes_nothing(rounding, target):
    inputs = singles(sweep=False)[::16]
    snippets = [f"v_{name}_f{size} v10, v2" for name in accuracy.REFERENCES for size in (16, 32)]
    nearest = lanes.run(snippets, [inputs], np.uint32, "interpreter", target)
    directed = lanes.run(snippets, [inputs], np.uint32, "interpreter", target, exact.Rules(rounding))
    assert [code for code, a, b in zip(snippets, nearest, directed, strict=True) if (a != b).any()] == []


@pytest.mark.parametrize("target", ["gfx900", "gfx950"])
def test_powers_of_two_are_exact(target):
    exponents = np.arange(-126, 128, dtype=np.float32)
    powers = np.ldexp(np.float32(1), exponents.astype(int))
    snippets = ["v_exp_f32 v10, v2", "v_log_f32 v10, v4", "v_rsq_f32 v10, v4"]
    exp, log, rsq = lanes.run(snippets, [exponents, powers], np.float32, "interpreter", target)
    exact.assert_same(exp, powers, [exponents])
    exact.assert_same(log, exponents, [powers])
    exact.assert_same(rsq[::2], 1 / np.sqrt(powers[::2]), [powers[::2]])
