"""Everything that is changed in PyTorch. Most of it fills in what a ROCm build has in `torch._C`."""

import functools
import inspect
import warnings
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import torch
from torch._C._autograd import DeviceType
from torch._C._profiler import ProfilerActivity

from fastgcn.api.device import Device
from fastgcn.torch import generators, gpu_kernels, graphs, hooks, inductor, memory, operators, streams
from fastgcn.torch.dynamo import as_native
from fastgcn.torch.properties import properties_of
from fastgcn.torch.storages import map_storage

_ROCM_VERSION = "7.1.0"
_NVTX_CALLS = ("rangePushA", "rangePop", "rangeStartA", "rangeEnd", "markA")

_libraries = {namespace: torch.library.Library(namespace, "IMPL") for namespace in ("aten", "c10d")}


def _constant(value: Any = None) -> Callable[..., Any]:
    return lambda *arguments, **keywords: value


def _new_storage(cls: type, *arguments: Any, device: Any = None, **keywords: Any) -> torch.UntypedStorage:
    new: Any = torch._C.StorageBase.__new__
    if device is None or torch.device(device).type != memory.DEVICE.type:
        return new(cls, *arguments, device=device, **keywords)
    return memory.device_storage(new(cls, *arguments, **keywords))


def _resize_storage(storage: torch.UntypedStorage, size: int) -> Any:
    return (memory.resize_storage if storage.is_cuda else torch._C.StorageBase.resize_)(storage, size)


def _empty_strided(size: tuple[int, ...], stride: tuple[int, ...], dtype: torch.dtype) -> torch.Tensor:
    return torch.empty_strided(size, stride, dtype=dtype, device=memory.DEVICE)


def _register_kernels() -> None:
    by_dispatch_key = {
        "CUDA": operators.host_kernels() | gpu_kernels.KERNELS,
        "AutogradCUDA": gpu_kernels.COMPOSITE_KERNELS,
        "CPU": {"is_pinned": lambda tensor, device=None: hooks.is_pinned(tensor.untyped_storage())},
    }
    with warnings.catch_warnings(action="ignore"):  # that c10d has kernels for CUDA already
        for key, kernels in by_dispatch_key.items():
            for name, kernel in kernels.items():
                namespace, _, bare_name = name.rpartition("::")
                _libraries[namespace or "aten"].impl(bare_name, as_native(kernel), key)


def _fixed_patches() -> dict[Any, dict[str, Any]]:
    graph_names = {
        "CUDAGraph": graphs.CUDAGraph,
        "graph_pool_handle": graphs.new_pool,
    }
    stream_names = {name: getattr(streams, name) for name in ("Stream", "ExternalStream", "Event")}
    return {
        torch._C: {
            "_has_cuda": True,
            "_cuda_getDeviceCount": _constant(1),
            "_cuda_getDevice": _constant(0),
            "_cuda_setDevice": memory.check_index,
            "_cuda_synchronize": _constant(),
            "_cuda_getCurrentRawStream": streams.current_id,
            "_cuda_getCurrentStream": lambda index: (streams.current_id(), 0, DeviceType.CUDA.value),
            "_cuda_getDefaultStream": _constant((0, 0, DeviceType.CUDA.value)),
            "_cuda_setStream": streams.select,
            "_cuda_sleep": _constant(),
            "_cuda_emptyCache": _constant(),
            "_cuda_ipc_collect": _constant(),
            "_cuda_clearCublasWorkspaces": _constant(),
            "_cuda_getAllocatorBackend": _constant("native"),
            "_cuda_canDeviceAccessPeer": _constant(False),
            "_cuda_tunableop_is_enabled": _constant(False),
            "_cuda_setMemoryFraction": _constant(),
            "_cuda_memoryStats": memory.statistics,
            "_cuda_resetPeakMemoryStats": memory.reset_peak,
            "_cuda_resetAccumulatedMemoryStats": _constant(),
            "_cuda_set_sync_debug_mode": _constant(),
            "_cuda_get_sync_debug_mode": _constant(0),
            "_cuda_cudaCachingAllocator_is_enabled": _constant(False),  # so Inductor captures no graphs
            "_cuda_CUDAAllocator_AllocatorState": object,
            "_set_cached_tensors_enabled": _constant(),
            "_host_emptyCache": _constant(),
            "_accelerator_synchronizeDevice": _constant(),
            "_accelerator_getStream": torch.cuda.current_stream,
            "_accelerator_setStream": torch.cuda.set_stream,
            "_accelerator_isAllocatorInitialized": _constant(True),
            "_accelerator_emptyCache": _constant(),
            "_accelerator_getDeviceStats": memory.statistics,
            "_accelerator_getMemoryInfo": memory.free_and_total,
            "_accelerator_resetPeakStats": memory.reset_peak,
            "_accelerator_resetAccumulatedStats": _constant(),
        },
        torch.cuda: {
            "_initialized": True,
            "_exchange_device": memory.check_index,
            "_maybe_exchange_device": memory.check_index,
            "default_generators": (generators.DEFAULT,),
            "_cudart": SimpleNamespace(
                cudaMemGetInfo=memory.free_and_total,
                cudaProfilerStart=_constant(0),
                cudaProfilerStop=_constant(0),
            ),
            **stream_names,
            **graph_names,
        },
        torch.cuda.streams: stream_names,
        torch.cuda.graphs: {"_cuda_isCurrentStreamCapturing": graphs.is_capturing, **graph_names},
        torch.cuda.nvtx: {"_nvtx": SimpleNamespace(**dict.fromkeys(_NVTX_CALLS, _constant(0)))},
        # Or else it would try to time each operator with CUDA's own events, and print a backtrace.
        torch.autograd.profiler: {
            "_supported_activities": _constant({ProfilerActivity.CPU, ProfilerActivity.CUDA})
        },
        torch._C._dynamo.guards: {"_empty_strided_cuda": _empty_strided},
        torch.version: {"hip": _ROCM_VERSION, "rocm": _ROCM_VERSION},
        torch: {"Generator": generators.Generator, "Event": streams.Event},
        torch.UntypedStorage: {"__new__": _new_storage, "resize_": _resize_storage},
    }


def _device_patches(device: Device) -> dict[Any, dict[str, Any]]:
    def tensor_address(tensor: torch.Tensor) -> int:
        address = torch._C.TensorBase.data_ptr(tensor)
        if address and (tensor.is_cuda or hooks.is_pinned(tensor.untyped_storage())):
            map_storage(device, tensor.untyped_storage())
        return address

    def storage_address(storage: torch.UntypedStorage) -> int:
        if storage.is_cuda or hooks.is_pinned(storage):
            map_storage(device, storage)
        return torch._C.StorageBase.data_ptr(storage)

    return {
        # Kernels can reach the storages whose addresses were asked for.
        torch.Tensor: {"data_ptr": tensor_address, "const_data_ptr": tensor_address},
        torch.UntypedStorage: {"data_ptr": storage_address},
        torch._C: {"_cuda_getArchFlags": _constant(device.model.target)},
        torch.cuda: {"_get_device_properties": _constant(properties_of(device.model))},
    }


def _apply(patches: dict[Any, dict[str, Any]]) -> None:
    for owner, attributes in patches.items():
        for name, value in attributes.items():
            setattr(owner, name, as_native(value) if inspect.isfunction(value) else value)


@functools.cache
def _add_device_type() -> None:
    hooks.register_device_guard()
    hooks.override_cuda_hooks()
    _register_kernels()
    _apply(_fixed_patches())
    inductor.adapt_when_imported()


def install(device: Device) -> None:
    _add_device_type()
    _apply(_device_patches(device))
