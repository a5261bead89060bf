"""Where the shadows and origins of a kernel's registers lie, and which of them its blocks need."""

from collections.abc import Container, Iterator

import numpy as np

from fastgcn.ir.nodes import Node
from fastgcn.machine.layouts import register_offset
from fastgcn.machine.memory import WINDOWS, Space
from fastgcn.machine.registers import LANES, SCALARS, VECTOR, Register
from fastgcn.tools.checks.layouts import SOURCE_BITS, Source
from fastgcn.tools.checks.survey import Survey
from fastgcn.tools.checks.usage import has_shadow

# MODE's shadow has no other use. A matrix product with an undefined factor sets it.
SPOILT_PRODUCT = SCALARS + Register.MODE
_ONES = 0xFFFFFFFF


class ShadowRegisters:
    def __init__(self, survey: Survey, has_lds: bool, has_scratch: bool) -> None:
        self._rows, self._pointers, taint = survey.rows, survey.pointers, survey.taint
        self._has_lds, self._has_scratch = has_lds, has_scratch
        self.every = set(filter(has_shadow, [*range(SCALARS), *range(VECTOR, VECTOR + self._rows)]))
        self.tainted = taint.spread(self.is_shadowed) if taint else {}
        """By key, those that may be undefined. At any other key, all may."""
        self.junk = taint.spread(self._may_load_junk) if taint else {}
        """The same without what comes from LDS, where correct code seldom reads what it has not written."""
        self.kept = set().union(*self.tainted.values()) if taint else self.every
        """Those whose shadows are up to date between blocks."""
        self.fills = np.array(
            [*self._fills(taint.start if taint else self.every.difference(survey.defined))], np.int64
        )
        """A Fill in each row: what a wavefront starts with."""
        self._readers: dict[int, int] = {}

    def is_shadowed(self, access: Node) -> bool:
        """Whether it may reach memory that has a shadow."""
        may_be_flat_lds = (
            access.imm.space is Space.FLAT and self._has_lds and not self._pointers.is_global(access.address)
        )
        return access.imm.space is Space.LDS or may_be_flat_lds or self._may_load_junk(access)

    def _may_load_junk(self, access: Node) -> bool:
        if access.imm.space < WINDOWS:
            return access.imm.space is Space.SHARED_REGISTERS
        return self._has_scratch and not self._pointers.is_global(access.address)

    def stride(self, register: int) -> int:
        """From its number to that of its shadow, and from there to that of its origin."""
        return self._rows if register >= VECTOR else SCALARS

    def reader(self, address: int) -> int:
        """The part of an origin that names that instruction."""
        return self._readers.setdefault(address, len(self._readers) + 1) << SOURCE_BITS

    def explained(self, origin: int) -> tuple[int, int | None]:
        """Its Source, and the address of the first instruction to read it."""
        number, source = divmod(origin, 1 << SOURCE_BITS)
        return source, list(self._readers)[number - 1] if number else None

    def _fills(self, undefined: Container[int]) -> Iterator[tuple[int, int, int]]:
        yield (register_offset(SPOILT_PRODUCT), 1, 0)
        for register in sorted(self.kept):
            stride, words = self.stride(register), LANES if register >= VECTOR else 1
            yield (register_offset(register + stride), words, _ONES * (register in undefined))
            if register in undefined:
                yield (register_offset(register + 2 * stride), words, Source.REGISTER + register)
