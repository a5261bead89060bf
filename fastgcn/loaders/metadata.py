"""Arguments and attributes from a code object's metadata note, in the terms of code object v3."""

import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

import msgpack

from fastgcn.errors import LoadError
from fastgcn.loaders.elf import Note
from fastgcn.loaders.model import HiddenArgument, KernelInfo, Parameter, ParameterKind, PrintfFormat, Supply
from fastgcn.loaders.records import Record, field
from fastgcn.loaders.type_names import SCALARS, declared, typed

_MSGPACK_NOTE = ("AMDGPU", 32)
YAML_NOTE = ("AMD", 10)
_UNIFIED_REGISTERS = 512

_PER_AXIS = {
    "block_count": Supply.FULL_GROUP_COUNT,
    "group_size": Supply.GROUP_SIZE,
    "remainder": Supply.REMAINDER,
    "global_offset": Supply.GLOBAL_OFFSET,
}
# Hidden arguments that are not listed, such as the queue for device-side enqueue, stay zero.
_HIDDEN = {
    **{
        f"hidden_{name}_{letter}": (supply, axis)
        for name, supply in _PER_AXIS.items()
        for axis, letter in enumerate("xyz")
    },
    "hidden_grid_dims": (Supply.DIMENSIONS, 0),
    "hidden_dynamic_lds_size": (Supply.DYNAMIC_LDS_BYTES, 0),
    "hidden_printf_buffer": (Supply.PRINTF_BUFFER, 0),
    "hidden_hostcall_buffer": (Supply.HOSTCALL_BUFFER, 0),
    "hidden_multigrid_sync_arg": (Supply.MULTIGRID_SYNC, 0),
    "hidden_heap_v1": (Supply.HEAP, 0),
    "hidden_shared_base": (Supply.SHARED_BASE, 0),
    "hidden_private_base": (Supply.PRIVATE_BASE, 0),
    "hidden_queue_ptr": (Supply.QUEUE_POINTER, 0),
}
_PARAMETER_KINDS = {
    "global_buffer": ParameterKind.GLOBAL_POINTER,
    "dynamic_shared_pointer": ParameterKind.LOCAL_POINTER,
    "by_value": ParameterKind.VALUE,
}
_OBJECT_KINDS = {("image", 8): ParameterKind.IMAGE, ("sampler", 8): ParameterKind.SAMPLER}  # by size too
_ESCAPES = {r"\a": "\a", r"\b": "\b", r"\f": "\f", r"\n": "\n", r"\r": "\r", r"\v": "\v", r"\72": ":"}


class Argument(NamedTuple):
    """What one entry adds to a kernel."""

    end: int
    parameters: tuple[Parameter, ...] = ()
    hidden: tuple[HiddenArgument, ...] = ()


def documents(notes: Iterable[Note]) -> list[Record]:
    """A file that was linked from several objects has a note from each."""
    found = []
    for note in notes:
        if (note.owner, note.type) == _MSGPACK_NOTE:
            try:
                found.append(msgpack.unpackb(note.data, unicode_errors="replace", strict_map_key=False))
            except (ValueError, TypeError) as error:
                raise LoadError(f"the metadata note is not valid MessagePack: {error}") from None
        elif (note.owner, note.type) == YAML_NOTE:
            from fastgcn.loaders.metadata_v2 import upgraded

            found.append(upgraded(note.data))
    return found


def described(kernel: KernelInfo, record: Record, known: dict[str, Argument]) -> KernelInfo:
    """The kernel with what its metadata adds to its descriptor.

    `known` gathers a file's arguments, since a library's thousands of kernels share a few hundred.
    """
    parameters: list[Parameter] = []
    hidden: list[HiddenArgument] = []
    end = max(kernel.argument_bytes, field(record, ".kernarg_segment_size", int, 0))
    for argument in field(record, ".args", list, []):
        key = repr((argument, record.get(".language")))
        found = known.get(key) or known.setdefault(key, _argument(argument, record))
        end = max(end, found.end)
        parameters += found.parameters
        hidden += found.hidden
    # Compilers give the size in the descriptor too, and count their spills.
    is_compiled = bool(kernel.argument_bytes) and ".sgpr_spill_count" in record
    # Inline assembly claims every register, whereas a compiler that needs them all spills too.
    is_inline = kernel.accum_offset + kernel.agprs == _UNIFIED_REGISTERS and not kernel.scratch_bytes
    hand_written = bool(parameters) and not hidden and (is_inline or not is_compiled)
    return replace(
        kernel,
        parameters=tuple(parameters),
        hidden=tuple(hidden),
        argument_bytes=end,
        hand_written=hand_written,
        is_compiled=".sgpr_spill_count" in record and not hand_written,
        dynamic_stack=kernel.dynamic_stack or bool(record.get(".uses_dynamic_stack")),
        required_group_size=group_size(field(record, ".reqd_workgroup_size", list, [])),
        max_group_size=field(record, ".max_flat_workgroup_size", int, 0) or kernel.max_group_size,
        uniform_groups=_has_uniform_groups(record, hand_written),
        is_init=record.get(".kind") == "init",
    )


def _argument(argument: Record, kernel: Record) -> Argument:
    kind = field(argument, ".value_kind", str)
    offset, size = field(argument, ".offset", int), field(argument, ".size", int)
    if kind in _HIDDEN:
        supply, axis = _HIDDEN[kind]
        hidden = HiddenArgument(supply, offset, _checked_size(kind, size, (2, 4, 8)), axis)
        return Argument(offset + size, hidden=(hidden,))
    if kind.startswith("hidden_"):
        return Argument(offset + size)
    return Argument(offset + size, (_with_type(_parameter(argument, kind, offset, size), argument, kernel),))


def _has_uniform_groups(record: Record, hand_written: bool) -> bool:
    """Before v5 only the language tells: OpenCL C 1.x and HIP are compiled so. Hand-written metadata
    often names a language as well, which means nothing."""
    if ".uniform_work_group_size" in record:
        return bool(record[".uniform_work_group_size"])
    arguments = [each for each in record.get(".args", []) if not each[".value_kind"].startswith("hidden_")]
    if hand_written or not arguments or not record.get(".language"):
        return False
    if all(each.get(".type_name") for each in arguments):
        return field(record, ".language_version", list, [])[:1] == [1]
    has_no_types = not any(each.get(".type_name") or each.get(".value_type") for each in arguments)
    return has_no_types and ".uses_dynamic_stack" not in record  # v5


def group_size(sizes: list[Any]) -> tuple[int, int, int] | None:
    if not any(sizes):
        return None
    if len(sizes) != 3 or not all(isinstance(size, int) and size > 0 for size in sizes):
        raise LoadError(f"the required group size {sizes!r:.40} is not three positive numbers")
    return sizes[0], sizes[1], sizes[2]


def _checked_size(kind: str, size: int, allowed: tuple[int, ...]) -> int:
    if size not in allowed:
        raise LoadError(f"the metadata gives a {kind} argument {size} bytes")
    return size


def _parameter(argument: Record, value_kind: str, offset: int, size: int) -> Parameter:
    kind = _PARAMETER_KINDS.get(value_kind) or _OBJECT_KINDS.get(
        (value_kind, size), ParameterKind.UNSUPPORTED
    )
    type_name = field(argument, ".type_name", str, "" if value_kind in _PARAMETER_KINDS else value_kind)
    parameter = Parameter(field(argument, ".name", str, ""), type_name, kind, offset, size)
    if kind not in (ParameterKind.VALUE, ParameterKind.UNSUPPORTED):
        _checked_size(value_kind, size, (4, 8))
    if kind is ParameterKind.LOCAL_POINTER:
        # Some compilers say 1 whatever the type.
        alignment = max(field(argument, ".pointee_align", int, 1), natural_alignment(type_name))
        return replace(parameter, pointee_align=alignment)
    return parameter


def _with_type(parameter: Parameter, argument: Record, kernel: Record) -> Parameter:
    """`.value_type` is true beside a type's name, where an old compiler wrote both. Hand-written code has
    f32 for any pointer and, where it does not even name a language, i32 for any value."""
    value_type = declared(field(argument, ".value_type", str, ""))._replace(name="")
    is_value = parameter.kind is ParameterKind.VALUE
    if parameter.type_name:
        parameter = typed(parameter, declared(parameter.type_name))
        if parameter.element or parameter.type_name.startswith("void"):
            return parameter
    is_integer = "int" in (value_type.element or "")
    if is_value:
        is_doubtful = is_integer and not parameter.type_name and not kernel.get(".language")
    elif is_integer and not parameter.type_name:
        return parameter
    else:
        is_doubtful = not parameter.type_name
        value_type = value_type._replace(is_pointer=True, is_scalar=False)
    parameter = typed(parameter, value_type)
    return replace(parameter, is_type_doubtful=is_doubtful and parameter.element is not None)


def natural_alignment(pointer_type: str) -> int:
    """Of what a pointer to an OpenCL scalar or vector points to; 1 for other types."""
    match = re.fullmatch(r"([a-z]+)(2|3|4|8|16)?\s*\*", pointer_type)
    if not match or match[1] not in SCALARS:
        return 1
    length = int(match[2] or 1)
    return SCALARS[match[1]][1] * (4 if length == 3 else length)


def printf_formats(documents: Iterable[Record]) -> dict[int, PrintfFormat]:
    """Entries are "id:count:size:…:text", or "0:0:hash,text" for HIP's buffered printf."""
    formats = {}
    for entry in chain(*(field(document, "amdhsa.printf", list, []) for document in documents)):
        try:
            identifier, count, rest = str(entry).split(":", 2)
            if hashed := identifier == "0" and re.match(r"([0-9a-f]+),(.*)", rest, re.DOTALL):
                formats[int(hashed[1], 16)] = PrintfFormat(hashed[2], (), hashed=True)
                continue
            *sizes, text = rest.split(":", int(count))
            text = re.sub(r"\\(?:[abfnrv]|72)", lambda match: _ESCAPES[match[0]], text)
            formats[int(identifier)] = PrintfFormat(text, tuple(map(int, sizes)))
        except (ValueError, OverflowError):
            raise LoadError(f"the metadata's printf entry {entry!r:.60} is invalid") from None
    return formats
