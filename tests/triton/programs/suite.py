"""A suite as its author would write it for a GPU. Tests whose names start with `test_bad` must fail."""

import collections
import gc
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
import triton
import triton.language as tl
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.testing import do_bench
from triton.tools.tensor_descriptor import TensorDescriptor

import fastgcn
from kernels import double, follow, race

DEVICE = triton.runtime.driver.active.get_active_torch_device()
Pair = collections.namedtuple("Pair", "pointer scale")


def ramp(count=100):
    return torch.arange(count, dtype=torch.float32, device=DEVICE)


def test_launches_in_any_thread():
    def doubled():
        double[lambda named: (triton.cdiv(named["n"], named["BLOCK"]),)](
            x := ramp(), x, 100, BLOCK=64, num_warps=1
        )
        return x.tolist()

    assert doubled() == ThreadPoolExecutor().submit(doubled).result() == list(range(0, 200, 2))


def test_empty_grids_and_host_tensors():
    double[(0,)](x := ramp(), x, 100, BLOCK=64)
    double[(1,)](empty := ramp(0), empty, 0, BLOCK=64)
    assert x[1] == 1
    with pytest.raises(ValueError, match="source cannot be accessed"):
        double[(2,)](torch.ones(100), x, 100, BLOCK=64)
    with pytest.raises(TypeError):
        double[(100 / 64,)](x, x, 100, BLOCK=64)


def test_a_pointer_lasts_as_long_as_its_tensor():
    x = ramp(1000)
    table = torch.tensor([x[10:].data_ptr()], device=DEVICE)
    follow[(1,)](table, num_warps=1)
    assert x[9:12].tolist() == [9, 7, 11]
    del x
    gc.collect()
    with pytest.raises(fastgcn.MemoryFault):
        follow[(1,)](table, num_warps=1)


@pytest.mark.parametrize("shrink", [lambda x: x.untyped_storage().resize_(4), lambda x: x.resize_(1 << 20)])
def test_resizing_unmaps_the_old_place(shrink):
    table = torch.tensor([(x := ramp(1000))[500:].data_ptr()], device=DEVICE)
    shrink(x)
    with pytest.raises(fastgcn.MemoryFault):
        follow[(1,)](table, num_warps=1)


def test_arguments_of_every_kind():
    @triton.heuristics({"NEGATED": lambda named: named["wide"] < 0})
    @triton.jit
    def kernel(
        pair, bits, tile, nested, wide, half: tl.float16, brain: tl.bfloat16, flag, NEGATED: tl.constexpr
    ):
        tl.static_assert(NEGATED and tl.target_info.is_hip())
        tl.store(pair.pointer, pair.scale * nested[1][0] + nested[0])
        tl.store(pair.pointer + 1, wide.to(tl.float32))
        tl.store(pair.pointer + 2, half.to(tl.float32) + brain.to(tl.float32) + flag)
        tl.store(pair.pointer + 3, tl.load(bits))
        tile.store([0, 16], 2 * tile.load([0, 16]))

    out, bits, grid = ramp(4), torch.tensor([0x40400000], device=DEVICE).int(), ramp(16 * 24).view(16, 24)
    expected = grid.cpu() * torch.tensor([1] * 16 + [2] * 8)
    tile, bits = TensorDescriptor.from_tensor(grid, [16, 16]), triton.reinterpret(bits, tl.float32)
    kernel[(1,)](Pair(out, 1.5), bits, tile, (1, (-4, None)), -(2**40), 0.25, 8.0, True, num_warps=1)
    assert out.tolist() == [-5, -(2**40), 9.25, 3] and torch.equal(grid.cpu(), expected)


def test_gluon():
    @gluon.jit
    def reverse(x):
        at = gl.arange(0, 64, layout=gl.BlockedLayout([1], [64], [1], [0]))
        gl.store(x + 63 - at, gl.load(x + at))

    reverse[(1,)](x := ramp(64), num_warps=1)
    assert x.tolist() == list(range(63, -1, -1))


def test_printing_and_asserting(capsys):
    @triton.jit(debug=True)
    def checked(x):
        value = tl.load(x + tl.arange(0, 64))
        tl.device_print("seen", value)
        tl.device_assert(value >= 0, "negative")

    checked[(1,)](x := ramp(64).int(), num_warps=1)
    assert [int(line.split()[-1]) for line in capsys.readouterr().out.splitlines()] == list(range(64))
    with pytest.raises(fastgcn.Error, match="negative"):
        checked[(1,)](x - 1, num_warps=1)


def tuned(*blocks):
    return triton.autotune([triton.Config({"BLOCK": block}, 1) for block in blocks], key=["n"])(double)


def test_configurations_that_agree_in_place():
    kernel = tuned(64, 128)
    kernel[lambda named: (triton.cdiv(100, named["BLOCK"]),)](x := ramp(), x, 100)
    assert x.tolist() == list(range(0, 200, 2)) and kernel.best_config.kwargs == {"BLOCK": 64}


def test_tuning_keeps_no_tensor():
    kernel, x = tuned(64, 128), ramp()
    kernel[(2,)](x, x, 100)
    gone = weakref.ref(x)
    del x
    gc.collect()
    assert gone() is None


def test_do_bench_is_quick():
    calls = []
    median, _ = do_bench(lambda: calls.append(time.sleep(0.11)), quantiles=[0.5, 0.8])
    assert len(calls) == 2 and median >= 110


def test_a_lone_kernel_beside_the_driver():
    x = np.arange(64, dtype=np.float32)
    kernel = fastgcn.TritonKernel(double, "gfx90a")
    kernel[(1,)](x, x, 64, BLOCK=64)
    assert x[3] == 6 and kernel.compile(x, x, 64, BLOCK=64).metadata.target.arch == "gfx90a"
    assert triton.runtime.driver.active.get_current_target().arch == "gfx942"


def test_bad_overrun():
    double[(2,)](ramp(70), ramp(), 100, BLOCK=64)


def test_bad_thread():
    ThreadPoolExecutor().submit(test_bad_overrun).exception()


@pytest.mark.xfail
def test_bad_race():
    race()


def test_bad_configuration():
    (target := ramp(128))[-1] = -1e9
    tuned(128, 64)[(1,)](ramp(), target, 100)
