"""Compiles regions: optimised, written as Python, and compiled by numba."""
