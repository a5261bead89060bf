"""Catalyst's ABI in the terms of `model`.

The argument segment holds, in order: constant buffer 0 (the launch's shape), constant buffer 1 (the
arguments, each in 16-byte slots), and the descriptor tables. Each array has a descriptor of its own,
in a UAV slot or a constant buffer slot, so every pointer is the offset 0.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import NamedTuple

from fastgcn.errors import LoadError
from fastgcn.isa.targets import Target
from fastgcn.loaders import descriptors, limits
from fastgcn.loaders.descriptors import MAX_USER_SGPRS, Request
from fastgcn.loaders.model import HiddenArgument, KernelInfo, Parameter, SgprInput, Supply, Symbol, end_of
from fastgcn.machine.structs import aligned

SLOT_BYTES = 16
_ARGUMENTS_AT = 256
_MAX_SLOTS = 1024
_MAX_GROUP_SIZE = 256
# Constant buffer 0: the first dword of each value that has three axes.
_SHAPE = {Supply.GLOBAL_SIZE: 0, Supply.GROUP_SIZE: 4, Supply.GROUP_COUNT: 8, Supply.GLOBAL_OFFSET: 24}
_DIMENSIONS_DWORD = 3
_SECOND_OFFSET_DWORD = {4: 36, 8: 37}  # by pointer size


class UserData(IntEnum):
    """What a run of user SGPRs holds."""

    IMM_RESOURCE = 0
    IMM_SAMPLER = 1
    IMM_CONST_BUFFER = 2
    IMM_UAV = 4
    IMM_GWS_BASE = 9
    IMM_SCRATCH_BUFFER = 13
    PTR_RESOURCE_TABLE = 17
    PTR_SAMPLER_TABLE = 19
    PTR_CONST_BUFFER_TABLE = 20
    PTR_UAV_TABLE = 23
    PTR_INTERNAL_GLOBAL_TABLE = 24


class Binding(NamedTuple):
    """Where a kernel finds a descriptor: `kind` is IMM_UAV or IMM_CONST_BUFFER."""

    kind: UserData
    slot: int


_SCRATCH = Binding(UserData.IMM_SCRATCH_BUFFER, 1)
# For each table, what it holds and the size of an entry.
_TABLES = {
    UserData.PTR_CONST_BUFFER_TABLE: (UserData.IMM_CONST_BUFFER, 16),
    UserData.PTR_UAV_TABLE: (UserData.IMM_UAV, 32),
    UserData.PTR_INTERNAL_GLOBAL_TABLE: (UserData.IMM_SCRATCH_BUFFER, 16),
}


class UserElement(NamedTuple):
    kind: UserData
    slot: int
    first: int
    registers: int

    @property
    def binding(self) -> Binding:
        return _SCRATCH if self.kind is _SCRATCH.kind else Binding(self.kind, self.slot)


@dataclass(frozen=True)
class Program:
    """What the driver records about a kernel."""

    name: str
    code: Symbol
    vgprs: int
    sgprs: int  # without VCC
    rsrc2: int
    user_elements: Sequence[UserElement]
    parameters: Sequence[Parameter]  # with offsets in constant buffer 1
    bindings: Mapping[Binding, int]  # to parameter numbers
    float_mode: int = 0xC0
    ieee_mode: int = 0
    lds_bytes: int = 0
    scratch_bytes: int = 0
    group_size: tuple[int, int, int] | None = None
    pointer_bytes: int = 4
    constants: Mapping[Binding, Symbol] = field(default_factory=dict)  # data in the image


def kernel_info(program: Program, target: Target) -> KernelInfo:
    _check(program)
    end = end_of(program.parameters)
    arguments_bytes = aligned(end, SLOT_BYTES)
    limits.require_within(arguments_bytes, limits.ARGUMENT_BYTES, f"the argument list of {program.name!r}")
    sources = _descriptor_sources(program, arguments_bytes)
    hidden = _shape_arguments(program.pointer_bytes)
    segment_bytes = _ARGUMENTS_AT + arguments_bytes
    sgprs = []
    for element in program.user_elements:
        if element.kind in _TABLES:
            sgprs.append(SgprInput(Supply.ARGUMENT_POINTER, element.first, 2, segment_bytes))
            entries, table_bytes = _table(element.kind, sources, segment_bytes)
            hidden += entries
            segment_bytes += table_bytes
        elif source := sources.get(element.binding):
            sgprs += descriptors.placed([source], element.first)
    sgprs.sort(key=lambda each: each.first)
    size = program.group_size
    return KernelInfo(
        name=program.name,
        entry=program.code.offset,
        code_bytes=program.code.size,
        vgprs=aligned(max(program.vgprs, 1), 4),
        sgprs=aligned(program.sgprs + 2, 8),
        mode=descriptors.mode_register(program.float_mode, dx10_clamp=1, ieee=program.ieee_mode & 1),
        initial_sgprs=(*sgprs, *descriptors.system_sgprs(program.rsrc2, target)),
        parameters=tuple(replace(each, offset=_ARGUMENTS_AT + each.offset) for each in program.parameters),
        hidden=tuple(hidden),
        argument_bytes=segment_bytes,
        lds_bytes=program.lds_bytes,
        scratch_bytes=program.scratch_bytes,
        work_item_ids=descriptors.work_item_ids(program.rsrc2),
        required_group_size=size,
        max_group_size=max(_MAX_GROUP_SIZE, size[0] * size[1] * size[2] if size else 0),
        uniform_groups=True,
    )


def _check(program: Program) -> None:
    if program.vgprs > 256 or program.sgprs > 106:
        raise LoadError(f"{program.vgprs} VGPRs and {program.sgprs} SGPRs are more than a wavefront can have")
    if any(each.first + max(each.registers, 2) > MAX_USER_SGPRS for each in program.user_elements):
        raise LoadError(f"kernel {program.name!r} has user data past the {MAX_USER_SGPRS} user SGPRs")
    if any(binding.slot >= _MAX_SLOTS for binding in [*program.bindings, *program.constants]):
        raise LoadError(f"kernel {program.name!r} uses a buffer slot past {_MAX_SLOTS - 1}")


def _descriptor_sources(program: Program, arguments_bytes: int) -> dict[Binding, Request]:
    """Any other descriptor, such as an image's, is zero."""
    shape, arguments = Binding(UserData.IMM_CONST_BUFFER, 0), Binding(UserData.IMM_CONST_BUFFER, 1)
    sources = {
        shape: Request(Supply.ARGUMENT_DESCRIPTOR, 4, 0, _ARGUMENTS_AT),
        arguments: Request(Supply.ARGUMENT_DESCRIPTOR, 4, _ARGUMENTS_AT, arguments_bytes),
        _SCRATCH: Request(Supply.SCRATCH_DESCRIPTOR, 4),
    }
    for binding, data in program.constants.items():
        sources[binding] = Request(Supply.IMAGE_DESCRIPTOR, 4, data.offset, data.size)
    for binding, number in program.bindings.items():
        sources[binding] = Request(Supply.PARAMETER_DESCRIPTOR, 4, number)
    return sources


def _shape_arguments(pointer_bytes: int) -> list[HiddenArgument]:
    hidden = [HiddenArgument(Supply.DIMENSIONS, 4 * _DIMENSIONS_DWORD, 4)]
    for supply, dword in [*_SHAPE.items(), (Supply.GLOBAL_OFFSET, _SECOND_OFFSET_DWORD[pointer_bytes])]:
        hidden += [HiddenArgument(supply, 4 * (dword + axis), 4, axis) for axis in range(3)]
    return hidden


def _table(kind: UserData, sources: Mapping[Binding, Request], at: int) -> tuple[list[HiddenArgument], int]:
    """A table's entries and its size. It has room for the low slots that the driver keeps for itself."""
    holds, entry_bytes = _TABLES[kind]
    slots = {binding.slot: source for binding, source in sources.items() if binding.kind is holds}
    entries = [
        HiddenArgument(source.supply, at + slot * entry_bytes, 16, source.argument, source.extent)
        for slot, source in slots.items()
    ]
    return entries, (max([11, *slots]) + 1) * entry_bytes
