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
_PER_AXIS = {
    Supply.GROUP_ID: abi.GROUP_ID,
    Supply.GROUP_SIZE: abi.GROUP_SIZE,
    Supply.GROUP_COUNT: abi.GROUP_COUNT,
}
_INITIAL_SGPRS = (
    *(SgprInput(supply, first + axis, 1, axis) for supply, first in _PER_AXIS.items() for axis in range(3)),
    SgprInput(Supply.ARGUMENT_POINTER, abi.ARGUMENTS, 2),
)


def load(source: Source, options: Sequence[str]) -> CodeObject:
    if options:
        raise LoadError("AMD IL is not compiled, so it takes no options")
    shader = Shader(source.text)
    declared, offsets = shader.declarations, shader.resources
    by_number = sorted(offsets, key=lambda name: int(re.sub(r"\D", "", name) or 0))
    kinds = {name: _KINDS[prefix] for prefix in _KINDS for name in by_number if name.startswith(prefix)}
    kernel = KernelInfo(
        name=raw.NAME,
        entry=0,
        vgprs=shader.rows,
        sgprs=0,
        mode=0,
        initial_sgprs=_INITIAL_SGPRS,
        parameters=tuple(
            Parameter(name, kind, ParameterKind.GLOBAL_POINTER, offsets[name], 8)
            for name, kind in kinds.items()
        ),
        hidden=tuple(
            HiddenArgument(Supply.PARAMETER_DESCRIPTOR, offsets[name], abi.DESCRIPTOR_BYTES, position)
            for position, name in enumerate(kinds)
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
