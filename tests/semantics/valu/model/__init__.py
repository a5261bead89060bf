"""What one lane of each vector ALU operation computes, in exact arithmetic and without fastgcn.

The sources are AMD's Vega and CDNA manuals, CLRX's notes on GCN and LLVM's AMDGPU back end. Where they
disagree or are silent, a model allows each reading and says so.
"""

from tests.semantics.valu.model import (
    approximate,
    arithmetic,
    compares,
    conversions,
    division,
    integer,
    packed,
)
from tests.semantics.valu.model.lane import MODELS

__all__ = ["MODELS", "approximate", "arithmetic", "compares", "conversions", "division", "integer", "packed"]
