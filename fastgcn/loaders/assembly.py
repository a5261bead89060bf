"""Assembly in LLVM's syntax.

Only the assembler knows which lines count, given `.if`, macros and comments. So the text only suggests
how to call it, and what it then objects to corrects that.
"""

import re
from collections.abc import Sequence

from fastgcn.errors import LoadError
from fastgcn.isa.targets import target_named
from fastgcn.loaders import altmacro, assembly_v2, includes, toolchain
from fastgcn.loaders.architectures import (
    best_match,
    chosen_id,
    is_emulated,
    processor_of_version,
    settings_of,
)
from fastgcn.loaders.linking import Linked
from fastgcn.loaders.toolchain import CompileError, Job, Source, run_assembler
from fastgcn.loaders.tools import Clang

_TARGET = re.compile(
    r'^[ \t]*\.(?:amdgcn_target[ \t]+"[^"\n]*?(gfx[-\w]+(?::\w+[+-])*)[^"\n]*"'
    r'|hsa_code_object_isa[ \t]+(\d\d?) *, *(\d) *, *(\d\d?)\b(?: *, *"\w*")*)',
    re.MULTILINE,
)
_REACHED_TARGET = re.compile(r"error: the code is for (gfx\S+)")
_XNACK_MASK = "amdhsa_reserve_xnack_mask does not match target id"
_PREPROCESSOR = re.compile(
    r'^[ \t]*#(?:(?:define|if|ifdef|ifndef)\b|[ \t]*(?:include[ \t]*["<]|endif\b))', re.M
)
_CLRX = re.compile(r"(?im)^[ \t]*\.(?:amd|amdcl2|gallium|rocm|rawcode|gpu[ \t]+\w+|config)[ \t]*(?:[#/].*)?$")


def assemble(source: Source, arch: str | None, options: Sequence[str]) -> Linked:
    has_definitions = any(option.startswith(("-D", "-include")) for option in options)
    preprocess = has_definitions or bool(_PREPROCESSOR.search(source.text))
    text = includes.inlined(source, options)
    if preprocess:  # which takes a plain line marker for a comment
        text = re.sub(r'(?m)^# (?=\d+ ")', "#line ", text)
    stated = [_target_in(match) for match in _TARGET.finditer(text)]
    try:
        first = _first_target(stated, arch)
        try:
            return _assemble_for(Job(source, first, options), text, preprocess)
        except CompileError as error:
            if not (reached := _REACHED_TARGET.search(str(error))):
                raise
        return _assemble_for(Job(source, chosen_id([reached[1]], arch), options), text, preprocess)
    except LoadError:
        if _CLRX.search(text):
            raise LoadError(
                "this is assembly in the syntax of CLRX (CLRadeonExtender), not of LLVM; "
                "assemble it with clrxasm and load the binary"
            ) from None
        raise


def _target_in(line: re.Match[str]) -> str:
    return line[1] or processor_of_version(*map(int, line.groups()[1:]))


def _first_target(stated: Sequence[str], arch: str | None) -> str:
    if arch is not None:
        return chosen_id([best_match(stated, arch) or target_named(arch).name], arch)
    if not stated:
        raise LoadError("the assembly has no .amdgcn_target line, so it needs an arch, such as gfx900")
    runnable = [each for each in stated if is_emulated(each)]
    return chosen_id((runnable or stated)[:1], None)


def _assemble_for(job: Job, text: str, preprocess: bool) -> Linked:
    def checked(line: re.Match[str]) -> str:
        """LLVM versions disagree about how a target is spelled, and -mcpu says the same."""
        stated = _target_in(line)
        fits = best_match([stated], job.arch) and set(settings_of(stated)) <= set(settings_of(job.arch))
        return "" if fits else f'.error "the code is for {stated}"'

    text = _TARGET.sub(checked, text)

    def in_either_version(clang: Clang, text: str) -> Linked:
        try:
            return _with_either_xnack(clang, job, text, preprocess)
        except CompileError as error:
            if not assembly_v2.SIGN.search(f"{error}\n{text}"):
                raise
            first = error
        try:
            return run_assembler(clang, job, assembly_v2.for_any_llvm(text), preprocess, assembly_v2.TRIPLE)
        except CompileError as error:
            raise (error if assembly_v2.SIGN.search(first.first_error) else first) from None

    def attempt(clang: Clang) -> Linked:
        try:
            return in_either_version(clang, text)
        except CompileError as error:
            if not altmacro.SIGN.search(text):
                raise
            first = error
        try:
            return in_either_version(clang, altmacro.with_parameters_renamed(text))
        except CompileError as error:
            raise min(first, error, key=lambda each: each.count) from None

    return toolchain.with_a_clang(job.target_id, attempt, needs_headers=False)


def _with_either_xnack(clang: Clang, job: Job, text: str, preprocess: bool) -> Linked:
    """Before there were target ids, `.amdhsa_reserve_xnack_mask 0` was how code said that XNACK is off."""
    try:
        return run_assembler(clang, job, text, preprocess)
    except CompileError as error:
        if _XNACK_MASK not in str(error) or "xnack" in job.arch or not target_named(job.arch).has("xnack"):
            raise
    return run_assembler(clang, job._replace(arch=f"{job.arch}:xnack-"), text, preprocess)
