"""Constructors, which ROCm runs when it loads a code object."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import fastgcn
from tests.loaders.samples import needs_assembler

pytestmark = needs_assembler


def constructor(digit):
    return f"""
define internal void @append{digit}() {{
  %old = load volatile i32, ptr addrspace(1) @digits
  %shifted = mul i32 %old, 10
  %new = add i32 %shifted, {digit}
  store volatile i32 %new, ptr addrspace(1) @digits
  ret void
}}"""


def table(name, priorities):
    entry = "{ i32, ptr, ptr }"
    rows = ", ".join(
        f"{entry} {{ i32 {rank}, ptr @{callee}, ptr null }}" for callee, rank in priorities.items()
    )
    return f"\n@llvm.global_{name} = appending addrspace(1) global [{len(priorities)} x {entry}] [{rows}]"


def loaded(**constructors):
    text = """
@digits = protected addrspace(1) global i32 0
define amdgpu_kernel void @read(ptr addrspace(1) %out) {
  %value = load volatile i32, ptr addrspace(1) @digits
  store i32 %value, ptr addrspace(1) %out
  ret void
}
define internal void @fault() {
  store volatile i32 0, ptr addrspace(1) null
  ret void
}"""
    text += "".join(map(constructor, range(1, 5))) + table("ctors", constructors)
    return fastgcn.load((text + table("dtors", {"append4": 1})).encode(), "gfx900")


def read(module):
    out = np.zeros(1, np.int32)
    module["read"][1, 1](out)
    return out[0]


def test_they_run_once_in_the_order_of_their_priorities():
    module = loaded(append3=65535, append1=200, append2=1000)
    assert list(module) == ["read"]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(read, [module] * 8)) == [123] * 8


def test_they_run_before_a_variable_is_seen():
    module = loaded(append2=1)
    digits = module.variables["digits"].view(np.int32)
    assert digits[0] == 2
    digits[0] = 7
    assert read(module) == 7


def test_no_kernel_runs_after_one_has_failed():
    module = loaded(append1=1, fault=2)
    for _ in range(2):
        with pytest.raises(fastgcn.MemoryFault, match=r"(?s)amdgcn\.device\.init.*constructors"):
            read(module)
