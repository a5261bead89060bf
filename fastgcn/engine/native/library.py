"""The native code that every launch needs: dispatch loop, interpreter and routines."""

from fastgcn.engine.native.compiler import compile_object
from fastgcn.engine.native.dispatch import extend_arena, work
from fastgcn.engine.native.routines import access_routine, scalar_load_routine


def compile_library() -> bytes:
    return compile_object([work, extend_arena, access_routine, scalar_load_routine], thorough=True)
