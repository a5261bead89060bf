"""Inputs for the models: edge values in every combination, and seeded random ones."""

import itertools
from functools import cache
from random import Random

from tests.semantics.state import LANES
from tests.semantics.valu.ieee import FORMATS, width_of

# By the number of sources: how many edges are combined in every way, and how many random rows follow.
_SIZES = {1: (None, 128), 2: (22, 256), 3: (9, 384)}
_COMPARE_SIZES = (13, 80)


@cache
def edges(type_):
    """The most telling come first."""
    if format_ := FORMATS.get(type_):
        return _float_edges(format_)
    width = width_of(type_)
    top, half = 1 << width - 1, 1 << width // 2
    values = [0, 1, -1, top, top - 1, half - 1, width - 1, width, half // 2, -2, half, top + 1, width + 1]
    values += [
        2,
        -half // 2,
        -half // 2 - 1,
        2**23,
        2**24 - 1,
        2**24 + 1,
        63,
        64,
        0xFF00FF00FF00FF00,
        255,
        256,
    ]
    values += [0x7F807F80, -129, 2**25 + 2, 2**25 + 6, 2049, 2051, 65519, 65520, 8, 15, 16, 24]
    return list(dict.fromkeys(each % (2 * top) for each in values))


def _float_edges(f):
    largest = f.infinity - 1
    values = [0, f.sign, f.one, f.sign | f.one + 1, f.infinity, f.sign | f.nan | 5, f.infinity | 3]
    values += [f.min_normal - 1, f.sign | largest, f.sign | f.infinity, f.sign | 1, f.min_normal, f.one - 1]
    values += [f.nan, 1, largest, f.sign | f.min_normal + 1, f.sign | f.one, f.bits(0.5), f.bits(2.0)]
    half_ulp = f.bits(2.0 ** (-1 - f.fraction_bits))
    values += [half_ulp, f.bits(-1.5), f.sign | half_ulp, f.sign | f.infinity | 1, f.sign | f.quiet]
    values += [f.bits(each) for each in (-0.5, 1.5, 2.5, -2.5, 0.25, 0.75, 4.0, -3.0, 255.5, 1000.25)]
    no_fraction = f.bits(2.0**f.fraction_bits)
    return [*values, f.bits(0.5) - 1, no_fraction - 1, no_fraction + 1, f.sign | no_fraction - 1]


def random_float(random, f):
    """Finite. Most are of similar size, so that they interact, and many are tiny or have few bits."""
    top = 2 * f.bias
    exponent = random.choice(
        [f.bias + random.randint(-4, 4)] * 3 + [random.randint(0, 2), random.randint(0, top)]
    )
    dropped = random.choice([0, 0, random.randrange(f.fraction_bits)])
    fraction = random.getrandbits(f.fraction_bits) >> dropped << dropped
    return f.sign * random.getrandbits(1) | exponent << f.fraction_bits | fraction


def _random_value(random, type_):
    width = width_of(type_)
    if random.random() < 0.15:
        return random.choice(edges(type_))
    if type_ in FORMATS:
        return random_float(random, FORMATS[type_])
    short = random.getrandbits(random.randint(1, width))
    return random.choice([random.getrandbits(width), random.getrandbits(width), short, -short % 2**width])


@cache
def _common_rows(types, compares):
    random = Random(str(types))
    count, randoms = _COMPARE_SIZES if compares else _SIZES[sum(width_of(each) > 1 for each in types)]
    rows = list(itertools.product(*(edges(each)[:count] for each in types)))
    return rows + [tuple(_random_value(random, each) for each in types) for _ in range(randoms)]


@cache
def _waves(types, compares, own_rows, only_rows):
    random = Random(str(types))
    rows = [] if only_rows else list(_common_rows(types, compares))
    rows += own_rows(random) if own_rows else []
    rows += random.choices(rows, k=-len(rows) % LANES)
    random.shuffle(rows)
    return [tuple(zip(*rows[start : start + LANES], strict=True)) for start in range(0, len(rows), LANES)]


def waves(model):
    """Each wave is a column of 64 values for each source. They are shuffled, so any one is a fair sample."""
    return _waves(model.sources, model.result is None, model.rows, model.only_rows)
