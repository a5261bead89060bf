import ml_dtypes
import numpy as np
import pytest

import fastgcn
from kernels.triton_kernels import PROBLEMS
from tests.api.tensors import Tensor

triton = pytest.importorskip("triton")
tl = triton.language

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
