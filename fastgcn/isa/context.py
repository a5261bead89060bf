"""One instruction while it is being decoded."""

from collections.abc import Callable
from functools import cache, partial

from fastgcn.isa import operands
from fastgcn.isa.formats import Layout, layouts
from fastgcn.isa.instruction import LITERAL, Format, Opcode, Operand, OperandType, Special
from fastgcn.isa.operands import InvalidEncoding
from fastgcn.isa.targets import Target

Operands = dict[str, Operand]


class TargetTables:
    """A target's layouts and operands. Operands are made once, since instructions share them."""

    def __init__(self, target: Target) -> None:
        self.target = target
        self.layouts = layouts(target)
        self.source: Callable[[int, OperandType], Operand] = cache(partial(operands.source, target=target))
        self.sgpr: Callable[[int, int], Operand] = cache(partial(operands.scalar_register, target=target))


class DecodeContext:
    """A format's reader takes this, completes `fields`, `size` and `encoding`, and returns the operands."""

    __slots__ = ("bits", "encoding", "fields", "opcode", "size", "tables")

    def __init__(
        self, tables: TargetTables, opcode: Opcode, encoding: Format, layout: Layout, bits: int
    ) -> None:
        self.tables = tables
        self.opcode = opcode
        self.encoding = encoding
        self.bits = bits
        self.size = layout.size
        self.fields = layout.fields(bits)

    def change_layout(self, name: str) -> dict[str, int]:
        self.fields = self.tables.layouts[name].fields(self.bits)
        return self.fields

    def second_dword(self) -> int:
        """Take the dword after a one-dword instruction as part of it."""
        self.size = 8
        return self.bits >> 32

    def literal(self, type: OperandType) -> Operand:
        self.fields["literal"] = dword = self.second_dword()
        return operands.literal(dword, type)

    def source(self, number: int, type: OperandType) -> Operand:
        """A source of a one-dword instruction, which may be a literal."""
        return self.literal(type) if number == LITERAL else self.tables.source(number, type)

    def scalar_source(self, number: int, type: OperandType) -> Operand:
        if number == _LDS_DIRECT:
            raise InvalidEncoding
        return self.source(number, type)


_LDS_DIRECT = Special.LDS_DIRECT.value
