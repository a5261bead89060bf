"""The vector ALU. Importing this registers its meanings; `frame.py` says how they are written."""

from fastgcn.semantics.valu import (  # noqa: F401
    arithmetic,
    bits,
    compares,
    conversions,
    division,
    exponents,
    graphics,
    integers,
    matrix,
    moves,
    ordering,
    small_floats,
    sums,
    transcendental,
)
