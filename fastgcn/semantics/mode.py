"""The fields of the MODE register that change what instructions mean, and so are part of a key."""

from functools import cache
from typing import NamedTuple, TypeVar

from fastgcn.ir.float_rules import FloatRules, Rounding
from fastgcn.ir.values import U32
from fastgcn.isa.targets import Generation

FP16_OVFL = 23
GPR_IDX_EN = 27
VSKIP = 28
STACK_POINTER = 29

_FLOAT_FIELDS = 0x3FF
_UPPER_FIELDS = {1 << FP16_OVFL: 13, 1 << GPR_IDX_EN | 1 << VSKIP: 16}  # with how far down a key has them
STATIC_BITS = _FLOAT_FIELDS | sum(_UPPER_FIELDS)

_Word = TypeVar("_Word", int, U32)


def mode_key(mode_register: _Word) -> _Word:
    """The mode part of a key."""
    key = mode_register & _FLOAT_FIELDS
    for fields, shift in _UPPER_FIELDS.items():
        key |= (mode_register & fields) >> shift
    return key


class Mode(NamedTuple):
    bits: int
    """The register's `STATIC_BITS`, in their places."""
    f32: FloatRules
    f64: FloatRules
    dx10_clamp: bool
    ieee: bool
    fp16_overflow: bool
    indexes_vgprs: bool
    skips_vectors: bool

    def f16(self, generation: Generation) -> FloatRules:
        if generation in (6, 7):  # only conversions exist, and MODE has no bits for them
            return FloatRules(self.f32.rounding)
        return self.f64._replace(saturates=True) if self.fp16_overflow and generation == 9 else self.f64


def _float_rules(rounding: int, denormals: int) -> FloatRules:
    return FloatRules(Rounding(rounding & 3), flush_inputs=not denormals & 1, flush_outputs=not denormals & 2)


@cache
def mode_from_key(key: int) -> Mode:
    bits = key & _FLOAT_FIELDS | sum(key << shift & fields for fields, shift in _UPPER_FIELDS.items())
    flags = (bool(bits >> place & 1) for place in (8, 9, FP16_OVFL, GPR_IDX_EN, VSKIP))
    return Mode(bits, _float_rules(bits, bits >> 4), _float_rules(bits >> 2, bits >> 6), *flags)
