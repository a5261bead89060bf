"""Builds the routine for one matrix product. There are dozens, so each is compiled when it is first needed.

A routine unpacks A and B into plain arrays by `k`, and then goes over D in tiles: a few rows, each
with an element of A in all lanes, times a few vectors of columns of B.
"""

import llvmlite.binding as llvm
from llvmlite import ir

from fastgcn.codegen.frame import Frame
from fastgcn.codegen.matrix import ROUTINE
from fastgcn.codegen.products.aligned import sum_aligned
from fastgcn.codegen.products.exact import sum_exactly
from fastgcn.codegen.products.operands import Operands
from fastgcn.codegen.products.rounded import sum_fused, sum_pairwise
from fastgcn.ir.float_rules import HOST_FLUSH, Rounding
from fastgcn.machine.host import HostTarget
from fastgcn.machine.matrix import Product
from fastgcn.native.float_control import enter_float_environment, read_float_control, write_float_control
from fastgcn.native.host import target_machine
from fastgcn.native.llvm import I32, I64

_SUMS = {
    "fused": sum_fused,
    "exact": sum_exactly,
    "pairwise": sum_pairwise,
    "aligned": sum_aligned,
    "interleaved": sum_aligned,
    "coarse": sum_aligned,
}


def _emit(frame: Frame, product: Product) -> None:
    """The caller's float environment is left as it was."""
    build, host = frame.build, frame.host
    wanted = Rounding.NEAREST_EVEN | (HOST_FLUSH if product.summing == "pairwise" and host.is_x86 else 0)
    differs = build.icmp_unsigned("!=", frame.state.load("float_environment"), I64(wanted))
    saved = build.alloca(I32)
    with build.if_then(differs):
        build.store(read_float_control(build, host), saved)
        enter_float_environment(build, host, I32(wanted))
    _SUMS[product.summing](Operands(frame, product))
    with build.if_then(differs):
        write_float_control(build, host, build.load(saved))
    build.ret_void()


def compile_product(product: Product, host: HostTarget) -> bytes:
    """An object file with the function `product`. The caller holds the translation lock."""
    module = ir.Module()
    module.triple = host.triple
    # A host without FMA calls the C library, which takes stubs that llvmlite leaves no room for.
    module.add_named_metadata("llvm.module.flags", [I32(7), "RtLibUseGOT", I32(1)])
    function = ir.Function(module, ROUTINE, "product")
    function.attributes.add("nounwind")
    _emit(Frame(function.append_basic_block(), host, function.args[0], I64(0)), product)
    with llvm.parse_assembly(str(module)) as parsed:
        parsed.verify()
        machine, passes = target_machine(host), llvm.create_new_module_pass_manager()
        passes.add_sroa_pass()  # keeps each Variable in a register
        passes.run(parsed, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options()))
        return machine.emit_object(parsed)
