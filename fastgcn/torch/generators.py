"""Random number generators for the device. As on a GPU, their state is a seed and an offset."""

import random
import secrets
import struct
import weakref
from typing import Any, Self

import torch
from torch._C import Generator as _HostGenerator

from fastgcn.torch.memory import DEVICE

_STATE = struct.Struct("QQ")
_OFFSET_STEP = 4  # a GPU's offsets are multiples of it

# An operator gets a new Python object for the generator that it was given.
_by_address: weakref.WeakValueDictionary[int, "DeviceGenerator"] = weakref.WeakValueDictionary()


class DeviceGenerator(_HostGenerator):
    device = DEVICE

    def __init__(self) -> None:
        self.manual_seed(super().initial_seed())
        _by_address[self._cdata] = self  # type: ignore[attr-defined]

    def manual_seed(self, seed: int) -> Self:
        self._seed, self._offset = seed % 2**64, 0
        super().manual_seed(self._seed)  # for the CPU's operators, which cannot be made to refuse it
        return self

    def seed(self) -> int:
        return self.manual_seed(secrets.randbits(53)).initial_seed()

    def initial_seed(self) -> int:
        return self._seed

    def get_offset(self) -> int:
        return self._offset

    def set_offset(self, offset: int) -> Self:
        self._offset = offset
        return self

    def get_state(self) -> torch.Tensor:
        return torch.tensor(list(_STATE.pack(self._seed, self._offset)), dtype=torch.uint8, device="cpu")

    def set_state(self, state: torch.Tensor) -> Self:
        if state.nbytes != _STATE.size:
            raise RuntimeError("RNG state is wrong size")
        self._seed, self._offset = _STATE.unpack(bytes(state.tolist()))
        return self

    def clone_state(self) -> "DeviceGenerator":
        return DeviceGenerator().set_state(self.get_state())

    def __reduce__(self) -> tuple[Any, ...]:
        return DeviceGenerator, (), self.get_state()

    def __setstate__(self, state: Any) -> None:
        self.set_state(state)

    def draw(self) -> torch.Generator:
        """A host generator for one operation. Its numbers differ from the host's for the same seed."""
        start = random.Random(self._seed).getrandbits(32) + self._offset // _OFFSET_STEP
        self._offset += _OFFSET_STEP
        return _HostGenerator().manual_seed(start)


DEFAULT = DeviceGenerator()


def draw_from(generator: Any) -> torch.Generator:
    if generator is None:
        return DEFAULT.draw()
    if generator._cdata not in _by_address:
        raise RuntimeError("Expected a 'cuda' device type for generator but found 'cpu'")
    return _by_address[generator._cdata].draw()


class _AnyGenerator(type(_HostGenerator)):  # type: ignore[misc]
    def __instancecheck__(cls, value: object) -> bool:
        return isinstance(value, _HostGenerator)


class Generator(_HostGenerator, metaclass=_AnyGenerator):
    """Stands for `torch.Generator`, which can make none for the device."""

    def __new__(cls, device: Any = "cpu") -> Any:
        is_device = device is not None and torch.device(device).type == DEVICE.type
        return DeviceGenerator() if is_device else _HostGenerator(device)
