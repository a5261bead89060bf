"""Device tensors and host tensors that share their bytes.

A device storage only points at the bytes. Its `Allocation` holds the host storage that owns them.
"""

import functools
import weakref
from typing import Any, ClassVar

import torch

from fastgcn.torch.properties import TOTAL_BYTES
from fastgcn.torch.storages import follow_mapped

DEVICE = torch.device("cuda", 0)
HOST = torch.device("cpu")

_CPU, _ANY_DEVICE = torch._C.DispatchKey.CPU, torch._C.DispatchKey.CompositeExplicitAutograd
_address = torch._C.StorageBase.data_ptr
_storage_at = torch._C._construct_storage_from_data_pointer
_set = torch.ops.aten.set_.source_Storage_storage_offset._op_dk
_alias = torch.ops.aten.alias.default._op_dk


class Allocation:
    live: ClassVar[weakref.WeakSet["Allocation"]] = weakref.WeakSet()
    current_bytes = peak_bytes = 0

    def __init__(self, host: torch.UntypedStorage) -> None:
        self.host, self.size = host, host.nbytes()
        Allocation.live.add(self)
        Allocation.current_bytes += self.size
        Allocation.peak_bytes = max(Allocation.peak_bytes, Allocation.current_bytes)

    def __del__(self) -> None:
        type(self).current_bytes -= self.size


def statistics(index: int) -> dict[str, Any]:
    counts = {"all": {"current": Allocation.current_bytes, "peak": Allocation.peak_bytes}}
    return {f"{kind}_bytes": counts for kind in ("allocated", "reserved", "active", "requested")}


def reset_peak(index: int) -> None:
    Allocation.peak_bytes = Allocation.current_bytes


def free_and_total(index: int) -> tuple[int, int]:
    return TOTAL_BYTES - Allocation.current_bytes, TOTAL_BYTES


def check_index(index: int | None) -> int:
    """Returns the current device's, as a change of device does. A negative one means no change."""
    if index is not None and index > 0:
        raise torch.AcceleratorError(f"HIP error: invalid device ordinal {index}; fastgcn has only cuda:0")
    return 0


def device_storage(host: torch.UntypedStorage) -> torch.UntypedStorage:
    storage: Any = _storage_at(_address(host), DEVICE, host.nbytes())
    storage.fastgcn_allocation = Allocation(host)
    return storage


def host_storage(storage: Any) -> torch.UntypedStorage:
    try:
        return storage.fastgcn_allocation.host
    except AttributeError:  # DLPack's, for example
        return _storage_at(_address(storage), HOST, storage.nbytes())


def _follow_storage(storage: Any, host: torch.UntypedStorage) -> None:
    """Points a device storage at its host storage again, if that was resized."""
    if (_address(storage), storage.nbytes()) != (_address(host), host.nbytes()):
        del storage.fastgcn_allocation
        moved: Any = device_storage(host)
        storage._swap_data_ptr_(_storage_at(0, DEVICE, 0))  # one of two must be empty
        storage._swap_data_ptr_(moved)
        storage.fastgcn_allocation = moved.fastgcn_allocation
        follow_mapped(storage)


def resize_storage(storage: torch.UntypedStorage, size: int) -> torch.UntypedStorage:
    host = host_storage(storage)
    host.resize_(size)
    _follow_storage(storage, host)
    return storage


class _Seed(torch.Tensor):
    """Only a subclass can be made on a device without allocating. Its aliases are plain tensors."""

    __torch_function__ = torch._C._disabled_torch_function_impl

    @classmethod
    def __torch_dispatch__(cls, *arguments: Any, **keywords: Any) -> Any:
        return NotImplemented


@functools.cache
def _empty(dtype: torch.dtype, device: torch.device, in_inference_mode: bool) -> torch.Tensor:
    """Its aliases inherit whether it was made in inference mode."""
    return torch.Tensor._make_wrapper_subclass(_Seed, (0,), dtype=dtype, device=device)


def _set_like(tensor: torch.Tensor, storage: torch.UntypedStorage, model: torch.Tensor) -> torch.Tensor:
    """The CPU's kernel serves both devices, since it touches no data."""
    return _set(_CPU, tensor, storage, model.storage_offset(), model.size(), model.stride())


def _tensor_like(model: torch.Tensor, storage: torch.UntypedStorage, device: torch.device) -> torch.Tensor:
    empty = _empty(model.dtype, device, torch.is_inference_mode_enabled())
    tensor = _set_like(_alias(_ANY_DEVICE, empty), storage, model)
    torch._C._set_conj(tensor, model.is_conj())
    torch._C._set_neg(tensor, model.is_neg())
    return tensor


def on_host(tensor: torch.Tensor) -> torch.Tensor:
    return _tensor_like(tensor, host_storage(tensor.untyped_storage()), HOST)


def on_device(tensor: torch.Tensor) -> torch.Tensor:
    return _tensor_like(tensor, device_storage(tensor.untyped_storage()), DEVICE)


def follow_tensor(tensor: torch.Tensor, host: torch.Tensor) -> None:
    """Gives a device tensor the size that an operator gave to its host tensor."""
    storage = tensor.untyped_storage()
    _follow_storage(storage, host.untyped_storage())
    _set_like(tensor, storage, host)
