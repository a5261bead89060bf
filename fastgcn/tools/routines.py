"""Gives a launch the native routine that an instrument's probes call, and a state for each worker."""

from functools import cache
from importlib import import_module

from fastgcn.device.completion import Completion
from fastgcn.machine.layouts import ProbeSlot
from fastgcn.machine.structs import S, aligned, size_of
from fastgcn.native import code_loader
from fastgcn.native.cache import digest_of_folders
from fastgcn.scheduler.workspace import Pages


@cache
def _cache_key(routine: str) -> str:
    return routine + digest_of_folders(f"tools/{routine.partition('.')[0]}").hex()


def attach_routine(run: Completion, slot: int, routine: str, state: type[S]) -> list[S]:
    """`routine` is a dotted name under `tools`. Its module is imported only if it must be compiled.

    The states start as zeros, and cost nothing until they are touched.
    """
    module, _, name = routine.rpartition(".")

    def compiled() -> bytes:
        from fastgcn.native.compiler import compile_object
        from fastgcn.native.host import host_target

        function = getattr(import_module(f"{__package__}.{module}"), name)
        return compile_object([function], host_target(), thorough=True)

    code, size = code_loader.routines(_cache_key(routine), compiled, run.delays), aligned(size_of(state))
    pages = Pages(size * run.launch.threads, sparse=True)
    run.launch.probes[slot] = ProbeSlot(code.address_of(name), pages.address, size)
    return [state.from_buffer(pages.bytes, offset) for offset in range(0, pages.size, size)]
