"""Makes kernels of a disassembly listing.

Assembling it anew would shorten some instructions, and so misdirect branches. So each keeps its address,
and its encoding too unless the text says something else.
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from fastgcn.errors import LoadError
from fastgcn.isa import decode
from fastgcn.isa.targets import Target, target_named
from fastgcn.loaders import assembly, code_object, raw, toolchain
from fastgcn.loaders.disassembly import Line, Listing, Section
from fastgcn.loaders.listing_layout import S_NOP, Layout
from fastgcn.loaders.model import CodeObject, KernelInfo, Symbol
from fastgcn.loaders.toolchain import CompileError, Job, Source

_BRANCH = re.compile(r"(s_branch|s_cbranch_(?!join)\w+(?: \S+,)?|s_call_b64 \S+,) ([A-Za-z_.$][\w.$]*)")


def load(listing: Listing, source: Source, arch: str | None, setup: Mapping[str, Any]) -> CodeObject:
    if (arch := arch or listing.target) is None:
        raise LoadError("the listing does not name its target, so it needs an arch, such as gfx900")
    target = target_named(arch)
    for section in listing.sections:
        _number_branches(section, target)
    _encode([line for section in listing.sections for line in section.lines], source, target)
    layout = Layout(listing.sections, target)
    image, file = bytes(layout.image), source.file_name
    kernels: dict[str, KernelInfo] = {}
    functions = list(layout.functions())
    # A listing does not say which functions are kernels, but only a kernel ends its wavefront.
    ending = [each for each in functions if any(line.text.startswith("s_endpgm") for line in each[1])]
    for name, lines in ending or functions[:1]:
        code = layout.span(lines)
        if name in listing.descriptors and not setup:
            kernel = _described(name, listing.descriptors[name], code, target)
        else:
            kernel = raw.kernel(image, code, target, setup)
        if line := layout.missing_from(lines):
            why = f"{file}:{line.number} refers to data or code that the listing lacks; load the code object"
            kernel = replace(kernel, refusal=why)
        kernels.setdefault(name, replace(kernel, name=name))
    numbers = {offset: f"{file}:{number}" for number, offset in layout.offsets.items()}
    symbols = {
        name: Symbol((span := layout.span(lines)).start, len(span)) for name, lines in reversed(functions)
    }
    return CodeObject(target, image, kernels, functions=symbols, source_line=numbers.get)


def _encode(lines: Sequence[Line], source: Source, target: Target) -> None:
    """Assembles the lines that were edited, or that another disassembler spelled in its own way."""
    unsure = [line for line in lines if not line.code or str(decode(line.code, 0, target)) != line.text]
    if not unsure:
        return
    text = "".join(f".p2align 4\n{source.line_marker(line.number)}{line.text}\n" for line in unsure)
    try:
        image = bytes(toolchain.assemble(Job(source, target.name, ()), text).image)
    except CompileError as error:
        raise LoadError(f"the listing is not valid for {target}; is the arch right? {error}") from None
    for index, line in enumerate(unsure):
        size = decode(image, 16 * index, target).size
        if line.code and size > len(line.code):
            raise LoadError(f"line {line.number}: `{line.text}` is longer than the encoding beside it")
        line.code = image[16 * index :][:size] + S_NOP * max(0, (len(line.code) - size) // 4)


def _number_branches(section: Section, target: Target) -> None:
    """Puts distances in place of labels. Unless a label is listed just once, the encoding places it."""
    counts = Counter(label for line in section.lines for label in line.labels)
    addresses = {label: line.address for line in section.lines for label in line.labels if counts[label] == 1}
    for line in section.lines:
        if branch := _BRANCH.fullmatch(line.text):
            goal = addresses.get(branch[2], decode(line.code, 0, target, line.address).branch_target)
            if goal is not None:
                line.text = f"{branch[1]} {(goal - line.address - 4) // 4 % 0x10000}"


def _described(name: str, descriptor: str, code: range, target: Target) -> KernelInfo:
    # llvm-objdump counts the reserved SGPRs too, which can be more than the assembler takes.
    descriptor = re.sub(r"(next_free_sgpr) 1\d\d\b", r"\1 102", descriptor)
    source = Source(f"{name}: s_endpgm\n.p2align 10\n.rodata\n{descriptor}\n".encode(), None)
    kernel = code_object.load(assembly.assemble(source, target.name, ()), target.name).kernels[name]
    return replace(kernel, entry=code.start + kernel.entry, code_bytes=len(code) - kernel.entry)
