"""The Triton kernels. Matrices are contiguous, in row order."""

import triton
import triton.language as tl


@triton.jit
def vector_add(total, x, y, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = at < n
    tl.store(total + at, tl.load(x + at, inside) + tl.load(y + at, inside), inside)


@triton.jit
def softmax(out, x, width, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    at, inside = tl.program_id(0) * width + columns, columns < width
    row = tl.load(x + at, inside, other=-float("inf"))
    weights = tl.exp(row - tl.max(row))
    tl.store(out + at, weights / tl.sum(weights), inside)


@triton.jit
def layer_norm(out, x, gain, bias, width, epsilon, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    at, inside = tl.program_id(0) * width + columns, columns < width
    row = tl.load(x + at, inside, other=0.0).to(tl.float32)
    centred = tl.where(inside, row - tl.sum(row) / width, 0.0)
    scale = tl.rsqrt(tl.sum(centred * centred) / width + epsilon)
    tl.store(
        out + at, centred * scale * tl.load(gain + columns, inside) + tl.load(bias + columns, inside), inside
    )


@triton.jit
def matmul(c, a, b, n, k, TILE: tl.constexpr, DEPTH: tl.constexpr):
    """The sizes are multiples of the tile's."""
    rows = tl.program_id(1) * TILE + tl.arange(0, TILE)[:, None]
    columns = tl.program_id(0) * TILE + tl.arange(0, TILE)[None, :]
    a += rows * k + tl.arange(0, DEPTH)[None, :]
    b += tl.arange(0, DEPTH)[:, None] * n + columns
    total = tl.zeros((TILE, TILE), tl.float32)
    for done in range(0, k, DEPTH):
        total = tl.dot(tl.load(a + done), tl.load(b + done * n), total)
    tl.store(c + rows * n + columns, total)


@triton.jit
def attention(out, q, k, v, length, scale, WIDTH: tl.constexpr, BLOCK: tl.constexpr):
    """Causal flash attention: a block of queries keeps a running softmax over the blocks of keys up to it."""
    head = tl.program_id(1) * length * WIDTH + tl.arange(0, WIDTH)[None, :]
    rows = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)[:, None]
    queries = tl.load(q + head + rows * WIDTH, rows < length, other=0.0)
    peak = tl.full((BLOCK,), -float("inf"), tl.float32)
    mass = tl.zeros((BLOCK,), tl.float32)
    total = tl.zeros((BLOCK, WIDTH), tl.float32)
    for first in range(0, (tl.program_id(0) + 1) * BLOCK, BLOCK):
        others = first + tl.arange(0, BLOCK)
        at, inside = head + others[:, None] * WIDTH, others[:, None] < length
        scores = tl.dot(queries, tl.trans(tl.load(k + at, inside, other=0.0))) * scale
        scores = tl.where(others[None, :] <= rows, scores, -float("inf"))
        new_peak = tl.maximum(peak, tl.max(scores, 1))
        fading, weights = tl.exp(peak - new_peak), tl.exp(scores - new_peak[:, None])
        peak, mass = new_peak, mass * fading + tl.sum(weights, 1)
        total = tl.dot(weights.to(tl.float16), tl.load(v + at, inside, other=0.0), total * fading[:, None])
    tl.store(out + head + rows * WIDTH, total / mass[:, None], rows < length)
