"""Triton on fastgcn: a driver for unchanged programs, and `TritonKernel` for single kernels.

Triton and PyTorch import this through entry points whenever they start, so it imports nothing until asked.
The asking is in the environment, which child processes inherit.
"""

import os

BACKEND_VARIABLE, BACKEND = "TRITON_DEFAULT_BACKEND", "fastgcn"


def is_asked_for() -> bool:
    return os.environ.get(BACKEND_VARIABLE) == BACKEND


def on_torch_import() -> None:
    if is_asked_for():
        from fastgcn.torch import install
        from fastgcn.triton.session import current

        install(current().device)


def on_triton_import() -> None:
    """Triton looks for its back ends early in its own import, and `testing` comes after all that we adapt."""
    if is_asked_for():
        import wrapt

        wrapt.register_post_import_hook("fastgcn.triton.adapting:adapt", "triton.testing")
