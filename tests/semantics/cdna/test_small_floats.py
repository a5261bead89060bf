"""Conversions from and to the floats of 8, 6 and 4 bits, against ml_dtypes."""

import itertools

import ml_dtypes
import numpy as np

from fastgcn.isa import opcodes
from tests.semantics.cdna.matrices import OCP_TYPES, packed, registers, type_of
from tests.semantics.harness import Case, Round, family

TARGETS = ["gfx950", "gfx942"]
KEEPING, TOWARD_ZERO, SATURATING = 0x3F0, 0x3FF, 0x3F0 | 1 << 23
OLD = 0x11223344
LANE = np.arange(64)
RESULT, FIRST, SECOND, SCALE = 0, 32, 48, 66


def numbers_of(type_):
    """The finite ones from +0 up."""
    every = np.arange(2 ** (ml_dtypes.finfo(type_).bits - 1), dtype=np.uint8).view(type_).astype(float)
    return every[np.isfinite(every)]


def hard_to_narrow(type_, wide):
    """Every number, every tie, and their neighbours in the wide type; with both signs."""
    exact = numbers_of(type_)
    ties = exact + np.diff(exact, append=2 * exact[-1] - exact[-2]) / 2
    with np.errstate(over="ignore"):
        middles = np.concatenate([exact, ties, [np.inf, 1e38, 1e-40, 1e-20, 1e6]]).astype(wide)
        near = [np.nextafter(middles, wide(toward)) for toward in (0, np.inf)]
    positive = np.concatenate([middles, *near])
    return np.concatenate([positive, -positive, np.array([np.nan, -np.nan], wide)])


def narrowed(values, type_, mode):
    """Without a NaN of their own, the smallest formats give the largest number of its sign for it."""
    largest, has_nan = numbers_of(type_)[-1], ml_dtypes.finfo(type_).bits == 8
    values = np.where(np.isnan(values), -np.nan if has_nan else np.copysign(largest, values), values)
    if mode == SATURATING or not has_nan:
        values = np.clip(values, -largest, largest)
    with np.errstate(all="ignore"):
        return values.astype(np.float32).astype(type_)


def in_rounds(values, count):
    return np.resize(values, (-(-values.size // (64 * count)), 64, count))


def placed(items, first, place):
    """Registers. What is less than a dword is its `place`th part, and has `OLD` around it."""
    data = np.ascontiguousarray(packed(items)).view(np.uint8)
    if (size := data.shape[1]) >= 4:
        return registers(first, data)
    dwords = np.full((64, 1), OLD, np.uint32).view(np.uint8)
    dwords[:, size * place :][:, :size] = data
    return registers(first, dwords)


def with_default_nan(results):
    """As `placed` at the result."""
    return placed(np.where(np.isnan(results), np.array(-np.nan, results.dtype), results), RESULT, 0)


class Conversion:
    """What an opcode's name says."""

    def __init__(self, opcode, target):
        *self.words, result, source = opcode.operation.split("_")
        self.opcode, self.narrows = opcode, result in OCP_TYPES
        self.small, self.wide = (
            type_of(name, target) for name in ((source, result), (result, source))[self.narrows]
        )
        self.count = 32 if {"pk32", "2xpk16"} & {*self.words} else 2 if "pk" in self.words else 1
        self.places = max(1, 32 // (self.count * ml_dtypes.finfo(self.small).bits))
        self.is_scaled, self.is_stochastic = "scalef32" in self.words, "sr" in self.words

    def case(self, place, rounds, mode=KEEPING):
        """`place` is the part of a dword that holds the small floats."""
        types, name = self.opcode.types, self.opcode.operation
        firsts = [RESULT, FIRST, SECOND + 16 * self.is_stochastic][: len(types) - self.is_scaled]
        firsts += [SCALE] * self.is_scaled
        operands = [
            f"v[{at}:{at + each.dwords - 1}]" for at, each in zip(firsts, types.values(), strict=True)
        ]
        if self.narrows:
            op_sel = [0, 0, place % 2, place // 2] if self.places == 4 else [*[0] * (len(types) - 1), place]
        else:
            op_sel = [place % 2, place // 2, 0]
        if not place:
            options = ""
        elif self.narrows or self.is_scaled:
            options = f"op_sel:{op_sel}"
        else:
            options = f"src0_sel:{'BYTE' if self.count == 1 else 'WORD'}_{place}"
        return Case(
            f"{name} {', '.join(operands)} {options}", rounds, [name], {"mode": mode}, is_large=self.count > 2
        )

    def scales(self, *exponents):
        """For each lane, the factor and a register whose exponent field gives it."""
        fields = np.resize(exponents, 64) + 127 if self.is_scaled else np.full(64, 127)
        factors = np.where(fields == 255, np.nan, 2.0 ** (fields - 127))
        return factors[:, None], {f"v{SCALE}": LANE % 2 << 31 | fields << 23 | 0x12345}

    def sources(self, values):
        if self.count > 1 and self.wide is np.float32 and not self.is_stochastic:
            return registers(FIRST, values[:, ::2]) | registers(SECOND, values[:, 1::2])
        return placed(values, FIRST, 0)


def conversions(target):
    named = (each for each in opcodes(target) if each.operation.startswith("v_cvt_"))
    return [Conversion(each, target) for each in named if OCP_TYPES.keys() & each.operation.split("_")]


@family(TARGETS, always_all=True)
def test_every_small_float_widens(target):
    for each in conversions(target):
        codes = np.arange(2 ** ml_dtypes.finfo(each.small).bits, dtype=np.uint8).view(each.small)
        for place in () if each.narrows else range(each.places):
            rounds = []
            for small, exponents in itertools.product(
                in_rounds(codes, each.count), [(0,), (3, -127, -20, 14, 127, 128, -126)][: 1 + each.is_scaled]
            ):
                factors, scale = each.scales(*exponents)
                with np.errstate(all="ignore"):
                    results = (small.astype(float) * factors).astype(np.float32).astype(each.wide)
                inputs = placed(small, FIRST, place) | scale | {f"v{RESULT}": OLD}
                rounds.append(Round(inputs, with_default_nan(results)))
            yield each.case(place, rounds)


@family(["gfx950"], always_all=True)
def test_scaled_widening_overflows_as_its_result_does(target):
    """In any rounding mode. FP16_OVFL saturates results of 16 bits, unless they were infinite before."""
    for each, mode in itertools.product(conversions(target), [TOWARD_ZERO, SATURATING]):
        if each.is_scaled and not each.narrows and each.count == 2:
            small = np.resize([6, -6, 0.5, 4, np.inf, 1], (64, 2)).astype(each.small)
            factors, scale = each.scales(127, 77)
            products = small.astype(float) * factors
            if mode == SATURATING and each.wide is not np.float32:
                largest = float(ml_dtypes.finfo(each.wide).max)
                products = np.where(np.isinf(products), products, products.clip(-largest, largest))
            with np.errstate(over="ignore"):
                results = products.astype(np.float32).astype(each.wide)
            yield each.case(0, [Round(placed(small, FIRST, 0) | scale, with_default_nan(results))], mode)


@family(TARGETS, always_all=True)
def test_narrowing_rounds_to_nearest(target):
    for each in conversions(target):
        if not each.narrows or each.is_stochastic:
            continue
        for number, mode in enumerate([TOWARD_ZERO, SATURATING]):
            place, rounds = (each.places - 1) >> number, []
            factors, scale = each.scales(0, 1, -3, -127, 127, 0, 0)
            for values in in_rounds(hard_to_narrow(each.small, each.wide), each.count):
                with np.errstate(all="ignore"):
                    given = (values.astype(float) * factors).astype(each.wide)
                results = narrowed(given.astype(float) / factors, each.small, mode)
                rounds.append(
                    Round(each.sources(given) | scale | {f"v{RESULT}": OLD}, placed(results, RESULT, place))
                )
            yield each.case(place, rounds, mode)


@family(["gfx950"])
def test_a_nan_scale_narrows_as_a_nan_of_the_number_s_sign(target):
    for each in conversions(target):
        if each.narrows and each.is_scaled and not each.is_stochastic and each.count == 2:
            given = np.resize([1, -1, -0.0, 0], (64, 2)).astype(each.wide)
            results = narrowed(np.copysign(np.nan, given.astype(float)), each.small, KEEPING)
            inputs = each.sources(given) | each.scales(128)[1] | {f"v{RESULT}": OLD}
            yield each.case(0, [Round(inputs, placed(results, RESULT, 0))])


@family(["gfx950"])
def test_noise_is_no_finer_than_the_source(target):
    """A remainder below the last bit that a normal number of the source would have never rounds up."""
    for each in conversions(target):
        if each.is_stochastic and each.is_scaled and each.count == 1:
            small, wide = ml_dtypes.finfo(each.small), ml_dtypes.finfo(each.wide)
            last_bit = float(small.smallest_normal) * 2.0**-wide.nmant
            factors, scale = each.scales(12)
            given = (factors * np.resize([last_bit, last_bit * 0.75], (64, 1))).astype(each.wide)
            results = np.resize([small.smallest_subnormal, 0], (64, 1)).astype(each.small)
            inputs = each.sources(given) | scale | {f"v{SECOND + 16}": 2**32 - 1, f"v{RESULT}": OLD}
            yield each.case(0, [Round(inputs, placed(results, RESULT, 0))])


@family(TARGETS, always_all=True)
def test_stochastic_rounding_goes_up_as_often_as_the_remainder_says(target):
    """It does so where the remainder and the noise, as fractions of a step, add up to one."""
    rng = np.random.default_rng(0)
    for each in conversions(target):
        for place in range(each.places) if each.is_stochastic else ():
            exact, shape = numbers_of(each.small), (64, each.count)
            below, remainder = rng.integers(exact.size - 1, size=shape), rng.integers(16, size=shape) / 16
            signs, noises = rng.choice([-1.0, 1.0], shape), [rng.integers(2**32, size=64)]
            while len(noises) < each.count:
                noises.append(2 * noises[-1] % 2**32 ^ 197 * (noises[-1] >> 31))
            factors, scale = each.scales(0, -1, -2)
            given = (signs * factors * (exact[below] + remainder * np.diff(exact)[below])).astype(each.wide)
            results = (signs * exact[below + (remainder + np.transpose(noises) / 2**32 >= 1)]).astype(
                each.small
            )
            inputs = each.sources(given) | scale | {f"v{SECOND + 16}": noises[0], f"v{RESULT}": OLD}
            yield each.case(place, [Round(inputs, placed(results, RESULT, place))])
