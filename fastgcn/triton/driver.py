"""What Triton asks of a driver."""

from typing import Any

from triton.backends.compiler import GPUTarget
from triton.backends.driver import DriverBase

from fastgcn.api.device import Device
from fastgcn.device.geometry import MAX_GROUP_ITEMS
from fastgcn.machine.registers import LANES
from fastgcn.torch.properties import properties_of
from fastgcn.triton import is_asked_for
from fastgcn.triton.binary import Entry
from fastgcn.triton.launcher import Launcher

# Triton's names for PyTorch's properties.
_PROPERTIES = {
    "arch": "gcnArchName",
    "warpSize": "warp_size",
    "multiprocessor_count": "multi_processor_count",
    "max_shared_mem": "shared_memory_per_block",
    "max_num_regs": "regs_per_multiprocessor",
    "max_threads_per_sm": "max_threads_per_multi_processor",
    "sm_clock_rate": "clock_rate",
    "mem_clock_rate": "memory_clock_rate",
    "mem_bus_width": "memory_bus_width",
}


class Driver(DriverBase):
    """There is one GPU, and a launch has ended when it returns, whatever its stream."""

    launcher_cls = Launcher
    is_active = staticmethod(is_asked_for)

    def __init__(self, device: Device) -> None:
        self.utils, properties = self, properties_of(device.model)
        self._properties = {ours: getattr(properties, name) for ours, name in _PROPERTIES.items()}
        self._target = GPUTarget("hip", device.model.target, LANES)

    def get_current_target(self) -> GPUTarget:
        return self._target

    def get_current_device(self) -> int:
        return 0

    def set_current_device(self, device: Any) -> None:
        self.get_device_interface().set_device(device)

    def get_current_stream(self, device: Any = None) -> int:
        return 0

    def get_device_interface(self) -> Any:
        import torch

        return torch.cuda

    def get_active_torch_device(self) -> Any:
        import torch

        return torch.device("cuda", 0)

    def get_device_capability(self, device: Any = None) -> tuple[int, int]:
        return self.get_device_interface().get_device_capability(device)

    def map_python_to_cpp_type(self, name: str) -> str:
        from triton.backends.amd.driver import ty_to_cpp

        return ty_to_cpp(name)

    def get_benchmarker(self) -> Any:
        from triton.testing import do_bench

        return do_bench

    def get_empty_cache_for_benchmark(self) -> Any:
        import torch

        return torch.empty(0, dtype=torch.int, device="cuda")

    def clear_cache(self, cache: Any) -> None:
        """No cache is modelled."""

    # Triton looks for the rest in `utils`.

    def get_device_properties(self, device: Any) -> dict[str, Any]:
        return self._properties | {"cooperativeLaunch": 1}

    def load_binary(self, name: str, code_object: bytes, lds_bytes: int, device: int) -> tuple[Any, ...]:
        """Gives handles for the module and the function, its registers and spills, and its largest group."""
        info = (entry := Entry.of(code_object, name)).info
        return entry, entry, info.vgprs, info.scratch_bytes // 4, min(info.max_group_size, MAX_GROUP_ITEMS)

    def unload_module(self, module: Any) -> None:
        """It goes with its handles."""
