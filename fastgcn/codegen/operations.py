"""The emitter of every operation. Importing their modules fills the table."""

from fastgcn.codegen import (  # noqa: F401
    columns,
    control,
    float_lanes,
    guards,
    lanes,
    matrix,
    memory,
    passes,
    probes,
    read_ahead,
)
from fastgcn.codegen.frame import EMITTERS

__all__ = ["EMITTERS"]
