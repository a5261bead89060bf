"""An AMD IL compute shader as a code object with one kernel, whose parameters are its resources."""

import re
from collections.abc import Sequence

from fastgcn.errors import LoadError
from fastgcn.il import abi
from fastgcn.il.shader import Shader
from fastgcn.isa.targets import AMD_IL
from fastgcn.loaders import raw
from fastgcn.loaders.model import (
    CodeObject,
    HiddenArgument,
    KernelInfo,
    Parameter,
    ParameterKind,
    SgprInput,
    Supply,
)
from fastgcn.loaders.toolchain import Source

# In the order in which they are parameters.
_KINDS = {
    "g": "global buffer",
    "cb": "constant buffer",
    "uav": "UAV",
    "srv": "SRV",
    "counter": "append counter",
}
_INPUTS = {
    Supply.GROUP_ID: abi.GROUP_ID,
    Supply.GROUP_SIZE: abi.GROUP_SIZE,
    Supply.GROUP_COUNT: abi.GROUP_COUNT,
}


def _kind_and_number(resource: str) -> tuple[str, int]:
    kind = re.sub(r"\d", "", resource)
    return kind, int(resource[len(kind) :] or 0)


def load(source: Source, options: Sequence[str]) -> CodeObject:
    if options:
        raise LoadError("AMD IL is not compiled, so it takes no options")
    shader = Shader(source.text)
    declared, offsets = shader.declarations, shader.resources
    names = [
        name
        for kind in _KINDS
        for name in sorted(offsets, key=_kind_and_number)
        if _kind_and_number(name)[0] == kind
    ]
    kernel = KernelInfo(
        name=raw.NAME,
        entry=0,
        vgprs=shader.rows,
        sgprs=0,
        mode=0,
        initial_sgprs=(
            *(
                SgprInput(supply, first + axis, 1, axis)
                for supply, first in _INPUTS.items()
                for axis in range(3)
            ),
            SgprInput(Supply.ARGUMENT_POINTER, abi.ARGUMENTS, 2),
        ),
        parameters=tuple(
            Parameter(name, _KINDS[_kind_and_number(name)[0]], ParameterKind.GLOBAL_POINTER, offsets[name], 8)
            for name in names
        ),
        hidden=tuple(
            HiddenArgument(Supply.PARAMETER_DESCRIPTOR, offsets[name], abi.DESCRIPTOR_BYTES, position)
            for position, name in enumerate(names)
        ),
        lds_bytes=declared.lds_bytes,
        scratch_bytes=declared.sizes["x"],
        shared_registers=declared.shared_registers,
        gds_bytes=declared.sizes["gds"],
        required_group_size=declared.group_size,
        max_group_size=declared.max_group_items,
    )

    def source_line(address: int) -> str:
        return f"{source.name}:{shader.instructions[address].statement.position.line}"

    # The text stands for the machine code, and like that reaches past every instruction's address.
    image = source.text.encode().ljust(len(shader.instructions))
    return CodeObject(AMD_IL, image, {kernel.name: kernel}, source_line=source_line, shader=shader)
