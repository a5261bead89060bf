"""Divides unsigned 64-bit integers with f64 arithmetic, which vector units have, a dword at a time."""

from fastgcn.ir import ops
from fastgcn.ir.builder import current
from fastgcn.ir.ops import Op
from fastgcn.ir.values import U32, U64, Bit, Value, halves, pack, select
from fastgcn.jit.opt.halves import by_halves
from fastgcn.numerics.floats import F64

# The upper dwords of 2**52 and 2**84. In the lower, such a number counts ones and 2**32s.
_ONES, _DWORDS = 0x43300000, 0x45300000


def _long(op: Op, a: U64, b: U64) -> U64:
    return U64.of(by_halves(op, (a.node, b.node)) or current().apply(op, a.node, b.node))


class F64Division:
    def __init__(self, denominator: U64, environment: int) -> None:
        """The float environment must round to nearest. No denormal arises."""
        self._denominator, self._environment = denominator, environment
        self._as_float = self._float(denominator)

    def _compute(self, op: Op, *operands: Value | float) -> F64:
        return F64.of(current().apply(op, *(F64(each).node for each in operands), imm=self._environment))

    def _float(self, value: U64) -> F64:
        low, high = halves(value)
        if high.constant == 0:
            return self._compute(ops.FSUB, pack(low, _ONES), 2.0**52)
        upper = self._compute(ops.FSUB, pack(high, _DWORDS), 2.0**84 + 2.0**52)
        return self._compute(ops.FADD, upper, pack(low, _ONES))

    def _digit(self, numerator: F64) -> U32:
        """For a quotient below 2**32. It is never too great, whatever the four roundings do."""
        quotient = self._compute(ops.FMUL, numerator, self._compute(ops.FDIV, 1 - 2.0**-49, self._as_float))
        return halves(self._compute(ops.FADD, self._compute(ops.FLOOR, quotient), 2.0**52))[0]

    def of(self, numerator: U64) -> tuple[U64, U64]:
        """The quotient and the remainder. For a zero denominator they are what LLVM's sequence gives."""
        d, (low, high) = self._denominator, halves(numerator)
        # With a half added, no rounding can reach a whole quotient, so the upper digit is exact.
        upper = self._digit(self._compute(ops.FSUB, pack(high, _ONES), 2.0**52 - 0.5))
        rest = pack(low, high - upper * U32(d))
        lower = self._digit(self._float(rest))
        rest = _long(ops.SUB, rest, _long(ops.MUL, U64(lower), d))
        is_short = Bit.of(_long(ops.ULE, d, rest).node)
        remainder = _long(ops.SUB, rest, pack(*(select(is_short, half, 0) for half in halves(d))))
        by_zero = _long(ops.ADD, _long(ops.SUB, numerator, U64(high)), U64(2 - U32(low != 0)))
        is_zero = U32(d) | halves(d)[1] == 0
        digits = zip(halves(by_zero), (lower + U32(is_short), upper), strict=True)
        return pack(*(select(is_zero, *ways) for ways in digits)), remainder

    def is_near_inverse(self, estimate: U64) -> Bit:
        """Whether it is below 2**64 / denominator, by so little that two of Newton's steps get within 2."""
        product = self._compute(ops.FMUL, self._float(estimate), self._as_float)
        next_product = self._compute(ops.FADD, product, self._as_float)
        is_below = Bit.of(self._compute(ops.FLE, product, 2.0**64 - 2.0**14).node)
        return is_below & Bit.of(self._compute(ops.FLE, 2.0**64 - 2.0**46, next_product).node)
