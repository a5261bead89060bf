"""Runs kernels.cl, on fastgcn or on anything else that takes its arguments."""

from functools import cache
from pathlib import Path

import numpy as np

import fastgcn
from tests.images import model

SOURCE = Path(__file__).with_name("kernels.cl")


@cache
def module(target):
    return fastgcn.load(SOURCE, target)


def emulator(target, **options):
    def launch(name, *arguments, size):
        assert not module(target)[name].run(*arguments, global_size=size, **options).findings

    return launch


def registers(type):
    """The suffix of the functions for that channel type, and the type of their values."""
    return {"signed": ("i", np.int32), "unsigned": ("ui", np.uint32)}.get(
        type.split("_")[0], ("f", np.float32)
    )


def random_colours(rng, shape, type):
    """Some are out of the type's range."""
    dtype = registers(type)[1]
    if dtype is np.float32:
        return rng.uniform(-1.2, 1.2, (*shape, 4)).astype(dtype)
    return rng.integers(0, 2**32, (*shape, 4)).astype(dtype) >> rng.integers(0, 32, (*shape, 4)).astype(dtype)


def read(launch, kind, texels, order, type):
    suffix, dtype = registers(type)
    out = np.zeros((*texels.shape[:-1], 4), dtype)
    launch(f"read{suffix}_{kind}", fastgcn.Image(texels, order=order, type=type), out, size=out.shape[-2::-1])
    return out


def written(launch, kind, colours, order, type):
    texels = model.stored(np.zeros_like(colours), order, type)
    image = fastgcn.Image(np.ascontiguousarray(texels), order=order, type=type)
    launch(f"write{registers(type)[0]}_{kind}", image, colours, size=colours.shape[-2::-1])
    if type in model.PACKED:  # the spare bits are undefined
        return image.array & (1 << sum(model.PACKED[type])) - 1
    return image.array


def sampled(launch, kind, texels, order, type, points, sampler):
    image, out = fastgcn.Image(texels, order=order, type=type), points.copy()
    launch(f"sample_{kind}", image, fastgcn.Sampler(*sampler), out, size=(len(out),))
    return out
