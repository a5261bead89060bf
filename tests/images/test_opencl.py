"""OpenCL's image functions, as ROCm's device libraries have them, against the specification."""

import numpy as np
import pytest

import fastgcn
from tests.images import model, running
from tests.loaders.samples import needs_opencl
from tests.sampling import swept_if

pytestmark = needs_opencl
EVERY_TARGET = ("gfx600", "gfx700", "gfx803", "gfx900", "gfx906", "gfx908", "gfx90a")
WAYS = [
    swept_if((target, engine) != ("gfx90a", "interpreter"), target, engine)
    for target in EVERY_TARGET
    for engine in ("interpreter", "jit")
    if engine == "interpreter" or target == "gfx900"
]
SAMPLED_KINDS = [kind for kind in model.SHAPES if kind != "1d_buffer"]


def check_moves(launch, kind, order, type):
    rng, shape = np.random.default_rng(0), model.SHAPES[kind]
    texels, colours = model.random_texels(rng, shape, order, type), running.random_colours(rng, shape, type)
    tolerance = 2e-6 if order == "srgba" else 2**-24 * ("norm" in type)
    read = running.read(launch, kind, texels, order, type)
    np.testing.assert_allclose(read, model.colours(texels, order, type), tolerance, err_msg=f"{order} {type}")
    if order != "srgba":
        written = running.written(launch, kind, colours, order, type)
        np.testing.assert_array_equal(written, model.stored(colours, order, type), f"{order} {type}")


@pytest.mark.parametrize(("target", "engine"), WAYS)
def test_every_format(target, engine):
    for order, type in model.FORMATS:
        check_moves(running.emulator(target, engine=engine), "2d", order, type)


@pytest.mark.parametrize(("target", "engine"), WAYS)
def test_every_kind(target, engine):
    for kind in model.SHAPES:
        for order, type in ("rgba", "float"), ("ra", "snorm_int8"):
            check_moves(running.emulator(target, engine=engine), kind, order, type)


@pytest.mark.parametrize("kind", SAMPLED_KINDS)
@pytest.mark.parametrize(("target", "engine"), WAYS)
def test_every_sampler(target, engine, kind):
    rng, launch = np.random.default_rng(1), running.emulator(target, engine=engine)
    for order, type, border in ("rgba", "float", 0), ("r", "unorm_int8", (0, 0, 0, 1)):
        texels = model.random_texels(rng, model.SHAPES[kind], order, type)
        for sampler in model.SAMPLERS:
            points = model.random_points(rng, kind, sampler[0], 200)
            expected = model.sampled(model.colours(texels, order, type), kind, points, sampler, border)
            actual = running.sampled(launch, kind, texels, order, type, points, sampler)
            np.testing.assert_allclose(actual, expected, atol=2e-5, err_msg=f"{type} {sampler}")


@pytest.mark.parametrize("width", [41, 1000, 12289, 16383])
def test_normalized_coordinates_find_every_texel(width):
    texels = np.arange(width, dtype=np.float32)[:, None]
    points = ((texels + 0.5) / width).repeat(4, axis=1)
    found = running.sampled(running.emulator("gfx90a"), "1d", texels, "r", "float", points, (True,))
    assert np.array_equal(found[:, :1], texels)


def test_weights_have_eight_bits():
    points, sampler = np.full((1, 4), 0.8, np.float32), (False, "clamp", "linear")
    found = running.sampled(
        running.emulator("gfx90a"), "1d", np.float32([[0], [1]]), "r", "float", points, sampler
    )
    assert found[0, 0] == round(0.3 * 256) / 256


@pytest.mark.parametrize("sampler", model.SAMPLERS, ids=str)
def test_no_coordinate_leaves_the_image(sampler):
    wild = np.float32([np.nan, np.inf, -np.inf, 3e38, -3e38, 2**31, -(2**23), 1e-45])
    points, texels = np.random.default_rng(2).choice(wild, (128, 4)), np.ones((3, 5, 6, 1), np.float32)
    found = running.sampled(running.emulator("gfx90a"), "3d", texels, "r", "float", points, sampler)
    assert (found[:, 0] == 1).all() or (sampler[1] == "clamp" and (abs(found[:, 0] - 0.5) <= 0.5).all())


@pytest.mark.parametrize("target", [swept_if(each != "gfx90a", each) for each in EVERY_TARGET[2:]])
def test_halves(target):
    texels = model.random_texels(np.random.default_rng(3), (5, 7), "rgba", "half_float")
    halves, floats, launch = (
        np.zeros_like(texels),
        np.zeros(texels.shape, np.float32),
        running.emulator(target),
    )
    launch("readh_2d", fastgcn.Image(texels), halves, size=(7, 5))
    launch("writeh_2d", fastgcn.Image(floats), halves, size=(7, 5))
    assert np.array_equal(halves, texels)
    assert np.array_equal(floats, texels)


@pytest.mark.parametrize("target", [swept_if(True, "gfx600"), "gfx90a"])
def test_queries(target):
    volume, layers = np.zeros((3, 4, 5, 1), np.float32), np.zeros((6, 2, 2, 4), np.uint8)
    images = fastgcn.Image(volume), fastgcn.Image(layers, order="BGRA", normalized=True)
    running.emulator(target)("describe", *images, out := np.zeros(7, np.int32), size=1)
    assert out.tolist() == [5, 4, 3, 0, 6, 1, 1]


@pytest.mark.parametrize("options", [{"engine": "jit"}, {"check": "all"}, {"seed": 1}], ids=str)
def test_integers_are_not_filtered(options):
    texels = model.random_texels(np.random.default_rng(4), (16, 32), "rgba", "unsigned_int8")
    out, padded = np.zeros_like(texels), np.pad(texels.astype(int), ((0, 0), (1, 1), (0, 0)))
    running.emulator("gfx90a", **options)("edges", fastgcn.Image(texels), fastgcn.Image(out), size=(32, 16))
    assert np.array_equal(out, abs(padded[:, 2:] - padded[:, :-2]))


def test_image_instructions_fail_no_guards():
    images = (fastgcn.Image(np.zeros((16, 32, 4), np.uint8)) for _ in range(2))
    stats = running.module("gfx90a")["edges"].run(*images, global_size=(32, 16), engine="jit").stats
    assert (stats.deoptimisations, stats.interpreted_instructions) == (0, 0)


def test_tools_see_each_instruction_once():
    kernel, images = running.module("gfx90a")["edges"], [np.zeros((1, 64, 4), np.uint8) for _ in range(2)]
    images = list(map(fastgcn.Image, images))
    steps = [step.address for step in fastgcn.trace(kernel, *images, global_size=(64, 1))]
    assert steps == [each.address for each in kernel.instructions()]
    assert kernel.run(*images, global_size=(64, 1)).stats.wave_instructions == len(steps)
    rows = fastgcn.profile(kernel, *images, global_size=(64, 1)).rows
    assert [(row.address, row.executions) for row in rows] == [(address, 1) for address in steps]
