"""The four dwords that describe a buffer."""

from typing import NamedTuple

from fastgcn.ir.values import U32, U64, Bit, pack


class Descriptor(NamedTuple):
    base_low: U32
    layout: U32
    records: U32
    flags: U32

    @property
    def base(self) -> U64:
        return pack(self.base_low, self.layout & 0xFFFF)

    @property
    def stride(self) -> U32:
        return self.layout.field(16, 14)

    @property
    def swizzled(self) -> Bit:
        return self.layout.bit(31)

    def selector(self, component: int) -> U32:
        """0 and 1 are those numbers, and 4 to 7 the components in memory."""
        return self.flags.field(3 * component, 3)

    @property
    def number_format(self) -> U32:
        return self.flags.field(12, 3)

    @property
    def data_format(self) -> U32:
        return self.flags.field(15, 4)

    @property
    def log_element_size(self) -> U32:
        """Before gfx9, which fixed the size at a dword."""
        return self.flags.field(19, 2) + 1

    @property
    def log_index_stride(self) -> U32:
        return self.flags.field(21, 2) + 3

    @property
    def adds_lane(self) -> Bit:
        return self.flags.bit(23)
