"""Tunes a kernel, sweeps a benchmark, and leaves a race to a child process."""

import subprocess
import sys

from triton import Config, autotune, testing  # isort: skip  (before PyTorch)

import torch

from kernels import double, race

if sys.argv[1:] == ["child"]:
    race()
    sys.exit()

x = torch.ones(64, device="cuda")
configs = [Config({"BLOCK": 64}, num_warps=32), Config({"BLOCK": 64}, num_warps=1), Config({"BLOCK": 3})]
kernel = autotune(configs, key=[])(double)  # too many threads; fine; it would not compile
kernel[(1,)](x, x, 64)
print("chose", configs.index(kernel.best_config), "and got", x[0].item(), sys.argv[1:])


@testing.perf_report(testing.Benchmark(["size"], [1, 2, 3], "line", [0], ["only"], "sweep", {}))
def benchmark(size, line):
    print("size", size)
    return testing.do_bench(lambda: kernel[(1,)](x, x, 64))


benchmark.run()
subprocess.run([sys.executable, __file__, "child"], check=True)
