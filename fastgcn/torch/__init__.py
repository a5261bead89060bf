"""Gives PyTorch's CPU build a "cuda" device, whose tensors lie in host memory.

The tensors are real ones of that device type, so autograd, autocast and the compiler take the paths that they
take on a GPU. Importing this package does not import PyTorch.
"""

from fastgcn.api.device import Device


def install(device: Device) -> None:
    """Makes `device` PyTorch's "cuda:0" for the rest of the process. It may be called again."""
    from fastgcn.torch import patches

    patches.install(device)
