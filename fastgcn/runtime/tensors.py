"""Views of other libraries' tensors as NumPy arrays, without copying."""

from typing import Any

import numpy as np


class _Memory:
    """Keeps a tensor alive for as long as an array is made of its memory."""

    def __init__(self, tensor: Any) -> None:
        self.tensor, size = tensor, tensor.element_size()
        # The elements stay opaque, since NumPy has no bf16 or fp8.
        self.__array_interface__ = {
            "version": 3,
            "data": (tensor.data_ptr(), False),
            "typestr": f"<u{size}" if size <= 8 else f"|V{size}",
            "shape": tuple(tensor.shape),
            "strides": tuple(size * stride for stride in tensor.stride()),
        }


def is_tensor(value: Any) -> bool:
    """Whether it has PyTorch's interface."""
    return hasattr(value, "data_ptr")


def array_of(tensor: Any) -> np.ndarray:
    """Raises ValueError, with what follows the argument's name, unless the host can address its elements."""
    if not tensor.is_cpu:
        raise ValueError(f"is a tensor on {tensor.device}; pass its .cpu() copy")
    try:
        return np.asarray(_Memory(tensor)) if tensor.numel() else np.empty(0, np.uint8)
    except RuntimeError as error:  # a sparse tensor, for one
        raise ValueError(f"is a tensor without plain memory: {error}") from None
