"""Division and square roots, as LLVM compiles them, are correctly rounded."""

from fractions import Fraction

import numpy as np
import pytest

import fastgcn
from fastgcn.loaders import tools
from tests.numerics import exact, lanes
from tests.numerics.exact import Rules
from tests.sampling import swept_if
from tests.semantics.harness import ENGINES, TARGETS

KERNEL = """
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @divide(ptr addrspace(1) %numerators, ptr addrspace(1) %denominators) #0 {{
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  %first = mul i32 %group, 64
  %index = add i32 %first, %item
  %n.at = getelementptr {type}, ptr addrspace(1) %numerators, i32 %index
  %d.at = getelementptr {type}, ptr addrspace(1) %denominators, i32 %index
  %n = load {type}, ptr addrspace(1) %n.at
  %d = load {type}, ptr addrspace(1) %d.at
  %quotient = fdiv {type} %n, %d
  %root = call {type} @llvm.sqrt.f{size}({type} %d)
  store {type} %quotient, ptr addrspace(1) %n.at
  store {type} %root, ptr addrspace(1) %d.at
  ret void
}}

declare i32 @llvm.amdgcn.workgroup.id.x()
declare i32 @llvm.amdgcn.workitem.id.x()
declare {type} @llvm.sqrt.f{size}({type})
attributes #0 = {{ "denormal-fp-math-f32"="{denormals},{denormals}" }}
"""
FORMATS = [(np.float32, exact.KEEP), (np.float32, exact.FLUSH), (np.float64, exact.KEEP)]


def quotients_next_to_ties(precision):
    """Whole numbers whose quotient differs by little from one with a bit more than that, which is set."""
    modulus = 2 << precision
    for distance in range(1, 200, 2):
        for d in (2**precision - distance, 2 ** (precision - 1) + distance, 3 << precision - 2 | distance):
            for excess in (-3, -1, 1, 3):
                tie = excess * pow(d, -1, modulus) % modulus
                yield (tie * d - excess) // modulus, d


@np.errstate(all="ignore")
def pairs(dtype, count):
    """Edges, random bits, and quotients close to a tie, to underflow and to overflow."""
    rng, info, edges = np.random.default_rng(count), np.finfo(dtype), exact.edges(dtype)
    numerators = [np.repeat(edges, len(edges)), exact.random_floats(rng, dtype, count)]
    denominators = [np.tile(edges, len(edges)), exact.random_floats(rng, dtype, count)]
    for operands, near_ties in zip(
        (numerators, denominators), dtype([*quotients_next_to_ties(info.nmant + 1)]).T, strict=True
    ):
        operands.append(near_ties)
    odd = 2 * (rng.integers(0, 1 << info.nmant, count) >> rng.integers(0, info.nmant, count)) + 1
    for significand, exponent in (
        (odd, info.minexp - info.nmant - 1),
        (1, info.minexp),
        (1, info.maxexp),
        (odd, rng.integers(info.minexp, info.maxexp - info.nmant, count)),
    ):
        denominator = exact.random_floats(rng, dtype, count)
        fraction, power = np.frexp(denominator.astype(np.float64))
        numerator = np.ldexp(fraction * significand, power + exponent).astype(dtype)
        nudge = rng.integers(0, 3, count).astype(exact.bits(numerator).dtype)
        numerators.append((exact.bits(numerator) + nudge - 1).view(dtype))
        denominators.append(denominator)
    whole_wavefronts = sum(map(len, numerators)) // 64 * 64
    return np.concatenate(numerators)[:whole_wavefronts], np.concatenate(denominators)[:whole_wavefronts]


@np.errstate(all="ignore")
def quotients(numerators, denominators, denormals):
    if denormals == exact.KEEP:
        return numerators / denominators
    # Scaling up shows how a quotient would round with an unbounded exponent.
    wide = exact.flushed(numerators).astype(np.float64) / exact.flushed(denominators)
    tiny = np.abs((wide * 4).astype(np.float32)) < 4 * np.finfo(np.float32).smallest_normal
    return np.where(tiny, np.copysign(0, wide), wide).astype(np.float32)


def compiled(folder, target, dtype=np.float64, denormals=exact.KEEP):
    if not any(tools.clangs(needs_headers=False)):
        pytest.skip("compiling needs clang or ziglang")
    size, source = np.finfo(dtype).bits, folder / "divide.ll"
    mode = "ieee" if denormals == exact.KEEP else "preserve-sign"
    source.write_text(KERNEL.format(type={32: "float", 64: "double"}[size], size=size, denormals=mode))
    return fastgcn.load(source, target)["divide"]


@pytest.fixture
def count(request):
    return 2_000_000 if request.config.getoption("--sweep") else 10_000


@pytest.mark.parametrize("target", [*TARGETS, swept_if(True, "gfx950")])
@pytest.mark.parametrize(("dtype", "denormals"), FORMATS)
def test_compiled_division_and_root(dtype, denormals, target, count, tmp_path):
    kernel = compiled(tmp_path, target, dtype, denormals)
    n, d = pairs(dtype, count)
    with np.errstate(invalid="ignore"):
        roots = np.sqrt(d if denormals == exact.KEEP else exact.flushed(d))
    for engine in ENGINES:
        quotient, root = n.copy(), d.copy()
        kernel[len(n) // 64, 64](quotient, root, engine=engine)
        exact.assert_same(quotient, quotients(n, d, denormals), [n, d], f"division, {engine}")
        exact.assert_same(root, roots, [d], f"root, {engine}")


@pytest.mark.parametrize("target", ["gfx600", "gfx900"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_checked_division(dtype, target, count, tmp_path):
    n, d = pairs(dtype, count // 10)
    quotient = n.copy()
    compiled(tmp_path, target, dtype)[len(n) // 64, 64](quotient, d.copy(), check="all")
    exact.assert_same(quotient, quotients(n, d, exact.KEEP), [n, d])


def roots_next_to_ties():
    """Doubles that differ by little from the square of a number with 54 bits, of which the last is set."""
    for excess in range(-4095, 4096, 8):
        root = 1
        for bit in range(3, 56):
            root += ((root * root - excess) >> bit & 1) << bit - 1
        for tie in (2**53 + root % 2**53, 2**53 + -root % 2**53):
            if float(square := tie * tie - excess) == square:
                yield float(square)


@pytest.mark.parametrize("target", ["gfx900", "gfx950"])
@pytest.mark.parametrize("options", [{"engine": "interpreter"}, {"engine": "jit"}, {"check": "bounds"}])
def test_roots_next_to_ties(options, target, tmp_path):
    x = np.ldexp(np.resize([*roots_next_to_ties()], 1536), [[-1100], [-872], [-106], [916]]).ravel()
    root = x.copy()
    kernel = compiled(tmp_path, target)
    kernel[len(x) // 64, 64](x.copy(), root, **options)
    exact.assert_same(root, np.sqrt(x), [x], "root")
    if options.get("engine") == "jit":
        assert "look_up(" not in kernel.python()  # gfx950's estimates have gone with their sequences


def sequence(dtype, denormals, before_fixup):
    size = np.finfo(dtype).bits
    out, n, d, _ = lanes.registers(dtype)
    sd, sn, r, e, q = (f"v[{first}:{first + size // 32 - 1}]" for first in range(12, 22, 2))
    refine_inverse = f"v_fma_f{size} {e}, -{sd}, {r}, 1.0\nv_fma_f{size} {r}, {e}, {r}, {r}"
    residue = f"v_fma_f{size} {e}, -{sd}, {q}, {sn}"
    refine_quotient = f"v_fma_f32 {q}, {e}, {r}, {q}\n{residue}"
    return f"""
        v_div_scale_f{size} {sd}, s[8:9], {d}, {d}, {n}
        v_div_scale_f{size} {sn}, vcc, {n}, {d}, {n}
        v_rcp_f{size} {r}, {sd}
        s_setreg_imm32_b32 hwreg(HW_REG_MODE, 4, 2), 3
        {refine_inverse}
        {refine_inverse if size == 64 else ""}
        v_mul_f{size} {q}, {sn}, {r}
        {residue}
        {refine_quotient if size == 32 else ""}
        s_setreg_imm32_b32 hwreg(HW_REG_MODE, 4, 2), {denormals}
        v_div_fmas_f{size} {q}, {e}, {r}, {q}
        {before_fixup}
        v_div_fixup_f{size} {out}, {q}, {d}, {n}
    """


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("dtype", "denormals", "target"),
    [(*each, target) for target in ("gfx900", "gfx950") for each in FORMATS],
)
def test_sequence_whole_and_step_by_step(dtype, denormals, target, engine, count):
    """A branch keeps the sequence from being replaced with one division."""
    n, d = pairs(dtype, 3 * count // 2)
    snippets = [sequence(dtype, denormals, between) for between in ("s_cbranch_execz 0", "")]
    stepwise, whole = lanes.run(snippets, [n, d], dtype, engine, target, Rules(denormals=denormals))
    exact.assert_same(whole, quotients(n, d, denormals), [n, d])
    exact.assert_same(exact.bits(stepwise), exact.bits(whole), [n, d])


@pytest.mark.parametrize("rounding", exact.ROUNDINGS)
@pytest.mark.parametrize(("dtype", "power"), [(np.float32, 64), (np.float64, 128)])
def test_scaled_fma_rounds_once(dtype, power, rounding):
    def reference(a, b, c, dtype, rules):
        return exact.fma(a, b, c, dtype, rules, Fraction(2) ** (power if abs(c) >= 2 else -power))

    info, rng, rules = np.finfo(dtype), np.random.default_rng(power), Rules(rounding)
    # Sums that the first rounding would move onto a tie between two denormals.
    ties = np.ldexp(2.0 * rng.integers(-999, 999, 500) + 1, info.minexp - info.nmant - 1 + power)
    traps = [rng.uniform(-1, 1, 500) * info.eps, ties, ties]
    inputs = [
        np.concatenate([a, b.astype(dtype)])
        for a, b in zip(exact.operands(dtype, 3, 900, 5), traps, strict=True)
    ]
    code = "s_mov_b64 vcc, -1\n" + lanes.instruction(f"v_div_fmas_f{info.bits}", dtype, 3)
    (got,) = lanes.run([code], inputs, dtype, "interpreter", rules=rules)
    exact.assert_same(got, exact.each(reference, inputs, dtype, rules), inputs)
