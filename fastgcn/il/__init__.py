"""AMD IL compute shaders, from text to lane IR.

`parser` reads statements, `structure` nests them, and `flow` inlines calls and macros and leaves only jumps.
`analysis` finds what needs a register and what all lanes share. `shader` then builds the blocks, with the
opcodes of `meanings`.
"""
