"""Parameters for a kernel that has no metadata text, from a list such as ["uav10", "cb2", "float32"]."""

import re
from typing import Any

from fastgcn.errors import LoadError
from fastgcn.loaders.catalyst.abi import SLOT_BYTES, Binding, UserData
from fastgcn.loaders.model import Parameter, ParameterKind
from fastgcn.loaders.type_names import SIZES

_SPACES = {"uav": UserData.IMM_UAV, "cb": UserData.IMM_CONST_BUFFER}


def parameters_of(signature: Any) -> tuple[list[Parameter], dict[Binding, int]]:
    if not isinstance(signature, list | tuple):
        raise LoadError(f"parameters must be a list such as ['uav10', 'float32'], not {signature!r}")
    parameters, bindings = [], {}
    for number, entry in enumerate(map(str, signature)):
        offset = number * SLOT_BYTES
        if match := re.fullmatch(r"(uav|cb)([0-9]{1,4})", entry):
            bindings[Binding(_SPACES[match[1]], int(match[2]))] = number
            parameters.append(Parameter(entry, "", ParameterKind.DESCRIBED_POINTER, offset, 4))
        elif entry == "local":
            parameters.append(Parameter("", "", ParameterKind.LOCAL_POINTER, offset, 4, SLOT_BYTES))
        elif entry in SIZES:
            size = SIZES[entry]
            parameters.append(
                Parameter("", entry, ParameterKind.VALUE, offset, size, dtype=entry, element=entry)
            )
        else:
            types = ", ".join(SIZES)
            raise LoadError(f"unknown parameter {entry!r}; give uavN, cbN, local or one of {types}")
    return parameters, bindings
