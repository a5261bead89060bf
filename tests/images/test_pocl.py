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

    found = [each for each in devices() if "Portable" in each.platform.name and each.image_support]
    queue = cl.CommandQueue(cl.Context(found[:1] or pytest.skip("needs PoCL")))
    program = cl.Program(queue.context, running.SOURCE.read_text()).build()
    kernels = {each.function_name: each for each in program.all_kernels()}

    def launch(name, image, *rest, size):
        *samplers, array = rest
        kind, sizes = name.partition("_")[2], image.array.shape[-2::-1]
        order, type = (
            getattr(cl.channel_order, image.order.upper()),
            getattr(cl.channel_type, image.type.upper()),
        )
        flags, region = cl.mem_flags.COPY_HOST_PTR, {"origin": (0, 0, 0), "region": (*sizes, 1, 1)[:3]}
        descriptor = cl.ImageDescriptor()
        descriptor.image_type = getattr(cl.mem_object_type, f"IMAGE{kind.upper()}")
        descriptor.shape, descriptor.array_size = region["region"], sizes[-1]
        native = cl.Image(queue.context, flags, cl.ImageFormat(order, type), descriptor, image.array)
        buffer = cl.Buffer(queue.context, flags, hostbuf=array)
        samplers = [
            cl.Sampler(
                queue.context,
                each.normalized,
                getattr(cl.addressing_mode, each.address.upper()),
                getattr(cl.filter_mode, each.filter.upper()),
            )
            for each in samplers
        ]
        kernels[name](queue, size, (1,) * len(size), native, *samplers, buffer)
        cl.enqueue_copy(queue, array, buffer)
        cl.enqueue_copy(queue, image.array, native, **region)

    formats = cl.get_supported_image_formats(
        queue.context, cl.mem_flags.READ_WRITE, cl.mem_object_type.IMAGE2D
    )
    names = {
        (
            cl.channel_order.to_string(each.channel_order).lower(),
            cl.channel_type.to_string(each.channel_data_type).lower(),
        )
        for each in formats
    }
    launch.formats = [each for each in model.FORMATS if each in names]
    return launch


@pytest.mark.parametrize("target", ["gfx600", "gfx803", "gfx90a"])
def test_reads_and_writes(pocl, target):
    rng, launches, wrong = np.random.default_rng(0), (running.emulator(target), pocl), []
    for order, type in pocl.formats:
        texels, colours = (
            model.random_texels(rng, (9, 11), order, type),
            running.random_colours(rng, (9, 11), type),
        )
        ours, theirs = (running.read(launch, "2d", texels, order, type) for launch in launches)
        if not np.allclose(ours, theirs, rtol=2**-22 * ("norm" in type), atol=0):
            wrong.append(("read", order, type))
        ours, theirs = (running.written(launch, "2d", colours, order, type) for launch in launches)
        if not np.array_equal(ours, theirs):
            wrong.append(("write", order, type))
    assert len(pocl.formats) > 20
    assert wrong == []


@pytest.mark.parametrize("kind", [kind for kind in model.SHAPES if kind != "1d_buffer"])
@pytest.mark.parametrize("target", ["gfx600", "gfx803", "gfx90a"])
def test_samplers(pocl, target, kind):
    """OpenCL leaves a filter's precision open. A weight of eight bits is within 1/512, on each axis."""
    rng, launches, wrong = np.random.default_rng(1), (running.emulator(target), pocl), []
    texels = model.random_texels(rng, model.SHAPES[kind], "rgba", "unorm_int8")
    for sampler in model.SAMPLERS:
        points = model.random_points(rng, kind, sampler[0], 1000)
        points += rng.uniform(0, 1e-3, points.shape).astype(np.float32)
        ours, theirs = (
            running.sampled(each, kind, texels, "rgba", "unorm_int8", points, sampler) for each in launches
        )
        tolerance = int(kind[0]) / 512 + 1e-5 if sampler[2] == "linear" else 2**-22
        if (error := abs(ours - theirs).max()) > tolerance:
            wrong.append((sampler, error))
    assert wrong == []
