"""MTBUF, and the MUBUF instructions that convert by the descriptor's format."""

import re
from dataclasses import replace
from typing import NamedTuple

from tests.semantics.harness import TARGETS
from tests.semantics.integers import mask
from tests.semantics.memory import formats
from tests.semantics.memory.bench import bench_test
from tests.semantics.memory.buffers import DATA, IDENTITY, Buffer
from tests.semantics.memory.formats import UINT, UNORM, WIDTHS
from tests.semantics.memory.transfers import read, registers, write
from tests.semantics.memory.wave import packed

SUFFIXES = [f"{d16}_{components}" for d16 in ("", "_d16") for components in ("x", "xy", "xyz", "xyzw")] + [
    "_d16_hi_x"
]
LOADS, STORES = (
    [f"{kind}_{action}_format{suffix}" for kind in ("buffer", "tbuffer") for suffix in SUFFIXES]
    for action in ("load", "store")
)
# gfx810 is the one gfx8 that packs 16-bit components.
WITH_GFX810 = (*TARGETS[:3], "gfx810", *TARGETS[3:])
LANES = 24


class Layout(NamedTuple):
    """Where an operation keeps its components in the registers."""

    count: int
    bits: int
    step: int
    shift: int

    @classmethod
    def of(cls, operation, target):
        d16, high, components = re.search(r"format(_d16)?(_hi)?_(\w+)", operation).groups()
        is_packed = d16 and target.name != "gfx803"
        return cls(len(components), 16 if d16 else 32, 16 if is_packed else 32, 16 if high else 0)

    @property
    def size(self):
        return (self.count * self.step + 31) // 32 * 4

    def put(self, wave, lane, components):
        value = wave.get(DATA, lane, self.size)
        for n, component in enumerate(components[: self.count]):
            at = self.shift + n * self.step
            value = value & ~(mask(self.bits) << at) | component << at
        wave.put(DATA, lane, value, self.size)


def aimed(bench, operation, code, kind, selects=IDENTITY):
    """The last lanes are out of range. A typed instruction overrides the descriptor's format and selects."""
    size = sum(WIDTHS[code]) // 8
    buffer = Buffer(
        records=size * (LANES - 1), data_format=code, number_format=kind, selects=selects, offset=size
    )
    typed = ""
    if operation.startswith("tbuffer"):
        buffer = replace(buffer, data_format=1, number_format=UNORM, selects=(1, 0, 4, 4))
        typed = f"format:{kind << 4 | code}"
    wave = buffer.aimed(bench, [size * lane for lane in range(LANES)], mask(LANES) - 4)
    layout = Layout.of(operation, bench.target)
    return (
        wave,
        buffer.locator(wave, size),
        f"{operation} {registers(DATA, layout.size)}, {buffer.operands(typed)}",
    )


def joined(fields, widths):
    return sum(field << sum(widths[:n]) for n, field in enumerate(fields))


def load(bench, operation, code, kind, selects):
    layout, widths = Layout.of(operation, bench.target), WIDTHS[code]
    size = sum(widths) // 8
    wave, locate, text = aimed(bench, operation, code, kind, selects)
    columns = [
        bench.rng.choices(formats.some_fields(bench.rng, w, kind, layout.bits), k=LANES) for w in widths
    ]
    rows = list(zip(*columns, strict=True))
    wave.memory[size : size * (LANES + 1)] = b"".join(packed(joined(row, widths), size) for row in rows)
    if layout.step > layout.bits or (layout.bits, layout.count) == (16, 3):
        wave.put_all(DATA, [0] * LANES, layout.size)  # Whether the unused halves are kept is not documented.
    wave.execute(text)
    for lane in wave.active:
        if wave.has_ecc:
            wave.put(DATA, lane, 0, layout.size)
        values = dict.fromkeys(IDENTITY, 0) | {0: 0, 1: 1}
        if locate(lane, 0):
            values |= {4 + n: formats.decoded(field, widths[n], kind) for n, field in enumerate(rows[lane])}
        layout.put(wave, lane, [formats.in_register(values[each], kind, layout.bits) for each in selects])


def store(bench, operation, code, kind):
    layout, widths = Layout.of(operation, bench.target), WIDTHS[code]
    wave, locate, text = aimed(bench, operation, code, kind)
    columns = [
        bench.rng.choices(formats.some_values(bench.rng, w, kind, layout.bits), k=LANES) for w in widths
    ]
    rows = list(zip(*columns, strict=True))
    for lane, row in enumerate(rows):
        layout.put(wave, lane, [formats.in_register(value, kind, layout.bits) for value in row])
    wave.execute(text)
    for lane in wave.active:
        fields = [
            formats.encoded(value, width, kind) for value, width in zip(rows[lane], widths, strict=True)
        ]
        write(locate, lane, sum(widths) // 8, joined(fields, widths))


def chosen_pairs(bench, operation, stores):
    """Every format for the operations of four components, and some for the others."""
    count = Layout.of(operation, bench.target).count
    # What a store leaves in components that it has no register for is not documented.
    pairs = [
        (code, kind)
        for code, kind in formats.pairs(bench.target.generation, stores)
        if not stores or len(WIDTHS[code]) <= count
    ]
    return bench.rng.sample(pairs, 3 if bench.target.has("cdna1") else len(pairs) if count == 4 else 8)


@bench_test(LOADS, WITH_GFX810)
def test_loads(bench, operation):
    for code, kind in chosen_pairs(bench, operation, stores=False):
        selects = IDENTITY
        if operation.startswith("buffer"):
            selects = bench.rng.choices([0, 1, *IDENTITY[: len(WIDTHS[code])] * 4], k=4)
        load(bench, operation, code, kind, selects)


@bench_test(STORES, WITH_GFX810)
def test_stores(bench, operation):
    for code, kind in chosen_pairs(bench, operation, stores=True):
        store(bench, operation, code, kind)


@bench_test()
def test_a_format_load_into_lds(bench):
    buffer = Buffer(data_format=1, number_format=formats.USCALED)
    wave = buffer.aimed(bench, range(64))
    wave.m0 = 256
    wave.execute(f"buffer_load_format_x {buffer.operands()} lds")
    wave.lds[256:512] = b"".join(packed(formats.float_bits(byte, 32), 4) for byte in wave.memory[:64])


@bench_test()
def test_formats_with_an_index(bench):
    """16 records of 24 bytes; gfx8 counts them in bytes."""
    records = 16 * 24 if bench.target.generation == 8 else 16
    buffer = Buffer(records, stride=24, data_format=11, number_format=UINT, flags="idxen offen", offset=4)
    for name, typed in [("buffer", ""), ("tbuffer", f"format:{UINT << 4 | 11}")]:
        wave = buffer.aimed(bench, [8 * (lane % 2) for lane in range(64)], indices=range(63, -1, -1))
        wave.execute(f"{name}_load_format_xy v[4:5], {buffer.operands(typed)}")
        locate = buffer.locator(wave, 8)
        wave.put_all(DATA, [read(locate, lane, 8) for lane in range(64)], 8)


@bench_test(targets=TARGETS[2:])
def test_a_d16_load_truncates_floats(bench):
    """As the RDNA3 manual has it; the earlier ones are silent."""
    buffer = Buffer(number_format=formats.FLOAT)
    wave = buffer.aimed(bench, [0, 4], exec_mask=0b11)
    wave.memory[:8] = packed(0xBF803FFF_3F801FFF, 8)
    wave.put_all(DATA, [0, 0])
    wave.execute(f"buffer_load_format_d16_x v4, {buffer.operands()}")
    wave.put_all(DATA, [0x3C00, 0xBC01])
