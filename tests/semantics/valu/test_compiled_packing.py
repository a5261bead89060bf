"""What LLVM's code generator takes packed operands to mean: IR with constants and shuffles, against NumPy."""

import itertools

import numpy as np
import pytest

import fastgcn
from fastgcn.loaders import tools
from tests.sampling import swept_if

TYPES = {"half": "f2", "float": "f4", "i16": "i2"}
FLOAT_OPERATIONS = {"fadd": np.add, "fsub": np.subtract, "fmul": np.multiply}
INTEGER_OPERATIONS = {"add": np.add, "sub": np.subtract, "mul": np.multiply}
# LLVM builds these from one inline constant, if it can. None is poison.
FLOAT_PAIRS = [(1, 1), (1, 0), (0, 1), (-2, 2), (4, -4), (0.5, 2), (None, 0.5), (0.5, None), (3, 3)]
INTEGER_PAIRS = [(5, 5), (5, 0), (0, 5), (-3, -3), (-3, -1), (-1, -3), (-3, 0), (None, 7)]
INTEGER_PAIRS += [(0x3C00, 0x3C00), (0x3C00, 0), (0, 0x3F80), (0x3F80, 0x3F80), (0x3F80, 0)]

KERNEL = """target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in, {pair} %uniform) {{
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %from = getelementptr {pair}, ptr addrspace(1) %in, i32 %lane
  %to = getelementptr {pair}, ptr addrspace(1) %out, i32 %lane
  %own = load {pair}, ptr addrspace(1) %from
  {body}
  ret void
}}
declare i32 @llvm.amdgcn.workitem.id.x()
"""


def operands(element, own, uniform):
    """IR that makes each pair, and its value."""
    pair, is_float = f"<2 x {element}>", element != "i16"
    for numbers in FLOAT_PAIRS if is_float else INTEGER_PAIRS:
        texts = ["poison" if each is None else float(each) if is_float else each for each in numbers]
        value = np.ma.array(
            [each or 0 for each in numbers], own.dtype, mask=[each is None for each in numbers]
        )
        yield f"bitcast {pair} <{element} {texts[0]}, {element} {texts[1]}> to {pair}", value
    for name, value in (("own", own), ("uniform", uniform)):
        for low, high in itertools.product((0, 1), repeat=2):
            picks = f"<2 x i32> <i32 {low}, i32 {high}>"
            yield f"shufflevector {pair} %{name}, {pair} poison, {picks}", value[..., [low, high]]


@pytest.mark.parametrize("element", TYPES)
@pytest.mark.parametrize(
    "target", [swept_if(name != "gfx942", name) for name in ("gfx900", "gfx90a", "gfx942")]
)
def test_constants_and_shuffles(target, element):
    if not any(tools.clangs(needs_headers=False)):
        pytest.skip("compiling needs clang or ziglang")
    pair, operations = f"<2 x {element}>", INTEGER_OPERATIONS if element == "i16" else FLOAT_OPERATIONS
    own = np.arange(-63, 65).astype(TYPES[element]).reshape(64, 2)
    uniform = np.array([3, -7], own.dtype)
    lines, expected = [], []
    for n, ((name, function), (text, value)) in enumerate(
        itertools.product(operations.items(), operands(element, own, uniform))
    ):
        lines += [
            f"%operand{n} = {text}",
            f"%result{n} = {name} {pair} %own, %operand{n}",
            f"%to{n} = getelementptr {pair}, ptr addrspace(1) %to, i32 {64 * n}",
            f"store {pair} %result{n}, ptr addrspace(1) %to{n}",
        ]
        expected.append(function(own, np.ma.resize(value, own.shape)))
    out = np.zeros((len(expected), 64, 2), own.dtype)
    kernel = fastgcn.load(KERNEL.format(pair=pair, body="\n".join(lines)).encode(), target)["k"]
    kernel[1, 64](out, own, uniform.tobytes())
    assert [
        lines[4 * n : 4 * n + 2] for n, row in enumerate(expected) if not np.ma.allequal(out[n], row)
    ] == []
