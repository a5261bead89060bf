"""The few fixed records of little-endian ELF files.

pyelftools would do, but importing it takes longer than all the rest of loading a kernel.
"""

from collections.abc import Iterator
from typing import NamedTuple

from fastgcn.errors import LoadError
from fastgcn.loaders.blob import Blob, c_string
from fastgcn.loaders.lazy import lazy_property
from fastgcn.machine.structs import aligned

MAGIC = b"\x7fELF"
ET_REL, ET_DYN = 1, 3
EM_AMDGPU = 224
SHT_SYMTAB, SHT_RELA, SHT_NOTE, SHT_NOBITS, SHT_REL, SHT_DYNSYM = 2, 4, 7, 8, 9, 11
SHF_WRITE, SHF_ALLOC, SHF_EXECINSTR = 1, 2, 4
SHN_UNDEF, SHN_ABS, SHN_COMMON = 0, 0xFFF1, 0xFFF2
STT_OBJECT, STT_FUNC, STT_AMDGPU_HSA_KERNEL = 1, 2, 10
STB_WEAK = 2


class Section(NamedTuple):
    name: str
    type: int
    flags: int
    address: int
    offset: int
    size: int
    link: int
    info: int
    alignment: int


class ElfSymbol(NamedTuple):
    name: str
    type: int
    binding: int
    section: int
    value: int
    size: int


class Note(NamedTuple):
    owner: str
    type: int
    data: bytes


class Elf:
    def __init__(self, blob: Blob) -> None:
        self.blob = blob
        identity = blob.unpack("<4sBBxBB", 0, "the ELF header")
        magic, word_class, byte_order, self.os_abi, self.abi_version = identity
        if magic != MAGIC or word_class not in (1, 2) or byte_order != 1:
            raise LoadError("not a little-endian ELF file")
        self.is_64_bit = word_class == 2
        layout = "<HH4x8xQQI2xHH2xHH" if self.is_64_bit else "<HH4x4xIII2xHH2xHH"
        fields = blob.unpack(layout, 16, "the ELF header")
        self.type, self.machine, self._segments_at, self._sections_at, self.flags = fields[:5]
        self._segment_bytes, self._segment_count, self._section_count, self._names_index = fields[5:]

    @lazy_property
    def sections(self) -> list[Section]:
        layout, size = ("<IIQQQQIIQ8x", 64) if self.is_64_bit else ("<9I4x", 40)
        table = self.blob.part(self._sections_at, self._section_count * size, "the ELF section table")
        rows = list(table.records(layout))
        if self._names_index >= len(rows):
            raise LoadError("the ELF section table is missing or corrupt")
        names = self.contents(Section("names", *rows[self._names_index][1:])).read()
        return [Section(c_string(names, name), *rest) for name, *rest in rows]

    def section(self, name: str) -> Section | None:
        return next((section for section in self.sections if section.name == name), None)

    def section_at(self, index: int) -> Section:
        if index >= len(self.sections):
            raise LoadError(f"corrupt: section {index} is named, but there are {len(self.sections)}")
        return self.sections[index]

    def contents(self, section: Section) -> Blob:
        return self.blob.part(section.offset, section.size, f"section {section.name}")

    def symbols_in(self, table: Section, with_labels: bool = True) -> list[ElfSymbol]:
        """Labels are local and have no type. Tensile's libraries have millions."""
        names = self.contents(self.section_at(table.link)).read()
        contents = self.contents(table)
        if self.is_64_bit:
            rows = contents.records("<IBxHQQ")
        else:
            rows = ((row[0], row[3], row[4], row[1], row[2]) for row in contents.records("<IIIBxH"))
        return [
            ElfSymbol(c_string(names, name), info & 15, info >> 4, section, value, size)
            for name, info, section, value, size in rows
            if info or with_labels
        ]

    @lazy_property
    def symbols(self) -> list[ElfSymbol]:
        """The defined symbols: of the full table, or of the dynamic one in a stripped file.

        A shared object's are without its labels.
        """
        tables = {section.type: section for section in self.sections}
        table = tables.get(SHT_SYMTAB) or tables.get(SHT_DYNSYM)
        listed = self.symbols_in(table, with_labels=self.type != ET_DYN) if table else []
        return [symbol for symbol in listed if symbol.section != SHN_UNDEF]

    def segments(self) -> Iterator[tuple[int, Blob]]:
        """The type and contents of each segment."""
        layout = "<I4xQ16xQ" if self.is_64_bit else "<II8xI"
        for index in range(self._segment_count):
            at = self._segments_at + index * self._segment_bytes
            kind, offset, size = self.blob.unpack(layout, at, "an ELF program header")
            yield kind, self.blob.part(offset, size, "an ELF segment")

    def notes(self) -> Iterator[Note]:
        for section in self.sections:
            if section.type == SHT_NOTE:
                yield from notes_in(self.contents(section))


def notes_in(blob: Blob) -> Iterator[Note]:
    offset = 0
    while offset + 12 <= blob.size:
        owner_bytes, data_bytes, kind = blob.unpack("<III", offset, "an ELF note")
        data_at = aligned(offset + 12 + owner_bytes, 4)
        owner = c_string(blob.part(offset + 12, owner_bytes, "an ELF note's name").read())
        yield Note(owner, kind, blob.part(data_at, data_bytes, "an ELF note").read())
        offset = aligned(data_at + data_bytes, 4)
