"""Gives PyTorch's CPU build a "cuda" device, whose tensors lie in host memory.

The tensors are real ones of that device type, so autograd, autocast and the compiler take the paths that they
take on a GPU. Importing this package does not import PyTorch.
"""

from fastgcn.api.device import Device
from fastgcn.errors import Error

_OLDEST_RELEASE = "2.13"


def install(device: Device) -> None:
    """Makes `device` PyTorch's "cuda:0" for the rest of the process. It may be called again."""
    import torch

    if torch.__version__ < _OLDEST_RELEASE or hasattr(torch._C, "_CudaDeviceProperties"):
        raise Error(
            f"fastgcn needs the CPU build of PyTorch {_OLDEST_RELEASE} or later, not {torch.__version__}: "
            "pip install --force-reinstall torch --index-url https://download.pytorch.org/whl/cpu"
        )
    from fastgcn.torch import patches

    patches.install(device)
