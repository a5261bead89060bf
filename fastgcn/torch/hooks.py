"""The two C++ objects through which PyTorch learns of a CUDA device. Neither has a Python interface.

C++ calls them where it cannot take an exception. So none of their answers runs Python bytecode, which
a signal could interrupt.
"""

import ctypes
import itertools
from ctypes import c_void_p

import torch
from torch._C._autograd import DeviceType

_libtorch = ctypes.CDLL(torch._C.__file__)

# Slots in the vtable of at::AcceleratorHooksInterface, after its two destructors.
_IS_BUILT, _IS_AVAILABLE, _HAS_PRIMARY_CONTEXT, _INIT, _DEVICE_COUNT = range(2, 7)
_GET_PINNED_MEMORY_ALLOCATOR = 12
_VTABLE_HEADER = 2  # words before the first slot
_VTABLE_WORDS = 128  # more than there are
_STORAGE_WORDS = 11  # of a c10::StorageImpl, up to its allocator


def _returned_pointer(symbol: str) -> int:
    return ctypes.CFUNCTYPE(c_void_p)((symbol, _libtorch))()


# It is unused except on phones, so it can tell pinned storages from others.
_PINNED_ALLOCATOR = _returned_pointer("_ZN3c1028GetDefaultMobileCPUAllocatorEv")


class _DeviceGuard(torch._C._acc.DeviceGuard):
    type_ = itertools.repeat(DeviceType.CUDA).__next__


def register_device_guard() -> None:
    """Python can register a guard only for PrivateUse1, from where it is moved."""
    registry = (c_void_p * (DeviceType.PrivateUse1.value + 1)).in_dll(
        _libtorch, "_ZN3c104impl26device_guard_impl_registryE"
    )
    private, registry[-1] = registry[-1], None
    torch._C._acc.register_python_privateuseone_device_guard(_DeviceGuard())
    registry[DeviceType.CUDA.value], registry[-1] = registry[-1], private


def override_cuda_hooks() -> None:
    """Makes CUDA the accelerator, without which autograd refuses its tensors."""
    answers = dict.fromkeys((_IS_BUILT, _IS_AVAILABLE, _HAS_PRIMARY_CONTEXT, _INIT, _DEVICE_COUNT), 1)
    answers[_GET_PINNED_MEMORY_ALLOCATOR] = _PINNED_ALLOCATOR
    vtable_pointer = c_void_p.from_address(_returned_pointer("_ZN2at6detail12getCUDAHooksEv"))
    header_bytes = _VTABLE_HEADER * ctypes.sizeof(c_void_p)
    vtable_type = c_void_p * _VTABLE_WORDS
    vtable = vtable_type(*vtable_type.from_address((vtable_pointer.value or 0) - header_bytes))
    for slot, answer in answers.items():
        method = ctypes.CFUNCTYPE(c_void_p)(itertools.repeat(answer).__next__)
        vtable[_VTABLE_HEADER + slot] = ctypes.cast(method, c_void_p)
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(vtable))  # C++ may use it while Python shuts down
    vtable_pointer.value = ctypes.addressof(vtable) + header_bytes


def is_pinned(storage: torch.UntypedStorage) -> bool:
    return _PINNED_ALLOCATOR in (c_void_p * _STORAGE_WORDS).from_address(storage._cdata)
