"""Tells source languages apart, by suffix or else by content, and compiles them."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fastgcn.errors import LoadError
from fastgcn.loaders import (
    assembly,
    bundles,
    disassembly,
    listed_code,
    llvm_ir,
    pasted,
    toolchain,
    triton_cache,
)
from fastgcn.loaders.catalyst import listing
from fastgcn.loaders.container import Container
from fastgcn.loaders.linking import BITCODE_MAGIC, Linked
from fastgcn.loaders.toolchain import Job, Source

_SUFFIXES = {
    ".s": "assembly",
    ".asm": "assembly",
    ".amdgcn": "assembly",
    ".ll": "LLVM IR",
    ".llir": "LLVM IR",
    ".bc": "LLVM IR",
    ".cl": "OpenCL C",
    ".hip": "HIP",
    ".cu": "HIP",
    ".il": "AMD IL",
}
# In order: C may have inline assembly, and assembly may quote its source in comments.
_SIGNS = {
    "AMD IL": r"(?i)^[ \t]*il_[cpvghd]s(?:_\d+)*[ \t]*(?:;|/\*|$)",
    "LLVM IR": r"^define\b.*\bamdgpu_kernel\b",
    "HIP": r"^[^;\n]*\b__global__\b",
    "OpenCL C": r"^[^;\n]*\b(?:__)?kernel\s+(?:void|__attribute__)|^[ \t]*void\s+(?:__)?kernel\b",
    "assembly": r"(?i)^[ \t]*(?:[\w.$]+:[ \t]*)?(?:s|v|ds|buffer|flat|global)_\w+"
    r"|^[ \t]*\.(?:amdhsa_kernel|include)\b",
}
_HETPAS_SIGN = r"(?i)^(?:[^;/\n]*\bisa79xx\b|[^/\n]*\basm_isa\s*\()"
_COMPILERS = {"OpenCL C": toolchain.compile_opencl, "HIP": toolchain.compile_hip}


def translate(
    data: bytes, path: Path | None, arch: str | None, options: Sequence[str], setup: dict[str, Any]
) -> Container | Linked:
    """Removes from `setup` the keywords that it uses."""
    source = Source(data, path)
    suffix = path.suffix.lower() if path else ""
    if suffix in triton_cache.EARLY_STAGES:
        raise LoadError(
            "this is an early stage of a Triton kernel; load the .hsaco, .amdgcn or .llir beside it"
        )
    if arch is None:
        arch = next((option[6:] for option in reversed(options) if option.startswith("-mcpu=")), None)
    if data.startswith(BITCODE_MAGIC):
        return llvm_ir.compile(source, arch, options)
    language, text = _SUFFIXES.get(suffix), pasted.cleaned(source.text)
    if entry := bundles.text_entry(text, arch):
        language, (text, arch) = None, entry  # With -fgpu-rdc, a .s file holds LLVM IR.
    source = Source(text.encode(), path)
    if language in (None, "assembly"):
        if re.search(_HETPAS_SIGN, text, re.MULTILINE):
            from fastgcn.loaders.hetpas import program

            return Container.of(program.load(source, arch, options))
        if listing.recognises(text):
            return Container.of(listing.load(source, arch, setup))
        if disassembly.recognises(pasted.without_block_comments(text)):
            loaded = Container.of(listed_code.load(disassembly.parse(text), source, arch, setup))
            setup.clear()
            return loaded
    language = language or _language_of(text)
    if language == "AMD IL":
        from fastgcn.loaders import amd_il

        return Container.of(amd_il.load(source, options))
    if language == "assembly":
        return _assembled(source, arch, options)
    if language == "LLVM IR":
        return llvm_ir.compile(source, arch, options)
    if arch is None:
        raise LoadError(f"compiling {language} needs an arch, such as gfx900")
    return _COMPILERS[language](Job(source, arch, options))


def _assembled(source: Source, arch: str | None, options: Sequence[str]) -> Linked:
    try:
        return assembly.assemble(source, arch, options)
    except toolchain.CompileError:
        plain = source._replace(data=pasted.with_plain_symbols(source.text).encode())
        if plain == source:
            raise
    return assembly.assemble(plain, arch, options)


def _language_of(text: str) -> str:
    code = re.sub(r"//.*", "", text)
    for language, sign in _SIGNS.items():
        if re.search(sign, code, re.MULTILINE):
            return language
    raise LoadError(
        "not a code object or an offload bundle, and no kernel was recognised in it as text; "
        f"source files end in {', '.join(_SUFFIXES)}"
    )
