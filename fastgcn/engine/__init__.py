"""Runs lane IR: as micro-ops in the interpreter, or as generated Python compiled by numba."""
