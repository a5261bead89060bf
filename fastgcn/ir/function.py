"""A region as the JIT sees it: one function, whose blocks take parameters and end in typed terminators."""

from dataclasses import dataclass

from fastgcn.ir.immediates import Scalar
from fastgcn.ir.nodes import Block


@dataclass(frozen=True)
class Function:
    """It can be entered at any block, and is left by an edge to any other key, or by a side exit.

    While it runs, `variables` are values and their registers are stale. An edge passes on the latest value of
    each, and a block's parameters are those that it reads. All other registers lie in the wavefront.
    """

    blocks: list[Block]
    variables: tuple[Scalar, ...] = ()
