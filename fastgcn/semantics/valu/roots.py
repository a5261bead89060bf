"""The steps by which compilers refine `v_rsq_f64` into a square root."""

import math

from fastgcn.ir import ops
from fastgcn.ir.float_rules import FloatRules
from fastgcn.ir.simplify import equal_but_for_nans
from fastgcn.ir.values import select
from fastgcn.numerics.floats import F64
from fastgcn.semantics.valu.transcendental import v_rsq_f64

LEAST_UNSCALED = 2.0**-767  # below it the steps would underflow


def refined_root(x: F64) -> F64:
    estimate = v_rsq_f64(x)
    root, half = x * estimate, estimate * 0.5
    error = (-half).fma(root, 0.5)
    root, half = root.fma(error, root), half.fma(error, half)
    for _round in range(2):
        root = (-root).fma(root, x).fma(half, root)
    return root


def correctly_rounded_if_root(result: F64) -> F64:
    """Next to a tie, their last bit would depend on those of the estimate, which AMD does not publish."""
    if result.node.op is not ops.FMA or F64.rules() != FloatRules():
        return result
    *factors, root = result.node.args
    for residue in (factor for factor in factors if factor.op is ops.FMA and root in factor.args[:2]):
        if any(arg.op is ops.FNEG and arg.args[0] is root for arg in residue.args[:2]):
            x = F64.of(residue.args[2])
            if equal_but_for_nans(result.node, refined_root(x).node):
                return select((x >= LEAST_UNSCALED) & (x < math.inf), x.sqrt(), result).known_quiet()
    return result
