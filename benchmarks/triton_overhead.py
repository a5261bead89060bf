"""Prints what a small Triton launch takes, in microseconds. It runs under `fastgcn python`."""

import json
import timeit
from unittest import mock

import torch

from fastgcn.triton.launcher import Launcher
from kernels.triton_kernels.source import vector_add

x, total = torch.ones(256, device="cuda"), torch.empty(256, device="cuda")


def microseconds(launch):
    return min(timeit.repeat(launch, number=200, repeat=50)) / 200 * 1e6


def both():
    return {
        "same": microseconds(lambda: vector_add[(1,)](total, x, x, 256, BLOCK=256)),
        "new": microseconds(lambda: vector_add[(1,)](torch.empty_like(x), x, x, 256, BLOCK=256)),
    }


whole = both()
with (
    mock.patch.object(Launcher, "__call__", lambda *args: None),
    mock.patch.object(torch.Tensor, "data_ptr", torch._C.TensorBase.data_ptr),
):
    print(json.dumps({"whole": whole, "triton": both()}))
