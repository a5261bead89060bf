"""The host processor that native code is made for, and loading that code."""

import os
from functools import cache
from typing import Any, NamedTuple

import llvmlite.binding as llvm

from fastgcn.errors import Error

_VECTOR_REGISTERS = 24  # or about that: values that are read once need none, and a few spills are cheap


class Processor(NamedTuple):
    triple: str
    name: str
    features: str

    def has(self, feature: str) -> bool:
        return f"+{feature}," in f"{self.features},"

    @property
    def lanes(self) -> int:
        """The dwords in a vector register."""
        return 16 if self.has("avx512f") else 8 if self.has("avx") else 4

    @property
    def step(self) -> int:
        """The lanes that native code works on at a time: a row of a 16 by 16 group is often contiguous."""
        return 16 if self.lanes >= 8 else 8

    @property
    def shortest_step(self) -> int:
        """Lane code counts on a step having whole bytes of a mask, and 32 bytes of a row."""
        return max(self.lanes, 8)

    def step_for(self, alive: int = 0, serial: bool = False, wide: bool = False) -> int:
        """Fewer lanes if that many dwords each would spill, unless the host needs the extra work.

        A wide step fills two registers for each value, so that two long chains of results overlap.
        """
        if wide:
            return 2 * self.lanes
        fits = alive * self.step <= _VECTOR_REGISTERS * self.lanes
        return self.step if serial or fits else self.shortest_step


@cache
def processor() -> Processor:
    """Honours numba's variables for limiting the instruction set, without importing numba."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    features = llvm.get_host_cpu_features()
    name = os.environ.get("NUMBA_CPU_NAME", llvm.get_host_cpu_name())
    if os.environ.get("NUMBA_ENABLE_AVX") == "0":
        features.update({feature: False for feature in features if feature.startswith("avx")})
    listed = os.environ.get(
        "NUMBA_CPU_FEATURES", "" if "NUMBA_CPU_NAME" in os.environ else features.flatten()
    )
    return Processor(llvm.get_process_triple(), name, listed)


def target_machine() -> Any:
    host = processor()
    # Without this, LLVM turns a masked gather into a branch for each lane.
    features = f"{host.features},+fast-gather" if host.has("avx2") else host.features
    return llvm.Target.from_triple(host.triple).create_target_machine(
        cpu=host.name, features=features, opt=2, reloc="pic", codemodel="small", jit=True
    )


class LoadedCode:
    """An object file in executable memory, which is freed with this."""

    def __init__(self, object_code: bytes) -> None:
        machine = target_machine()
        try:
            llvm.check_jit_execution()
        except OSError as error:
            raise Error(f"this process may not make executable memory: {error}") from error
        # llvmlite's own memory manager keeps code and constants close together, as the small model needs.
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine, use_lmm=True)
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(object_code))
        self._engine.finalize_object()

    def address_of(self, function: str) -> int:
        return self._engine.get_function_address(function)
