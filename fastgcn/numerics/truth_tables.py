"""Any bitwise function of three dwords, in as few operations as will do."""

from collections.abc import Callable
from functools import cache
from itertools import product
from operator import and_, or_, xor
from typing import Any

from fastgcn.ir.values import U32

# The tables of a, b, c and the two constants. Bit 4a + 2b + c of a table is the function's value there.
_GIVEN = (0xF0, 0xCC, 0xAA, 0x00, 0xFF)

_Step = tuple[Callable[[Any, Any], Any], int, int]  # an operation on two simpler tables


@cache
def _needing(operations: int) -> dict[int, _Step]:
    """The last step of each table that takes just so many."""
    simpler = [_GIVEN, *map(_needing, range(1, operations))]
    known = {table for tables in simpler for table in tables}
    return {
        table: (operation, left, right)
        for lefts, rights in zip(simpler, reversed(simpler), strict=True)
        for operation, left, right in product((xor, or_, and_), lefts, rights)
        if (table := operation(left, right)) not in known
    }


def looked_up(table: int, a: U32, b: U32, c: U32) -> U32:
    if table in _GIVEN:
        return (a, b, c, U32(0), U32(-1))[_GIVEN.index(table)]
    operations = 1
    while table not in _needing(operations):
        operations += 1
    operation, left, right = _needing(operations)[table]
    return U32(operation(looked_up(left, a, b, c), looked_up(right, a, b, c)))
