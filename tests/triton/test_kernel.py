import collections

import ml_dtypes
import numpy as np
import pytest

import fastgcn
from kernels.triton_kernels import PROBLEMS
from tests.api.tensors import Tensor

triton = pytest.importorskip("triton")
tl = triton.language

from triton.experimental import gluon  # noqa: E402
from triton.experimental.gluon import language as gl  # noqa: E402
from triton.tools.tensor_descriptor import TensorDescriptor  # noqa: E402

from kernels.triton_kernels import source  # noqa: E402


@pytest.fixture(autouse=True, scope="module")
def _own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TRITON_CACHE_DIR", str(tmp_path_factory.mktemp("triton")))
        patch.setenv("TRITON_DEFAULT_FP_FUSION", "1")
        yield


@triton.autotune([triton.Config({"BLOCK": size}, num_warps=1) for size in (64, 128)], key=[])
@triton.heuristics({"NEGATED": lambda named: named["seed"] < 0})
@triton.jit
def strided_copy(out, source, strides, seed, unused, NEGATED: tl.constexpr, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    values = tl.load(source + at * strides[1]).to(tl.float32) + seed
    tl.store(out + at * strides[0], -values if NEGATED else values)


@triton.jit
def checked(x):
    value = tl.load(x + tl.arange(0, 64))
    tl.device_print("twice", 2 * value)
    tl.device_assert(value >= 0, "negative")


@triton.jit
def annotated(out: tl.pointer_type(tl.float32), scale: tl.float32, count: tl.int32):
    tl.store(out, scale * count)


def test_annotations_decide_the_types():
    launch, out = fastgcn.TritonKernel(annotated)[1], np.zeros(1, np.float32)
    launch(out, np.int32(2), 3.0)
    assert out[0] == 6
    with pytest.raises(fastgcn.ArgumentError, match=r"argument out .* holds float64"):
        launch(np.zeros(1), 2, 3)
    with pytest.raises(fastgcn.ArgumentError, match=r"argument count .* 2\.5 is not"):
        launch(out, 2, 2.5)


@pytest.mark.parametrize(
    ("name", "target"), [("softmax", "mi210"), pytest.param("attention", "gfx908", marks=pytest.mark.sweep)]
)
def test_the_kernels_from_source(name, target):
    problem = PROBLEMS[name]()
    kernel = fastgcn.TritonKernel(getattr(source, name), target)
    result = kernel[problem.grid](*problem.arguments, **problem.constants, engine="interpreter")
    problem.check()
    assert result.stats.wavefronts == 4 * np.prod(problem.grid)


@pytest.mark.parametrize(
    ("dtype", "total"), [(ml_dtypes.bfloat16, np.float32), (ml_dtypes.float8_e4m3fnuz,) * 2]
)
def test_products_of_narrow_floats(dtype, total):
    a, b = np.random.default_rng(0).integers(-3, 4, (2, 32, 32))
    c = np.zeros((32, 32), total)
    fastgcn.TritonKernel(source.matmul)[1, 1](c, a.astype(dtype), b.astype(dtype), 32, 32, TILE=32, DEPTH=32)
    np.testing.assert_array_equal(c.astype(float), (a @ b).astype(np.float32).astype(total).astype(float))


@pytest.mark.parametrize("wrap", [np.asarray, Tensor])
def test_triton_habits(wrap):
    """Strided views, tuples, None, a grid function, tuning decorators, and a name that `run` has too."""
    table, out = np.arange(256).reshape(128, 2).astype(ml_dtypes.bfloat16), np.zeros(128, np.float32)
    launch = fastgcn.TritonKernel(strided_copy)[lambda named: (128 // named["BLOCK"],)]
    result = launch(wrap(out), wrap(table[:, 1]), (1, np.int64(2)), seed=-0.5, unused=None, threads=1)
    np.testing.assert_array_equal(out, 0.5 - np.arange(1, 256, 2))
    assert result.stats.wavefronts == 2


def test_printing_and_asserting():
    launch, x = fastgcn.TritonKernel(checked)[(1,)], np.arange(64, dtype=np.int32)
    lines = launch(x, num_warps=1, debug=True).printed.splitlines()
    assert [int(line.rpartition("twice:")[2]) for line in lines] == list(range(0, 128, 2))
    with pytest.raises(fastgcn.Error, match="negative"):
        launch(x - 1, num_warps=1, debug=True)


def test_mistakes_are_named():
    x, add = np.zeros(64, np.float32), fastgcn.TritonKernel(source.vector_add)
    with pytest.raises(fastgcn.MemoryFault, match=r"source\.py:\d+"):
        add[(1,)](x, x, x, 80, BLOCK=128)
    with pytest.raises(fastgcn.ArgumentError, match="argument y of vector_add has strides that are negative"):
        add[(1,)](x, x, x[::-1], 64, BLOCK=128)
    with pytest.raises(fastgcn.ArgumentError, match="BLOCK"):
        add[(1,)](x, x, x, 64)
    with pytest.raises(fastgcn.ArgumentError, match="warps"):
        add[(1,)](x, x, x, 64, BLOCK=128, warps=2)
    with pytest.raises(fastgcn.LoadError, match="power of 2"):
        add[(1,)](x, x, x, 64, BLOCK=100)
    with pytest.raises(fastgcn.LoadError, match="not for gfx900"):
        fastgcn.TritonKernel(source.vector_add, "vega10")
    with pytest.raises(fastgcn.LoadError, match=r"not a @triton\.jit"):
        fastgcn.TritonKernel(print)


Pair = collections.namedtuple("Pair", "pointer scale")


@triton.jit
def by_target(pair, bits):
    tl.store(pair.pointer, pair.scale * tl.load(bits) + tl.target_info.is_hip())
    tl.store(pair.pointer + 1, tl.target_info.is_hip_cdna3())


@pytest.mark.parametrize(("target", "is_cdna3"), [("gfx90a", 0), ("gfx942", 1)])
def test_target_info_named_tuples_reinterpret_and_empty_grids(target, is_cdna3):
    out, bits = np.full(2, 9, np.float32), triton.reinterpret(Tensor(np.int32([0x40400000])), tl.float32)
    kernel = fastgcn.TritonKernel(by_target, target)
    assert kernel[(4, 0)](Pair(out, 2.0), bits).stats.wavefronts == 0 and out[0] == 9
    kernel[(1,)](Pair(out, 2.0), bits)
    assert out.tolist() == [7, is_cdna3]


@gluon.jit
def reverse(x):
    at = gl.arange(0, 64, layout=gl.BlockedLayout([1], [64], [1], [0]))
    gl.store(x + 63 - at, gl.load(x + at))


def test_gluon():
    fastgcn.TritonKernel(reverse)[(1,)](x := np.arange(64, dtype=np.int32), num_warps=1)
    assert x.tolist() == list(range(63, -1, -1))


@triton.jit
def double_tile(tile):
    tile.store([0, 16], 2 * tile.load([0, 16]))


def test_host_descriptors():
    x = pytest.importorskip("torch").ones(16, 24)
    fastgcn.TritonKernel(double_tile)[(1,)](TensorDescriptor.from_tensor(x, [16, 16]))
    np.testing.assert_array_equal(x, np.tile([1] * 16 + [2] * 8, (16, 1)))
