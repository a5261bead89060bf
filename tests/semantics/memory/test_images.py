"""Each image instruction. `tests/images` has the formats and samplers, through OpenCL."""

import re

import numpy as np
import pytest

import fastgcn
from fastgcn.isa import Format, opcodes, target_named
from fastgcn.semantics.lift import why_unsupported
from tests.images import model
from tests.sampling import swept_if
from tests.semantics.harness import covers, load

TARGETS = ("gfx600", "gfx700", "gfx803", "gfx900", "gfx906", "gfx908", "gfx90a")
ON_TARGETS = pytest.mark.parametrize(
    "target", [swept_if(each not in ("gfx600", "gfx900"), each) for each in TARGETS]
)
UNORM, GLC, DA, A16 = 1 << 12, 1 << 13, 1 << 14, 1 << 15
ADDRESS_ROWS = 3
# s[8:15] is the image, s[16:19] the sampler and s[24:31] the registers' image, whose first row goes to and
# comes from v[4:7], and whose others go to v[8:19].
_START = """
    s_load_dwordx8 s[32:39], s[0:1], 0
    s_waitcnt lgkmcnt(0)
    s_load_dwordx8 s[8:15], s[32:33], 0
    s_load_dwordx4 s[16:19], s[34:35], 0
    s_load_dwordx8 s[24:31], s[36:37], 0
    s_waitcnt lgkmcnt(0)
    v_and_b32 v0, 63, v0
    v_mov_b32 v2, s2
    v_mov_b32 v1, 0
"""


def numbers(target, pattern):
    images = (each for each in opcodes(target_named(target)) if each.format is Format.MIMG)
    return {
        each.operation: each.number
        for each in images
        if re.fullmatch(pattern, each.operation) and not why_unsupported(each)
    }


def proves(pattern):
    return covers(*{name for target in TARGETS for name in numbers(target, pattern)}, targets=TARGETS)


def encoded(target, name, dmask=15, flags=0, data=4, address=8, image=8):
    first = 0xF0000000 | numbers(target, name)[name] << 18 | dmask << 8 | flags
    return f".long {first:#x}, {address | data << 8 | image // 4 << 16 | 4 << 21:#x}"


def run(target, instructions, image, addresses, data=0, sampler=None, wait="s_waitcnt 0", **options):
    """Each instruction has a workgroup, and its own columns of `addresses`. Gives v[4:7] of each."""
    registers = np.zeros((len(instructions), 1 + ADDRESS_ROWS, 64, 4), np.uint32)
    registers[:, 0] = data
    for own, columns in zip(registers, addresses, strict=True):
        for at, column in enumerate(columns):
            own[1 + at // 4, :, at % 4] = np.asarray(column).view(np.uint32)
    lines = [_START]
    for row in reversed(range(1 + ADDRESS_ROWS)):
        lines += f"v_mov_b32 v1, {row}", encoded(target, "image_load", 15, DA, 4 + 4 * row, 0, 24)
    lines.append("s_waitcnt 0")
    for number, instruction in enumerate(instructions):
        lines += f"s_cmp_eq_u32 s2, {number}", "s_cbranch_scc0 1f", instruction, "1:"
    lines += wait, encoded(target, "image_store", 15, DA, 4, 0, 24), "s_endpgm"
    arguments = image, sampler or fastgcn.Sampler(), fastgcn.Image(registers, kind="2d_array"), None
    kernel = load("\n".join(lines), target, vgprs=20)
    result = kernel[len(instructions), 64](*arguments, threads=1, **options)
    return result if "check" in options else registers[:, 0]


LANES = np.arange(64, dtype=np.int32)
X, Y = LANES % 8, LANES // 8
ZERO = np.zeros(64, np.int32)


@proves(r"image_(load|store)(_mip)?")
@ON_TARGETS
def test_loads_and_stores(target):
    texels = np.arange(1, 1 + 6 * 7 * 4, dtype=np.uint32).reshape(6, 7, 4)
    padded, level = np.pad(texels, ((0, 2), (0, 1), (0, 0))).reshape(64, 4), LANES % 2
    loads = [encoded(target, "image_load", 0b1010), encoded(target, "image_load_mip")]
    some, mips = run(target, loads, fastgcn.Image(texels), [(X, Y), (X, Y, level)], data=9)
    assert np.array_equal(some, np.column_stack([padded[:, 1], padded[:, 3], ZERO + 9, ZERO + 9]))
    assert np.array_equal(mips, padded * (level == 0)[:, None])

    stores = [encoded(target, "image_store", 0b0110), encoded(target, "image_store_mip")]
    run(target, stores, fastgcn.Image(texels), [(X - 1, Y - 1), (X, Y, level)], data=(1, 2, 3, 4))
    assert (texels[:, ::2] == (1, 2, 3, 4)).all()
    assert (texels[:, 1::2] == (0, 1, 2, 0)).all()


@proves("image_get_resinfo")
@ON_TARGETS
@pytest.mark.parametrize(("kind", "sizes"), [("3d", [5, 4, 3]), ("2d_array", [5, 4, 3]), ("1d", [5, 1, 1])])
def test_sizes(target, kind, sizes):
    image = fastgcn.Image(np.zeros((3, 4, 5, 1) if sizes[1] > 1 else (5, 1), np.float32), kind=kind)
    (found,) = run(target, [encoded(target, "image_get_resinfo")], image, [(LANES,)])
    assert found[:2].tolist() == [[*sizes, 1], [0, 0, 0, 1]]


def _as(dtype, function):
    return lambda old, a, b: function(old.view(dtype), a.view(dtype)).view(np.uint32)


ATOMICS = {
    "swap": lambda old, a, b: a,
    "cmpswap": lambda old, a, b: np.where(old == b, a, old),
    "fcmpswap": lambda old, a, b: np.where(old.view("f4") == b.view("f4"), a, old),
    "rsub": lambda old, a, b: a - old,
    "inc": lambda old, a, b: np.where(old >= a, 0, old + 1),
    "dec": lambda old, a, b: np.where((old == 0) | (old > a), a, old - 1),
    **{name: _as("u4", function) for name, function in (("add", np.add), ("sub", np.subtract))},
    **{name: _as("u4", getattr(np, f"bitwise_{name}")) for name in ("and", "or", "xor")},
    **{
        letter + name: _as(dtype, getattr(np, f"{name}imum"))
        for letter, dtype in (("s", "i4"), ("u", "u4"), ("f", "f4"))
        for name in ("min", "max")
    },
}


@proves("image_atomic_.*")
@ON_TARGETS
def test_atomics(target):
    names, rng = list(numbers(target, "image_atomic_.*")), np.random.default_rng(0)
    old, data = (rng.integers(-2, 3, (len(names), 64, count)).astype("f4").view("u4") for count in (1, 4))
    code = [encoded(target, name, 3 if "cmp" in name else 1, GLC | UNORM) for name in names]
    image = fastgcn.Image(old[:, :60].copy())
    returned = run(target, code, image, [(LANES, ZERO + row) for row in range(len(names))], data)
    assert np.array_equal(returned[..., 0], old[..., 0] * (LANES < 60))
    for row, name in enumerate(names):
        expected = ATOMICS[name.rpartition("_")[2]](old[row, :, 0], *data[row].T[:2].copy())
        assert np.array_equal(image.array[row, :, 0], expected[:60]), name


def test_an_atomic_of_64_bits():
    image = fastgcn.Image(np.zeros((1, 2), np.uint32))
    run("gfx90a", [encoded("gfx90a", "image_atomic_add", 3)], image, [(ZERO,)], (2**31, 1, 0, 0))
    assert image.array.view(np.uint64) == 64 * (2**32 + 2**31)


def _packed(columns):
    halves = [each.astype(np.float16) for each in columns] + [np.zeros(64, np.float16)] * (len(columns) % 2)
    return list(np.column_stack(halves).view(np.uint32).T.copy())


@proves("image_(sample|gather4).*")
@pytest.mark.parametrize(
    ("target", "flags"),
    [swept_if(each != "gfx600", each, 0) for each in TARGETS] + [("gfx900", A16)],
)
def test_sampling(target, flags):
    """A level of detail changes nothing, except for the registers that hold the coordinates."""
    rng, sampler = np.random.default_rng(1), (False, "clamp", "linear")
    texels = model.random_texels(rng, model.SHAPES["2d_array"], "rgba", "float")
    points, unused = model.random_points(rng, "2d_array", False, 64), np.full(64, 3.5, np.float32)
    offsets, pack = rng.integers(-2, 3, (64, 2)), _packed if flags else list
    names, code, addresses = list(numbers(target, "image_(sample|gather4).*")), [], []
    for name in names:
        words = name.split("_")
        code.append(encoded(target, name, 4 if "gather4" in words else 15, DA | flags))
        addresses.append(
            [((offsets & 63) << (0, 8)).sum(1).astype(np.int32)] * ("o" in words)
            + pack([unused]) * ("b" in words)
            + pack([unused] * 2) * (2 * ("d" in words or "cd" in words))
            + pack([*points.T[:3].copy(), *[unused] * ("l" in words or "cl" in words)])
        )
    found = run(target, code, fastgcn.Image(texels, kind="2d_array"), addresses, 0, fastgcn.Sampler(*sampler))
    for name, actual in zip(names, found.view(np.float32), strict=True):
        moved = points + np.pad(offsets, ((0, 0), (0, 2))) * name.endswith("_o")
        expected = model.sampled(texels, "2d_array", moved, sampler, 0)
        if "gather" in name:
            corners = [(-0.5, 0.5, 0, 0), (0.5, 0.5, 0, 0), (0.5, -0.5, 0, 0), (-0.5, -0.5, 0, 0)]
            nearest = (
                model.sampled(texels, "2d_array", moved + each, (False, "clamp", "nearest"), 0)
                for each in corners
            )
            expected = np.column_stack([each[:, 2] for each in nearest])
        np.testing.assert_allclose(actual, expected, atol=1e-6, err_msg=name)


@pytest.mark.parametrize(
    ("damage", "error", "words"),
    [
        ("s_mov_b32 s11, 0", fastgcn.UnsupportedInstruction, "not of a 1D, 2D or 3D image"),
        ("s_bitset1_b32 s11, 29", fastgcn.UnsupportedInstruction, "no other type"),
        ("s_bitset1_b32 s9, 25", fastgcn.UnsupportedInstruction, "format"),
        ("s_bitset1_b32 s11, 20", fastgcn.UnsupportedInstruction, "tiled"),
        ("s_bitset1_b32 s11, 16", fastgcn.UnsupportedInstruction, "mipmapped"),
        ("s_bitset1_b32 s16, 0", fastgcn.UnsupportedInstruction, "address modes"),
        ("s_bitset1_b32 s18, 21", fastgcn.UnsupportedInstruction, "filters"),
        ("s_bitset1_b32 s10, 20", fastgcn.MemoryFault, "argument 0"),
        ("s_mov_b32 s8, -1", fastgcn.MemoryFault, "outside every buffer"),
    ],
)
def test_a_bad_descriptor_is_an_error(damage, error, words):
    image, point = fastgcn.Image(np.zeros((2, 2, 4), np.float32)), LANES.astype(np.float32)
    code = f"{damage}\n{encoded('gfx900', 'image_sample')}"
    with pytest.raises(error, match=words):
        run("gfx900", [code], image, [(point, point)])
    idle = f"s_mov_b64 exec, 0\n{code}\ns_mov_b64 exec, -1"
    assert (run("gfx900", [idle], image, [(point, point)], data=7) == 7).all()


@pytest.mark.parametrize(
    ("before", "wait", "x", "kinds"),
    [
        ("", "s_waitcnt vmcnt(0)", X, []),
        ("", "", X, ["waitcnt"]),
        ("s_load_dwordx8 s[8:15], s[32:33], 0", "s_waitcnt 0", X, ["waitcnt"]),
        ("v_readfirstlane_b32 s15, v1", "s_waitcnt 0", X, ["hazard"]),
        ("", "s_waitcnt 0", X + 1, ["bounds"]),
    ],
)
def test_the_checks(before, wait, x, kinds):
    code, image = (
        f"{before}\n{encoded('gfx900', 'image_load')}",
        fastgcn.Image(np.zeros((8, 8, 4), np.float32)),
    )
    result = run("gfx900", [code], image, [(x, Y)], wait=wait, check=["all", "range"])
    assert sorted({each.kind for each in result.findings}) == kinds
