"""Lays an AMDGPU ELF file out in memory and applies its relocations, so that no linker is needed."""

import re
from collections.abc import Callable
from typing import NamedTuple

from fastgcn.errors import LoadError
from fastgcn.loaders import elf, limits
from fastgcn.loaders.elf import Elf, ElfSymbol, Section
from fastgcn.loaders.model import Relocation
from fastgcn.machine.structs import aligned

BITCODE_MAGIC = b"BC\xc0\xde"  # of LLVM IR
_PAGE_BYTES = 4096
_FUNCTION_ARRAY = re.compile(r"\.(init|fini)_array(?:\.(\d+))?")  # with a priority
_ARRAY_BOUND = re.compile(r"__(init|fini)_array_(start|end)")
_LAST_PRIORITY = 1 << 16


class UndefinedSymbol(LoadError):
    def __init__(self, symbol: str) -> None:
        super().__init__(f"the code refers to {symbol!r}, which it does not define")
        self.symbol = symbol


class _Kind(NamedTuple):
    """Which bytes of a 64-bit value a relocation writes, and what that value is."""

    size: int
    first_byte: int = 0
    from_place: bool = False
    through_table: bool = False


_NONE, _RELATIVE64, _BRANCH16 = 0, 13, 14
_KINDS = {
    1: _Kind(4),  # ABS32_LO
    2: _Kind(4, 4),  # ABS32_HI
    3: _Kind(8),  # ABS64
    4: _Kind(4, from_place=True),  # REL32
    5: _Kind(8, from_place=True),  # REL64
    6: _Kind(4),  # ABS32
    7: _Kind(4, from_place=True, through_table=True),  # GOTPCREL
    8: _Kind(4, from_place=True, through_table=True),  # GOTPCREL32_LO
    9: _Kind(4, 4, from_place=True, through_table=True),  # GOTPCREL32_HI
    10: _Kind(4, from_place=True),  # REL32_LO
    11: _Kind(4, 4, from_place=True),  # REL32_HI
    _RELATIVE64: _Kind(8),
    _BRANCH16: _Kind(2, from_place=True),
}


class _Entry(NamedTuple):
    offset: int
    type: int
    symbol: ElfSymbol
    addend: int | None  # None: it is in the bytes to patch


class Linked:
    """The image of a file, with the relocations that wait for its base address."""

    def __init__(self, file: Elf) -> None:
        self.file = file
        self.image = bytearray()
        self.relocations: list[Relocation] = []
        self.section_offsets: dict[int, int] = {}
        self.writable = range(0)
        # Where the parameter types are that the metadata lacks, if it was built from source.
        self.llvm_ir = b""
        self.debug_build: Callable[[], Elf] | None = None
        self._commons: dict[str, int] = {}
        self._table_slots: dict[ElfSymbol, int] = {}
        self._symbol_tables: dict[int, list[ElfSymbol]] = {}
        self._lay_out()
        self._relocate()

    def offset_of(self, symbol: ElfSymbol) -> int:
        if symbol.section == elf.SHN_COMMON:
            return self._commons.get(symbol.name, 0)
        if self.file.type != elf.ET_REL:
            return symbol.value
        return self.section_offsets.get(symbol.section, 0) + symbol.value

    def holds(self, symbol: ElfSymbol) -> bool:
        placed = symbol.section in self.section_offsets or symbol.section == elf.SHN_COMMON
        return placed and self.offset_of(symbol) + symbol.size <= len(self.image)

    def debug_section(self, name: str) -> bytes:
        """A section that is not loaded, with its addresses turned into offsets in the image."""
        section = self.file.section(name)
        if section is None:
            return b""
        data = bytearray(self.file.contents(section).read())
        for table in self._relocation_tables():
            if self.file.type == elf.ET_REL and self.file.section_at(table.info) == section:
                for entry in self._entries(table):
                    value = self.offset_of(entry.symbol) + _addend(entry, data, entry.offset)
                    _patch(data, entry.offset, _KINDS[entry.type], value)
        return bytes(data)

    def _grow(self, end: int) -> None:
        limits.require_within(end, limits.IMAGE_BYTES, "the code object's memory image")
        self.image += bytes(max(0, end - len(self.image)))

    def _append(self, size: int, alignment: int) -> int:
        offset = aligned(len(self.image), min(alignment or 1, _PAGE_BYTES))
        self._grow(offset + size)
        return offset

    def _lay_out(self) -> None:
        loaded = [pair for pair in enumerate(self.file.sections) if pair[1].flags & elf.SHF_ALLOC]
        loaded.sort(key=lambda pair: _rank(pair[1]))
        writable = []
        for index, section in loaded:
            data = b"" if section.type == elf.SHT_NOBITS else self.file.contents(section).read()
            if self.file.type == elf.ET_REL:
                offset = self._append(section.size, max(section.alignment, 4))
            else:
                offset = section.address
                self._grow(offset + section.size)
            self.image[offset : offset + len(data)] = data
            self.section_offsets[index] = offset
            if section.flags & elf.SHF_WRITE:
                writable += [offset, offset + section.size]
        for symbol in self.file.symbols:
            if symbol.section == elf.SHN_COMMON:
                offset = self._commons[symbol.name] = self._append(symbol.size, symbol.value)
                writable += [offset, offset + symbol.size]
        if writable:
            self.writable = range(min(writable), max(writable))

    def _relocation_tables(self) -> list[Section]:
        return [section for section in self.file.sections if section.type in (elf.SHT_RELA, elf.SHT_REL)]

    def _entries(self, table: Section) -> list[_Entry]:
        if table.link not in self._symbol_tables:
            self._symbol_tables[table.link] = self.file.symbols_in(self.file.section_at(table.link))
        symbols = self._symbol_tables[table.link]
        layout = "<QIIq" if table.type == elf.SHT_RELA else "<QII"
        entries = []
        for offset, kind, symbol, *addend in self.file.contents(table).records(layout):
            if kind == _NONE:
                continue
            if kind not in _KINDS:
                raise LoadError(f"{table.name} has a relocation of the unknown type {kind}")
            if symbol >= len(symbols):
                raise LoadError(f"corrupt: {table.name} names symbol {symbol} of {len(symbols)}")
            entries.append(_Entry(offset, kind, symbols[symbol], addend[0] if addend else None))
        return entries

    def _relocate(self) -> None:
        for table in self._relocation_tables():
            if self.file.type == elf.ET_REL:
                start = self.section_offsets.get(table.info)
            else:
                start = 0 if table.flags & elf.SHF_ALLOC else None
            if start is not None:
                for entry in self._entries(table):
                    self._apply(entry, start + entry.offset)

    def _apply(self, entry: _Entry, place: int) -> None:
        kind = _KINDS[entry.type]
        if entry.type == _RELATIVE64:
            value, moves = 0, True
        elif kind.through_table:
            value, moves = self._table_slot(entry.symbol), True
        else:
            value, moves = self._value_of(entry.symbol)
        value += _addend(entry, self.image, place)
        if kind.from_place:
            value -= place
        elif moves:
            self.relocations.append(Relocation(place, value, kind.size, kind.first_byte))
        if entry.type == _BRANCH16:
            value = (value - 4) // 4
            if not -0x8000 <= value < 0x8000:
                raise LoadError(f"the branch at {place:#x} cannot reach {entry.symbol.name!r}")
        _patch(self.image, place, kind, value)

    def _value_of(self, symbol: ElfSymbol) -> tuple[int, bool]:
        """The symbol's value, and whether it moves with the image."""
        if symbol.section == elf.SHN_UNDEF and (bound := _ARRAY_BOUND.fullmatch(symbol.name)):
            return self._array_bound(*bound.groups()), True
        if symbol.section == elf.SHN_UNDEF and symbol.name and symbol.binding != elf.STB_WEAK:
            raise UndefinedSymbol(symbol.name)
        if symbol.section in (elf.SHN_UNDEF, elf.SHN_ABS):
            return symbol.value, False
        if symbol.section not in self.section_offsets and symbol.section != elf.SHN_COMMON:
            raise LoadError(f"the code refers to {symbol.name!r}, which is not in a loaded section")
        return self.offset_of(symbol), True

    def _array_bound(self, array: str, side: str) -> int:
        """Of the addresses of constructors or destructors. A linker defines these symbols."""
        parts = [
            range(offset, offset + self.file.sections[index].size)
            for index, offset in self.section_offsets.items()
            if self.file.sections[index].name.startswith(f".{array}_array")
        ] or [range(0)]
        return parts[0].start if side == "start" else parts[-1].stop

    def _table_slot(self, symbol: ElfSymbol) -> int:
        """Where the global offset table holds the symbol's address."""
        if symbol not in self._table_slots:
            slot = self._table_slots[symbol] = self._append(8, 8)
            self._apply(_Entry(slot, 3, symbol, 0), slot)
        return self._table_slots[symbol]


def _rank(section: Section) -> tuple[int, bool, str, int]:
    """Code comes first, so that addresses match a disassembly of the object, and writable data last."""
    array = _FUNCTION_ARRAY.fullmatch(section.name)
    order = (array[1], int(array[2] or _LAST_PRIORITY)) if array else ("", 0)
    return section.flags & elf.SHF_WRITE, not section.flags & elf.SHF_EXECINSTR, *order


def _addend(entry: _Entry, data: bytearray, place: int) -> int:
    if entry.addend is not None:
        return entry.addend
    if entry.type == _BRANCH16:
        return 0
    return int.from_bytes(data[place : place + _KINDS[entry.type].size], "little", signed=True)


def _patch(data: bytearray, place: int, kind: _Kind, value: int) -> None:
    if place + kind.size > len(data):
        raise LoadError(f"corrupt: a relocation at {place:#x} lies outside the code object")
    data[place : place + kind.size] = (value % 2**64).to_bytes(8, "little")[kind.first_byte :][: kind.size]
