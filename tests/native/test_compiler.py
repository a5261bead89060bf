"""What numba's shortened pipeline cannot compile is refused, and the look-up routine suits its convention."""

import re

import llvmlite.binding as llvm
import pytest

from fastgcn.machine.host import HostTarget
from fastgcn.memory.lookup import lookup_routine
from fastgcn.native.compiler import NativeFunction, compile_object
from fastgcn.native.host import host_target
from fastgcn.native.primitives import read8, read32


def test_a_choice_between_intrinsics_is_refused():
    def read(address: int, size: int) -> int:
        return (read8 if size == 1 else read32)(address + 4 * size) + size

    with pytest.raises(AssertionError, match="cannot choose a function"):
        compile_object([NativeFunction(read)], host_target(), thorough=False)


def test_the_look_up_routine_leaves_vector_registers_alone():
    """LLVM would end it with `vzeroupper`, which clears half of each register that it is meant to keep."""
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    host = HostTarget("x86_64-unknown-linux-gnu", "skylake-avx512", "+avx,+avx2,+avx512f")
    text = compile_object([lookup_routine], host, thorough=True, as_text=True).decode()
    assert "lookup_routine:" in text
    assert re.findall(r"%[xyz]mm|vzeroupper|\bcall", text) == []
