"""Gives PyTorch's CPU build a "cuda" device, whose tensors lie in host memory.

The tensors are real ones of that device type, so autograd, autocast and the compiler take the paths that they
take on a GPU. Importing this package does not import PyTorch.
"""

import warnings

from fastgcn.api.device import Device
from fastgcn.errors import Error

_RELEASE = "2.13"


def install(device: Device) -> None:
    """Makes `device` PyTorch's "cuda:0" for the rest of the process. It may be called again."""
    import torch

    if torch.__version__ < _RELEASE or hasattr(torch._C, "_CudaDeviceProperties"):
        raise Error(
            f"fastgcn needs the CPU build of PyTorch {_RELEASE}, not {torch.__version__}: "
            f"pip install --force-reinstall 'torch=={_RELEASE}.*' --index-url https://download.pytorch.org/whl/cpu"
        )
    if not torch.__version__.startswith(f"{_RELEASE}."):
        complaint = (
            f"fastgcn depends on the internals of PyTorch {_RELEASE}, but {torch.__version__} is installed"
        )
        warnings.warn(complaint, stacklevel=1)
    from fastgcn.torch import patches

    patches.install(device)
