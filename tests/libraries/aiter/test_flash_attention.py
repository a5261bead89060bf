"""Flash attention, forward and backward, for sequences of one length or (`group`) of several."""

import numpy as np
import pytest

from tests.libraries.aiter.attention import attend, causal, gradients, spans, starts
from tests.libraries.aiter.launching import groups
from tests.libraries.aiter.operands import BF16, F32, I8, TYPES, Random, assert_close, exact

HEADS, KEY_HEADS, WINDOW = 2, 1, (40, 9)


class Batch:
    """Two sequences, end to end. In group mode the second is shorter."""

    def __init__(self, length, grouped):
        self.longest, self.grouped = length, grouped
        lengths = [length, groups(length, 3) if grouped else length]
        self.total, self.spans = sum(lengths), spans(lengths)
        self.starts = starts(lengths) if grouped else None

    def strides(self, array):
        """In bytes: to the next head, sequence and token."""
        return array.strides[1], 0 if self.grouped else self.longest * array.strides[0], array.strides[0]

    def by_head(self, values):
        """From token and head to how the kernels keep sums: by head in group mode, or else by sequence."""
        if self.grouped:
            return values.swapaxes(0, 1).copy()
        return values.reshape(2, self.longest, *values.shape[1:]).swapaxes(1, 2).copy()


def token_first(strides):
    head, sequence, token = strides
    return token, head, sequence


@pytest.mark.kernels(
    "fmha_v?_fwd/*/*",
    "fmha_v3_fwd/*",
    jit=("MI300/fwd_hd128_bf16_causal_rtne", "fwd_hd128_fp8_causal"),
    sample=13,
)
@pytest.mark.parametrize(("queries", "keys", "gap"), [(1, 1, 0), (37, 131, 8), (259, 259, 1)])
def test_forward(gpu, queries, keys, gap):
    random, kernel = Random(), gpu.settings
    dtype, width, tile = gpu.fp8 if "fp8" in gpu.path.name else BF16, kernel.hdim_q, kernel.ts_qo
    key_type = I8 if "i8" in gpu.path.name else dtype
    rows, columns = Batch(queries, kernel.mode), Batch(keys, kernel.mode)
    q = gpu.copy(random.values((rows.total, HEADS, width), key_type), gap)
    k = gpu.copy(random.values((columns.total, KEY_HEADS, width), key_type), gap)
    v = gpu.copy(random.values((columns.total, KEY_HEADS, kernel.hdim_v), dtype), gap)
    scales = [random.scales(1, each.dtype.type) if dtype is gpu.fp8 else F32([1]) for each in (q, k, v)]
    expected, expected_sums = np.empty((rows.total, HEADS, kernel.hdim_v)), np.empty((rows.total, HEADS))
    for i, j in zip(rows.spans, columns.spans, strict=True):
        operands = [exact(values) * scale for values, scale in zip((q[i], k[j], v[j]), scales, strict=True)]
        visible = causal(len(q[i]), len(k[j])) if kernel.mask else True
        expected[i], expected_sums[i] = attend(*operands, width**-0.5, visible)
    expected_sums = rows.by_head(expected_sums)
    out, log_sums = gpu.empty(expected.shape, BF16, gap), gpu.empty(expected_sums.shape, F32)

    # With a mask, a workgroup of most kernels takes a tile from each end.
    is_usual = width == 128 or gpu.is_gfx950
    tiles = groups(queries, tile * (2 if kernel.mask and is_usual else 1))
    grid = (HEADS, 2, tiles) if kernel.mode else (tiles, HEADS, 2) if is_usual else (HEADS, tiles, 2)
    tuning = 0 if not is_usual else 3 if kernel.mask else 5
    gpu.launch(
        grid,
        *(out, q, k, v, log_sums, width**-0.5, queries, q.strides[0], tile * q.strides[0]),
        *(*rows.strides(q)[:2], HEADS // KEY_HEADS, *token_first(columns.strides(k))),
        *(tuning, dtype is BF16, keys, width, kernel.hdim_v, HEADS),
        *(*token_first(columns.strides(v)), *token_first(rows.strides(out))),
        *(rows.starts, columns.starts, log_sums.strides[-2], rows.starts, columns.starts, *scales, *[0] * 6),
        block=2 * tile,
    )
    assert_close(out, expected, dtype, BF16)
    if dtype is BF16:
        assert_close(log_sums, expected_sums, F32)


def padded(sums):
    """Some kernels load a tile past the last sum with no range check, and would spread a NaN from there."""
    return np.pad(sums.ravel(), (0, 256))


def visible_keys(mask, queries, keys):
    if mask == 3:
        distances = np.arange(keys) - np.arange(keys - queries, keys)[:, None]
        return (-WINDOW[0] <= distances) & (distances <= WINDOW[1])
    return causal(queries, keys, from_end=mask == 2) if mask else True


# Left out: gfx950's kernels that leave dQ shuffled, or whose V is narrower than K.
@pytest.mark.kernels(
    "fmha_v3_bwd/*_a16*",
    "fmha_v3_bwd/*_a32*",
    unlike=["gfx950/bwd_hd1*_a16*", "*hd192_128*"],
    jit="hd64_fp16_causal_a32_pssk",
    sample=17,
)
@pytest.mark.parametrize(("queries", "keys", "gap"), [(21, 67, 2), (197, 200, 8)])
def test_backward(gpu, queries, keys, gap):
    """Three launches: the row sums of O·dO, the gradients, and dQ from f32 where it was summed so.

    The kernels address rows in dwords, so strides are even.
    """
    random, kernel = Random(), gpu.settings
    dtype, width = TYPES[kernel.dtype], kernel.hdim_q
    width -= 8 * (kernel.pddv and not gpu.is_gfx950)  # There, what lies beyond a narrower row must be finite.
    if not kernel.pssk:  # It takes only whole tiles, and rows with no gaps.
        gap = 0
        queries = keys = kernel.ts if kernel.atomic32 else 64 * groups(queries, 64)
    rows, columns, scale = Batch(queries, kernel.mode), Batch(keys, kernel.mode), width**-0.5
    q, d_out = (gpu.copy(random.values((rows.total, HEADS, width), dtype), gap) for _ in range(2))
    k, v = (gpu.copy(random.values((columns.total, KEY_HEADS, width), dtype), gap) for _ in range(2))
    out, log_sums = gpu.empty(q.shape, dtype, gap), np.empty((rows.total, HEADS), F32)
    expected = []
    for i, j in zip(rows.spans, columns.spans, strict=True):
        operands, visible = (
            list(map(exact, (q[i], k[j], v[j]))),
            visible_keys(kernel.mask, len(q[i]), len(k[j])),
        )
        out[i], log_sums[i] = attend(*operands, scale, visible)
        expected.append(gradients(*operands, exact(d_out[i]), scale, visible))
    log_sums, suffix = rows.by_head(log_sums), "_group.co" if kernel.mode else ".co"

    dots = gpu.empty(log_sums.shape, F32)
    gpu.launch(
        (groups(queries, 128), HEADS, 2),
        *(out, d_out, dots, *rows.strides(out), *rows.strides(d_out)),
        *(dots.strides[-2], 0 if kernel.mode else dots.strides[0], dots.strides[-1]),
        *(queries, width, rows.starts, rows.starts),
        file=f"bwd_hd{kernel.hdim_q}_odo_{kernel.dtype}{suffix}",
    )
    assert_close(dots, rows.by_head((exact(out) * exact(d_out)).sum(-1)), F32)

    d_q = gpu.zeros(q.shape, dtype, gap)
    d_k, d_v = (gpu.zeros((columns.total, HEADS, width), dtype, gap) for _ in range(2))
    sums = gpu.zeros((*log_sums.shape, width), F32) if kernel.atomic32 else d_q
    gpu.launch(
        (groups(keys, kernel.ts * (2 if kernel.mask in (1, 2) else 1)), HEADS, 2),
        *(sums, d_k, d_v, q, k, v, d_out, padded(log_sums), padded(dots), scale, np.log2(np.e)),
        *(queries, kernel.ts * k.strides[0], *rows.strides(q), HEADS // KEY_HEADS),
        *(*columns.strides(k), d_k.strides[0], keys, width, width, HEADS),
        *(*columns.strides(v), *rows.strides(d_out), *columns.strides(d_k)[:2], *columns.strides(d_v)),
        *(log_sums.strides[-2], rows.starts, columns.starts, rows.starts, columns.starts, queries),
        *(1 + WINDOW[1] + keys - queries, 1 + WINDOW[0] + queries - keys),
    )
    if kernel.atomic32:
        rounding = "" if gpu.is_gfx950 else ["_rtne", "_rtna", "_rtz", ""][kernel.bf16_cvt]
        gpu.launch(
            (groups(queries, 64), HEADS, 2),
            *(sums, d_q, sums.strides[-3], 0 if kernel.mode else sums.strides[0], sums.strides[-2]),
            *(*rows.strides(d_q), queries, width, rows.starts, rows.starts),
            file=f"bwd_hd{kernel.hdim_q}_dq_convert_{kernel.dtype}{rounding}{suffix}",
        )
    for actual, parts in zip((d_q, d_k, d_v), zip(*expected, strict=True), strict=True):
        assert_close(actual, np.concatenate(parts), dtype, dtype, dtype)  # O, the scores and the result
