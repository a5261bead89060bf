"""MFMA and SMFMAC. Layouts are tried with numbers whose sums are exact; rounding has cases of its own."""

from dataclasses import replace

import numpy as np
import pytest

import fastgcn
from fastgcn.isa import opcodes
from tests.semantics.cdna.matrices import OCP_TYPES, TYPES, Shape, case, registers
from tests.semantics.cdna.sums import DEFAULT_NAN
from tests.semantics.harness import CDNA, Case, Round, family, load

LANE = np.arange(64)
B_LANES = [LANE, LANE % 32, LANE % 32 + 32, (LANE + 16) % 64, *(LANE % 16 + 16 * n for n in range(4))]
SATURATING, FLUSHING, TOWARD_ZERO = 0x3F0 | 1 << 23, 0x300, 0x3FF
LARGEST = float(np.finfo(np.float32).max)


def matrix_opcodes(target):
    return {each.operation: each for each in opcodes(target) if "matrix" in each.traits}


def random_operands(shape, depth=None):
    rng = np.random.default_rng(shape[:3])

    def numbers(type_, *sizes):
        if type_[0] == "i":
            limits = np.iinfo(TYPES[type_])
            return rng.integers(limits.min, limits.max, sizes, endpoint=True)
        return (rng.integers(-100, 100, sizes) / 8).astype(TYPES[type_]).astype(float)

    blocks, size = shape.blocks, shape.size
    a, b = numbers(shape.a, blocks, size, depth or shape.depth), numbers(shape.b, blocks, size, shape.depth)
    return a, b, numbers(shape.result, blocks, size, size)


def sparse_case(opcode, shape, cbsz=0, abid=0, **keywords):
    a, b, c = random_operands(shape, shape.depth // 2)
    rng, items = np.random.default_rng(abid), shape.depth * shape.size // 128
    sets = np.sort(rng.permuted(np.tile(np.arange(4), (64, 8, 1)), axis=2)[..., :2]).reshape(64, -1, items)
    chosen = shape.operand_from(sets[:, 0 if cbsz else abid % sets.shape[1]])
    dense = np.zeros_like(b)
    np.put_along_axis(dense, np.arange(shape.depth // 2) // 2 * 4 + chosen, a, axis=2)
    indices = (sets.reshape(64, 16) << 2 * np.arange(16)).sum(1)
    return case(
        opcode, a, b, c, dense @ b.mT + c, f"cbsz:{cbsz} abid:{abid}", indices, shape=shape, **keywords
    )


def random_cases(target, operations):
    for number, operation in enumerate(operations):
        opcode = matrix_opcodes(target)[operation]
        shape = Shape.of(operation).in_ocp_formats() if target.has("cdna4") else Shape.of(operation)
        keywords = {"covers": [operation], "agprs": target.name == "gfx908" or number % 8 == 0}
        if shape.sparse:
            yield sparse_case(opcode, shape, abid=1, **keywords)
        else:
            a, b, c = random_operands(shape)
            yield case(opcode, a, b, c, a @ b.mT + c, shape=shape, **keywords)


@family(CDNA)
def test_every_shape(target):
    return random_cases(target, [name for name in matrix_opcodes(target) if not name.endswith("f8f6f4")])


@family(["gfx950"])
def test_some_wider_shapes(target):
    """Each needs a routine of its own, so the others wait for `--sweep`."""
    return random_cases(
        target, ["v_mfma_f32_32x32x16_bf16", "v_smfmac_f32_16x16x128_fp8_bf8", "v_smfmac_i32_32x32x64_i8"]
    )


def mixed_case(opcode, formats, a, b, c, d, options="", **keywords):
    cbsz, blgp = map(list(OCP_TYPES).index, formats)
    shape = Shape.of(opcode.operation)._replace(a=formats[0], b=formats[1]).in_ocp_formats()
    return case(opcode, a, b, c, d, f"{options} cbsz:{cbsz} blgp:{blgp}", shape=shape, **keywords)


def with_scales(unscaled, inputs):
    """For a case whose options start with the scales."""
    (round_,) = unscaled.rounds
    code = unscaled.code.replace("v_mfma_", "v_mfma_scale_")
    return replace(unscaled, code=code, rounds=[round_._replace(inputs=round_.inputs | inputs)])


@family(["gfx950"])
def test_chosen_formats_and_scales(target):
    """A lane's scale is that of a row's n-th 32 elements, wherever those lie."""
    rng, names = np.random.default_rng(0), list(OCP_TYPES)
    scalable = [each for each in opcodes(target) if "scalable" in each.traits]
    for number, opcode in enumerate(scalable):
        shape = Shape.of(opcode.operation)
        for formats in [("fp8", "fp4"), ("bf8", "fp6"), ("fp6", "bf6"), ("bf6", "fp8"), ("fp4", "bf8")][
            number::2
        ]:
            halves = rng.integers(-12, 13, (2, 1, shape.size, shape.depth)) / 2
            a, b = (halves[n].astype(OCP_TYPES[name]).astype(float) for n, name in enumerate(formats))
            c, bytes_ = rng.integers(-99, 99, (1, shape.size, shape.size)), rng.integers(126, 130, (64, 2, 4))
            picks = [names.index(name) % 4 for name in formats]
            scaled_a, scaled_b = (
                each * 2.0 ** (shape.operand_from(bytes_[:, n, picks[n], None]) - 127).repeat(32, 2)
                for n, each in enumerate((a, b))
            )
            options = (
                f", v64, v65 op_sel:{[n % 2 for n in (*picks, 0)]} op_sel_hi:{[n // 2 for n in (*picks, 0)]}"
            )
            scaled = mixed_case(
                opcode, formats, a, b, c, scaled_a @ scaled_b.mT + c, options, covers=[opcode.operation]
            )
            yield with_scales(scaled, registers(64, bytes_.reshape(64, 8).astype(np.uint8)))
        yield mixed_case(opcode, formats, a, b, c, a @ b.mT + c, agprs=True)
    yield Case("v_mfma_ld_scale_b32 v0, v1", [Round({}, {})], ["v_mfma_ld_scale_b32"])


@family(["gfx950"])
def test_extreme_scales(target):
    opcode, ones = matrix_opcodes(target)["v_mfma_f32_16x16x128_f8f6f4"], np.ones((1, 16, 128))
    for scales, mode, result in [
        ((254, 0), 0x3F0, 128),
        ((0, 110), 0x3F0, 2.0**-137),
        ((255, 127), 0x3F0, DEFAULT_NAN),
        ((254, 127), 0x3F0, np.inf),
        ((254, 127), SATURATING, LARGEST),
    ]:
        c, d = np.zeros((1, 16, 16)), np.full((1, 16, 16), result)
        scaled = mixed_case(opcode, ("fp8", "fp4"), ones, ones, c, d, ", v64, v65", setup={"mode": mode})
        yield with_scales(scaled, {"v64": scales[0], "v65": scales[1]})
    # LLVM 22 assembles no constant scales. These are 2.0 and 4.0.
    product = "v_mfma_f32_16x16x128_f8f6f4 v[48:51], v[0:7], v[8:11], v[16:19]  cbsz:0 blgp:4"
    unscaled = mixed_case(opcode, ("fp8", "fp4"), ones, ones, c, c + 1024)
    assert product in unscaled.code
    words = ".long 0xd3ac0000, 0x0001ecf4, 0xd3ad0830, 0x84421100"
    yield replace(unscaled, code=unscaled.code.replace(product, words))


@family(["gfx942"])
def test_broadcasts(target):
    for operation in ("f32_32x32x1_2b_f32", "f32_16x16x4_4b_f16", "i32_4x4x4_16b_i8"):
        opcode, shape = matrix_opcodes(target)[f"v_mfma_{operation}"], Shape.of(f"v_mfma_{operation}")
        a, b, c = random_operands(shape)
        for blgp, b_lanes in enumerate(B_LANES):
            cbsz = blgp % shape.blocks.bit_length()
            abid = (3 * blgp + 2) % 2**cbsz
            seen_a = a[abid :: 2**cbsz].repeat(2**cbsz, axis=0)
            seen_b = shape.operand_from(shape.operand_items(b)[b_lanes])
            yield case(opcode, a, b, c, seen_a @ seen_b.mT + c, f"cbsz:{cbsz} abid:{abid} blgp:{blgp}")
    for operation, obeys in [("f32_16x16x4_f32", True), ("f32_16x16x16_f16", False)]:  # these have one block
        opcode, shape = matrix_opcodes(target)[f"v_mfma_{operation}"], Shape.of(f"v_mfma_{operation}")
        a, b, c = random_operands(shape)
        seen_b = shape.operand_from(shape.operand_items(b)[B_LANES[3]]) if obeys else b
        yield case(opcode, a, b, c, a @ seen_b.mT + c, "blgp:3" if obeys else "cbsz:1 abid:1 blgp:3")


@family(["gfx942"])
def test_other_meanings_of_the_broadcast_fields(target):
    known = matrix_opcodes(target)
    for cbsz, abid in [(0, 0), (0, 2), (0, 3), (1, 3)]:
        yield sparse_case(
            known["v_smfmac_f32_32x32x16_f16"], Shape.of("v_smfmac_f32_32x32x16_f16"), cbsz, abid
        )
    a, b, c = random_operands(Shape.of("v_mfma_f64_16x16x4_f64"))
    for bits, result in [("1,0,0", c - a @ b.mT), ("0,1,1", -c - a @ b.mT), ("1,1,0", c + a @ b.mT)]:
        yield case(known["v_mfma_f64_16x16x4_f64"], a, b, c, result, f"neg:[{bits}]")


@family(["gfx90a"])
def test_a_constant_is_every_element_of_c(target):
    for operation, constant in [("f32_32x32x8_f16", 0.5), ("f64_16x16x4_f64", -4.0), ("i32_16x16x16i8", -3)]:
        opcode = matrix_opcodes(target)[f"v_mfma_{operation}"]
        a, b, c = random_operands(Shape.of(opcode.operation))
        yield case(opcode, a, b, c, a @ b.mT + constant, constant=str(constant), jit=True)


def dot(target, operation, a, b, c, d, mode=0x3F0):
    """Every element is the same sum. Factors that are not given are zero."""
    opcode = matrix_opcodes(target)[f"v_mfma_{operation}"]
    shape = Shape.of(opcode.operation).in_ocp_formats() if target.has("cdna4") else Shape.of(opcode.operation)
    square = shape.blocks, shape.size, shape.size
    a, b = (np.tile(np.pad(each, (0, shape.depth - len(each))), (*square[:2], 1)) for each in (a, b))
    agprs = target.name == "gfx908"
    return case(
        opcode, a, b, np.full(square, c), np.full(square, d), agprs=agprs, shape=shape, setup={"mode": mode}
    )


@family(CDNA)
def test_order_and_rounding(target):
    """Above 2**24, f32 has only even numbers, and a tie goes to a multiple of 4."""
    big, is_cdna3 = 2.0**24, target.has("cdna3")
    yield dot(target, "f32_16x16x4_f32", [1, 1, 1, 1], [1, 1, 1, 1], big, big)
    yield dot(target, "f32_16x16x4_f32", [big, 1, -big, 5], [1, 1, 1, 1], 0, 5)
    yield dot(target, "f32_16x16x4_f32", [4097], [4097], -big, 8193)  # the product is not rounded
    yield dot(target, "f32_16x16x4_f32", [3], [1], big, big + 4, TOWARD_ZERO)
    for type_ in ["f16"] + ["bf16"] * target.has("cdna2"):
        operation = f"f32_16x16x16_{type_}"
        yield dot(target, operation, [1] * 4, [1] * 4, big, big + 4)
        # In groups of four these ones are apart, and in groups of eight together.
        yield dot(target, operation, [1, 0, 0, 0, 1], [1] * 5, big, big + 2 if is_cdna3 else big)
        yield dot(target, operation, [1, *[0] * 7, 1], [1] * 9, big, big)
        if not is_cdna3:
            yield dot(target, operation, [4096, 0, 1, 1], [4096, 0, 1, 1], 0, big + 2)
        # The last product is kept whole, rounded away in its pair, or cut to 24 bits below the largest.
        kept = {"gfx908": 3 * 2.0**-25, "gfx90a": 2.0**-23}.get(target.name, 2.0**-24)
        yield dot(target, operation, [1, 0, -1, 3 * 2.0**-12], [1, 0, 1, 2.0**-13], 0, kept)
        yield dot(target, operation, [np.inf, 1], [0, 1], 0, DEFAULT_NAN)
        yield dot(target, operation, [-np.inf, 1], [2, 1], 0, -np.inf)


@family(CDNA)
def test_denormals(target):
    """Only gfx90a flushes them in the 16-bit formats, and only f32 obeys the mode."""
    kept, tiny = target.name != "gfx90a", 2.0**-130
    yield dot(target, "f32_16x16x16_f16", [2.0**-20], [1024], 0, kept * 2.0**-10, FLUSHING)
    yield dot(target, "f32_16x16x16_f16", [0], [0], tiny, kept * tiny)
    bf16 = "f32_16x16x16_bf16" if target.has("cdna2") else "f32_16x16x8bf16"
    yield dot(target, bf16, [tiny], [1024], 0, kept * tiny * 1024)
    yield dot(target, bf16, [2.0**-65], [2.0**-65], 0, kept * tiny)
    yield dot(target, "f32_16x16x4_f32", [tiny], [1024], 0, tiny * 1024)
    yield dot(target, "f32_16x16x4_f32", [tiny], [1024], 0, 0, FLUSHING)
    yield dot(
        target, "f32_16x16x4_f32", [2.0**-65], [2.0**-65], 0, (target.name == "gfx942") * tiny, FLUSHING
    )
    if target.has("cdna2"):
        yield dot(target, "f64_16x16x4_f64", [5e-324], [3], 0, 15e-324, FLUSHING)


@family(["gfx942"])
def test_truncation_and_saturation(target):
    yield dot(target, "f32_16x16x8_xf32", [2047.9], [-1.0009], 0, -2047)
    for mode, overflowed, wrapped in [(0x3F0, np.inf, 4 - 2**31), (SATURATING, LARGEST, 2**31 - 1)]:
        yield dot(target, "f32_16x16x4_f32", [1e30], [-1e30], 0, -overflowed, mode)
        yield dot(target, "f32_16x16x4_f32", [np.inf], [1], 0, overflowed, mode)
        yield dot(target, "i32_16x16x32_i8", [2], [3], 2**31 - 2, wrapped, mode)
    yield dot(target, "i32_16x16x32_i8", [-128] * 32, [-128] * 32, 1, 2**19 + 1)
    # The first group of eight is invalid, and the second goes on from 0.
    yield dot(target, "f32_16x16x16_bf16", [np.inf, *[0] * 7, 5], [0, *[1] * 8], 1, 5, SATURATING)
    yield dot(target, "f32_16x16x16_bf16", [-(2.0**-100)], [2.0**-60], 0, 0)  # an underflow loses its sign


@family(["gfx950"])
def test_f32_and_f64_products_on_gfx950(target):
    yield dot(target, "f32_16x16x4_f32", [1e30], [-1e30], 0, -np.inf, SATURATING)
    yield dot(target, "f32_16x16x4_f32", [0], [0], 2.0**-130, 0, FLUSHING)
    opcode = matrix_opcodes(target)["v_mfma_f64_16x16x4_f64"]
    a, b, c = random_operands(Shape.of(opcode.operation))
    for cbsz, result in [(1, abs(a) @ b.mT + c), (2, a @ abs(b).mT + c), (4, a @ b.mT + abs(c))]:
        yield case(opcode, a, b, c, result, f"cbsz:{cbsz}")


@family(["gfx950"])
def test_sums_of_bytes(target):
    """Among eight products of fp8, 13 bits below the largest count. Those of i8 saturate by sixteens."""
    small, operation = 2.0**-6, "f32_16x16x32_fp8_fp8"
    yield dot(target, operation, [64, -64, small, small], [1, 1, 0.5, 0.25], 0, small / 2)
    yield dot(target, operation, [64, -64, *[0] * 6, small], [*[1] * 8, 0.25], 0, small / 4)
    yield dot(target, "i32_16x16x32_i8", [1] * 16 + [-2], [1] * 17, 2**31 - 9, 2**31 - 3, SATURATING)


@pytest.mark.parametrize("fields", ["cbsz:2", "cbsz:1 abid:2"])
def test_a_block_that_is_not_there_is_an_error(fields):
    kernel = load(f"v_mfma_f32_32x32x1_2b_f32 a[0:31], v0, v1, 0 {fields}\ns_endpgm", "gfx942")
    with pytest.raises(fastgcn.UnsupportedInstruction, match="it has 2"):
        kernel[1, 64]()


@pytest.mark.parametrize(
    ("word", "message"), [(0xD3AD0500, "must be 0 to 4"), (0xD3AD0800, "no v_mfma_ld_scale_b32 comes")]
)
def test_a_reserved_format_or_a_missing_scale_is_an_error(word, message):
    kernel = fastgcn.load(np.uint32([word, 0x04521904, 0xBF810000]).tobytes(), "gfx950")["main"]
    with pytest.raises(fastgcn.UnsupportedInstruction, match=message):
        kernel[1, 64]()


@pytest.mark.parametrize("scales", [(0xD3AC0100, 0x00023318), (0xD3AC0000, 0x20023318)])
def test_a_scaled_product_with_negation_is_an_error(scales):
    code = np.uint32([*scales, 0xD3AD0800, 0x04521904, 0xBF810000]).tobytes()
    kernel = fastgcn.load(code, "gfx950")["main"]
    with pytest.raises(fastgcn.UnsupportedInstruction, match="neg_lo and neg_hi must be 0"):
        kernel[1, 64]()
