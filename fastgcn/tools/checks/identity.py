"""Where a finding is, and the name that it keeps from run to run."""

import zlib
from collections.abc import Iterable

from fastgcn.device.program import Program
from fastgcn.device.result import Location
from fastgcn.semantics.machine_code import MachineCode
from fastgcn.tools.checks.layouts import Rule


def location_of(program: Program, role: str, address: int) -> Location:
    instruction = str(program.code.instruction_at(address))
    return Location(role, address, instruction, program.source_line(address))


def finding_id(program: Program, rule: Rule, locations: Iterable[Location]) -> str:
    marks = sorted(f"{each.instruction} {_twins_before(program, each.address)}" for each in locations)
    digest = zlib.crc32("\n".join([program.info.name, *marks]).encode())
    return f"{rule.label}-{digest:08x}"


def _twins_before(program: Program, address: int) -> int:
    """How often the same instruction comes earlier in the kernel."""
    code, entry = program.code, program.info.entry
    if isinstance(code, MachineCode):
        owner, offset = program.image.locate(address)
        same = owner.code.image[offset : offset + code.instruction_at(address).size]
        return owner.code.image.count(same, entry if entry <= address == offset else 0, offset)
    text = str(code.instruction_at(address))
    return sum(each.address < address and str(each) == text for each in code.instructions_from(()))
