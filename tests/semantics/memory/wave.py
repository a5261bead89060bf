"""The modelled state of one wavefront, and of all the memory that it can reach."""

import copy
import struct

import numpy as np

from tests.semantics.integers import mask
from tests.semantics.state import ALL_LANES, LANES

SGPRS = 24
VGPRS = 16
ROW = 4 * VGPRS
STORES = ("vgprs", "lds", "scratch", "memory", "gds")
_SCALARS = struct.Struct(f"<{SGPRS}IQI")
SCALAR_BYTES = _SCALARS.size
_SHOWN = 3


def packed(value, size):
    return (value % 256**size).to_bytes(size, "little")


def number(data):
    return int.from_bytes(data, "little")


class Wave:
    """`vgprs` and `scratch` go lane by lane; `memory` is the array at `bench.address`."""

    def __init__(self, bench):
        self.bench = bench
        self.generation = bench.target.generation
        # Then a 16-bit load clears the other half.
        self.has_ecc = bench.target.name == "gfx906" or bench.target.has("cdna1")
        self.s = memoryview(bench.junk(4 * SGPRS)).cast("I").tolist()
        self.exec = ALL_LANES
        self.m0 = mask(32)
        self.vgprs = bench.junk(LANES * ROW)
        self.lds = bench.junk(bench.lds_bytes)
        self.scratch = bench.junk(LANES * bench.scratch_bytes)
        self.memory = bench.junk(bench.memory.size)
        self.gds = bench.junk(bench.gds_bytes)

    def execute(self, code, raises=None):
        """Queues `code` on the state so far. The caller then makes this state what the code should leave."""
        before = copy.copy(self)
        for name in ("s", *STORES):
            setattr(before, name, getattr(self, name).copy())
        self.bench.queue(code, before, self, raises)

    @property
    def active(self):
        return [lane for lane in range(LANES) if self.exec >> lane & 1]

    def get(self, register, lane, size=4):
        start = ROW * lane + 4 * register
        return number(self.vgprs[start : start + size])

    def put(self, register, lane, value, size=4):
        start = ROW * lane + 4 * register
        self.vgprs[start : start + size] = packed(value, size)

    def put_all(self, register, values, size=4):
        bits = mask(8 * size)
        data = b"".join([(value & bits).to_bytes(size, "little") for value in values])
        rows = np.frombuffer(data, np.uint8).reshape(-1, size)
        np.frombuffer(self.vgprs, np.uint8).reshape(LANES, ROW)[: len(rows), 4 * register :][:, :size] = rows

    def get_scalar(self, first, size=4):
        return sum(dword << 32 * n for n, dword in enumerate(self.s[first : first + size // 4]))

    def put_scalar(self, first, value, size=4):
        self.s[first : first + size // 4] = struct.unpack(f"<{size // 4}I", packed(value, size))

    @property
    def scalars(self):
        return _SCALARS.pack(*self.s, self.exec, self.m0)

    def differences(self, actual):
        """`actual` has bytes for `scalars` and each of `STORES`."""
        for name, seen in actual.items():
            wanted = getattr(self, name)
            if wanted == seen:
                continue
            wrong = [at for at in range(0, len(seen), 4) if wanted[at : at + 4] != seen[at : at + 4]]
            for at in wrong[:_SHOWN]:
                where = f"v{at % ROW // 4} lane {at // ROW}" if name == "vgprs" else f"{name} dword {at // 4}"
                values = f"expected {number(wanted[at : at + 4]):#x}, got {number(seen[at : at + 4]):#x}"
                yield f"  {where}: {values} ({len(wrong)} wrong)"

    def __str__(self):
        addresses = " ".join(f"{self.get(0, lane, 8):x}" for lane in (0, 1, 2, 63))
        scalars = " ".join(f"{value:x}" for value in self.s[:8])
        return f"exec={self.exec:x} m0={self.m0:x} s[0:7]={scalars} v[0:1] of lanes 0, 1, 2, 63={addresses}"
