"""Everything that is changed in PyTorch. Most of it fills in what a ROCm build has in `torch._C`."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch._C._autograd import DeviceType

from fastgcn.api.device import Device
from fastgcn.errors import ArgumentError
from fastgcn.torch import generators, graphs, hooks, memory, operators, streams
from fastgcn.torch.properties import properties_of

_ROCM_VERSION = "7.1.0"


def _constant(value: Any = None) -> Callable[..., Any]:
    return lambda *arguments, **keywords: value


def _new_storage(cls: type, *arguments: Any, device: Any = None, **keywords: Any) -> torch.UntypedStorage:
    new: Any = torch._C.StorageBase.__new__
    if device is None or torch.device(device).type != memory.DEVICE.type:
        return new(cls, *arguments, device=device, **keywords)
    return memory.device_storage(new(cls, *arguments, **keywords))


def _resize_storage(storage: torch.UntypedStorage, size: int) -> Any:
    return (memory.resize_storage if storage.is_cuda else torch._C.StorageBase.resize_)(storage, size)


def _fixed_patches() -> dict[Any, dict[str, Any]]:
    graph_names = {
        "CUDAGraph": graphs.CUDAGraph,
        "graph_pool_handle": graphs.new_pool,
    }
    stream_names = {"Stream": streams.Stream, "Event": streams.Event}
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
            "_cuda_memoryStats": memory.statistics,
            "_cuda_resetPeakMemoryStats": memory.reset_peak,
            "_cuda_resetAccumulatedMemoryStats": _constant(),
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
            "mem_get_info": memory.free_and_total,
            **stream_names,
            **graph_names,
        },
        torch.cuda.streams: stream_names,
        torch.cuda.graphs: {"_cuda_isCurrentStreamCapturing": graphs.is_capturing, **graph_names},
        torch.version: {"hip": _ROCM_VERSION, "rocm": _ROCM_VERSION},
        torch: {"Generator": generators.Generator},
        torch.UntypedStorage: {"__new__": staticmethod(_new_storage), "resize_": _resize_storage},
    }


def _device_patches(device: Device) -> dict[Any, dict[str, Any]]:
    return {
        torch._C: {"_cuda_getArchFlags": _constant(device.model.target)},
        torch.cuda: {"_get_device_properties": _constant(properties_of(device.model))},
    }


def _apply(patches: dict[Any, dict[str, Any]]) -> None:
    for owner, attributes in patches.items():
        for name, value in attributes.items():
            setattr(owner, name, value)


@functools.cache
def _add_device_type() -> None:
    if torch.backends.cuda.is_built():
        raise ArgumentError(
            f"PyTorch {torch.__version__} is built for GPUs, and fastgcn needs its CPU build: "
            "pip install torch --index-url https://download.pytorch.org/whl/cpu"
        )
    hooks.register_device_guard()
    hooks.override_cuda_hooks()
    operators.register()
    _apply(_fixed_patches())


def install(device: Device) -> None:
    _add_device_type()
    _apply(_device_patches(device))
