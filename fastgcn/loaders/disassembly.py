"""Reads the text that `llvm-objdump -d` and `fastgcn disasm` print."""

import re
from dataclasses import dataclass, field

from fastgcn.errors import LoadError

_LABEL = re.compile(r"(?:[0-9a-f]{8,16} +)?(?:<(.+)>|([\w.$]+)):", re.IGNORECASE)
_WITH_WORDS = re.compile(r"(.*?)(?://|;) *([0-9a-f]{8,16}):((?:[ \t]+[0-9a-f]{8}\b)+)", re.IGNORECASE)
_WITH_ADDRESS = re.compile(r"([^;]+); 0x([0-9a-f]+)(?: -> -?0x[0-9a-f]+)?$")
_INSTRUCTION = re.compile(r"(?:[sv]|ds|t?buffer|flat|global|scratch|image)_\w+(?:\s|$)", re.IGNORECASE)
_RELOCATION = re.compile(r"([0-9a-f]{8,16}): +(R_AMDGPU_\w+)\s+(.+?)([-+]0x[0-9a-f]+)?", re.IGNORECASE)
_SECTION = re.compile(r"Disassembly of section (\S+):")
_OWN_HEADING = re.compile(r"; (\S+) for (gfx\w+)")
_OBJDUMP_SIGN = re.compile(r"(?m)^[ \t]*(?:Disassembly of section \S+|(?:[0-9a-fA-F]{8,16} +)?<.+>):[ \t]*$")
_OWN_SIGN = re.compile(r"\A\s*; \S+ for gfx\w+\s+[^;\n]+; 0x[0-9a-f]+\b")
_FILE_TARGET = re.compile(r"(gfx\d\w\w\w?)\b.*:\s+file format")
_DESCRIPTOR = re.compile(r"(?ms)^[ \t]*\.amdhsa_kernel[ \t]+(\S+)\s.*?(?:\.end_amdhsa_kernel|\Z)")


@dataclass
class Line:
    number: int
    address: int
    text: str
    code: bytes  # empty if the listing has no encodings
    labels: list[str]
    may_follow_gap: bool


@dataclass
class Relocation:
    address: int
    kind: str
    symbol: str
    addend: int


@dataclass
class Section:
    lines: list[Line] = field(default_factory=list)
    relocations: list[Relocation] = field(default_factory=list)
    kernel: str | None = None  # `fastgcn disasm` lists one kernel, with what it calls


@dataclass
class Listing:
    sections: list[Section]
    target: str | None
    descriptors: dict[str, str]  # the `.amdhsa_kernel` blocks that `llvm-objdump -D` prints


def recognises(text: str) -> bool:
    """Without headings, it takes an address on every instruction to tell a listing from assembly."""
    if _OBJDUMP_SIGN.search(text):
        return True
    own = bool(_OWN_SIGN.match(text))
    last = -1
    for line in map(str.strip, text.split("\n")):
        if own and _WITH_ADDRESS.match(line):
            last = 0
        elif not own and (match := _WITH_WORDS.match(line)) and match[1] and line[0] not in ";/":
            address = int(match[2], 16)
            if last not in (-1, address):
                return False
            last = address + 4 * len(match[3].split())
        elif line and not line.startswith((";", "//")) and not _LABEL.fullmatch(line):
            return False
    return last >= 0


def parse(text: str) -> Listing:
    own = bool(_OWN_SIGN.match(text))
    sections, is_code, labels, may_skip = [Section()], True, list[str](), False
    target = match[1] if (match := _FILE_TARGET.search(text[:4096])) else None
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if match := _SECTION.fullmatch(line):
            sections.append(Section())
            is_code, labels = "text" in match[1], []
        elif own and (match := _OWN_HEADING.fullmatch(line)):
            sections.append(Section(kernel=match[1]))
            target = match[2]
        elif not is_code or line.startswith((";", "//")):
            continue
        elif match := (_WITH_ADDRESS if own else _WITH_WORDS).match(line):
            code = b"" if own else b"".join(bytes.fromhex(word)[::-1] for word in match[3].split())
            address, may_skip = int(match[2], 16), may_skip or own or bool(labels)
            sections[-1].lines.append(
                Line(number, address, " ".join(match[1].split()), code, labels, may_skip)
            )
            labels, may_skip = [], False
        elif match := _LABEL.fullmatch(line):
            labels.append(match[1] or match[2])
        elif match := _RELOCATION.fullmatch(line):
            address, addend = int(match[1], 16), int(match[4] or "0", 16)
            sections[-1].relocations.append(Relocation(address, match[2], match[3], addend))
        elif line == "...":  # a run of zeros
            may_skip = True
        elif _INSTRUCTION.match(line):
            raise LoadError(
                f"line {number}: an instruction in a listing needs its address and encoding. "
                "To add code, make it plain assembly with labels"
            )
    sections = [section for section in sections if section.lines]
    if not sections:
        raise LoadError("the listing holds no instructions")
    return Listing(sections, target, {match[1]: match[0] for match in _DESCRIPTOR.finditer(text)})
