"""The C that follows from Python's tables: a header, and the functions that only forward a call."""

import ctypes
from collections.abc import Iterator
from enum import IntEnum
from typing import Any

from fastgcn.hsa import abi, protocol
from fastgcn.hsa.calls import Signature
from fastgcn.hsa.session import forwarded_calls
from fastgcn.machine.environment import SOCKET_VARIABLE
from fastgcn.machine.keys import HOST_EVENT

_SCALARS = {"?": "bool", "B": "uint8_t", "H": "uint16_t", "I": "uint32_t", "L": "uint64_t", "l": "int64_t"}
_PREFIXES = abi.PREFIXES | {protocol.Command: "COMMAND_"}


def records_in(module: Any) -> list[Any]:
    """A record comes after those that it holds."""
    return [each for each in vars(module).values() if isinstance(each, type) and hasattr(each, "_fields_")]


def _field(name: str, kind: Any) -> str:
    if issubclass(kind, ctypes.Array):
        return f"{_field(name, kind._type_)}[{kind._length_}]"
    return f"{kind.__name__ if issubclass(kind, abi.Record) else _SCALARS[kind._type_]} {name}"


def _enumeration(members: type[IntEnum], prefix: str) -> str:
    return f"enum {{ {', '.join(f'{prefix}{each.name} = {each.value}' for each in members)} }};"


def _prototype(signature: Signature) -> str:
    parameters = [f"uint{width}_t a{index}" for index, width in enumerate(signature.widths)]
    parameters += ["void *result"] * signature.has_result
    return f"Status {signature.name}({', '.join(parameters) or 'void'})"


def _declarations() -> Iterator[str]:
    yield "#pragma once\n#include <stdbool.h>\n#include <stdint.h>\ntypedef uint32_t Status;"
    constants = {
        name: value for name, value in vars(protocol).items() if name.isupper() and type(value) is int
    }
    constants |= {"ALIASES_START": protocol.ALIASES.start, "ALIASES_END": protocol.ALIASES.stop}
    for name, value in (constants | {"HOST_EVENT": HOST_EVENT}).items():
        yield f"#define {name} UINT64_C({value:#x})"
    yield f'#define SOCKET_VARIABLE "{SOCKET_VARIABLE}"'
    yield f'#define DRIVER_LIBRARY "{protocol.DRIVER_LIBRARY}"'
    for members, prefix in _PREFIXES.items():
        yield _enumeration(members, prefix)
    for record in dict.fromkeys([*records_in(abi), *records_in(protocol)]):
        fields = " ".join(f"{_field(*each)};" for each in record._fields_)
        yield f"typedef struct {{ {fields} }} {record.__name__};"
    yield f"#define EACH_STATUS(X) {' '.join(f'X(HSA_STATUS_{each.name})' for each in abi.Status)}"
    symbol_fields = (
        f"X({_PREFIXES[abi.SymbolInfo]}{each.name}, {each.name.lower()})" for each in abi.SymbolInfo
    )
    yield f"#define EACH_SYMBOL_INFO(X) {' '.join(symbol_fields)}"
    for signature in forwarded_calls():
        yield f"{_prototype(signature)};"


def _definitions() -> Iterator[str]:
    yield '#include "client.h"'
    for number, signature in enumerate(forwarded_calls()):
        words = [f"a{index}" for index in range(len(signature.widths))]
        words += ["(uintptr_t)result"] * signature.has_result
        call = f"(Call){{{number}, {{{', '.join(words) or 0}}}}}"
        yield f"{_prototype(signature)} {{ return forward(&{call}); }}"


def generated_files() -> dict[str, str]:
    return {"generated.h": "\n".join(_declarations()) + "\n", "generated.c": "\n".join(_definitions()) + "\n"}
