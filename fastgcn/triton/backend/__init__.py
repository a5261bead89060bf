"""What Triton's entry point leads to. It must load in any release, also beside a real GPU."""

from fastgcn.triton import on_triton_import

on_triton_import()
