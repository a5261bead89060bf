"""A code object in device memory. Its variables live here, from launch to launch."""

import zlib

import numpy as np

from fastgcn.device.startup import Startup
from fastgcn.loaders.model import CodeObject
from fastgcn.machine.memory import SLOT_SHIFT, Slot
from fastgcn.memory.allocations import host_address, mapping


class Image:
    def __init__(self, code: CodeObject) -> None:
        self.code = code
        # Its place follows from its content: the same on every run, and seldom that of another image.
        self.base = (Slot.FIRST_IMAGE + zlib.crc32(code.image) % Slot.FIRST_IMAGE) << SLOT_SHIFT
        self.memory = np.frombuffer(code.relocated(self.base), np.uint8)
        self.slot = mapping(self.base, self.memory.nbytes, host_address(self.memory), code.writable)
        self.startup = Startup(code, self.memory)
