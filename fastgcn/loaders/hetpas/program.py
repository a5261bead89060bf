"""A HetPas kernel, bare or inside a script's asm_isa( … ), as a code object."""

import re
from collections.abc import Sequence
from dataclasses import replace

from fastgcn.errors import LoadError
from fastgcn.isa.targets import Target, target_named
from fastgcn.loaders import code_object, raw, toolchain
from fastgcn.loaders.architectures import OtherTarget
from fastgcn.loaders.catalyst import abi
from fastgcn.loaders.catalyst.abi import Program, UserData, UserElement
from fastgcn.loaders.catalyst.signature import parameters_of
from fastgcn.loaders.hetpas.expressions import integer_of
from fastgcn.loaders.hetpas.instructions import START, Translator, label_of, opcodes_by_mnemonic
from fastgcn.loaders.hetpas.macros import Preprocessor, directives_in
from fastgcn.loaders.hetpas.registers import RegisterNames
from fastgcn.loaders.hetpas.statements import LABEL, Statement, statements_of
from fastgcn.loaders.hetpas.tokens import Token, error_at, nesting, tokens_of
from fastgcn.loaders.model import CodeObject, Symbol
from fastgcn.loaders.toolchain import Job, Source

_UAV, _CB, _TABLE = UserData.IMM_UAV, UserData.IMM_CONST_BUFFER, UserData.PTR_UAV_TABLE
_FIRST_UAV, _FIRST_CB = 10, 2
# HetPas patches its code into a kernel that the driver compiles. By `oclBuffers`: that kernel's
# user SGPR count, and what is in them.
_SKELETONS = {
    (0, 0): (2, ()),
    (1, 0): (12, ((_UAV, 10, 4, 4), (_CB, 1, 8, 4))),
    (1, 1): (16, ((_UAV, 10, 4, 4), (_CB, 1, 8, 4), (_CB, 2, 12, 4))),
    (2, 0): (16, ((_UAV, 10, 4, 4), (_UAV, 11, 8, 4), (_CB, 1, 12, 4))),
    (3, 1): (12, ((_TABLE, 0, 2, 2), (_CB, 1, 4, 4), (_CB, 2, 8, 4))),
}
_GROUP_ID_X = 1 << 7
# For each directive that sets numbers: their defaults, and their range.
_SETTINGS = {
    "numvgprs": ((3,), range(1, 257)),
    "numsgprs": ((20,), range(1, 107)),
    "ldssize": ((0,), range(65537)),
    "cb0size": ((0,), range(65537)),
    "numthreadpergroup": ((64, 1, 1), range(1, 1025)),
    "oclbuffers": ((1, 1), range(65)),
}
_Settings = dict[str, tuple[int, ...]]
_MARKERS = ("isa79xx", "databegin", "dataend")
_DIRECTIVES = {*_SETTINGS, *_MARKERS, *RegisterNames.DIRECTIVES, "dd", "aligncode"}


def load(source: Source, arch: str | None, options: Sequence[str]) -> CodeObject:
    target = target_named(arch or "tahiti")
    if target.generation not in (6, 7):
        raise OtherTarget(f"HetPas assembly is for gfx6 and gfx7, not for {arch}")
    preprocessor = Preprocessor(source.folder)
    tokens = preprocessor.expanded(_kernel_tokens(source.text))
    preprocessor.control_flow.finish()
    lines, settings = _translated(tokens, target)
    text = f"{START}:\n" + "".join(f"{source.line_marker(line)}{text}\n" for line, text in lines)
    code = code_object.load(toolchain.assemble(Job(source, target.name, options), text), target.name)
    if not code.image:
        raise LoadError("the HetPas source has no instructions")
    kernel = abi.kernel_info(_program(settings, len(code.image)), target)
    return replace(code, kernels={raw.NAME: kernel})


def _kernel_tokens(text: str) -> list[Token]:
    """The assembly up to its closing bracket, after the macros that the script defines before it."""
    starts = list(re.finditer(r"^(?:[^/\n]|/(?!/))*?\basm_isa\s*\(", text, re.IGNORECASE | re.MULTILINE))
    if len(starts) > 1:
        raise LoadError(f"the script has {len(starts)} asm_isa blocks; load one kernel at a time")
    start = starts[0].end() if starts else 0
    kernel, depth = [], 0
    for token in tokens_of(text[start:], 1 + text.count("\n", 0, start)):
        depth += nesting(token)
        if depth < 0 and token.text == ")":
            break
        kernel.append(token)
    return directives_in(list(tokens_of(text[:start]))) + kernel


def _translated(tokens: list[Token], target: Target) -> tuple[list[tuple[int, str]], _Settings]:
    """The assembly, with the user's line numbers, and what the directives set."""
    statements = list(statements_of(tokens, _DIRECTIVES | opcodes_by_mnemonic(target).keys()))
    labels = {statement.operands[0][0].text for statement in statements if statement.name.text == LABEL}
    names = RegisterNames()
    translator = Translator(target, names, labels)
    lines = []
    settings: _Settings = {name: default for name, (default, _) in _SETTINGS.items()}
    for statement in statements:
        at = statement.name
        if at.text in RegisterNames.DIRECTIVES:
            names.declare(statement)
        elif at.text in _SETTINGS:
            settings[at.text] = _numbers(statement)
        elif at.text not in _MARKERS:
            lines.append((at.line, _data(statement) or translator.translated(statement)))
    return lines, settings


def _numbers(statement: Statement) -> tuple[int, ...]:
    at, operands, options = statement
    defaults, allowed = _SETTINGS[at.text]
    if options or not 1 <= len(operands) <= len(defaults):
        raise error_at(at, f"{at.text} takes {'one number' if len(defaults) == 1 else 'numbers'} and no more")
    numbers = (*(integer_of(operand, at, allowed) for operand in operands), *defaults[len(operands) :])
    if at.text == "oclbuffers" and numbers not in _SKELETONS:
        known = "; ".join(f"{uavs},{constants}" for uavs, constants in _SKELETONS)
        raise error_at(at, f"the driver's register layout is known only for oclBuffers {known}")
    return numbers


def _data(statement: Statement) -> str | None:
    """The assembly for a statement that is not an instruction."""
    at, operands, _ = statement
    if at.text == LABEL:
        return f"{label_of(operands[0][0])}:"
    if at.text == "dd":
        return ".long " + ", ".join(str(integer_of(each, at, range(-(2**31), 2**32))) for each in operands)
    if at.text == "aligncode":
        return f".balign {integer_of(operands[0] if operands else [], at, range(4, 4097, 4))}"
    return None


def _program(settings: _Settings, code_bytes: int) -> Program:
    uavs, constant_buffers = settings["oclbuffers"]
    user_sgprs, elements = _SKELETONS[uavs, constant_buffers]
    signature = [f"uav{_FIRST_UAV + index}" for index in range(uavs)]
    signature += [f"cb{_FIRST_CB + index}" for index in range(constant_buffers)]
    parameters, bindings = parameters_of(signature)
    x, y, z = settings["numthreadpergroup"]
    last_axis = 2 if z > 1 else int(y > 1)
    return Program(
        name=raw.NAME,
        code=Symbol(0, code_bytes),
        vgprs=settings["numvgprs"][0],
        sgprs=settings["numsgprs"][0],
        rsrc2=user_sgprs << 1 | _GROUP_ID_X | last_axis << 11,
        user_elements=[UserElement(*element) for element in elements],
        parameters=parameters,
        bindings=bindings,
        lds_bytes=settings["ldssize"][0],
        group_size=(x, y, z),
    )
