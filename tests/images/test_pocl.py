"""The same kernels on PoCL, within OpenCL's tolerances."""

import numpy as np
import pytest

from tests.images import model, running
from tests.loaders.samples import needs_opencl

cl = pytest.importorskip("pyopencl")
pytestmark = [needs_opencl, pytest.mark.sweep]


@pytest.fixture(scope="module")
def pocl():
    from fastgcn.cases.opencl import devices
    from fastgcn.cases.opencl_images import native_format, native_image, native_sampler, update_host

    found = [each for each in devices() if "Portable" in each.platform.name and each.image_support]
    queue = cl.CommandQueue(cl.Context(found[:1] or pytest.skip("needs PoCL")))
    program = cl.Program(queue.context, running.SOURCE.read_text()).build()
    kernels = {each.function_name: each for each in program.all_kernels()}

    def launch(name, image, *rest, size):
        *samplers, array = rest
        layout = image.layout(f"image{name.partition('_')[2]}_t")
        native = native_image(queue.context, layout, image.array)
        buffer = cl.Buffer(queue.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=array)
        samplers = [native_sampler(queue.context, each) for each in samplers]
        kernels[name](queue, size, (1,) * len(size), native, *samplers, buffer)
        cl.enqueue_copy(queue, array, buffer)
        update_host(queue, native, layout)

    formats = cl.get_supported_image_formats(
        queue.context, cl.mem_flags.READ_WRITE, cl.mem_object_type.IMAGE2D
    )
    launch.formats = [each for each in model.FORMATS if native_format(*each) in formats]
    return launch


@pytest.mark.parametrize("target", ["gfx600", "gfx803", "gfx90a"])
def test_reads_and_writes(pocl, target):
    rng, launches = np.random.default_rng(0), (running.emulator(target), pocl)
    assert len(pocl.formats) > 20
    for order, type in pocl.formats:
        if type == "half_float" and len(order) == 1:  # PoCL 3.1 reads a constant, and writes nothing
            continue
        texels, colours = (
            model.random_texels(rng, (9, 11), order, type),
            running.random_colours(rng, (9, 11), type),
        )
        ours, theirs = (running.read(launch, "2d", texels, order, type) for launch in launches)
        if order == "r" and "signed" in type:  # PoCL 3.1 gives an alpha of 0, where OpenCL says 1
            ours, theirs = ours[..., :3], theirs[..., :3]
        np.testing.assert_allclose(ours, theirs, 2**-22 * ("norm" in type), err_msg=f"{order} {type}")
        ours, theirs = (running.written(launch, "2d", colours, order, type) for launch in launches)
        # A normalized integer may be rounded either way, and -1 has two forms.
        assert abs(ours.astype(float) - theirs).max() <= ("norm" in type), f"{order} {type}"


@pytest.mark.parametrize("kind", [kind for kind in model.SHAPES if kind != "1d_buffer"])
@pytest.mark.parametrize("target", ["gfx600", "gfx803", "gfx90a"])
def test_samplers(pocl, target, kind):
    """OpenCL leaves a filter's precision open. A weight of eight bits is within 1/512, on each axis."""
    rng, layer = np.random.default_rng(1), len(model.SHAPES[kind]) - 1
    texels = model.random_texels(rng, model.SHAPES[kind], "rgba", "unorm_int8")
    for sampler in model.SAMPLERS:
        points = model.random_points(rng, kind, sampler[0], 1000)
        points += rng.uniform(0, 1e-3, points.shape).astype(np.float32)
        ours = running.sampled(running.emulator(target), kind, texels, "rgba", "unorm_int8", points, sampler)
        if kind.endswith("array") and sampler[0]:  # PoCL 3.1 takes the layer for normalized too
            points[:, layer] /= len(texels)
        theirs = running.sampled(pocl, kind, texels, "rgba", "unorm_int8", points, sampler)
        tolerance = int(kind[0]) / 512 + 1e-5 if sampler[2] == "linear" else 2**-22
        assert abs(ours - theirs).max() <= tolerance, sampler
