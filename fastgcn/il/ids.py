"""The registers that tell a thread which it is."""

from fastgcn.il import abi
from fastgcn.il.declarations import Declarations
from fastgcn.ir import state
from fastgcn.ir.values import U32


def value(declarations: Declarations, name: str, component: int) -> U32:
    """A flat id is the same in all components. Others have 0 in w."""
    declared = declarations.group_size
    sizes = [U32(declared[axis]) if declared else state.get(abi.GROUP_SIZE + axis) for axis in range(3)]
    thread = [
        U32(0) if size.constant == 1 else state.get(abi.THREAD_ID + axis) for axis, size in enumerate(sizes)
    ]
    group = [state.get(abi.GROUP_ID + axis) for axis in range(3)]
    if name.endswith("flat"):
        in_group = _flat(thread, sizes)
        in_grid = _flat(group, [state.get(abi.GROUP_COUNT + axis) for axis in range(2)])
        absolute = in_grid * (sizes[0] * sizes[1] * sizes[2]) + in_group
        return {"vtidingrpflat": in_group, "vthreadgrpidflat": in_grid, "vabstidflat": absolute}[name]
    if component == 3:
        return U32(0)
    absolute = group[component] * sizes[component] + thread[component]
    return {"vtidingrp": thread[component], "vthreadgrpid": group[component], "vabstid": absolute}[name]


def _flat(position: list[U32], sizes: list[U32]) -> U32:
    return (position[2] * sizes[1] + position[1]) * sizes[0] + position[0]
