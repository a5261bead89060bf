"""What each opcode does. Importing this fills the tables of forms and meanings."""

from fastgcn.il.meanings import doubles, floats, integers, memory, vectors

__all__ = ["doubles", "floats", "integers", "memory", "vectors"]
