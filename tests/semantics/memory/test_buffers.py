"""MUBUF instructions without formats."""

import itertools
from dataclasses import replace

from fastgcn import MemoryFault
from tests.semantics.harness import CDNA, TARGETS
from tests.semantics.memory.atomics import ATOMICS
from tests.semantics.memory.bench import bench_test
from tests.semantics.memory.buffers import DATA, Buffer
from tests.semantics.memory.shapes import all_shapes, main_shapes, one_shape, shapes_for
from tests.semantics.memory.transfers import (
    TRANSFERS,
    Transfer,
    lds_by_lane,
    load_into_lds,
    move,
    read,
    registers,
    write,
)
from tests.semantics.state import ALL_LANES
from tests.semantics.targets import present

ROOM = range(2048)
SIZES = {f"buffer_{name}": how.size for name, how in TRANSFERS.items() if "d16" not in name}
SOME = [f"buffer_{name}" for name in ("load_ubyte", "store_short")] + [
    each for each in SIZES if "dword" in each
]


def every_kind(bench, buffer, shapes, largest=16):
    """Some operations of each kind and size. `shapes` takes a size and gives arguments for `aimed`."""
    for operation in present(SOME, bench.target):
        for shape in shapes(SIZES[operation]) if SIZES[operation] <= largest else ():
            buffer.transfer(buffer.aimed(bench, *shape), operation)
    for operation, size in [("buffer_atomic_add", 4), ("buffer_atomic_cmpswap_x2", 8)]:
        for shape in shapes(size) if size <= largest else ():
            buffer.atomic(buffer.aimed(bench, *shape), operation, returns=True)


@bench_test([f"buffer_{name}" for name in TRANSFERS])
def test_loads_and_stores(bench, operation):
    how = TRANSFERS[operation.removeprefix("buffer_")]
    size, raw = how.size, Buffer(records=2048)
    for shape in shapes_for(bench, how)(bench.rng, size, ROOM):
        raw.transfer(raw.aimed(bench, *shape), operation)
    displaced = Buffer(start=16, soffset=32, offset=0x130)
    wave = displaced.aimed(bench, *one_shape(bench.rng, size, range(2048 - 0x160)))
    displaced.transfer(wave, operation, register=0, cache="glc slc")


@bench_test([f"buffer_{name}" for name in ATOMICS])
def test_atomics(bench, operation):
    size = ATOMICS[operation.removeprefix("buffer_")][1]
    buffer = Buffer(records=2048, offset=0x130)
    room = range(2048 - 0x130)
    for shape in main_shapes(bench.rng, size, room):
        buffer.atomic(buffer.aimed(bench, *shape), operation, returns=True)
    buffer.atomic(buffer.aimed(bench, *one_shape(bench.rng, size, room)), operation, returns=False)


def structured(rng, stride, count, largest_offset=None):
    def shapes(size):
        for indices in (range(64), [count - 1] * 64, rng.choices(range(count), k=64)):
            offsets = rng.choices(
                range(0, (largest_offset or stride - 16) + 1, 16 if size > 4 else size), k=64
            )
            yield offsets, rng.choice((ALL_LANES, rng.getrandbits(64))), indices

    return shapes


@bench_test(memory_bytes=4096)
def test_linear_addressing_modes(bench):
    shapes = structured(bench.rng, 48, 64)
    for flags, add_lane in [
        ("", False),
        ("idxen", False),
        ("idxen offen", False),
        ("", True),
        ("offen", True),
    ]:
        every_kind(bench, Buffer(start=64, stride=48, add_lane=add_lane, flags=flags, soffset=128), shapes)


@bench_test(memory_bytes=8192)
def test_index_plus_lane_and_each_source_of_soffset(bench):
    shapes = structured(bench.rng, 32, 64)
    every_kind(bench, Buffer(stride=32, add_lane=True, flags="idxen", offset=16), shapes)
    for source in ("m0", "48"):
        every_kind(bench, Buffer(offset=4080, soffset=48, soffset_in=source), shapes)


@bench_test(targets=TARGETS[:2])
def test_64_bit_addresses_are_not_range_checked(bench):
    based = Buffer(records=0, start=1024, flags="addr64", offset=16, soffset=32)
    every_kind(bench, based, lambda size: main_shapes(bench.rng, size, range(-1072, 976)))
    absolute = Buffer(records=0, start=-bench.address, flags="addr64")
    room = range(bench.address, bench.address + 2048)
    every_kind(bench, absolute, lambda size: all_shapes(bench.rng, size, room))


@bench_test(memory_bytes=8192)
def test_swizzled_addressing(bench):
    """An access may not be larger than an element."""
    elements = (4,) if bench.target.generation == 9 else (2, 4, 8, 16)
    for swizzle in itertools.product(elements, (8, 16, 32, 64)):
        buffer = Buffer(stride=64, swizzle=swizzle, flags="idxen offen", offset=16, soffset=32)
        every_kind(bench, replace(buffer, records=100), structured(bench.rng, 48, 64), largest=swizzle[0])
        like_scratch = replace(buffer, stride=64 * (swizzle[1] < 64), add_lane=True, flags="offen")
        every_kind(bench, like_scratch, structured(bench.rng, 48, 64), largest=swizzle[0])


@bench_test(targets=CDNA, memory_bytes=8192)
def test_swizzling_and_lane_numbers_go_together_from_gfx90a_on(bench):
    shapes = structured(bench.rng, 32, 32)
    for swizzle, add_lane, flags in itertools.product(
        (None, (4, 16)), (False, True), ("offen", "idxen offen")
    ):
        every_kind(
            bench, Buffer(stride=32, swizzle=swizzle, add_lane=add_lane, flags=flags), shapes, largest=4
        )


@bench_test(targets=TARGETS[2:], memory_bytes=0x10010)
def test_the_data_format_extends_the_stride_when_lanes_are_added(bench):
    buffer = Buffer(stride=0x8004, add_lane=True, flags="")
    buffer.transfer(buffer.aimed(bench, exec_mask=0b111), "buffer_load_dword")


@bench_test(jit=True)
def test_the_range_of_raw_buffers(bench):
    """The range's end cuts the wider accesses, and soffset counts."""

    def shapes(size):
        yield from main_shapes(bench.rng, size, range(984 - 8 * size, 984 + 8 * size))
        yield [size * lane + 984 - 64 * size + min(size, 8) for lane in range(64)], ALL_LANES
        yield [984 - 8 * (lane % 8) for lane in range(64)], ALL_LANES
        yield [2**31 + 16, 2**32 - 64, 0x10000, 16] * 16, ALL_LANES

    for soffset in (0, 40):
        every_kind(bench, Buffer(records=1000, offset=16, soffset=soffset), shapes)
    nothing = Buffer(records=0, start=-bench.address, offset=16)
    every_kind(bench, nothing, lambda size: [one_shape(bench.rng, size, ROOM)])
    passed = Buffer(records=64, offset=16, soffset=128)
    every_kind(bench, passed, lambda size: [([16 * lane for lane in range(64)], ALL_LANES)])


@bench_test(jit=True)
def test_a_dword_that_straddles_the_end_is_out_of_range(bench):
    for operation, records in itertools.product(present(SOME, bench.target), (1001, 1002, 1003, 1004)):
        for buffer in (Buffer(records), Buffer(records, flags="idxen offen", soffset=4)):
            for offset in range(984, 1004, 3):
                buffer.transfer(buffer.aimed(bench, [offset] * 64, 1, [0] * 64), operation)


@bench_test(jit=True)
def test_no_part_of_an_access_wraps_into_range(bench):
    """Tensile masks lanes with the offset -1. Only the sum with the instruction's own offset wraps."""
    for buffer in (Buffer(1024), Buffer(1024, soffset=16), Buffer(1024, soffset=2**32 - 16)):
        every_kind(bench, buffer, lambda size: [([2**32 - 1, 2**32 - 4, 2**32 - 8, 32] * 16, ALL_LANES)])
    every_kind(bench, Buffer(1024, offset=48), lambda size: [([2**32 - 16] * 64, ALL_LANES)])


@bench_test(memory_bytes=8192)
def test_the_range_of_structured_buffers(bench):
    """On gfx8 an unswizzled buffer counts bytes, and only gfx9 lets an offset leave its record."""
    shapes = structured(bench.rng, 32, 64, largest_offset=48)
    for records in (40, 1056):
        every_kind(bench, Buffer(records, stride=32, flags="idxen offen"), shapes)
    swizzled = Buffer(40, stride=32, swizzle=(4, 16), flags="idxen offen")
    every_kind(bench, swizzled, shapes, largest=4)
    every_kind(bench, replace(swizzled, add_lane=True, flags="offen"), shapes, largest=4)
    every_kind(bench, Buffer(40, stride=32, flags="offen"), shapes)
    # An index so large that its product with the stride wraps. gfx8 would check the wrapped product.
    if bench.target.generation != 8:
        every_kind(
            bench, Buffer(40, stride=32, flags="idxen"), lambda size: [((), ALL_LANES, [2**27, 3] * 32)]
        )


@bench_test()
def test_a_descriptor_without_a_data_format_is_unbound(bench):
    unbound = Buffer(data_format=0)
    for operation in ("buffer_load_dword", "buffer_store_dword"):
        wave = unbound.aimed(bench, range(0, 256, 4))
        wave.execute(f"{operation} v4, {unbound.operands()}")
        move(wave, Transfer("store" in operation, 4), DATA, lambda lane, at: None)


@bench_test()
def test_only_gfx6_ignores_the_low_address_bits(bench):
    for operation in present([each for each, size in SIZES.items() if size > 1], bench.target):
        for buffer in (Buffer(), Buffer(offset=2), Buffer(soffset=3)):
            for offsets in (
                [3 + 16 * lane for lane in range(64)],
                [17 * lane for lane in range(64)],
                [5] * 64,
            ):
                buffer.transfer(buffer.aimed(bench, offsets), operation)


@bench_test(targets=TARGETS[1:])
def test_a_misaligned_atomic_faults(bench):
    buffer = Buffer()
    wave = buffer.aimed(bench, [6] * 64)
    wave.execute(f"buffer_atomic_add v{DATA}, {buffer.operands()}", raises=MemoryFault)


@bench_test(memory_bytes=2047)
def test_an_access_in_range_but_outside_the_array_faults(bench):
    buffer = Buffer(start=-64)
    for operation in present(SOME, bench.target):
        size = SIZES[operation]
        unit = min(size, 4)
        for bad in (64 - unit, 64 + 2048 - size):
            for offsets in ([bad] * 64, [64] * 37 + [bad] + [64] * 26):
                wave = buffer.aimed(bench, offsets)
                wave.execute(f"{operation} {registers(DATA, size)}, {buffer.operands()}", raises=MemoryFault)


@bench_test([operation for operation, size in SIZES.items() if "load" in operation and size <= 4])
def test_loads_into_lds(bench, operation):
    how = TRANSFERS[operation.removeprefix("buffer_")]
    buffer = Buffer(records=2000, offset=16)
    for m0, shape in zip(
        itertools.cycle((0, 0xABCD0100, 1900, 0x400)), main_shapes(bench.rng, how.size, ROOM)
    ):
        wave = buffer.aimed(bench, *shape)
        wave.m0 = m0
        wave.execute(f"{operation} {buffer.operands()} lds")
        load_into_lds(wave, how, buffer.locator(wave, how.size), 16)


@bench_test(targets=["gfx950"], jit=True, lds_bytes=160 << 10)
def test_wide_loads_reach_all_of_lds(bench):
    buffer = Buffer(records=1000, offset=16)
    for name, m0 in itertools.product(
        ("load_dwordx3", "load_dwordx4"), (0x100, 0xABCD0100, (160 << 10) - 512)
    ):
        wave = buffer.aimed(bench, bench.rng.choices(range(0, 1200, 4), k=64), bench.rng.getrandbits(64))
        wave.m0 = m0
        wave.execute(f"buffer_{name} {buffer.operands()} lds")
        load_into_lds(wave, TRANSFERS[name], buffer.locator(wave, TRANSFERS[name].size), 16)


@bench_test(["buffer_store_lds_dword"])
def test_stores_from_lds(bench, operation):
    buffer = Buffer(stride=24, add_lane=True, flags="", offset=16, soffset=8)
    for exec_mask in (ALL_LANES, bench.rng.getrandbits(64)):
        wave = buffer.aimed(bench, exec_mask=exec_mask)
        wave.m0 = 0x400
        wave.execute(f"{operation} s[4:7], s0 offset:16 lds")
        locate = buffer.locator(wave, 4)
        for lane in wave.active:
            write(locate, lane, 4, read(lds_by_lane(wave, 16), lane, 4))
