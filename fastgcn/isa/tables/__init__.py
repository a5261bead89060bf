"""The opcode tables. `table.py` says how they are written."""

from collections.abc import Iterable
from functools import cache

from fastgcn.isa.formats import layouts
from fastgcn.isa.instruction import Format, Opcode
from fastgcn.isa.tables import graphics, memory, scalar, vector
from fastgcn.isa.tables.table import Table
from fastgcn.isa.targets import Target

TABLES = (*scalar.TABLES, *vector.TABLES, *memory.TABLES, *graphics.TABLES)

# What is added to an opcode to give its VOP3 form.
_VOP3_BASES = {
    "gfx6-7": {Format.VOPC: 0, Format.VOP2: 0x100, Format.VOP1: 0x180},
    "gfx8-9": {Format.VOPC: 0, Format.VOP2: 0x100, Format.VOP1: 0x140, Format.VINTRP: 0x270},
}

Lookup = dict[Format, dict[int, Opcode]]


def opcodes(target: Target) -> list[Opcode]:
    """Every opcode that `target` has, each once."""
    return [
        opcode
        for format, by_number in lookup(target).items()
        for opcode in by_number.values()
        if opcode.format is format
    ]


@cache
def lookup(target: Target) -> Lookup:
    """For each of the target's formats, the opcode for each value of its `op` field."""
    return build_lookup(TABLES, target)


def build_lookup(tables: Iterable[Table], target: Target) -> Lookup:
    limits = {layout.format: layout.op_mask for layout in layouts(target).values() if layout.format}
    found: Lookup = {format: {} for format in limits}
    vop3_bases = next((bases for which, bases in _VOP3_BASES.items() if target.matches(which)), {})
    operations = set()

    def enter(opcode: Opcode, format: Format, number: int) -> None:
        if number > limits[format]:
            raise ValueError(f"{opcode.operation} does not fit {format}'s opcode field on {target}")
        other = found[format].setdefault(number, opcode)
        if other is not opcode:
            raise ValueError(f"{opcode.operation} and {other.operation} have one opcode on {target}")

    for table in tables:
        for opcode in table.opcodes(target):
            if opcode.format not in found:
                continue
            if opcode.operation in operations:
                raise ValueError(f"{opcode.operation} has two rows")
            operations.add(opcode.operation)
            enter(opcode, opcode.format, opcode.number)
            if opcode.format in vop3_bases and opcode.traits.isdisjoint(("one_form", "no_vop3")):
                enter(opcode, Format.VOP3, vop3_bases[opcode.format] + opcode.number)
    return found
