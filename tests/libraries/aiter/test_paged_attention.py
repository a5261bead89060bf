"""Attention over a cache whose pages lie in any order: the usual kind, and multi-head latent (MLA)."""

import re

import numpy as np
import pytest

from tests.libraries.aiter.attention import attend, causal, spans, starts
from tests.libraries.aiter.launching import groups
from tests.libraries.aiter.operands import BF16, F32, Random, assert_close, exact

WIDTH, KEY_HEADS = 128, 2
LATENT, LATENT_VALUES = 576, 512


class Cache:
    """Keys and values by page, head and token, with a scale for each token if they take a byte."""

    def __init__(self, random, pages, page_size, dtype):
        shape, run = (pages, KEY_HEADS, page_size), 16 // np.dtype(dtype).itemsize
        k, v = (random.values((*shape, WIDTH), dtype) for _ in "kv")
        self.scales = [random.scales(shape, dtype) if run == 16 else np.ones(shape, F32) for _ in "kv"]
        self.exact = [
            exact(values) * scale[..., None] for values, scale in zip((k, v), self.scales, strict=True)
        ]
        self.k = k.reshape(*shape, -1, run).swapaxes(2, 3).copy()
        self.v = v.reshape(pages, KEY_HEADS, -1, run, WIDTH).swapaxes(3, 4).copy()

    def attend(self, q, pages, length, masked):
        k, v = (values[pages].swapaxes(1, 2).reshape(-1, KEY_HEADS, WIDTH)[:length] for values in self.exact)
        return attend(exact(q), k, v, WIDTH**-0.5, causal(len(q), length) if masked else True)[0]


@pytest.mark.kernels("pa/*_4w", "pa/*hp", "pa/*_msk?", jit="bf16_pertokenFp8_gqa8_2tg_4w", sample=11)
@pytest.mark.parametrize("lengths", [(4, 16), (257, 45, 530)], ids=str)
def test_paged(gpu, lengths):
    random, kernel = Random(), gpu.settings
    q_type, cache_type = gpu.types[kernel.qType], gpu.types[kernel.kvType]
    queries = kernel.Mtp - 10 if kernel.Mtp > 10 else kernel.Mtp + 1
    pages = groups(max(lengths), kernel.blkSz)
    cache = Cache(random, len(lengths) * pages, kernel.blkSz, cache_type)
    table, counts = random.order(len(lengths) * pages).reshape(-1, pages), [queries] * len(lengths)
    q = random.values((sum(counts), KEY_HEADS * kernel.Gqa, WIDTH), q_type)
    out = gpu.empty(q.shape, q_type)
    gpu.launch(
        (KEY_HEADS, len(lengths)),
        *(out, q, cache.k, cache.v, table, np.int32(lengths), *cache.scales, np.log2(np.e) * WIDTH**-0.5),
        *(pages, KEY_HEADS, q.strides[0], *cache.k.strides[:2], queries - 1, kernel.Gqa, starts(counts)),
    )
    for span, its_pages, length in zip(spans(counts), table, lengths, strict=True):
        expected = cache.attend(q[span], its_pages, length, kernel.Msk)
        assert_close(out[span], expected, cache_type, cache_type, q_type)  # Q, the softmax and the result


def work_list(gpu, counts, lengths):
    """For persistent kernels: the first of two workgroups takes one sequence, and the second the rest."""
    pairs = enumerate(zip(spans(counts), spans(lengths), strict=True))
    work = np.int32([(index, -1, i.start, i.stop, j.start, j.stop, 0, 0) for index, (i, j) in pairs])
    return np.uint64([gpu.address(gpu.copy(array)) for array in (starts([1, len(work) - 1]), work)])


# Left out: kernels that aiter refuses to run on gfx942, one with a packed cache, and those for many GPUs.
# Also some for gfx950 that read a register's old value after starting a load into it, as `waitcnt` reports.
@pytest.mark.kernels(
    "mla/*",
    jit="a16w16_subQ16_mqa16",
    sample=8,
    unlike=["*qh192*", "*_ds32", "*cprr*", "*qseqlen4_gqaratio16*_v3_ps", "gfx950/*qh64_qseqlen4*"],
)
@pytest.mark.parametrize("lengths", [(9, 16), (131, 45, 260)], ids=str)
def test_latent(gpu, lengths):
    random, kernel, name = Random(), gpu.settings, gpu.path.name
    q_type, cache_type, heads = gpu.types[kernel.qType], gpu.types[kernel.kvType], kernel.Gqa
    queries = 3 if kernel.prefill else kernel.qSeqLen or 1
    counts, scale = [queries] * len(lengths), LATENT**-0.5
    q = gpu.copy(random.values((sum(counts), heads, LATENT), q_type))
    # Some load past the last query or page with no range check, and so need the guard values there.
    cache, pages = gpu.copy(random.values((sum(lengths), 1, LATENT), cache_type)), random.order(sum(lengths))
    # The cache's scale is 1, since some kernels apply it to the keys alone.
    q_scale, cache_scale = random.scales(1) if q_type is gpu.fp8 else F32([1]), F32([1])
    # Some leave f32 for a second stage, even with nothing to combine.
    leaves_f32 = not kernel.ps and queries == 1 and heads <= 16 and q_type is BF16
    if gpu.is_gfx950:
        leaves_f32 = "subQ16_mqa16" in name and not kernel.prefill
    out = gpu.empty((len(q), heads, LATENT_VALUES), F32 if leaves_f32 else BF16)
    log_sums, together = gpu.empty((len(q), heads), F32), 1 if kernel.prefill else queries
    counts_queries = gpu.is_gfx950 and re.search("qh32_qseqlen4_gqaratio32|_v3_ps|qh8_qseqlen2", name)
    rows = heads * (1 if counts_queries else together)
    gpu.launch(
        2 if kernel.ps else (groups(queries * heads, 128), len(lengths)),
        *(out, log_sums, q, cache, starts(lengths), pages, np.ones(len(lengths), np.int32), scale),
        *(rows, 1, q.strides[0] * together, cache.strides[0], 0, starts(counts)),
        work_list(gpu, counts, lengths) if kernel.ps else starts([1] * len(lengths)),
        *(out, q_scale, cache_scale, 1, log_sums, None, 1, 0),
    )
    # The table calls one causal that is not.
    is_masked = (kernel.causal or kernel.prefill) and not name.endswith("qseqlen2_gqaratio8.co")
    for i, j in zip(spans(counts), spans(lengths), strict=True):
        k = exact(cache[pages[j]])
        visible = causal(queries, len(k)) if is_masked else True
        expected, _ = attend(exact(q[i]) * q_scale, k, k[..., :LATENT_VALUES], scale, visible)
        assert_close(out[i], expected, q_type, BF16)
