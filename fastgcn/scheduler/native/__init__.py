"""The dispatch loop, which numba compiles."""
