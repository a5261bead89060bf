"""Lays a listing's code out, and finds its functions and what they refer to."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from fastgcn.errors import LoadError
from fastgcn.isa import decode
from fastgcn.isa.targets import Target
from fastgcn.loaders import limits, raw
from fastgcn.loaders.disassembly import Line, Section

_KERNEL_ALIGNMENT = 256
_INVALID = b"\xff"
S_NOP = (0xBF800000).to_bytes(4, "little")
_ENDS_FLOW = ("s_endpgm", "s_branch", "s_setpc_b64", "s_trap")
_PADDING = ("s_nop", "s_code_end", "v_cndmask_b32_e32 v0, s0, v0, vcc")  # the last is a word of zeros
_SHIFTS = {"R_AMDGPU_REL32_LO": 0, "R_AMDGPU_REL32_HI": 32}


class Layout:
    """The sections one after another, with invalid instructions in their gaps."""

    def __init__(self, sections: Sequence[Section], target: Target) -> None:
        self._sections, self._target = sections, target
        self.image = bytearray()
        self.offsets: dict[int, int] = {}  # by line number
        for section in sections:
            self._add(section)
        self._lines = [line for section in sections for line in section.lines]
        self._index_at = {self.offsets[line.number]: index for index, line in enumerate(self._lines)}
        self._symbols = {label: self.offsets[line.number] for line in self._lines for label in line.labels}
        self._unresolved = {place for section in sections for place in self._relocate(section)}

    def _add(self, section: Section) -> None:
        base = len(self.image) - section.lines[0].address
        for line in section.lines:
            gap = base + line.address - len(self.image)
            if gap < 0 or gap % 4 or (gap and not line.may_follow_gap):
                raise LoadError(
                    f"line {line.number}: address {line.address:#x} does not follow the instruction before, "
                    f"which ends at {len(self.image) - base:#x}"
                )
            limits.require_within(len(self.image) + gap, limits.SOURCE_BYTES, "the listed code")
            # Without encodings, a gap of one word is a literal that the assembler found no need for.
            self.image += S_NOP if gap == 4 and section.kernel else _INVALID * gap
            self.offsets[line.number] = len(self.image)
            self.image += line.code

    def _relocate(self, section: Section) -> Iterator[int]:
        """Yields the places of the relocations that cannot be applied."""
        base = self.offsets[section.lines[0].number] - section.lines[0].address
        for each in section.relocations:
            place = base + each.address
            if each.kind in _SHIFTS and each.symbol in self._symbols and 0 <= place < len(self.image):
                value = self._symbols[each.symbol] + each.addend - place >> _SHIFTS[each.kind]
                self.image[place : place + 4] = (value % 2**32).to_bytes(4, "little")
            else:
                yield place

    def functions(self) -> Iterator[tuple[str, Sequence[Line]]]:
        for section in self._sections:
            if section.kernel:
                yield section.kernel, section.lines[_entry_among(section.lines) :]
                continue
            for start, end in pairwise([*self._function_starts(section.lines), len(section.lines)]):
                yield (section.lines[start].labels or [raw.NAME])[0], section.lines[start:end]

    def span(self, lines: Sequence[Line]) -> range:
        return range(self.offsets[lines[0].number], self.offsets[lines[-1].number] + len(lines[-1].code))

    def _function_starts(self, lines: Sequence[Line]) -> Iterator[int]:
        yield 0
        goals = {
            decode(line.code, 0, self._target, line.address).branch_target
            for line in lines
            if line.text.startswith(("s_branch", "s_cbranch"))
        }
        flows_on = True
        for index, line in enumerate(lines):
            is_aligned = line.address % _KERNEL_ALIGNMENT == 0
            if line.labels and is_aligned and not flows_on and line.address not in goals:
                yield index
            if not line.text.startswith(_PADDING):
                flows_on = not line.text.startswith(_ENDS_FLOW)

    def missing_from(self, kernel: Sequence[Line]) -> Line | None:
        """A line by which the kernel, or a function that it calls, reaches outside the listing."""
        pending, seen = [kernel], set()
        for lines in pending:
            for index, line in enumerate(lines):
                offset = self.offsets[line.number]
                if not self._unresolved.isdisjoint((offset, offset + 4)):
                    return line
                if not line.text.startswith("s_getpc"):
                    continue
                goal = self._address_made(lines[index : index + 4])
                if goal is not None and goal not in seen:
                    if goal not in self._index_at or goal == offset + 4:  # or it awaits a relocation
                        return line
                    seen.add(goal)
                    pending.append(self._function_at(self._index_at[goal]))
        return None

    def _address_made(self, lines: Sequence[Line]) -> int | None:
        """Compilers follow s_getpc_b64 with an s_add_u32 of the distance to a symbol."""
        register = re.search(r"s\[(\d+):|$", lines[0].text)
        addition = rf"s_add_u32 s{register and register[1]}, \S+ (?:lit\()?(-?\d\w*)\)?"
        for line in lines[1:]:
            if added := re.fullmatch(addition, line.text):
                literal = self.image[self.offsets[line.number] + 4 :][:4] if len(line.code) == 8 else None
                distance = int.from_bytes(literal, "little", signed=True) if literal else int(added[1], 0)
                return self.offsets[lines[0].number] + 4 + distance
        return None

    def _function_at(self, start: int) -> Sequence[Line]:
        returns = (at for at in range(start, len(self._lines)) if self._lines[at].text.startswith("s_setpc"))
        return self._lines[start : next(returns, len(self._lines)) + 1]


def _entry_among(lines: Sequence[Line]) -> int:
    """`fastgcn disasm` lists by address, so the functions that a kernel calls may come before it."""
    entry = 0
    if any(line.text.startswith("s_swappc") for line in lines):
        for index, (before, line) in enumerate(pairwise(lines), 1):
            if before.text.startswith("s_endpgm"):
                break
            if before.text.startswith("s_setpc") and line.address % _KERNEL_ALIGNMENT == 0:
                entry = index
    return entry
