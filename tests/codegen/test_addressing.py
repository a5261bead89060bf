"""The look-up cache changes no result, so its use is checked where it is emitted."""

from llvmlite import ir

from fastgcn.codegen.addressing import _cache_entry
from fastgcn.codegen.frame import Frame
from fastgcn.machine.host import PORTABLE
from fastgcn.native.llvm import I64


def test_an_interpreted_access_picks_its_entry_by_its_instructions_address():
    function = ir.Function(ir.Module(), ir.FunctionType(I64, [I64, I64]), "handler")
    frame = Frame(function.append_basic_block(), PORTABLE, *function.args)
    loaded_address = frame.state.read_scalar(0)
    assert not isinstance(_cache_entry(frame, loaded_address), ir.Constant)
    assert isinstance(_cache_entry(frame, 0x1978), ir.Constant)
