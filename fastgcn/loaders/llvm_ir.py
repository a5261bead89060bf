"""LLVM IR, as text or bitcode, and the target that it names."""

import re
from collections.abc import Sequence

from fastgcn.errors import LoadError
from fastgcn.loaders import toolchain, tools
from fastgcn.loaders.architectures import chosen_id
from fastgcn.loaders.linking import BITCODE_MAGIC, Linked
from fastgcn.loaders.toolchain import CompileError, Job, Source

_PROCESSOR = re.compile(r'^[^;\n]*"target-cpu"="(gfx[-\w]+)"', re.MULTILINE)
_TRIPLE = re.compile(r'^[ \t]*target triple = "([^"\n]*)"', re.MULTILINE)
_SUBARCHITECTURE = re.compile(r"amdgpu(\d+)\.(\w\w)-")  # amdgpu9.42 is gfx942


def compile(source: Source, arch: str | None, options: Sequence[str]) -> Linked:
    is_bitcode = source.data.startswith(BITCODE_MAGIC)
    text = toolchain.bitcode_as_text(source) if is_bitcode else source.text
    triple = match[1] if (match := _TRIPLE.search(text)) else ""
    if triple and not triple.startswith("amdg"):
        raise LoadError(f"the LLVM IR is for {triple}, not for an AMD GPU")
    # A function's own processor wins over -mcpu, so another arch would misread its code.
    in_triple = [f"gfx{major}{rest}" for major, rest in _SUBARCHITECTURE.findall(triple)]
    if stated := _PROCESSOR.findall(text) or in_triple:
        arch = chosen_id(stated, arch)
    if arch is None:
        raise LoadError("compiling LLVM IR needs an arch, such as gfx900")
    try:
        return toolchain.compile_llvm(Job(source, arch, options))
    except CompileError as error:
        newest = max(clang.version for clang in tools.clangs(needs_headers=False))
        hint = f"If the IR is from an LLVM after {newest}, it needs a newer clang: {tools.INSTALL_ZIGLANG}"
        raise CompileError(f"{error}\n{hint}") from None
