"""VOP3P: packed pairs, mixed precision and dot products."""

from tests.semantics.valu.ieee import F16, F32, NEAREST, product, total
from tests.semantics.valu.model import arithmetic, integer  # noqa: F401  (they define the elements' models)
from tests.semantics.valu.model.lane import MODELS, define, derive, fields, flushes, obeys_mode, signed
from tests.semantics.valu.samples import random_float

for element in (
    *("mad_i16", "mad_u16", "mul_lo_u16", "add_i16", "sub_i16", "add_u16", "sub_u16"),
    *("lshlrev_b16", "lshrrev_b16", "ashrrev_i16", "max_i16", "min_i16", "max_u16", "min_u16"),
    *("fma_f16", "add_f16", "mul_f16", "min_f16", "max_f16"),
):
    derive(f"v_pk_{element}", f"v_{element}", packed=True, op_sel=False)


def _mixed(stem, modes):
    function = MODELS[f"v_{stem}_f32"].function

    def narrowed(c, *sources):
        """The manuals do not say whether the result is rounded to f32 on the way."""
        exact = function(c, *sources)
        return [exact, F32.rounded(exact, c.mode)]

    derive(f"v_{stem}_mix_f32", f"v_{stem}_f32", mix=True, modes=modes)
    derive(f"v_{stem}_mixlo_f16", f"v_{stem}_mix_f32", result="f16", function=narrowed, preserves=True)
    derive(f"v_{stem}_mixhi_f16", f"v_{stem}_mixlo_f16", high=True)


_mixed("mad", flushes)
_mixed("fma", obeys_mode)


def _integer_dot(kind, width):
    def elements(bits):
        return [signed(each, width) if kind == "i" else each for each in fields(bits, width, 32 // width)]

    def dot(c, a, b, addend):
        return sum(x * y for x, y in zip(elements(a), elements(b), strict=True)) + addend

    define(f"v_dot{32 // width}_{kind}32_{kind}{width}", f"{kind}32 = u32 u32 {kind}32", dot, saturates=True)


for element_width in (4, 8, 16):
    _integer_dot("i", element_width)
    _integer_dot("u", element_width)


def _float_dot(c, a, b, addend):
    """No source gives the order of the additions, so this allows each, and a single rounding."""

    def add(x, y):
        return total(x, y, c.mode.round32)

    halves = ([F16.value(F16.as_input(each, c.mode)) for each in fields(bits, 16, 2)] for bits in (a, b))
    low, high = map(product, *halves)
    orders = [(addend, low, high), (addend, high, low), (low, high, addend)]
    nans = [each for each in (low, high, addend) if each != each]
    sums = [add(F32.rounded(add(x, y), c.mode), z) for x, y, z in orders]
    return [add(add(low, high), addend), *sums, *nans]


def _pairs_of_halves(random):
    def pair():
        return random_float(random, F16) << 16 | random_float(random, F16)

    return [(pair(), pair(), random_float(random, F32)) for _ in range(256)]


def _dot_modes(c):
    """It rounds to nearest and flushes f32 in any mode. Whether it flushes f16 too depends on the target."""
    return [
        c.mode._replace(round32=NEAREST, denormals32=0, denormals64=each) for each in (0, c.mode.denormals64)
    ]


define(
    "v_dot2_f32_f16",
    "f32 = u32 u32 f32",
    _float_dot,
    modes=_dot_modes,
    rows=_pairs_of_halves,
)

for dot in ("2_f32_f16", "2_i32_i16", "4_i32_i8", "8_i32_i4"):
    derive(f"v_dot{dot[0]}c{dot[1:]}", f"v_dot{dot}", accumulates=True)
