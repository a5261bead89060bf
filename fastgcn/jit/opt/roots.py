"""Finds LLVM's sequences for a square root, which give the bits of the host's own instruction.

Both scale a small operand up and the root back down. For f64 the root is refined from `v_rsq_f64` until it is
correctly rounded, and zeros and infinity go round it.
"""

from collections.abc import Callable
from typing import NamedTuple

from fastgcn.ir import ops
from fastgcn.ir.builder import current
from fastgcn.ir.nodes import Node
from fastgcn.ir.simplify import FOLDS
from fastgcn.ir.values import U32, Bit
from fastgcn.jit.opt.predictions import Predictor
from fastgcn.numerics import double_segments
from fastgcn.numerics.elementary import square_root
from fastgcn.numerics.floats import F32, F64, Float
from fastgcn.semantics.valu.compares import in_classes
from fastgcn.semantics.valu.transcendental import coarse_reciprocal_root


class _Scaling(NamedTuple):
    kind: type[Float]
    threshold: float
    exponent: int


_SCALINGS = {32: _Scaling(F32, 2.0**-126, 32), 64: _Scaling(F64, 2.0**-767, 256)}
_SCALE = (ops.FMUL, ops.LDEXP)
_ZEROS_AND_INFINITY = 0x260
_SEARCH_DEPTH = 6
# From gfx950's, the steps can only miss a root within 2**-48 ULPs of a tie. A test tries all of those.
_ESTIMATES = coarse_reciprocal_root, double_segments.reciprocal_root


def _refined_root(x: F64, estimate: F64) -> F64:
    root, half = x * estimate, estimate * 0.5
    error = (-half).fma(root, 0.5)
    root, half = root.fma(error, root), half.fma(error, half)
    for _round in range(2):
        root = (-root).fma(root, x).fma(half, root)
    return root


class Roots:
    """Works beside the builder that a block is being rebuilt with."""

    def __init__(self, predictor: Predictor, rules_out: Callable[[Bit], bool]) -> None:
        self._predictor, self._rules_out = predictor, rules_out

    def recognised(self, node: Node) -> Node | None:
        if node.op in _SCALE and node.width == 32:
            return self._single(node)
        if node.op is ops.SELECT and node.args[1].op is node.args[2].op in (ops.LOW, ops.HIGH):
            is_special, scaled, result = node.args[0], node.args[1].args[0], node.args[2].args[0]
            root = self._double(is_special, scaled, result)
            return root and current().apply(node.args[1].op, root)
        return None

    def _single(self, result: Node) -> Node | None:
        root = result.args[0]
        if root.op is not ops.SQRT or root.args[0].op is not ops.SELECT:
            return None
        scaled = root.args[0].args[2]
        if not (x := self._unscaled(scaled, result)) or root is not square_root(F32.of(scaled)).node:
            return None
        return F32.of(x).sqrt().node

    def _double(self, is_special: Node, scaled: Node, result: Node) -> Node | None:
        if not (x := self._unscaled(scaled, result)):
            return None
        operand = F64.of(scaled)
        is_root = any(result.args[0] is _refined_root(operand, each(operand)).node for each in _ESTIMATES)
        if not is_root or is_special is not in_classes(operand, U32(_ZEROS_AND_INFINITY)).node:
            return None
        return F64.of(x).sqrt().node

    def _unscaled(self, scaled: Node, result: Node) -> Node | None:
        """The operand, if these two scale it as LLVM does, with denormals kept."""
        if not (scaled.op in _SCALE and result.op in _SCALE and scaled.imm == result.imm == 0):
            return None
        (x, choice), (kind, threshold, exponent) = scaled.args, _SCALINGS[scaled.width]
        while choice.op in (ops.PACK, ops.SHL):
            choice = choice.args[choice.op is ops.PACK]
        if choice.op is not ops.SELECT or (is_small := choice.args[0]).op is not ops.FLT:
            return None
        value, limit = is_small.args
        if value is not x or is_small.imm or self._constant(limit, {}) != kind(threshold).constant:
            return None

        def scales_by(node: Node, truth: int, power: int) -> bool:
            wanted = kind(2.0**power) if node.op is ops.FMUL else U32(power)
            return self._constant(node.args[1], {is_small: truth}) == wanted.constant

        ways = ((scaled, 1, exponent), (scaled, 0, 0), (result, 1, -exponent // 2), (result, 0, 0))
        return x if all(scales_by(*way) for way in ways) else None

    def _constant(self, node: Node, given: dict[Node, int], depth: int = _SEARCH_DEPTH) -> int | None:
        """Compilers move constants out of loops, so one may be in a register."""
        if node.op is ops.CONST or node in given:
            return given.get(node, node.imm)
        if node.op is ops.GET:
            value = self._predictor.of_register(node.imm).value
            return value if value is not None and self._rules_out(U32.of(node) != value) else None
        if node.op is ops.SELECT and node.args[0] in given:
            return self._constant(node.args[2 - given[node.args[0]]], given, depth)
        if node.op not in FOLDS or not depth:
            return None
        operands = [self._constant(arg, given, depth - 1) for arg in node.args]
        return None if None in operands else FOLDS[node.op](node.args[0].width, *operands) % (1 << node.width)
