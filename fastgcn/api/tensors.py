"""Views of tensors and buffers as NumPy arrays, without copying."""

import re
from typing import Any

import numpy as np

from fastgcn.api.elements import Misfit, standing_for

_FOREIGN_FORMAT = re.compile(r"[>!].*|\W?O")  # big-endian data, or Python objects
_NUMBER_FORMAT = re.compile(r"[<@=]?(?:(?P<i>[hilqn])|(?P<u>[HILQN])|(?P<f>[efd])|(?P<c>Z[fd]))")


class _Memory:
    """Keeps an object alive for as long as a writable array is made of its memory."""

    def __init__(self, owner: Any, address: int, size: int, shape: Any, strides: Any) -> None:
        self.owner = owner
        self.__array_interface__ = {
            "version": 3,
            "data": (address, False),
            "typestr": f"|V{size}",
            "shape": tuple(shape),
            "strides": tuple(strides),
        }


def is_tensor(value: Any) -> bool:
    """Whether it has PyTorch's interface, which unlike NumPy's DLPack serves for bf16 and fp8."""
    return hasattr(value, "data_ptr") and hasattr(value, "is_cpu")


def array_of(tensor: Any) -> np.ndarray:
    if not tensor.is_cpu and not hasattr(tensor.untyped_storage(), "fastgcn_allocation"):  # our own "cuda"
        raise Misfit(f"is a tensor on {tensor.device}; pass its .cpu() copy")
    if not tensor.numel():
        return np.empty(0, np.uint8)
    size = tensor.element_size()
    try:
        memory = _Memory(tensor, tensor.data_ptr(), size, tensor.shape, (size * n for n in tensor.stride()))
    except RuntimeError as error:  # a sparse tensor, for one
        raise Misfit(f"is a tensor without plain memory: {error}") from None
    return np.asarray(memory).view(standing_for(str(tensor.dtype).removeprefix("torch."), size))


def from_dlpack(value: Any) -> np.ndarray:
    try:
        array = np.from_dlpack(value)
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        raise Misfit(f"cannot be shared by DLPack, which needs CPU memory of a NumPy type: {error}") from None
    if array.flags.writeable or _can_say_read_only(value):
        return array
    memory = _Memory(array, array.ctypes.data, array.itemsize, array.shape, array.strides)
    return np.asarray(memory).view(array.dtype)


def _can_say_read_only(exporter: Any) -> bool:
    """Before DLPack 1.0 all exported memory is writable, though NumPy takes it for read-only."""
    try:
        exporter.__dlpack__(max_version=(1, 0))
    except TypeError:
        return False
    return True


def from_buffer(view: memoryview) -> np.ndarray:
    if not view.c_contiguous:
        raise Misfit("is a buffer that is not contiguous")
    if _FOREIGN_FORMAT.fullmatch(view.format):
        raise Misfit(f"has the format {view.format!r}, which is not plain little-endian data")
    number = _NUMBER_FORMAT.fullmatch(view.format)
    return np.frombuffer(view, f"{number.lastgroup}{view.itemsize}" if number else np.uint8)
