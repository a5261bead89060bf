"""Mixtures of experts: a token goes through the two layers of a few experts, whose outputs are summed."""

import math
import re

import numpy as np
import pytest

from tests.libraries.aiter.launching import GUARD, groups, shuffled
from tests.libraries.aiter.operands import BF16, F16, F32, FP8, I4, I8, Random, assert_close, exact

EXPERTS, CHOSEN = 3, 2


def silu(x):
    return x / (1 + np.exp(-x))


def gelu(x):
    return x / 2 * (1 + np.vectorize(math.erf)(x / math.sqrt(2)))


class Routing:
    """Each expert's tokens in blocks of one size, padded with a token past the last."""

    def __init__(self, random, tokens, block):
        self.experts = np.array([random.order(EXPERTS)[:CHOSEN] for _ in range(tokens)])
        self.weights = random.scales((tokens, CHOSEN))
        ids, weights, owners = [], [], []
        for expert in range(EXPERTS):
            token, choice = np.nonzero(self.experts == expert)
            padding = -len(token) % block
            ids += [*(choice << 24 | token), *[CHOSEN << 24 | tokens] * padding]
            weights += [*self.weights[token, choice], *[0] * padding]
            owners += [expert] * groups(len(token), block)
        self.counts = np.int32([len(ids), tokens])
        # A spare block, whose workgroups must do nothing.
        self.sorted_ids = np.int32(ids + [CHOSEN << 24 | tokens] * block)
        self.sorted_weights, self.owners = F32(weights + [0] * block), np.int32([*owners, -1])

    def through(self, layer, inputs):
        """The products of each token's inputs, one for each choice, with the chosen experts' matrices."""
        products = np.tensordot(inputs, layer.exact, (2, 2))
        return np.take_along_axis(products, self.experts[..., None, None], 2)[:, :, 0]


class Scaled:
    """Random values and their scales: none for 16 bits, or one for each row, or one for each block."""

    def __init__(self, random, shape, dtype, block=None, typical=1.0):
        *outer, rows, columns = shape
        if dtype in (BF16, F16):
            self.values, self.scales = random.values(shape, dtype, typical), None
            self.exact, self.scale_stride = exact(self.values), 0
            return
        height, width = block or (1, columns)
        self.values = random.values(shape, dtype)
        self.scales = random.scales((*outer, rows // height, columns // width), dtype, typical)
        self.exact = exact(self.values) * self.scales.repeat(height, -2).repeat(width, -1)
        self.scale_stride = self.scales.strides[0]
        if dtype is I4:  # Of each eight, the even ones come first.
            nibbles = (
                self.values.view(np.uint8).reshape(*outer, rows, -1, 4, 2).swapaxes(-1, -2).reshape(shape)
                & 15
            )
            self.values = nibbles[..., ::2] | nibbles[..., 1::2] << 4


class Experts:
    """The tokens and first layer for a kernel, whose name says much about them, and what comes of them."""

    def __init__(self, name, fp8, tokens, width, hidden, block):
        random, name = Random(), name.lower()
        self.random, self.routing = random, Routing(random, tokens, block)
        self.result = F16 if re.match("fmoe_fp?16", name) else BF16
        self.dtype = fp8 if "fp8" in name else I8 if "int8" in name else self.result
        self.weight_type = I4 if "int4" in name else self.dtype
        self.block = (128, 128) if "blockscale" in name else None
        self.roundings = [self.dtype]  # of the hidden layer
        self.smooths = bool(re.search("smf|multix|int8_g1u0", name))
        if re.search("smf|_a16_", name):  # It rounds the tokens itself, perhaps scaled for each expert.
            x = Scaled(random, (tokens, width), self.result)
            self.x_scales = random.scales((EXPERTS, width)) if self.smooths else F32([[1]] * EXPERTS)
            inputs = x.exact[:, None] * self.x_scales[self.routing.experts]
            self.roundings += [self.dtype]
        elif self.smooths:  # A token comes once for each of its choices.
            x = Scaled(random, (CHOSEN, tokens, width), self.dtype)
            inputs, self.x_scales = x.exact.swapaxes(0, 1), x.scales
        else:
            x = Scaled(random, (tokens, width), self.dtype, self.block and (1, 128))
            inputs = x.exact[:, None].repeat(CHOSEN, 1)
            self.x_scales = None if x.scales is None else x.scales.T.copy()
        self.x, gated = x.values, "g1u1" in name
        self.up = self.layer(hidden * (1 + gated), width)
        sums, self.weights = self.routing.through(self.up, inputs), self.routing.weights[..., None]
        if re.search("tkw1|doweight", name):  # The routing's weights come before the activation.
            sums, self.weights = sums * self.weights, 1
        activation = silu if "silu" in name else gelu
        self.hidden = activation(sums[..., :hidden]) * (sums[..., hidden:] if gated else 1)

    def layer(self, outputs, inputs):
        return Scaled(self.random, (EXPERTS, outputs, inputs), self.weight_type, self.block, inputs**-0.5)


def with_spare(experts):
    """Some kernels load a tile past the last expert's, and do not use it."""
    if experts is None:
        return None
    spare = np.full(experts[:1].view(np.uint8).shape, GUARD, np.uint8)
    return np.concatenate([experts, spare.view(experts.dtype)])


def check_fused(gpu, tokens, width, tiles, gap, block, tile, persistent=False):
    hidden = tiles * tile
    experts = Experts(gpu.path.name, gpu.fp8, tokens, width, hidden, block)
    routing, up, down = experts.routing, experts.up, experts.layer(width, hidden)
    shape = EXPERTS, hidden
    smoothing = experts.random.scales(shape) if experts.smooths else np.ones(shape, F32)
    expected = (routing.through(down, experts.hidden * smoothing[routing.experts]) * experts.weights).sum(1)
    x, out = gpu.copy(experts.x, gap), gpu.zeros((tokens, width), experts.result)
    workgroups = tiles * (8 if gpu.is_gfx950 else 2)  # There, some deal their work to eight chiplets.
    grid = (len(routing.owners), tiles) if "smf" in gpu.path.name else (tiles, len(routing.owners))
    gpu.launch(
        workgroups if persistent else grid,
        *(out, x, shuffled(up.values), routing.counts, with_spare(shuffled(down.values))),
        *(experts.x_scales, up.scales, with_spare(down.scales), smoothing),
        *(routing.sorted_ids, routing.sorted_weights, routing.owners, width, hidden, tokens, EXPERTS),
        *(x.strides[-2], up.values.strides[1], down.values.strides[1], out.strides[0]),
        *(up.values.strides[0], down.values.strides[0], up.scale_stride, down.scale_stride),
        *(smoothing.strides[0], CHOSEN, workgroups * persistent, tiles),
    )
    assert_close(out, expected, *experts.roundings, *[experts.result] * CHOSEN * tiles)


# Some kernels swap their last two tiles unless the width is a multiple of 512.
sizes = pytest.mark.parametrize(("tokens", "width", "tiles", "gap"), [(1, 512, 1, 0), (53, 1024, 2, 16)])


# Left out: kernels that sort the tokens themselves; and those for f16 and for int8 with `tkw1`, among which
# some are broken: they multiply another type than their names say, or sum LDS that they never wrote, as one
# for fp8 on gfx950 does too. Its kernels that take fp4, or scale bf16 tokens by blocks, have other arguments.
@pytest.mark.kernels(
    "fmoe/*/fmoe_bf16_*",
    unlike=[
        "*flat*",
        "*emsort*",
        "*Int8*tkw1*",
        "*blockscaleBf16*",
        "*MXfp4*",
        "gfx950/*Fp8_g1u1_vs_silu_1tg_32x128",
    ],
    jit="pertokenFp8_g1u1_vs_silu_1tg_32x128",
    sample=17,
)
@sizes
def test_fused(gpu, tokens, width, tiles, gap):
    check_fused(gpu, tokens, width, tiles, gap, gpu.settings.subGU_m, gpu.settings.subGU_n, gpu.settings.ps)


@pytest.mark.kernels("fmoe_f16", "fmoe_b16", "fmoe_int4*_128_*")
@sizes
def test_fused_f16_and_int4(gpu, tokens, width, tiles, gap):
    check_fused(gpu, tokens, width, tiles, gap, 32, 128 if "int4" in gpu.path.name else 512)


@pytest.mark.kernels("fmoe_2stages/*", jit="Int8_g1u1_32x256_2tg_pf2", sample=9)
@pytest.mark.parametrize(
    ("tokens", "width", "tiles", "activation"), [(1, 512, 1, "silu"), (53, 1024, 2, "gelu")]
)
def test_first_layer(gpu, tokens, width, tiles, activation):
    hidden = tiles * gpu.settings.tile_n
    experts = Experts(gpu.path.name + activation, gpu.fp8, tokens, width, hidden, gpu.settings.tile_m)
    routing, up, shape = experts.routing, experts.up, experts.hidden.shape
    # With block scales it leaves fp8, and after that a scale for each 128.
    size, row_bytes = experts.hidden.size, CHOSEN * hidden * (1 if experts.block else 2)
    out = gpu.empty((size + size // 32,), gpu.fp8) if experts.block else gpu.empty(shape, BF16)
    gpu.launch(
        (tiles, len(routing.owners)),
        *(out, experts.x, shuffled(up.values), routing.counts, experts.x_scales, up.scales, None),
        *(routing.sorted_ids, routing.owners, width, hidden, tokens, EXPERTS, width, width, row_bytes),
        *(up.values.strides[0], up.scale_stride, 4 * hidden),
        *(CHOSEN, 0, activation == "gelu", routing.sorted_weights),
    )
    if experts.block:
        scaled = exact(out[:size]) * out[size:].view(F32).repeat(128)
        assert_close(scaled.reshape(shape), experts.hidden, FP8)
    else:
        assert_close(out, experts.hidden, BF16, F32)
