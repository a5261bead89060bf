"""The vector ALU. Importing this registers its meanings; `frame.py` says how they are written."""

from fastgcn.semantics.valu import (  # noqa: F401
    arithmetic,
    bits,
    compares,
    conversions,
    division,
    exponents,
    fp8,
    graphics,
    integers,
    matrix,
    moves,
    ordering,
    sums,
    transcendental,
)
