"""AMDHSA code objects, v2 to v6, linked or not."""

from collections.abc import Iterator
from dataclasses import replace

from fastgcn.errors import LoadError
from fastgcn.isa.targets import Target
from fastgcn.loaders import descriptors, elf, limits, metadata
from fastgcn.loaders.architectures import chosen_target, processor_of_machine, processor_of_version
from fastgcn.loaders.blob import Blob, bits
from fastgcn.loaders.container import Contents, listed
from fastgcn.loaders.elf import Elf, ElfSymbol
from fastgcn.loaders.linking import Linked
from fastgcn.loaders.model import CodeObject, KernelInfo, Relocation, Symbol
from fastgcn.loaders.records import Record, field
from fastgcn.loaders.signatures import Signatures
from fastgcn.loaders.source_lines import SourceLines

_OS_ABI_PAL, _OS_ABI_MESA = 65, 66
_V4_ABI_VERSION, _V6_ABI_VERSION = 2, 4
# In e_flags, lower numbers are R600 processors or, in code object v2, bits for XNACK and the trap handler.
_FIRST_MACHINE = 0x20
_ISA_VERSION_NOTE = ("AMD", 3)


def target_id(file: Elf) -> str:
    """Such as "gfx90a:xnack-"."""
    if bits(file.flags, 0, 8) < _FIRST_MACHINE:
        return _processor_from_note(file)
    identifier = processor_of_machine(bits(file.flags, 0, 8))
    if file.abi_version >= _V4_ABI_VERSION:
        for setting, bit in (("sramecc", 10), ("xnack", 8)):
            if bits(file.flags, bit + 1):
                identifier += f":{setting}{'+' if bits(file.flags, bit) else '-'}"
    return identifier


def _sramecc(file: Elf) -> bool | None:
    if file.abi_version < _V4_ABI_VERSION:  # one bit, which code for either setting has too
        return None if bits(file.flags, 9) else False
    return bool(bits(file.flags, 10)) if bits(file.flags, 11) else None


def _xnack(file: Elf) -> bool | None:
    is_set = file.abi_version >= _V4_ABI_VERSION and bits(file.flags, 9)
    return bool(bits(file.flags, 8)) if is_set else None


def _processor_from_note(file: Elf) -> str:
    for note in file.notes():
        if (note.owner, note.type) == _ISA_VERSION_NOTE:
            return processor_of_version(*Blob.of(note.data).unpack("<4xIII", 0, "the ISA version"))
    raise LoadError("the code object names no processor; compile it with -mcpu")


def _kernel_symbols(file: Elf) -> dict[str, ElfSymbol]:
    return {
        symbol.name.removesuffix(".kd"): symbol
        for symbol in file.symbols
        if symbol.type == elf.STT_AMDGPU_HSA_KERNEL or symbol.name.endswith(".kd")
    }


def _variable_symbols(file: Elf) -> Iterator[ElfSymbol]:
    for symbol in file.symbols:
        internal = symbol.name.endswith(".kd") or symbol.name.startswith(("__hip_cuid_", "__oclc_"))
        if symbol.type == elf.STT_OBJECT and not internal:
            yield symbol


def contents(blob: Blob) -> Contents:
    """The names in a code object, from its symbol table alone."""
    file = Elf(blob)
    variables = [symbol.name for symbol in _variable_symbols(file) if not symbol.name.endswith(".managed")]
    return Contents(listed(_kernel_symbols(file)), variables)


def link(blob: Blob) -> Linked:
    limits.require_within(blob.size, limits.CODE_OBJECT_BYTES, "the code object")
    file = Elf(Blob.of(blob.read()))
    if file.machine != elf.EM_AMDGPU or not file.is_64_bit:
        raise LoadError(f"not a 64-bit AMDGPU code object (its ELF machine is {file.machine})")
    if file.os_abi in (_OS_ABI_PAL, _OS_ABI_MESA):
        raise LoadError("the code object is for PAL or Mesa; compile it for amdgcn-amd-amdhsa")
    if file.abi_version > _V6_ABI_VERSION:
        raise LoadError(f"code object v{file.abi_version + 2} is newer than v6")
    return Linked(file)


def load(linked: Linked, arch: str | None) -> CodeObject:
    file = linked.file
    target = chosen_target([target_id(file)], arch)
    image = bytes(linked.image)
    documents = metadata.documents(file.notes())
    functions = {
        symbol.name: _place(linked, symbol)
        for symbol in file.symbols
        if symbol.type in (elf.STT_FUNC, elf.STT_AMDGPU_HSA_KERNEL) and linked.holds(symbol)
    }
    variables = {each.name: _place(linked, each) for each in _variable_symbols(file) if linked.holds(each)}
    relocations = linked.relocations + _bind_managed(variables)
    kernels = _kernels(linked, Blob.of(image), target, documents, functions)
    return CodeObject(
        target=target,
        image=image,
        kernels=kernels,
        writable=linked.writable,
        relocations=tuple(relocations),
        variables=variables,
        functions=functions | {name: Symbol(each.entry, each.code_bytes) for name, each in kernels.items()},
        printf_formats=metadata.printf_formats(documents),
        sramecc=_sramecc(file),
        xnack=_xnack(file),
        source_line=SourceLines(file),
        with_types=Signatures(linked),
        file=file.blob.read,
    )


def _place(linked: Linked, symbol: ElfSymbol) -> Symbol:
    return Symbol(linked.offset_of(symbol), symbol.size)


def _bind_managed(variables: dict[str, Symbol]) -> list[Relocation]:
    """HIP's `__managed__ x` is a pointer "x", which the loader aims at the storage "x.managed"."""
    relocations = []
    for name in [name for name in variables if name.endswith(".managed")]:
        storage, plain_name = variables.pop(name), name.removesuffix(".managed")
        if plain_name in variables and variables[plain_name].size == 8:
            relocations.append(Relocation(variables[plain_name].offset, storage.offset))
            variables[plain_name] = storage
    return relocations


def _kernels(
    linked: Linked, image: Blob, target: Target, documents: list[Record], functions: dict[str, Symbol]
) -> dict[str, KernelInfo]:
    records = {
        field(record, ".symbol", str).removesuffix(".kd"): record
        for document in documents
        for record in field(document, "amdhsa.kernels", list, [])
    }
    kernels = {}
    arguments: dict[str, metadata.Argument] = {}
    for name, symbol in _kernel_symbols(linked.file).items():
        is_v2 = symbol.type == elf.STT_AMDGPU_HSA_KERNEL
        parse = descriptors.from_kernel_code if is_v2 else descriptors.from_kernel_descriptor
        kernel = parse(name, image, linked.offset_of(symbol), target)
        if name in records:
            kernel = metadata.described(kernel, records[name], arguments)
        limits.require_within(kernel.argument_bytes, limits.ARGUMENT_BYTES, f"the argument list of {name!r}")
        kernels[name] = kernel
    # Hand-written kernels often have no size: they end where the next one starts, or with their section.
    entries = sorted(kernel.entry for kernel in kernels.values())
    following = dict(zip(entries, [*entries[1:], image.size], strict=False))
    code = code_ranges(linked)
    for name, kernel in kernels.items():
        section = next((each for each in code if kernel.entry in each), None)
        if section is None or kernel.entry % 4:
            raise LoadError(f"the entry of kernel {name!r}, {kernel.entry:#x}, is not at an instruction")
        function = functions.get(name, Symbol(0, 0))
        end = function.offset + function.size
        if end <= kernel.entry:
            end = min(following[kernel.entry], section.stop)
        kernels[name] = replace(kernel, code_bytes=end - kernel.entry)
    return kernels


def code_ranges(linked: Linked) -> list[range]:
    """Where in the image the sections with instructions lie."""
    sections = linked.file.sections
    return [
        range(offset, offset + sections[index].size)
        for index, offset in linked.section_offsets.items()
        if sections[index].flags & elf.SHF_EXECINSTR and sections[index].size
    ]
