"""Buffer descriptors, addressing and each generation's range check. The descriptor is in s[4:7]."""

from dataclasses import dataclass, replace

from tests.semantics.memory import atomics
from tests.semantics.memory.transfers import TRANSFERS, move, registers
from tests.semantics.state import ALL_LANES

DATA = 4
UNBOUNDED = 2**32 - 1
IDENTITY = (4, 5, 6, 7)


@dataclass(frozen=True)
class Buffer:
    """A descriptor over the bench's array, and the fields of an instruction that uses it."""

    records: int = UNBOUNDED
    start: int = 0
    stride: int = 0
    swizzle: tuple[int, int] | None = None
    """The element size and the index stride."""
    add_lane: bool = False
    data_format: int = 4
    number_format: int = 4
    selects: tuple[int, ...] = IDENTITY
    flags: str = "offen"
    offset: int = 0
    soffset: int = 0
    soffset_in: str = "s0"

    def aimed(self, bench, offsets=(), exec_mask=ALL_LANES, indices=()):
        """A wavefront with this descriptor. With addr64, `offsets` have 64 bits."""
        wave = bench.wave()
        wave.exec = exec_mask
        wave.put_all(0, indices)
        wave.put_all(int("idxen" in self.flags), offsets, 8 if "addr64" in self.flags else 4)
        wave.put_scalar(4, self._descriptor(bench), 16)
        wave.s[0] = self.soffset
        if self.soffset_in == "m0":
            wave.m0 = self.soffset
        return wave

    def _descriptor(self, bench):
        generation = bench.target.generation
        element, index_stride = self.swizzle or (2, 8)
        data_format = self.stride >> 14 if self.add_lane and generation >= 8 else self.data_format
        fields = {
            0: (bench.address + self.start) % 2**48,
            48: self.stride % 2**14,
            63: bool(self.swizzle),
            64: self.records,
            **{96 + 3 * n: select for n, select in enumerate(self.selects)},
            108: self.number_format,
            111: data_format,
            115: (2, 4, 8, 16).index(element) if generation < 9 else 0,  # Always 4 bytes on gfx9.
            117: (8, 16, 32, 64).index(index_stride),
            119: self.add_lane,
        }
        return sum(value << bit for bit, value in fields.items())

    def operands(self, typed=""):
        address = {"": "off", "offen": "v0", "idxen": "v0"}.get(self.flags, "v[0:1]")
        return f"{address}, s[4:7], {self.soffset_in} {typed} {self.flags} offset:{self.offset}"

    def locator(self, wave, size):
        """Dwords are checked one by one. No trial has a format or an atomic straddle the range's end."""
        indexed = "idxen" in self.flags
        if wave.bench.target.has("cdna2"):
            if indexed and self.add_lane and not self.swizzle:
                return replace(self, add_lane=False).locator(wave, size)
            if self.swizzle and not (indexed or self.add_lane):
                return replace(self, swizzle=None).locator(wave, size)
        indices = [(wave.get(0, lane) if indexed else 0) + lane * self.add_lane for lane in range(64)]
        offsets = [
            self.offset + (wave.get(int(indexed), lane) if "offen" in self.flags else 0) for lane in range(64)
        ]
        pointers = [wave.get(0, lane, 8) if "addr64" in self.flags else 0 for lane in range(64)]

        def locate(lane, at):
            index, offset, unit = indices[lane], offsets[lane] % 2**32 + at, min(size, 4)
            last = offset | unit - 1 if wave.generation == 6 else offset + unit - 1
            if "addr64" not in self.flags and self._outside(wave.generation, index, last):
                return None
            position = self._position(index, offset)
            base = (wave.bench.address + self.start) % 2**48
            address = (base + self.soffset + pointers[lane] + position) % 2**64 - wave.bench.address
            return wave.memory, address - address % (unit if wave.generation == 6 else 1)

        return locate

    def _position(self, index, offset):
        if not self.swizzle:
            return index * self.stride + offset
        element, index_stride = self.swizzle
        (group, member), (piece, byte) = divmod(index, index_stride), divmod(offset, element)
        return (group * self.stride + piece * element) * index_stride + member * element + byte

    def _outside(self, generation, index, offset):
        """Whether the byte at `offset` is out of range."""
        indexed = "idxen" in self.flags
        if generation == 9:
            if indexed and self.stride:
                return index >= self.records
            return (indexed or not self.add_lane) and offset + self.soffset >= self.records
        if self.stride == 0 or (generation == 8 and not self.swizzle):
            return self._position(index, offset) + self.soffset >= self.records
        return index >= self.records or (offset >= self.stride and (indexed or self.add_lane))

    def transfer(self, wave, operation, register=DATA, cache=""):
        how = TRANSFERS[operation.removeprefix("buffer_")]
        wave.execute(f"{operation} {registers(register, how.size)}, {self.operands()} {cache}")
        move(wave, how, register, self.locator(wave, how.size))

    def atomic(self, wave, operation, returns):
        function, size = atomics.ATOMICS[operation.removeprefix("buffer_")]
        returns &= atomics.can_return(wave.bench.target, function)
        operands = atomics.packed_operands(function, size, DATA)
        atomics.prepare(wave, function, size, wave.memory, operands)
        wave.execute(
            f"{operation} {registers(DATA, size * len(operands))}, {self.operands()} {'glc' * returns}"
        )
        atomics.apply(wave, function, size, self.locator(wave, size), operands, DATA if returns else None)
