"""`Image` and `Sampler`, in Python, in case files and on the command line."""

from pathlib import Path

import numpy as np
import pytest

import fastgcn
from fastgcn import ArgumentError, Image, Sampler
from fastgcn.cli import main
from fastgcn.cli.kernel_arguments import parse_argument
from tests import external
from tests.images import running
from tests.loaders.samples import needs_opencl

PLANE = np.zeros((2, 3, 4), np.uint8)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: Image([1, 2]), "takes an array"),
        (lambda: Image(PLANE[:, ::2]), "not contiguous"),
        (lambda: Image(np.zeros((2, 4))), "not float64"),
        (lambda: Image(np.zeros((2, 2, 3), np.uint8)), "pad three channels"),
        (lambda: Image(np.zeros((8, 8), np.uint8)), r"array\[..., None\]"),
        (lambda: Image(np.zeros((0, 2, 1), np.uint8)), "height must be from 1 to 16,384"),
        (lambda: Image(np.zeros((8193, 1, 1, 1), np.uint8)), "depth must be from 1 to 8,192"),
        (lambda: Image(PLANE, kind="3d"), r"\(depth, height, width, channels\)"),
        (lambda: Image(PLANE, kind="cube"), "kind must be one of"),
        (lambda: Image(PLANE, order="rg"), "its 2 channels"),
        (lambda: Image(PLANE, type="float"), "cannot be held in uint8"),
        (lambda: Image(PLANE.astype("f4"), order="bgra"), "bgra takes"),
        (lambda: Image(PLANE.astype("u4"), normalized=True), "8 or 16 bits"),
        (lambda: Sampler(address="repeat"), "must be normalized"),
        (lambda: Sampler("linear"), "True or False"),
        (lambda: Sampler(filter="cubic"), "nearest, linear"),
    ],
)
def test_mistakes(make, words):
    with pytest.raises(ArgumentError, match=words):
        make()


def test_opencl_spellings():
    assert Sampler(True, "CLK_ADDRESS_REPEAT", "CL_FILTER_LINEAR") == Sampler(True, "repeat", "linear")
    assert Image(PLANE, order="CL_BGRA", type="CL_UNORM_INT8").order == "bgra"


@needs_opencl
def test_arguments_that_do_not_fit():
    kernel, points = running.module("gfx90a")["sample_2d"], np.zeros(4, np.float32)
    for image, sampler, words in (
        (PLANE, Sampler(), r"argument 0 .* takes fastgcn.Image\(array\)"),
        (Image(PLANE), 0, "argument 1 .* takes fastgcn.Sampler"),
        (Image(PLANE), Image(PLANE), "is a sampler"),
        (Sampler(), Sampler(), "is an image"),
        (Image(PLANE, kind="1d_array"), Sampler(), "takes a 2d image, but got a 1d_array"),
        (Image(PLANE[0]), Sampler(), r"needs the shape \(height, width, channels\)"),
    ):
        with pytest.raises(ArgumentError, match=words):
            kernel.run(image, sampler, points, global_size=1)
    for described in (Image(PLANE), Sampler()):
        with pytest.raises(ArgumentError, match=r"argument 2 .* points to float32 and takes an array"):
            kernel.run(Image(PLANE), Sampler(), described, global_size=1)
    with pytest.raises(ArgumentError, match="gfx942 has none"):
        fastgcn.load(b"kernel void k(read_only image2d_t i) {}", "gfx942")["k"][1, 1](Image(PLANE))


@needs_opencl
def test_a_read_only_array_stays_so():
    frozen = np.frombuffer(bytes(24), np.uint8).reshape(2, 3, 4)
    with pytest.raises(fastgcn.MemoryFault, match="read-only"):
        running.module("gfx90a")["edges"].run(Image(PLANE), Image(frozen), global_size=(3, 2))


@needs_opencl
def test_overlapping_views_on_a_device():

    kernel, device = running.module("gfx90a")["readui_2d"], fastgcn.Device("gfx90a")
    texels, out = np.arange(48, dtype=np.uint8).reshape(2, 2, 3, 4), np.zeros((2, 3, 4), np.uint32)
    device.address_of(texels)
    kernel.run(Image(texels[0]), out, global_size=(3, 2), device=device)
    assert np.array_equal(out, texels[0])
    with pytest.raises(ArgumentError, match="multiple of 256"):
        kernel.run(Image(texels[1]), out, global_size=(3, 2), device=device)


TEXTURES = """#include <hip/hip_runtime.h>
extern "C" __global__ void fetch(float *out, hipTextureObject_t plane, hipTextureObject_t line) {
    out[0] = tex2D<float>(plane, 1.0f, 0.5f) + tex1Dfetch<int>(line, 2);
}
"""


@pytest.mark.sweep
@needs_opencl
def test_hip_texture_objects(tmp_path, monkeypatch):
    monkeypatch.setenv("HIP_PATH", str(external.hip_headers()))
    (source := tmp_path / "fetch.hip").write_text(TEXTURES)
    plane = Image(np.float32([[[1], [2]]]), sampler=Sampler(filter="linear"))
    line, out = Image(np.int32([[10], [20], [30]]), kind="1d_buffer"), np.zeros(1, np.float32)
    fastgcn.load(source, "gfx900")["fetch"][1, 1](out, plane, line)
    assert out == 31.5


SOURCE = """
kernel void halve(read_only image2d_t in, sampler_t s, write_only image1d_array_t out) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imagef(out, at, read_imagef(in, s, (float2)(2 * at.x + 1, at.y + 0.5f)));
}
"""
CASE = """version = 1
file = "halve.cl"
targets = "gfx900"
arguments = ["image:Grey:normalized", "sampler:clamp:linear", "IMAGE : sampler : R"]
global_size = [1, 2]
buffers.Grey = { values = [0, 102, 255, 255], type = "uchar", shape = [2, 2, 1] }
buffers.sampler = { fill = 0, type = "float", shape = [2, 1, 1] }
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("halve.cl").write_text(SOURCE)


@needs_opencl
def test_a_case_file(folder):
    Path("case.toml").write_text(CASE + "expect.sampler = { values = [0.2, 1.0], ulp = 1 }")
    assert main(["test", "case.toml"]) == 0


@needs_opencl
def test_a_case_is_recorded_through_opencl(folder):
    opencl = pytest.importorskip("fastgcn.cases.opencl")
    devices = [each for each in opencl.devices() if each.image_support] or pytest.skip("needs a device")
    Path("case.toml").write_text(CASE)
    case = fastgcn.load_case("case.toml")
    assert opencl.DeviceRun(devices[0], case, True)(case.inputs())["sampler"].ravel() == pytest.approx(
        [0.2, 1]
    )


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("normalized", "normalised", r"arguments\[0\].*did you mean 'normalized'"),
        ("image:Grey", "image:Gray", "did you mean 'Grey'"),
        ("clamp:", "nearest:", "'nearest' and 'linear' exclude each other"),
        ('"sampler:clamp:linear"', '["sampler:linear"]', "a structure lists members"),
    ],
)
def test_mistakes_in_a_case_file(folder, old, new, words):
    Path("case.toml").write_text(CASE.replace(old, new))
    with pytest.raises(fastgcn.LoadError, match=words):
        fastgcn.load_case("case.toml")


@needs_opencl
def test_the_command_line(folder):
    np.save("grey.npy", np.uint8([[[0], [102], [255], [255]]]))
    words = ["image:grey.npy:unorm_int8", "sampler:linear", "image:zeros:float:1x2x1"]
    assert main(["run", "halve.cl", *words, "--arch", "gfx900", "-g", "2x1", "-o", "out"]) == 0
    assert [path.name for path in Path("out").iterdir()] == ["out.npy"]
    assert np.load("out/out.npy").ravel() == pytest.approx([0.2, 1])


def test_a_texture_has_its_own_sampler():
    image = parse_argument("image:zeros:uchar:2x2x4:bgra:sampler:normalized:repeat")
    assert (image.order, image.type, image.sampler) == ("bgra", "unsigned_int8", Sampler(True, "repeat"))
