"""Images as the OpenCL specification describes them, in NumPy."""

from itertools import product

import numpy as np

# Each order's channels in memory, and what a read gives for those that it lacks.
CHANNELS = {"intensity": "i", "luminance": "l", "depth": "r", "srgba": "rgba"}
PACKED = {"unorm_short_565": (5, 6, 5), "unorm_short_555": (5, 5, 5), "unorm_int_101010": (10, 10, 10)}
DTYPES = {
    "snorm_int8": "i1", "snorm_int16": "i2", "unorm_int8": "u1", "unorm_int16": "u2",
    "signed_int8": "i1", "signed_int16": "i2", "signed_int32": "i4",
    "unsigned_int8": "u1", "unsigned_int16": "u2", "unsigned_int32": "u4",
    "half_float": "f2", "float": "f4",
    "unorm_short_565": "u2", "unorm_short_555": "u2", "unorm_int_101010": "u4",
}  # fmt: skip
_PLAIN = [each for each in DTYPES if each not in PACKED]
FORMATS = [
    *product(("r", "a", "rg", "ra", "rgba"), _PLAIN),
    *product(("bgra", "argb"), (each for each in _PLAIN if each.endswith("8"))),
    *product(("intensity", "luminance"), (each for each in _PLAIN if "signed" not in each)),
    *product(["rgb"], PACKED),
    ("srgba", "unorm_int8"),
]
SHAPES = {
    "1d": (13,),
    "2d": (5, 7),
    "3d": (3, 5, 6),
    "1d_array": (3, 11),
    "2d_array": (4, 3, 5),
    "1d_buffer": (70,),
}
SAMPLERS = [
    (normalized, address, filter)
    for normalized in (False, True)
    for address in ("clamp_to_edge", "clamp", "repeat", "mirrored_repeat")[: 2 + 2 * normalized]
    for filter in ("nearest", "linear")
]


def random_texels(rng, shape, order, type):
    dtype = np.dtype(DTYPES[type])
    shape = (*shape, 1 if type in PACKED else len(CHANNELS.get(order, order)))
    if dtype.kind == "f":
        return rng.uniform(-1, 1, shape).astype(dtype)
    return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def _fields(type):
    """The shift and the largest value of red, green and blue."""
    widths = PACKED[type]
    return np.array([sum(widths[at + 1 :]) for at in range(3)]), (1 << np.array(widths)) - 1


def colours(texels, order, type):
    """Red, green, blue and alpha."""
    values = texels.astype(np.float64)
    if type in PACKED:
        shifts, tops = _fields(type)
        values = (texels >> shifts & tops) / tops
    elif "norm" in type:
        values = np.maximum(values / np.iinfo(texels.dtype).max, -1)
    if order == "srgba":
        linear = np.where(values <= 0.04045, values / 12.92, ((values + 0.055) / 1.055) ** 2.4)
        values[..., :3] = linear[..., :3]
    result = np.full((*texels.shape[:-1], 4), (0.0, 0.0, 0.0, 1.0))
    for at, channel in enumerate(CHANNELS.get(order, order)):
        for each in {"i": "rgba", "l": "rgb"}.get(channel, channel):
            result[..., "rgba".index(each)] = values[..., at]
    return result


def stored(colours, order, type):
    dtype, channels = np.dtype(DTYPES[type]), CHANNELS.get(order, order)
    values = colours[..., [max("rgba".find(each), 0) for each in channels]].astype(np.float64)
    if type in PACKED:
        shifts, tops = _fields(type)
        return (np.rint(values.clip(0, 1) * tops).astype(int) << shifts).sum(-1, keepdims=True).astype(dtype)
    if "norm" in type:
        return np.rint(values.clip(-(dtype.kind == "i"), 1) * np.iinfo(dtype).max).astype(dtype)
    return (values if dtype.kind == "f" else values.clip(np.iinfo(dtype).min, np.iinfo(dtype).max)).astype(
        dtype
    )


def _taps(coordinate, size, normalized, address, filter):
    """Indices with their weights. The border is at -1 and at `size`."""
    if address == "repeat":
        coordinate = coordinate - np.floor(coordinate)
    elif address == "mirrored_repeat":
        coordinate = abs(coordinate - 2 * np.rint(coordinate / 2))
    u = coordinate * (size if normalized else 1) - 0.5 * (filter == "linear")
    first = np.floor(u).astype(int)
    for index, weight in [(first, 1.0)] if filter == "nearest" else [(first, 1 - u % 1), (first + 1, u % 1)]:
        margin = address == "clamp"
        yield index % size if address == "repeat" else index.clip(-margin, size - 1 + margin), weight


def sampled(colours, kind, points, sampler, border):
    """`points` has a row of x, y and z for each."""
    sizes, points = colours.shape[-2::-1], points.astype(np.float64)
    taps = [list(_taps(points[:, axis], size, *sampler)) for axis, size in enumerate(sizes)]
    if kind.endswith("array"):
        taps[-1] = [(np.rint(points[:, len(sizes) - 1]).clip(0, sizes[-1] - 1).astype(int), 1.0)]
    bordered = np.zeros((*np.add(colours.shape[:-1], 1), 4)) + border
    bordered[tuple(map(slice, colours.shape))] = colours
    total = np.zeros((len(points), 4))
    for corner in product(*taps):
        indices, weights = zip(*corner, strict=True)
        total += bordered[indices[::-1]] * np.prod(np.broadcast_arrays(*weights), axis=0)[..., None]
    return total


def random_points(rng, kind, normalized, count):
    """In and far around the image. They keep clear of texels' edges, where OpenCL leaves the choice open."""
    sizes = np.array([*SHAPES[kind][::-1], 1, 1, 1][:4])
    points = rng.integers(-2 * sizes, 3 * sizes, (count, 4)) + rng.integers(1, 32, (count, 4)) / 32
    points[::2] %= sizes
    scales = sizes if normalized else np.ones(4)
    if kind.endswith("array"):
        scales[len(SHAPES[kind]) - 1] = 1
    return (points / scales).astype(np.float32)
