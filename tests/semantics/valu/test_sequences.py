"""Several instructions together: MODE changed in mid-kernel, and division as compilers write it."""

import math
from fractions import Fraction

from tests.semantics.harness import Case, Round, family
from tests.semantics.state import anything
from tests.semantics.valu import samples, wavefront
from tests.semantics.valu.cases import modelled
from tests.semantics.valu.forms import Form, Written
from tests.semantics.valu.ieee import DEFAULT_MODE, F32, F64, Mode
from tests.semantics.valu.model import MODELS
from tests.semantics.valu.test_operations import MODES

MODE_FIELD = "hwreg(HW_REG_MODE, 0, 10)"
MODE_DEPENDENT = ("v_mul_f32", "v_fma_f64", "v_add_f16", "v_max_f32", "v_cvt_f32_f64", "v_cmp_lt_f32")


def rounds_in(target, opcode, model, mode, extra_inputs):
    written = Written(target, opcode, model, Form(mode=mode))
    waves = samples.waves(model)
    for wave in waves[:4]:
        yield wavefront.round_for(written, wavefront.inputs_for(written, wave, waves[-1]) | extra_inputs)


@family()
def test_mode_set_in_mid_kernel(target):
    for opcode, model in modelled(target):
        if opcode.operation in MODE_DEPENDENT:
            code = str(Written(target, opcode, model, Form()))
            for mode in MODES:
                rounds = list(rounds_in(target, opcode, model, mode, {}))
                yield Case(f"s_setreg_imm32_b32 {MODE_FIELD}, {mode.bits}\n{code}", rounds)
            # One address runs in several modes.
            rounds = [
                each
                for mode in MODES[2:5]
                for each in rounds_in(target, opcode, model, mode, {"s0": mode.bits})
            ]
            yield Case(f"s_setreg_b32 {MODE_FIELD}, s0\n{code}", rounds, jit=opcode.operation == "v_mul_f32")


@family()
def test_one_expression_in_two_modes(target):
    """Neither result may stand in for the other, nor move across the change."""
    code = """
        v_mul_f32 v0, v4, v5
        v_mul_f64 v[8:9], v[6:7], 0.5
        s_setreg_imm32_b32 hwreg(HW_REG_MODE, 4, 2), 0
        v_mul_f32 v1, v4, v5
        v_mul_f64 v[10:11], v[6:7], 0.5
        s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 6), 0x31
        v_mul_f32 v2, v4, v5
    """
    inputs = {"v4": 0x00800001, "v5": F32.bits(0.5), "v[6:7]": F64.min_normal}
    half_of_least = F64.min_normal // 2
    expected = {"v0": 0x400000, "v1": 0, "v2": 0x400001, "v[8:9]": half_of_least, "v[10:11]": half_of_least}
    yield Case(code, [Round(inputs, expected)], jit=True)


DIVISION = {
    "f32": """
        v_div_scale_f32 v2, s[0:1], v10, v10, v8
        v_rcp_f32 v3, v2
        v_div_scale_f32 v4, vcc, v8, v10, v8
        s_setreg_imm32_b32 hwreg(HW_REG_MODE, 4, 2), 3
        v_fma_f32 v5, -v2, v3, 1.0
        v_fma_f32 v3, v5, v3, v3
        v_mul_f32 v5, v4, v3
        v_fma_f32 v6, -v2, v5, v4
        v_fma_f32 v5, v6, v3, v5
        v_fma_f32 v2, -v2, v5, v4
        s_setreg_imm32_b32 hwreg(HW_REG_MODE, 4, 2), {denormals}
        v_div_fmas_f32 v2, v2, v3, v5
        v_div_fixup_f32 v8, v2, v10, v8
    """,
    "f64": """
        v_div_scale_f64 v[0:1], s[0:1], v[10:11], v[10:11], v[8:9]
        v_rcp_f64 v[2:3], v[0:1]
        v_fma_f64 v[4:5], -v[0:1], v[2:3], 1.0
        v_fma_f64 v[2:3], v[2:3], v[4:5], v[2:3]
        v_fma_f64 v[4:5], -v[0:1], v[2:3], 1.0
        v_fma_f64 v[2:3], v[2:3], v[4:5], v[2:3]
        v_div_scale_f64 v[4:5], vcc, v[8:9], v[10:11], v[8:9]
        v_mul_f64 v[6:7], v[4:5], v[2:3]
        v_fma_f64 v[0:1], -v[0:1], v[6:7], v[4:5]
        s_nop 1
        v_div_fmas_f64 v[0:1], v[0:1], v[2:3], v[6:7]
        v_div_fixup_f64 v[8:9], v[0:1], v[10:11], v[8:9]
    """,
}


def quotient(format_, mode, numerator, denominator):
    n, d = (format_.value(format_.as_input(each, mode)) for each in (numerator, denominator))
    if math.isnan(n) or math.isnan(d) or (abs(n) == abs(d) and abs(n) in (0, math.inf)):
        return format_.is_nan
    sign = (numerator ^ denominator) & format_.sign
    if d == 0 or math.isinf(n):
        return sign | format_.infinity
    return sign if n == 0 or math.isinf(d) else format_.bits(Fraction(n) / Fraction(d), mode)


@family()
def test_division_is_correctly_rounded(target):
    """fastgcn takes a short cut for the whole sequence, so each also runs with a branch inside it."""
    scratch = dict.fromkeys(["v[0:7]", "s[0:1]", "vcc"], anything)
    for T, format_, mode, (numerator, denominator) in (
        ("f32", F32, DEFAULT_MODE, ("v8", "v10")),
        ("f32", F32, Mode(denormals32=0), ("v8", "v10")),
        ("f64", F64, DEFAULT_MODE, ("v[8:9]", "v[10:11]")),
    ):
        waves = samples.waves(MODELS[f"v_mul_{T}"]) + samples.waves(MODELS[f"v_div_scale_{T}"])
        rounds = [
            Round(
                {numerator: wave[-1], denominator: wave[-2]},
                scratch
                | {
                    numerator: [
                        quotient(format_, mode, n, d) for n, d in zip(wave[-1], wave[-2], strict=True)
                    ]
                },
            )
            for wave in waves
        ]
        whole = DIVISION[T].format(denormals=mode.denormals32)
        for code in (whole, whole.replace("v_div_fixup", "s_cbranch_execz 1f\nv_div_fixup") + "1:"):
            yield Case(code, rounds, setup={"mode": mode.bits}, jit=True)
