"""CDNA's vector instructions that the lane models of `valu/` do not describe. NumPy and ml_dtypes do."""

import itertools

import numpy as np

from tests.semantics.cdna.matrices import registers
from tests.semantics.harness import CDNA, Case, Round, family
from tests.semantics.targets import present

LANE = np.arange(64)


def bits(values):
    return np.asarray(values, np.float32).view(np.uint32)


def whole_numbers(*shape):
    return np.random.default_rng(0).integers(-40, 40, shape) | 1


@family(CDNA)
def test_accumulation_registers(target):
    code = """
        v_accvgpr_write_b32 a1, v1
        v_accvgpr_write_b32 a255, 7
        v_mov_b32 v1, 0
        s_mov_b64 exec, 5
        v_accvgpr_write_b32 a1, -2
        s_mov_b64 exec, -1
        v_accvgpr_read_b32 v2, a1
        v_accvgpr_read_b32 v3, a255
    """
    expected = {"v1": 0, "v2": [-2, 1, -2, *range(3, 64)], "v3": 7}
    yield Case(code, [Round({"v1": LANE}, expected)], ["v_accvgpr_read_b32", "v_accvgpr_write_b32"])
    for operation in present(["v_accvgpr_mov_b32"], target):
        code = f"v_accvgpr_write_b32 a1, v1\n{operation} a2, a1\nv_accvgpr_read_b32 v3, a2"
        yield Case(code, [Round({"v1": LANE}, {"v3": LANE})], [operation])


@family(CDNA)
def test_packed_f16_accumulation(target):
    a, b, c = whole_numbers(3, 64, 2).astype(np.float16)
    inputs = registers(1, a) | registers(2, b) | registers(3, c)
    yield Case("v_pk_fmac_f16 v3, v1, v2", [Round(inputs, registers(3, a * b + c))], ["v_pk_fmac_f16"])


@family(CDNA, always_all=True)
def test_only_gfx90a_flushes_the_factors_of_a_dot_product(target):
    factors = np.tile(np.float16([2**-24, 2, 4, 2**-20]), (64, 1))
    total = 0 if target.name == "gfx90a" else int(bits(2**-22 + 2**-19))
    for code in ("v_dot2_f32_f16 v2, v0, v1, v2", "v_dot2c_f32_f16 v2, v0, v1"):
        yield Case(code, [Round(registers(0, factors) | {"v2": 0}, {"v2": total})])


@family(CDNA[1:])
def test_packed_f32(target):
    sources = whole_numbers(3, 64, 2).astype(np.float32)
    inputs = registers(0, np.hstack(sources))
    functions = {"add": np.add, "mul": np.multiply, "fma": lambda a, b, c: a * b + c}
    for (name, function), seed in itertools.product(functions.items(), range(6)):
        count = 3 if name == "fma" else 2
        fields = dict(
            zip(
                ["op_sel", "op_sel_hi", "neg_lo", "neg_hi"],
                np.random.default_rng(seed).integers(2, size=(4, count)),
                strict=True,
            )
        )
        halves = [
            function(*(sources[n, :, fields[pick][n]] * (1, -1)[fields[neg][n]] for n in range(count)))
            for pick, neg in [("op_sel", "neg_lo"), ("op_sel_hi", "neg_hi")]
        ]
        operands = ", ".join(f"v[{2 * n}:{2 * n + 1}]" for n in range(count))
        options = " ".join(f"{field}:{values.tolist()}" for field, values in fields.items())
        rounds = [Round(inputs, registers(0, np.stack(halves, 1)))]
        yield Case(f"v_pk_{name}_f32 v[0:1], {operands} {options}", rounds, [f"v_pk_{name}_f32"])
    scalars = {"s2": int(bits(3)), "s3": int(bits(5))}
    expected = registers(6, sources[0] * np.float32([3, 5]) + 2)
    yield Case(
        "v_pk_fma_f32 v[6:7], v[0:1], s[2:3], 2.0 op_sel_hi:[1,1,0]", [Round(inputs | scalars, expected)]
    )


@family(CDNA[1:])
def test_wide_moves(target):
    inputs = {f"v{n}": LANE + 100 * n for n in range(4)}
    for low, high in itertools.product((0, 1), repeat=2):
        expected = {"v0": LANE + 100 * low, "v1": LANE + 200 + 100 * high}
        code = f"v_pk_mov_b32 v[0:1], v[0:1], v[2:3] op_sel:[{low},{high}]"
        yield Case(code, [Round(inputs, expected)], ["v_pk_mov_b32"])
    yield Case(
        "v_pk_mov_b32 v[0:1], s[2:3], s[2:3] op_sel:[0,1]", [Round({"s2": 2, "s3": 3}, {"v0": 2, "v1": 3})]
    )
    doubles = (LANE + 0.1)[:, None]
    for operation in present(["v_mov_b64", "v_floor_f64"], target):
        seen = doubles[LANE // 16 * 16 + 5]
        expected = registers(0, np.floor(seen) if "floor" in operation else seen)
        code = f"{operation}_dpp v[0:1], v[0:1] row_newbcast:5 row_mask:0xf bank_mask:0xf"
        yield Case(code, [Round(registers(0, doubles), expected)], jit=True)


@family(["gfx942"])
def test_packing_quiets_nans_in_ieee_mode(target):
    for mode, low, result in [
        (0x3F0, 0x7C02, 0xFF007E02),
        (0x3F0, 0x7C00, 0xFF007C00),
        (0x1F0, 0x7C02, 0xFD007C02),
    ]:
        rounds = [Round({"v0": low, "v1": 0xFD00}, {"v2": result})]
        yield Case("v_pack_b32_f16 v2, v0, v1", rounds, setup={"mode": mode})
