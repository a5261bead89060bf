"""Float arithmetic that gives a GPU's NaN: the first operand that is one, quieted, or else the default NaN.

x86 does just that, so long as LLVM is kept from swapping operands and folding negations.
"""

from typing import Any

from fastgcn.codegen.frame import Frame
from fastgcn.codegen.paths import Paths
from fastgcn.native import llvm
from fastgcn.native.llvm import I1, I32, I64, UNLIKELY, constant, is_vector, like, shuffle
from fastgcn.numerics.floats import F32, F64

# For each of LLVM's operations: x86's, its operands, and their constraints.
_X86 = {
    **{f"f{name}": (f"v{name}", "$2, $1, $0", "=v,v,v") for name in ("add", "sub", "mul", "div")},
    "fma": ("vfmadd231", "$2, $1, $0", "=v,v,v,0"),
    "sqrt": ("vsqrt", "$1, $0", "=v,v"),
}
_ZMM_LANES = 16


def _is_single(value: Any) -> bool:
    return str(llvm.element_of(value.type)) == "float"


def in_x86_order(frame: Frame, name: str, values: list[Any]) -> Any:
    """The side effect keeps the instruction under its rounding and flushing modes."""
    build, first, (mnemonic, operands, constraints) = frame.build, values[0], _X86[name]
    if name == "sqrt" and not is_vector(first):
        operands = f"$1, {operands}"
    mnemonic += "sp"[is_vector(first)] + "ds"[_is_single(first)]
    lanes = frame.host.lanes if _is_single(first) else frame.host.lanes // 2
    fills_zmm = frame.host.lanes == _ZMM_LANES and is_vector(first) and first.type.count >= lanes
    if name in ("fadd", "fmul") and not fills_zmm:
        # The assembler swaps their operands where that gives the shorter VEX prefix.
        mnemonic, constraints = "{{vex3}} " + mnemonic, constraints.replace("v", "x")
    arguments = ", ".join(f"{{{at}}}" for at in range(len(values)))
    text = f'asm sideeffect "{mnemonic} {operands}", "{constraints}"({arguments}) nounwind'
    text += " memory(inaccessiblemem: write)"

    def emit(*parts: Any) -> Any:
        return llvm.verbatim(build, parts[0].type, f"call {parts[0].type} {text}", *parts)

    if not is_vector(first) or first.type.count <= lanes:
        return emit(*values)
    orders = (range(at, at + lanes) for at in range(0, first.type.count, lanes))
    return llvm.joined(
        build, [emit(*(shuffle(build, each, each, order) for each in values)) for order in orders]
    )


def with_first_nan(frame: Frame, result: Any, operands: list[Any]) -> Any:
    """For any other host, whose own NaNs are replaced on a path of their own."""
    build, paths = frame.build, Paths(frame)
    kind, words = (F32, like(result, I32)) if _is_single(result) else (F64, like(result, I64))

    def is_nan(value: Any) -> Any:
        return build.fcmp_unordered("uno", value, value)

    with paths.attempt() as usual:
        found = anywhere = is_nan(result)
        if is_vector(found):
            anywhere = llvm.call(build, f"llvm.vector.reduce.or.{llvm.suffix(found.type)}", I1, found)
        build.proceed_if(anywhere, usual, UNLIKELY)
        nan = constant(words, kind.default_nan_bits)
        for operand in reversed(operands):
            nan = build.select(is_nan(operand), build.bitcast(operand, words), nan)
        quieted = build.bitcast(build.or_(nan, constant(words, kind.quiet_bit)), result.type)
        paths.done([build.select(found, quieted, result)])
    paths.done([result])
    return paths.join()[0]
