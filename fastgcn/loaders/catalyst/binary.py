"""OpenCL 1.2 binaries: an ELF file whose symbols give, for each kernel, an inner ELF file and a text."""

import re
from collections import Counter
from dataclasses import replace

from fastgcn.errors import LoadError
from fastgcn.isa.targets import Target, target_named
from fastgcn.loaders import limits, metadata
from fastgcn.loaders.architectures import chosen_target
from fastgcn.loaders.blob import Blob, bits
from fastgcn.loaders.catalyst import abi
from fastgcn.loaders.catalyst.abi import Binding, Program, UserData, UserElement
from fastgcn.loaders.elf import Elf, notes_in
from fastgcn.loaders.model import CodeObject, KernelInfo, Parameter, ParameterKind, Symbol
from fastgcn.loaders.type_names import SCALARS, declared, typed
from fastgcn.machine.structs import aligned

CHIPS = {
    0x3FD: "tahiti",
    0x3FE: "pitcairn",
    0x3FF: "capeverde",
    0x402: "oland",
    0x403: "bonaire",
    0x404: "kaveri",
    0x405: "kaveri",
    0x406: "kabini",
    0x407: "hainan",
    0x408: "hawaii",
    0x409: "iceland",
    0x40A: "tonga",
    0x40B: "mullins",
    0x40C: "fiji",
    0x40D: "carrizo",
    0x40E: "ellesmere",
    0x40F: "baffin",
    0x411: "stoney",
}
OPENCL_2_MACHINES = (0xAF5A, 0xAF5B)

_PT_NOTE, _PROGRAM_INFO_NOTE = 4, 1
# Keys in the program information note.
_USER_ELEMENT_COUNT, _USER_ELEMENTS = 0x80001000, 0x80001001
_VGPRS, _SGPRS, _FLOAT_MODE, _IEEE_MODE, _SCRATCH_DWORDS = range(0x80001041, 0x80001046)
_UAVS_IN_USE, _RSRC2 = 0x80001843, 0x2E13
_SPACES = {"uav": UserData.IMM_UAV, "c": UserData.IMM_UAV, "hc": UserData.IMM_CONST_BUFFER}
_OLD_CONSTANTS = "__OpenCL_2_global"  # in constant buffer 2; later drivers use the UAV named by "cbid"
_CONSTANTS = "__OpenCL_0_global"


def load(file: Elf, arch: str | None) -> CodeObject:
    limits.require_within(file.blob.size, limits.CODE_OBJECT_BYTES, "the Catalyst binary")
    target = chosen_target([target_named(CHIPS[file.machine]).name], arch)
    parts = {
        each.name: file.contents(file.section_at(each.section)).part(each.value, each.size, each.name)
        for each in file.symbols
        if each.name.startswith("__OpenCL_") and each.name.endswith(("_kernel", "_metadata", "_global"))
    }
    image = bytearray()

    def append(blob: Blob) -> Symbol:
        limits.require_within(len(image) + blob.size, limits.IMAGE_BYTES, "the code object's memory image")
        image.extend(bytes(-len(image) % 256) + blob.read())
        return Symbol(len(image) - blob.size, blob.size)

    programs = []
    for symbol, part in parts.items():
        if match := re.fullmatch(r"__OpenCL_(.+)_kernel", symbol):
            inner, text = Elf(part), parts.get(f"__OpenCL_{match[1]}_metadata")
            if text is None:
                raise LoadError(f"kernel {match[1]!r} has no metadata")
            code = append(_machine_code(inner, match[1]))
            programs.append((_Description(text), inner, match[1], code))
    if not programs:
        raise LoadError("the Catalyst binary holds no machine code; it was built with -fno-bin-exe")
    constants = {name: append(parts[name]) for name in (_CONSTANTS, _OLD_CONSTANTS) if name in parts}
    kernels = {
        name: _kernel(description, _program_information(inner), name, code, constants, target)
        for description, inner, name, code in programs
    }
    return CodeObject(target, bytes(image), kernels, functions={name: code for *_, name, code in programs})


def _machine_code(inner: Elf, name: str) -> Blob:
    """Old drivers put AMD IL in a first .text section and the machine code in a second."""
    texts = [section for section in inner.sections if section.name == ".text"]
    if not texts or not texts[-1].size or texts[-1].size % 4:
        raise LoadError(f"kernel {name!r} has no machine code")
    return inner.contents(texts[-1])


def _program_information(inner: Elf) -> dict[int, int]:
    segments = (segment for kind, segment in inner.segments() if kind == _PT_NOTE)
    notes = [note for segment in segments for note in notes_in(segment) if note.type == _PROGRAM_INFO_NOTE]
    information = dict(Blob.of(notes[-1].data).records("<II")) if notes else {}
    if not {_VGPRS, _SGPRS, _RSRC2} <= information.keys():
        raise LoadError("a kernel's program information note is missing or incomplete")
    return information


class _Line(list[str]):
    """A line of the metadata text, such as ";value:n:u32:1:1:0", split at its colons."""

    def text(self, index: int) -> str:
        if index >= len(self):
            raise LoadError(f"the metadata line {':'.join(self)!r:.80} is too short")
        return self[index]

    def number(self, index: int) -> int:
        if not re.fullmatch(r"[0-9]{1,9}", self.text(index)):
            raise LoadError(f"the metadata line {':'.join(self)!r:.80} has no number in field {index}")
        return int(self[index])


class _Description:
    def __init__(self, text: Blob) -> None:
        lines = text.read().decode(errors="replace").splitlines()
        self.lines = [_Line(line[1:].split(":")) for line in lines if line.startswith(";")]

    def find(self, *start: str) -> list[_Line]:
        return [line for line in self.lines if tuple(line[: len(start)]) == start]

    def number(self, *start: str) -> int:
        lines = self.find(*start)
        return lines[0].number(len(start)) if lines else 0


def _kernel(
    description: _Description,
    information: dict[int, int],
    name: str,
    code: Symbol,
    constants: dict[str, Symbol],
    target: Target,
) -> KernelInfo:
    pointer_bytes = 8 if description.find("memory", "64bitABI") else 4
    parameters, bindings = _parameters(description, information, pointer_bytes)
    places = {
        _CONSTANTS: Binding(UserData.IMM_UAV, description.number("cbid")),
        _OLD_CONSTANTS: Binding(UserData.IMM_CONST_BUFFER, 2),
    }
    required = [line.number(index) for line in description.find("cws")[:1] for index in (1, 2, 3)]
    program = Program(
        name=name,
        code=code,
        vgprs=information[_VGPRS],
        sgprs=information[_SGPRS],
        rsrc2=information[_RSRC2],
        user_elements=_user_elements(information),
        parameters=parameters,
        bindings=bindings,
        float_mode=information.get(_FLOAT_MODE, Program.float_mode),
        ieee_mode=information.get(_IEEE_MODE, 0),
        lds_bytes=aligned(description.number("memory", "hwlocal"), 4),
        scratch_bytes=4 * information.get(_SCRATCH_DWORDS, 0),
        group_size=metadata.group_size([max(size, 1) for size in required]),
        pointer_bytes=pointer_bytes,
        constants={places[symbol]: data for symbol, data in constants.items()},
    )
    refusal = "it calls printf, whose output would be lost" if description.find("printf_fmt") else ""
    return replace(abi.kernel_info(program, target), refusal=refusal)


def _user_elements(information: dict[int, int]) -> list[UserElement]:
    elements = []
    for index in range(min(information.get(_USER_ELEMENT_COUNT, 0), 16)):
        key = _USER_ELEMENTS + 4 * index
        kind, slot, first, count = (information.get(key + part, 0) for part in range(4))
        if kind not in list(UserData):
            raise LoadError(f"a kernel asks for user data of class {kind}, which is not supported")
        elements.append(UserElement(UserData(kind), slot, first, count))
    return elements


def _parameters(
    description: _Description, information: dict[int, int], pointer_bytes: int
) -> tuple[list[Parameter], dict[Binding, int]]:
    lines = [line for line in description.lines if line[0] in ("value", "pointer", "image", "counter")]
    type_names = {line.number(1): ":".join(line[2:]) for line in description.find("reflection")}
    parameters, bound = [], {}
    for number, line in enumerate(lines):
        parameter = _parameter(line, pointer_bytes)
        # `reflection` has the name in the source. The other tells what a typedef is, but has i8 for void.
        named = replace(parameter, type_name=type_names.get(number, parameter.type_name))
        parameters.append(typed(typed(named, declared(parameter.type_name)), declared(named.type_name)))
        if parameter.kind is ParameterKind.DESCRIBED_POINTER:
            bound[number] = Binding(_SPACES[line[6]], line.number(7))
    # Unused pointers share a default slot. Used ones that share it would need one heap for all arrays.
    sharers = Counter(bound.values())
    for number, binding in bound.items():
        in_use = bits(information.get(_UAVS_IN_USE + binding.slot // 32, 0), binding.slot % 32)
        if sharers[binding] > 1 and binding.kind is UserData.IMM_UAV and in_use:
            why = f"pointer that shares UAV {binding.slot}"
            parameters[number] = replace(parameters[number], kind=ParameterKind.UNSUPPORTED, type_name=why)
    return parameters, {binding: number for number, binding in bound.items()}


def _parameter(line: _Line, pointer_bytes: int) -> Parameter:
    name, element = line.text(1), line.text(2)
    if line[0] == "pointer":
        offset, space = line.number(5), line.text(6)
        if space == "hl":
            alignment = line.number(8) & -line.number(8) or 1
            return Parameter(name, f"{element}*", ParameterKind.LOCAL_POINTER, offset, 4, alignment)
        kind = ParameterKind.DESCRIBED_POINTER if space in _SPACES else ParameterKind.UNSUPPORTED
        return Parameter(name, f"{element}*", kind, offset, pointer_bytes)
    if line[0] != "value":
        return Parameter(name, line[0], ParameterKind.UNSUPPORTED, line.number(len(line) - 1), abi.SLOT_BYTES)
    length, offset = line.number(3), line.number(5)
    if element not in SCALARS:  # A struct or union: the length is in bytes.
        return Parameter(name, element, ParameterKind.VALUE, offset, length)
    dtype, size = SCALARS[element]
    if length == 1:
        return Parameter(name, element, ParameterKind.VALUE, offset, size, dtype=dtype)
    # How the driver spreads a vector of 8- or 16-bit elements over its slots is not documented.
    kind = ParameterKind.VALUE if size >= 4 else ParameterKind.UNSUPPORTED
    return Parameter(name, f"{element}x{length}", kind, offset, size * (4 if length == 3 else length))
