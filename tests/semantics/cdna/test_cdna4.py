"""gfx950's own vector instructions, apart from matrices and small floats, by the CDNA4 manual."""

import itertools
import struct

import numpy as np
import pytest
from ml_dtypes import bfloat16

import fastgcn
from tests.numerics import lanes
from tests.numerics.accuracy import REFERENCES
from tests.semantics.cdna import sums
from tests.semantics.cdna.matrices import registers
from tests.semantics.harness import Case, Round, covers, family

GFX950 = ["gfx950"]
LANE = np.arange(64)
OLD = 0x11223344


def dwords(rows, seed=0):
    return np.random.default_rng(seed).integers(2**32, size=(rows, 64))


def inputs(*rows):
    return {f"v{n}": row for n, row in enumerate(rows)}


@family(GFX950)
def test_every_truth_table(target):
    a, b, c = dwords(3)
    index = sum((row[:, None] >> np.arange(32) & 1) * weight for row, weight in [(a, 4), (b, 2), (c, 1)])
    for table in [0xCA, *range(256)]:
        result = ((table >> index & 1) << np.arange(32)).sum(1)
        code = f"v_bitop3_b32 v3, v0, v1, v2 bitop3:{table}"
        yield Case(code, [Round(inputs(a, b, c), {"v3": result})], ["v_bitop3_b32"])
    half = ~(a >> 16 & b | c) & 0xFFFF
    for high, result in enumerate([OLD & 0xFFFF0000 | half, OLD & 0xFFFF | half << 16]):
        code = f"v_bitop3_b16 v3, v0, v1, v2 bitop3:0x15 op_sel:[1,0,0,{high}]"
        yield Case(code, [Round(inputs(a, b, c, OLD), {"v3": result})], ["v_bitop3_b16"])


@family(GFX950)
def test_shifts_that_pack(target):
    a, b, count = dwords(3)
    count |= 16
    for kind, limits in [("i8", (-128, 127)), ("u8", (0, 255))]:
        low, high = (np.clip(row.astype(np.int32) >> count % 32, *limits) % 256 for row in (a, b))
        rounds = [Round(inputs(a, b, count, OLD), {"v3": OLD & 0xFFFF0000 | high << 8 | low})]
        yield Case(f"v_ashr_pk_{kind}_i32 v3, v0, v1, v2", rounds, [f"v_ashr_pk_{kind}_i32"])


@family(GFX950)
def test_lane_swaps(target):
    """A lane whose partner is off keeps its value, unless `fi` fetches or `bound_ctrl` gives 0."""
    first, second = dwords(2)
    for run, option in itertools.product((16, 32), ("", "fi:1", "bound_ctrl:1")):
        operation, is_odd, rounds = f"v_permlane{run}_swap_b32", LANE // run % 2 == 1, []
        for mask in (2**64 - 1, 0x5A3C_0FF1_96C3_E718):
            active = np.array([mask >> lane & 1 for lane in range(64)], bool)
            expected = {}
            for name, own, other, takes in [("v0", first, second, is_odd), ("v1", second, first, ~is_odd)]:
                unfetched = {"": own, "fi:1": other[LANE ^ run], "bound_ctrl:1": 0}[option]
                received = np.where(active[LANE ^ run], other[LANE ^ run], unfetched)
                expected[name] = np.where(active & takes, received, own)
            rounds.append(Round(inputs(first, second) | {"exec": mask}, expected))
        yield Case(f"{operation} v0, v1 {option}", rounds, [operation])
    yield Case("v_permlane32_swap_b32 v0, v0", [Round(inputs(first), {"v0": first[LANE ^ 32]})])


@family(GFX950)
def test_a_nan_wins_minimum3_and_maximum3(target):
    """Numbers are listed in ascending order."""
    numbers = [-np.inf, -2, -0.0, 0.0, 3, np.nan]
    picks = np.resize(list(itertools.product(range(6), repeat=3)), (256, 3))
    for name, (stem, type_) in itertools.product(
        ("minimum", "maximum"), [("v_{}3_f32", np.float32), ("v_pk_{}3_f16", np.float16)]
    ):
        chosen = np.where((picks == 5).any(1), 5, picks.min(1) if name == "minimum" else picks.max(1))
        values = np.array(numbers, type_)[np.c_[picks, chosen].T].copy().view(np.uint32).reshape(4, -1, 64)
        rounds = [Round(inputs(a, b, c), {"v3": d}) for a, b, c, d in values.swapaxes(0, 1)]
        yield Case(f"{stem.format(name)} v3, v0, v1, v2", rounds, [stem.format(name)])
    # The first NaN wins, quieted, even outside IEEE mode. A denormal is an operand, and not a result.
    for code, rows in [
        (
            "v_maximum3_f32",
            [(0x7FC00001, 0xFF800002, 0, 0x7FC00001), (0, 0xFF800002, 0, 0xFFC00002), (1, 2, 3, 3)],
        ),
        ("v_pk_minimum3_f16", [(0x00037E01, 0x0002FC02, 0x00047C03, 0x00027E01), (0, 0, 0xFC02, 0xFE02)]),
    ]:
        rounds = [Round(inputs(*sources), {"v3": result}) for *sources, result in rows]
        yield Case(f"{code} v3, v0, v1, v2", rounds, setup={"mode": 0x50})


@family(GFX950)
def test_16_bit_floats(target):
    """The packed conversion to bf16 rounds to nearest in any mode. That to f16 ignores only the f32 mode."""
    noise = dwords(2, seed=1)
    for name, type_, dropped in [("f16", np.float16, 13), ("bf16", bfloat16, 16)]:
        bits = noise & 0x83FFFFFF | 0x3C000000 if name == "f16" else noise & 0xBFFFFFFF
        ties = bits >> dropped << dropped | 1 << dropped - 1
        edges = np.resize(np.float32([np.inf, -0.0, 3.4e38, 65520, 1e-40, -3e-8, 1e-6]), (2, 64))
        rounds = []
        for pair in (bits, ties, edges.view(np.uint32)):
            with np.errstate(over="ignore"):
                rounded = pair.astype(np.uint32).view(np.float32).T.astype(type_)
            rounds.append(Round(inputs(*pair), registers(2, rounded)))
        mode = 0x3F3 if name == "f16" else 0x3FF
        yield Case(f"v_cvt_pk_{name}_f32 v2, v0, v1", rounds, [f"v_cvt_pk_{name}_f32"], {"mode": mode})

        below = bits[0].astype(np.uint32).view(np.float32).astype(type_).view(np.uint16).astype(int)
        low, high = (each.astype(np.uint16).view(type_).astype(np.float32) for each in (below, below + 1))
        remainder = LANE % 16 / 16
        value = np.float32(low + remainder * (high - low)).view(np.uint32)
        result = OLD & 0xFFFF | below + (remainder + noise[1] / 2**32 >= 1) << 16
        code = f"v_cvt_sr_{name}_f32 v2, v0, v1 op_sel:[0,0,1]"
        yield Case(code, [Round(inputs(value, noise[1], OLD), {"v2": result})], [f"v_cvt_sr_{name}_f32"])
    pair = noise[0] & 0xBFFFBFFF
    for code, result in [
        ("v_cvt_f32_bf16 v1, v0", pair % 2**16 << 16),
        ("v_cvt_f32_bf16_sdwa v1, -v0 src0_sel:WORD_1", pair & 0xFFFF0000 ^ 2**31),
        ("v_cvt_f32_bf16 v1, 2.0", 0x40000000),
        ("v_cvt_pk_bf16_f32 v1, 4.0, 0.5 clamp", 0x3F003F80),
    ]:
        yield Case(code, [Round(inputs(pair), {"v1": result})], [code.split()[0].removesuffix("_sdwa")])


@family(GFX950)
def test_16_bit_conversions_in_other_modes(target):
    up, flushing, saturating = 0x3F4, 0x3C0, 0x3F0 | 1 << 23
    for code, mode, a, b, result in [
        ("v_cvt_pk_f16_f32 v2, v0, v1", up, 0x3F800001, 0xBF801FFF, 0xBC003C01),
        ("v_cvt_scalef32_pk_f16_fp4 v2, v0, v1", up, 0x22, 0x30000000, 0),  # 2**-31 still rounds to nearest
        ("v_cvt_pk_f16_f32 v2, v0, v1", saturating, 0x7F800000, 0x7F000000, 0x7BFF7C00),
        ("v_cvt_pk_bf16_f32 v2, v0, v1", saturating, 0x7F800000, 0x7F7FFFFF, 0x7F7F7F80),
        ("v_cvt_sr_f16_f32 v2, v0, v1", saturating, 0xFF800000, 0, 0xFBFF),
        ("v_cvt_sr_bf16_f32 v2, v0, v1", saturating, 0x7F800000, 0, 0x7F7F),
        ("v_cvt_f32_bf16 v2, v0", flushing, 0x8001, 0, 0x80000000),
        ("v_cvt_f32_bf16 v2, v0", flushing, 0x7F81, 0, 0x7FC10000),
    ]:
        yield Case(code, [Round(inputs(a, b, 0), {"v2": result})], setup={"mode": mode})


@family(GFX950)
def test_bf16_dot_products(target):
    a, b, c = np.random.default_rng(0).integers(-100, 100, (3, 64, 2))
    given = registers(0, np.hstack([a, b]).astype(bfloat16)) | registers(2, np.float32(c[:, :1]))
    for code, signs in [
        ("v_dot2_f32_bf16 v2, v0, v1, v2 neg_hi:[1,0,0]", [1, -1]),
        ("v_dot2c_f32_bf16 v2, v0, v1", [1, 1]),
        ("v_dot2c_f32_bf16_e64 v2, |v0|, v1", [1, -1]),
        ("v_dot2c_f32_bf16_e64 v2, v0, -v1", [-1, 1]),
    ]:
        total = np.float32((a * b * signs).sum(1) + c[:, 0])
        yield Case(code, [Round(given, registers(2, total[:, None]))], [code.split()[0].removesuffix("_e64")])


@family(GFX950)
def test_dot_products_are_aligned_sums(target):
    """In any mode: the second has them round towards zero and flush, if they obeyed it."""
    rng = np.random.default_rng(0)
    for name, dtype in [("f16", np.float16), ("bf16", bfloat16)]:
        rounds = []
        for kind in sums.KINDS:
            a, b = sums.numbers(rng, kind, dtype, (2, 64, 2))
            c = sums.numbers(rng, kind, np.float32, (64, 1), is_addend=True)
            d = np.float32([[sums.dot("aligned", 2, *each)] for each in zip(a, b, c[:, 0], strict=True)])
            rounds.append(Round(registers(0, np.hstack([a, b])) | registers(2, c), registers(2, d)))
        yield Case(f"v_dot2_f32_{name} v2, v0, v1, v2", rounds, [f"v_dot2_f32_{name}"], jit=True)
        yield Case(f"v_dot2c_f32_{name} v2, v0, v1", rounds, [f"v_dot2c_f32_{name}"], setup={"mode": 0x30F})


@family(GFX950)
def test_a_bf16_dot_product_can_negate_c(target):
    """The products are 2**24 and its negative, and C is 1."""
    given = inputs(0xCB804B80, 0x3F803F80, 0x3F800000)
    yield Case(
        "v_dot2_f32_bf16 v2, v0, v1, v2 neg_lo:[0,0,1] neg_hi:[0,0,1]", [Round(given, {"v2": 0xBF800000})]
    )


@pytest.mark.parametrize(
    ("words", "texts"),
    [
        (
            (0xD3AC0800, 0x10023318, 0xD3AD0C00, 0x44521904),
            [
                "v_mfma_scale_f32_16x16x128_f8f6f4 v[0:3], v[4:7], v[12:17], v[20:23], v24, v25 "
                "op_sel:[1,0,0] op_sel_hi:[0,1,0] cbsz:4 blgp:2"
            ],
        ),
        (
            (0xD3AC4000, 0x18023318, 0xD3AD0000, 0x04521904),
            [
                "v_mfma_ld_scale_b32 v24, v25",
                "v_mfma_f32_16x16x128_f8f6f4 v[0:3], v[4:11], v[12:19], v[20:23]",
            ],
        ),
        ((0xD3AC4000, 0x18023318), ["v_mfma_ld_scale_b32 v24, v25"]),
    ],
)
def test_scales_and_the_product_that_asks_for_them_are_one_instruction(words, texts):
    assert list(map(str, fastgcn.disassemble(struct.pack(f"<{len(words)}I", *words), "gfx950"))) == texts


@covers("v_sin_f32", "v_cos_f32", targets=["gfx950"])
@pytest.mark.parametrize("name", ["sin", "cos"])
def test_sine_and_cosine(name):
    """The card misses OpenCL's 4 ULPs for small results, so these are the ULPs of a result from 1/2 to 1."""
    turns = np.linspace(-3, 3, 100_001, dtype=np.float32)
    (got,) = lanes.run([f"v_{name}_f32 v10, v2"], [turns], np.float32, "interpreter", "gfx950")
    assert abs(got - REFERENCES[name](turns.astype(float))).max() <= 4 * 2.0**-24
