"""Parameter types that metadata leaves out: from a C++ name, from DWARF and from LLVM IR."""

import re
from collections.abc import Sequence
from dataclasses import replace

from fastgcn.loaders.lazy import lazy_property
from fastgcn.loaders.linking import BITCODE_MAGIC, Linked
from fastgcn.loaders.model import KernelInfo, Parameter, ParameterKind
from fastgcn.loaders.names import demangled, without_last_group
from fastgcn.loaders.type_names import Declared, declared, typed

_IR_KERNEL = re.compile(r'^[ \t]*define\b[^@\n]*\bamdgpu_kernel\b[^@]*@"?([^"(]+)"?(?=\()', re.M)
_MARK = re.compile(r"[][(){}<>,]")
_IR_FLOATS = {"half": "float16", "bfloat": "bfloat16", "float": "float32", "double": "float64"}
_IR_INTEGERS = {f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)}


class Signatures:
    """Gives a kernel of one code object all the types that can be found. DWARF is read only if need be."""

    def __init__(self, linked: Linked) -> None:
        self._file, self._ir, self._debug_build = linked.file, linked.llvm_ir, linked.debug_build

    def __call__(self, kernel: KernelInfo) -> KernelInfo:
        for source in (_from_symbol, self._from_dwarf, self._from_ir):
            parameters = kernel.parameters or ()
            if all(map(_is_settled, parameters)):
                break
            if len(types := source(kernel.name)) == len(parameters):
                pairs = zip(parameters, types, strict=True)
                known = [each if _is_settled(each) else typed(each, type_) for each, type_ in pairs]
                kernel = replace(kernel, parameters=tuple(known))
        return kernel

    def _from_dwarf(self, name: str) -> Sequence[Declared]:
        return self._dwarf_functions.get(name, ())

    @lazy_property
    def _dwarf_functions(self) -> dict[str, list[Declared]]:
        from fastgcn.loaders.dwarf_types import function_types

        return function_types(self._debug_build() if self._debug_build else self._file)

    def _from_ir(self, name: str) -> Sequence[Declared]:
        return [_ir_type(each) for each in self._ir_kernels.get(name, ())]

    @lazy_property
    def _ir_kernels(self) -> dict[str, list[str]]:
        text = _ir_text(self._ir)
        return {match[1]: _list_at(text, match.end()) for match in _IR_KERNEL.finditer(text)}


def _ir_text(data: bytes) -> str:
    if not data.startswith(BITCODE_MAGIC):
        return data.decode(errors="replace")
    from llvmlite.binding import parse_bitcode

    try:
        return str(parse_bitcode(data))
    except RuntimeError:  # from a later LLVM
        return ""


def _is_settled(parameter: Parameter) -> bool:
    if parameter.kind not in (
        ParameterKind.GLOBAL_POINTER,
        ParameterKind.DESCRIBED_POINTER,
        ParameterKind.VALUE,
    ):
        return True
    is_void = re.fullmatch(r"void( const)?\*", parameter.type_name)
    return bool(is_void or (parameter.element and not parameter.is_type_doubtful))


def _list_at(text: str, opening: int) -> list[str]:
    """The items between that parenthesis and its partner."""
    items, depth, start = [], 0, opening + 1
    for mark in _MARK.finditer(text, opening):
        depth += (mark[0] in "([{<") - (mark[0] in ")]}>")
        if depth == 0 or (depth == 1 and mark[0] == ","):
            items.append(text[start : mark.start()].strip())
            start = mark.end()
        if depth == 0:
            break
    return [item for item in items if item]


def _from_symbol(symbol: str) -> Sequence[Declared]:
    signature = demangled(symbol) or ""
    return [declared(name) for name in _list_at(signature, len(without_last_group(signature, "(", ")")))]


def _ir_type(parameter: str) -> Declared:
    """Its integers have no sign, so they get no `dtype`. Its pointers say nothing."""
    match = re.match(r"(<\d+ x )?(\w+)", parameter)
    if not match or "*" in parameter:
        return Declared("", None)
    is_float = match[2] in _IR_FLOATS
    element = (_IR_FLOATS | _IR_INTEGERS).get(match[2])
    return Declared("", element, is_scalar=is_float and not match[1])
