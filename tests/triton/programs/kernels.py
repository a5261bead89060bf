"""Kernels for the programs beside this."""

import torch
import triton
import triton.language as tl


@triton.jit
def double(source, target, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    values = tl.load(source + at, at < n)  # the load
    tl.store(target + at, 2 * values, at < n)


@triton.jit
def follow(table):
    tl.store(tl.load(table).to(tl.pointer_type(tl.float32)), 7.0)


@triton.jit
def racy(out):
    tl.store(out, tl.program_id(0))  # the race


def race():
    racy[(2,)](torch.zeros(1, dtype=torch.int32, device="cuda"), num_warps=1)
