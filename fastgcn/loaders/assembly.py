"""Assembly in LLVM's syntax."""

import re
import struct
from collections.abc import Sequence

from fastgcn.errors import LoadError
from fastgcn.loaders import metadata, toolchain
from fastgcn.loaders.architectures import chosen_target, processor_of_version
from fastgcn.loaders.linking import Linked
from fastgcn.loaders.toolchain import Job, Source

_TARGET = re.compile(r'^[ \t]*\.amdgcn_target[ \t]+"[^"\n]*?(gfx[-\w]+)((?::\w+[+-])*).*', re.MULTILINE)
_PREPROCESSOR = re.compile(r"^[ \t]*#(?:include|define|if|ifdef|ifndef)\b", re.MULTILINE)
_V2_HEADER = re.compile(r"^[ \t]*\.amd_kernel_code_t\b", re.MULTILINE)
_V2_ISA = re.compile(r"^[ \t]*\.hsa_code_object_isa[ \t]+(\d\d?), *(\d), *(\d\d?)\b", re.MULTILINE)
_V2_ONLY = re.compile(r"^[ \t]*\.(?:hsa_code_object_version|hsa_code_object_isa|amd_amdgpu_isa)\b.*", re.M)
_V2_METADATA = re.compile(r"\.amd_amdgpu_hsa_metadata\b(.*?)(?:\.end_amd_amdgpu_hsa_metadata|\Z)", re.DOTALL)


def assemble(source: Source, arch: str | None, options: Sequence[str]) -> Linked:
    text = source.text
    if stated := _stated_target(text):
        target = chosen_target([stated], arch)
        arch = ":".join([target.name, *stated.split(":")[1:]])
    if arch is None:
        raise LoadError("the assembly has no .amdgcn_target line, so it needs an arch, such as gfx900")
    # LLVM versions disagree about how that line is spelled, and -mcpu says the same.
    text = _TARGET.sub("", text)
    preprocess = bool(_PREPROCESSOR.search(text)) or any(option.startswith("-D") for option in options)
    triple = toolchain.TRIPLE
    if _V2_HEADER.search(text):
        text, triple = _v2_for_any_llvm(text), "amdgcn--"
    # In assembly, the preprocessor takes a plain line marker for a comment.
    marker = source.line_marker(1).replace("#", "#line" if preprocess else "#", 1)
    return toolchain.assemble(Job(source, arch, options), marker + text, triple, preprocess)


def _stated_target(text: str) -> str | None:
    if match := _TARGET.search(text):
        return match[1] + match[2]
    if match := _V2_ISA.search(text):
        return processor_of_version(*map(int, match.groups()))
    return None


def _v2_for_any_llvm(text: str) -> str:
    """LLVM 18 dropped code object v2, but still assembles amd_kernel_code_t when no OS is named."""
    owner, kind = metadata.YAML_NOTE
    notes = b""
    for match in _V2_METADATA.finditer(text):
        data = match[1].rstrip().encode()
        notes += struct.pack("<III4s", 4, len(data), kind, owner.encode()) + data + bytes(-len(data) % 4)
    text = _V2_METADATA.sub(lambda match: "\n" * match[0].count("\n"), _V2_ONLY.sub("", text))
    return f'{text}\n.section .note.v2,"",@note\n.byte {",".join(map(str, notes))}\n'
