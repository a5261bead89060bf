"""What a sampler does: finds the texels at a point, and filters them.

As in the hardware, a position is rounded to 1/256 of a texel first. ROCm's device libraries count on that:
for the nearest texel they pass its very edge, computed with an approximate reciprocal.
"""

from collections.abc import Sequence
from functools import reduce
from itertools import product
from typing import NamedTuple

from fastgcn.ir import effects
from fastgcn.ir.values import I32, U32, Bit, select
from fastgcn.machine.elements import Number
from fastgcn.machine.images import ADDRESS_FIELDS, Address, Filter, SamplerField
from fastgcn.numerics.floats import F32
from fastgcn.semantics.context import LiftContext
from fastgcn.semantics.memory import number_formats
from fastgcn.semantics.memory.texels import Texels

_FRACTION_BITS = 8
_STEPS = 1 << _FRACTION_BITS
_FAR = 1 << 30  # in steps: outside any image, and safe to add to
_GATHER_ORDER = 1, 3, 2, 0  # anticlockwise from the lower left, where x is the slower index


class _Tap(NamedTuple):
    at: U32
    inside: Bit  # or else it is the border


class _Axis:
    def __init__(self, texels: Texels, axis: int) -> None:
        self._address = texels.descriptors[ADDRESS_FIELDS[axis]]
        self._size, self._may_repeat = I32(texels.sizes[axis]), texels.mode.repeats
        self._mirrors, self._repeats = self._address == Address.MIRROR, self._address <= Address.MIRROR
        self._period = select(self._repeats, self._size << U32(self._mirrors), 0)

    def is_emulated(self) -> Bit:
        return reduce(Bit.__or__, (self._address == each for each in Address))

    def steps(self, coordinate: F32, is_unnormalized: Bit, offset: I32 | None, rounding: F32) -> I32:
        """The position, from the first texel's outer edge."""
        position = coordinate * select(is_unnormalized, 1.0, F32.from_integer(self._size))
        if offset is not None:
            position += F32.from_integer(offset)
        if self._may_repeat:
            period = F32.from_integer(self._period)
            position = select(self._repeats, (position / period).floor().fma(-period, position), position)
        return position.fma(float(_STEPS), rounding).floor().to_i32().min(_FAR).max(-_FAR)

    def tap(self, index: I32) -> _Tap:
        """An index that repeats is at most one period off."""
        if self._may_repeat:
            index += select(index < 0, self._period, select(index < self._period, 0, -self._period))
            index = select(self._mirrors, index.min(self._period - 1 - index), index)
        clamped = index.max(0).min(self._size - 1)
        return _Tap(U32(clamped), (clamped == index) | (self._address != Address.BORDER))


class Footprint:
    """The texels around a point: on each axis one, or two with the weight of the second."""

    def __init__(
        self, ctx: LiftContext, texels: Texels, point: Sequence[F32], offsets: U32 | None, is_gather: bool
    ) -> None:
        descriptors, axes = texels.descriptors, [_Axis(texels, at) for at in range(texels.type.axes)]
        _require_plain(texels, axes)
        is_unnormalized = (descriptors[SamplerField.UNNORMALIZED] != 0) | ctx.fields["unorm"]
        # Integers cannot be filtered, so the hardware takes the nearest. Before gfx9 a gather starts there.
        is_integer = texels.mode.number_format in (Number.UINT, Number.SINT)
        is_wide = is_gather or bool(texels.mode.is_linear)
        is_centred = is_wide and (not is_integer or (is_gather and ctx.target.generation == 9))
        truncates = (descriptors[SamplerField.TRUNCATES] != 0) & (not is_centred)
        self._texels, self._weights, self._taps = texels, list[F32](), list[list[_Tap]]()
        with number_formats.exact_rules():
            for at, axis in enumerate(axes):
                offset = None if offsets is None else I32(offsets).field(8 * at, 6)
                steps = axis.steps(point[at], is_unnormalized, offset, select(truncates, F32(0.0), 0.5))
                steps -= _STEPS // 2 * is_centred
                count = 2 if is_centred or is_gather else 1
                self._taps.append([axis.tap((steps >> _FRACTION_BITS) + each) for each in range(count)])
                if is_centred:
                    self._weights.append(F32.from_integer(steps & _STEPS - 1) * (1 / _STEPS))
            if texels.type.is_array:
                layer = point[-1].round_even().to_u32().min(texels.sizes[-1] - 1)
                self._taps.append([_Tap(layer, Bit(1))])

    def _read(self) -> list[list[U32]]:
        """Each texel's components. The last axis changes fastest."""
        return [
            self._texels.read([tap.at for tap in taps], reduce(Bit.__and__, (tap.inside for tap in taps)))
            for taps in product(*self._taps)
        ]

    def filtered(self) -> list[U32]:
        """In the order of memory."""
        texels = self._read()
        for weight in reversed(self._weights):
            effects.approximates()
            texels = [
                [_between(*pair, weight) for pair in zip(first, second, strict=True)]
                for first, second in zip(texels[::2], texels[1::2], strict=True)
            ]
        return texels[0]

    def gathered(self, channel: int) -> list[U32]:
        texels = self._read()
        return [self._texels.element.selected(texels[at], channel) for at in _GATHER_ORDER]


def _between(first: U32, second: U32, weight: F32) -> U32:
    """A texel without weight has no say, even if it is not finite."""
    with number_formats.exact_rules():
        return select(weight == 0.0, first, U32(F32(second).fma(weight, F32(first) * (1.0 - weight))))


def _require_plain(texels: Texels, axes: Sequence[_Axis]) -> None:
    descriptors = texels.descriptors
    is_emulated = reduce(Bit.__and__, (axis.is_emulated() for axis in axes))
    descriptors.require(
        is_emulated & (descriptors[SamplerField.BORDER_COLOR] == 0),
        "of a sampler's address modes, only wrap, mirror, edge and a transparent black border are emulated",
    )
    kind = Filter(texels.mode.is_linear)
    is_plain = (descriptors[SamplerField.MAG_FILTER] == kind) & (descriptors[SamplerField.MIN_FILTER] == kind)
    is_plain &= (descriptors[SamplerField.REDUCTION] | descriptors[SamplerField.FORCE_SRGB]) == 0
    if len(axes) == 3:
        z_filter = descriptors[SamplerField.Z_FILTER]
        is_plain &= (z_filter == 0) | (z_filter == kind + 1)
    descriptors.require(is_plain, "of a sampler's filters, only point or linear throughout is emulated")
