"""Bytes or text to machine code plus launch metadata.

`read(source, arch=None, options=(), **setup)` gives a `Container`; `model` describes what it holds.
"""

from fastgcn.loaders.container import Container
from fastgcn.loaders.reader import read

__all__ = ["Container", "read"]
