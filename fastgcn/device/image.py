"""A code object in device memory. Its variables live here, from launch to launch."""

import ctypes
import hashlib
import zlib
from collections.abc import Collection
from typing import Any

import numpy as np

from fastgcn.device.startup import Startup
from fastgcn.loaders.lazy import lazy_property
from fastgcn.loaders.model import CodeObject
from fastgcn.machine.keys import signed_offset
from fastgcn.machine.layouts import OVERRUN_STEP, Overrun
from fastgcn.machine.memory import IMAGES
from fastgcn.machine.structs import size_of
from fastgcn.memory.arrays import host_address
from fastgcn.memory.table import Allocation
from fastgcn.scheduler.workspace import Pages
from fastgcn.semantics.machine_code import memory_operations_in


class Image:
    def __init__(self, code: CodeObject, base: int | None = None, lies_at_base: bool = False) -> None:
        """With `lies_at_base`, that is host memory for it to be copied to."""
        self.code = code
        # By default its place follows from its content: the same on every run, and seldom another's.
        self.base = base or IMAGES[zlib.crc32(code.image) % len(IMAGES)]
        if lies_at_base:
            self.memory = np.ctypeslib.as_array((ctypes.c_uint8 * len(code.image)).from_address(self.base))
            self.copy_to_base()
        else:
            self.memory = np.frombuffer(code.relocated(self.base), np.uint8)
        self.mapping = Allocation.of(self.base, self.memory.nbytes, host_address(self.memory), code.writable)
        self.startup = Startup(code, self.memory)
        self.programs: dict[tuple[int, str], Any] = {}  # see `Program.of`
        self.neighbours: Collection[Image] = ()  # those whose functions its kernels can call

    def copy_to_base(self) -> None:
        """For one that lies there. Its variables get their first values."""
        self.memory[:] = np.frombuffer(self.code.image, np.uint8)
        self.code.relocate(self.memory.data.cast("B"), self.base)

    def locate(self, address: int) -> tuple["Image", int]:
        """The image that has the address of a block's key, or else this one; and the offset in it."""
        if address >= len(self.code.image):
            place = self.base + signed_offset(address)
            for other in list(self.neighbours):
                if other.mapping.start <= place < other.mapping.end:
                    return other, place - other.base
        return self, address

    @lazy_property
    def digest(self) -> str:
        return hashlib.sha256(self.code.image).hexdigest()

    @lazy_property
    def memory_operations(self) -> set[str]:
        """Some may be data that looks like code."""
        return memory_operations_in(self.code.image, self.code.target)

    @lazy_property
    def overruns(self) -> Pages:
        """An Overrun for each place where an instruction can start, and one for all in other code objects."""
        return Pages((len(self.code.image) // OVERRUN_STEP + 1) * size_of(Overrun), sparse=True)
