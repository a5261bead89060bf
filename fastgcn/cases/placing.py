"""Gives a case's buffers the places that they ask for: an address, or a variable of the code."""

from collections.abc import Sequence

import numpy as np

from fastgcn.api.device import Device
from fastgcn.api.kernel import Kernel, run_init_kernels
from fastgcn.api.module import Module
from fastgcn.cases.files import bytes_of
from fastgcn.cases.model import Buffers, Case
from fastgcn.cases.tables import in_file, under
from fastgcn.memory.arrays import host_address, owner_of


def map_at_addresses(case: Case, buffers: Buffers, device: Device, kernels: Sequence[Kernel]) -> None:
    """Each with the rest of its last page, as in a program."""
    for name, address in case.addresses.items():
        array = buffers[name]
        whole, host = owner_of(array), host_address(array)
        room = host_address(whole) + whole.nbytes - host - array.nbytes
        with in_file(case.path), under(f"buffers.{name}.address"):
            for code in (kernel.program.image.mapping for kernel in kernels):
                if address < code.end and code.start < address + array.nbytes:
                    raise ValueError(f"the buffer would overlap the code, at {code.start:#x}")
            device.memory.map_at(address, host, array.nbytes, owner=array, spare_bytes=room)


def variables_of(
    case: Case, buffers: Buffers, modules: Sequence[Module], kernels: Sequence[Kernel]
) -> list[Buffers]:
    """For each launch, the bytes of the variables that its code has, by their buffers' names."""
    found: list[Buffers] = [{} for _ in kernels]
    for name, variable in case.variables.items():
        size, lack = buffers[name].nbytes, ""
        with in_file(case.path), under(f"buffers.{name}.variable"):
            for own, module, kernel in zip(found, modules, kernels, strict=True):
                try:
                    own[name] = _memory_of(variable, size, module, kernel)
                except KeyError as error:
                    lack = error.args[0]
            if not any(name in own for own in found):
                raise ValueError(lack)
    return found


def _memory_of(variable: str | int, size: int, module: Module, kernel: Kernel) -> np.ndarray:
    if isinstance(variable, str):
        memory = module.variables[variable]
    else:
        run_init_kernels(kernel.program.image)
        memory = kernel.program.image.memory[variable : variable + size]
    if memory.size != size:
        raise ValueError(f"the code has {memory.size:,} bytes there, but the buffer has {size:,}")
    return memory


def copy_in(buffers: Buffers, memories: Buffers) -> None:
    for name, memory in memories.items():
        memory[:] = bytes_of(buffers[name])


def copy_out(buffers: Buffers, memories: Buffers) -> None:
    for name, memory in memories.items():
        bytes_of(buffers[name])[:] = memory
