"""From an offset in a code object's image to a source line, through DWARF line tables."""

import bisect
import io
from typing import Any

from fastgcn.loaders.elf import Elf
from fastgcn.loaders.lazy import lazy_property
from fastgcn.loaders.linking import Linked

_SECTIONS = ("info", "abbrev", "line", "str", "line_str", "str_offsets", "addr", "loclists", "rnglists")


class SourceLines:
    def __init__(self, file: Elf) -> None:
        self._file = file

    def __call__(self, offset: int) -> str | None:
        index = bisect.bisect_right(self._rows, offset, key=lambda row: row[0])
        return (self._rows[index - 1][1] or None) if index else None

    @lazy_property
    def _rows(self) -> list[tuple[int, str]]:
        """Where each stretch of code starts, and its line; an empty line ends a sequence."""
        if self._file.section(".debug_line") is None:
            return []
        try:
            dwarf = dwarf_of(Linked(self._file))
            rows = [row for unit in dwarf.iter_CUs() for row in _rows_of(dwarf.line_program_for_CU(unit))]
        except Exception:
            # pyelftools raises anything on damaged data, which must not hide the fault being reported.
            return []
        return sorted(rows, key=lambda row: (row[0], bool(row[1])))


def dwarf_of(linked: Linked) -> Any:
    """Built from relocated sections, since pyelftools does not know AMDGPU relocations."""
    import inspect

    from elftools.dwarf.dwarfinfo import DebugSectionDescriptor, DwarfConfig, DWARFInfo

    sections = dict.fromkeys(inspect.signature(DWARFInfo).parameters.keys() - {"config"})
    for name in _SECTIONS:
        if data := linked.debug_section(f".debug_{name}"):
            sections[f"debug_{name}_sec"] = DebugSectionDescriptor(io.BytesIO(data), name, 0, len(data), 0)
    config = DwarfConfig(little_endian=True, machine_arch="AMDGPU", default_address_size=8)
    return DWARFInfo(config, **sections)


def _rows_of(program: Any) -> list[tuple[int, str]]:
    rows = []
    first_file = 0 if program["version"] >= 5 else 1
    for entry in program.get_entries():
        state = entry.state
        if state is None:
            continue
        if state.end_sequence:
            rows.append((state.address, ""))
        elif state.line:  # Code that has no line of its own counts to the line before it.
            path = program["file_entry"][state.file - first_file].name.decode(errors="replace")
            rows.append((state.address, f"{path.rpartition('/')[2]}:{state.line}"))
    return rows
