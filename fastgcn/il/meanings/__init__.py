"""What each opcode does. Importing this fills the tables of `fastgcn.il.opcodes`."""

from fastgcn.il.meanings import doubles, floats, integers, memory, vectors

__all__ = ["doubles", "floats", "integers", "memory", "vectors"]
