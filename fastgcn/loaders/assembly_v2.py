"""Assembly for code object v2. LLVM 18 dropped it, but still knows amd_kernel_code_t when no OS is named."""

import re

from fastgcn.loaders import metadata

TRIPLE = "amdgcn--"
SIGN = re.compile(r"\.(?:amd_kernel_code_t|amdgpu_hsa_|amd_amdgpu_|hsa_code_object_|hsatext|option\.mach)")

_OWNER, _NOTE_TYPE = metadata.YAML_NOTE
# As macros, these directives count only where the assembler reaches them.
_MACROS = {
    ".hsa_code_object_version": "",
    ".hsa_code_object_isa": "",
    ".amd_amdgpu_isa": "",
    ".hsatext": ".text",
    ".amd_amdgpu_hsa_metadata": (
        f'.pushsection .note.v2,"",@note\n.long 4, 9002f - 9001f, {_NOTE_TYPE}\n.asciz "{_OWNER}"\n9001:'
    ),
    ".end_amd_amdgpu_hsa_metadata": "9002:\n.p2align 2\n.popsection",
}
_PRELUDE = "".join(f".macro {name} ignored:vararg\n{body}\n.endm\n" for name, body in _MACROS.items())
_YAML = re.compile(
    r"^([ \t]*\.amd_amdgpu_hsa_metadata\b[^\n]*\n)(.*?)(?=^[ \t]*\.end_amd_amdgpu_hsa_metadata|\Z)",
    re.M | re.S,
)
_COMMENT = re.compile(r"""('[^']*'|"[^"]*")|(?:;|//).*""")


def for_any_llvm(text: str) -> str:
    """The lines of metadata become strings in a note, in which macros still put their arguments."""
    parameters = {"()", *re.findall(r"\w+", " ".join(re.findall(r"\.macro\b(.*)", text)))}

    def as_string(line: str) -> str:
        line = _COMMENT.sub(lambda match: match[1] or "", line)
        line = re.sub(
            r"\\(\w+|\(\)|)", lambda match: match[0] if match[1] in parameters else rf"\134{match[1]}", line
        )
        return '.ascii "' + line.replace('"', r"\042") + '\\n"\n'

    return _PRELUDE + _YAML.sub(lambda match: match[1] + "".join(map(as_string, match[2].splitlines())), text)
