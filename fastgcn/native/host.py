"""Finds out which processor this is, and loads native code on it."""

import os
from functools import cache
from typing import Any

import llvmlite.binding as llvm

from fastgcn.errors import Error
from fastgcn.machine.host import HostTarget


@cache
def host_target() -> HostTarget:
    """Honours numba's variables for limiting the instruction set, without importing numba."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    llvm.initialize_native_asmparser()
    features = llvm.get_host_cpu_features()
    cpu = os.environ.get("NUMBA_CPU_NAME", llvm.get_host_cpu_name())
    if os.environ.get("NUMBA_ENABLE_AVX") == "0":
        features.update({feature: False for feature in features if feature.startswith("avx")})
    listed = os.environ.get(
        "NUMBA_CPU_FEATURES", "" if "NUMBA_CPU_NAME" in os.environ else features.flatten()
    )
    return HostTarget(llvm.get_process_triple(), cpu, listed)


def target_machine(host: HostTarget) -> Any:
    # Without this, LLVM turns a masked gather into a branch for each lane.
    features = f"{host.features},+fast-gather" if host.has_gather else host.features
    return llvm.Target.from_triple(host.triple).create_target_machine(
        cpu=host.cpu, features=features, opt=2, reloc="pic", codemodel="small", jit=True
    )


class LoadedCode:
    """Object files in executable memory, which is freed with this."""

    def __init__(self, *objects: bytes) -> None:
        machine = target_machine(host_target())
        try:
            llvm.check_jit_execution()
        except OSError as error:
            raise Error(f"this process may not make executable memory: {error}") from error
        # llvmlite's own memory manager keeps code and constants close together, as the small model needs.
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine, use_lmm=True)
        self.add(*objects)

    def add(self, *objects: bytes) -> None:
        """They can call each other. A name then stands for the latest function that has it."""
        for object_code in objects:
            self._engine.add_object_file(llvm.ObjectFileRef.from_data(object_code))
        self._engine.finalize_object()

    def address_of(self, function: str) -> int:
        return self._engine.get_function_address(function)
