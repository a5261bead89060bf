"""DS instructions that access memory, on LDS and on GDS. Addresses are in v0."""

import itertools

from tests.semantics.harness import TARGETS
from tests.semantics.integers import mask
from tests.semantics.memory import atomics
from tests.semantics.memory.atomics import BINARY
from tests.semantics.memory.bench import bench_test
from tests.semantics.memory.shapes import main_shapes, one_shape, shapes_for
from tests.semantics.memory.transfers import DS_TRANSFERS, Transfer, move, read, registers, write
from tests.semantics.memory.wave import packed
from tests.semantics.state import ALL_LANES
from tests.semantics.targets import present

ROOM = range(2048)
GDS_BASE = 0x1240
DATA, SECOND, RESULT = 4, 8, 12
SPACES = ("", "gds")

_KINDS = {
    **{(name, "u"): name for name in ("add", "sub", "rsub", "inc", "dec")},
    **{(name, "b"): name for name in ("and", "or", "xor", "mskor", "cmpst", "wrap")},
    **{(name, kind): sign + name for name in ("min", "max") for kind, sign in zip("iuf", "suf", strict=True)},
    **{(name, "f"): "f" + name for name in ("cmpst", "add")},
}


def _named(infixes, kinds):
    return {
        f"ds_{name}{infix}_{kind}{8 * size}": (function, size)
        for (name, kind), function in kinds.items()
        for infix, size in itertools.product(infixes, (4, 8))
    }


ATOMICS = _named(["", "_rtn"], _KINDS) | _named(["_rtn"], {("wrxchg", "b"): "swap"})
ATOMICS |= {
    f"ds_pk_add{rtn}_{type_}": (f"fadd_{type_}", 4) for rtn in ("", "_rtn") for type_ in ("f16", "bf16")
}
FROM_MEMORY = _named(["_src2"], _KINDS | {("write", "b"): "swap"})
PAIRED = {
    f"ds_{action}2{st64}{'_rtn' * (action == 'wrxchg')}_b{8 * size}": (action, size, size * stride)
    for action, size in itertools.product(("read", "write", "wrxchg"), (4, 8))
    for st64, stride in [("", 1), ("st64", 64)]
}
SOME_TRANSFERS = ["ds_read_i8", "ds_read_u16", "ds_write_b8", "ds_write_b16"] + [
    f"ds_{action}_b{bits}" for action in ("read", "write") for bits in (32, 64, 96, 128)
]


def spaces(bench):
    """CDNA has little GDS or none."""
    return SPACES if bench.gds_bytes > GDS_BASE else SPACES[:1]


def alignment(size):
    return 16 if size == 12 else size


def window(wave, gds):
    """The store, the base in it and the limit."""
    if gds:
        base = wave.m0 >> 16
        return wave.gds, base, min(wave.m0 & 0xFFFF, len(wave.gds) - base)
    return wave.lds, 0, len(wave.lds) if wave.generation == 9 else min(len(wave.lds), wave.m0 & mask(17))


def locator(wave, gds, addresses, size, atomic=False):
    store, base, limit = window(wave, gds)
    unit = alignment(size) if atomic or wave.generation < 9 else 1
    starts = [address % 2**32 // unit * unit for address in addresses]
    return lambda lane, at: (store, base + starts[lane] + at) if starts[lane] + at < limit else None


def aimed(bench, gds, addresses, exec_mask=ALL_LANES, m0=None):
    wave = bench.wave()
    wave.put_all(0, addresses)
    wave.exec = exec_mask
    if gds:
        wave.m0 = GDS_BASE << 16 | len(ROOM)
    if m0 is not None:
        wave.m0 = m0
    return wave


def addresses_of(wave, offset=0):
    return [wave.get(0, lane) + offset for lane in range(64)]


def transfer(wave, operation, gds, offset=0, register=DATA):
    how = DS_TRANSFERS[operation]
    data = registers(register, how.size)
    wave.execute(f"{operation} {f'v0, {data}' if how.stores else f'{data}, v0'} offset:{offset} {gds}")
    move(wave, how, register, locator(wave, gds, addresses_of(wave, offset), how.size))


def atomic(wave, operation, gds, offset=0, result=RESULT):
    function, size = ATOMICS[operation]
    operands = [DATA, SECOND] if function in BINARY else [DATA]
    result = result if "_rtn" in operation else None
    store, base, _ = window(wave, gds)
    atomics.prepare(wave, function, size, memoryview(store)[base:], operands)
    names = [] if result is None else [registers(result, size)]
    names += ["v0", *(registers(each, size) for each in operands)]
    wave.execute(f"{operation} {', '.join(names)} offset:{offset} {gds}")
    locate = locator(wave, gds, addresses_of(wave, offset), size, atomic=True)
    atomics.apply(wave, function, size, locate, operands, result)


def paired(wave, operation, gds, offsets, result=RESULT):
    action, size, unit = PAIRED[operation]
    names = [registers(result, 2 * size)] * (action != "write") + ["v0"]
    names += [registers(DATA, size), registers(SECOND, size)] * (action != "read")
    wave.execute(f"{operation} {', '.join(names)} offset0:{offsets[0]} offset1:{offsets[1]} {gds}")
    first, second = (
        locator(wave, gds, addresses_of(wave, unit * n), size, action == "wrxchg") for n in offsets
    )
    for lane in wave.active:
        old = read(first, lane, size) | read(second, lane, size) << 8 * size
        if action != "read":
            # With equal offsets only the first is stored.
            write(second, lane, size, wave.get(SECOND, lane, size))
            write(first, lane, size, wave.get(DATA, lane, size))
        if action != "write":
            wave.put(result, lane, old, 2 * size)


def every_kind(bench, gds, shapes, m0=None, offset=0):
    """Some operations of each kind and size. `shapes` takes a size."""
    for operation in present(SOME_TRANSFERS, bench.target):
        for shape in shapes(alignment(DS_TRANSFERS[operation].size)):
            transfer(aimed(bench, gds, *shape, m0), operation, gds, offset)
    for operation in ("ds_add_rtn_u32", "ds_cmpst_rtn_b64"):
        for shape in shapes(ATOMICS[operation][1]):
            atomic(aimed(bench, gds, *shape, m0), operation, gds, offset)
    for operation in ("ds_read2_b32", "ds_write2_b64"):
        for shape in shapes(PAIRED[operation][1]):
            paired(aimed(bench, gds, *shape, m0), operation, gds, (0, 64))


@bench_test(DS_TRANSFERS, gds=True)
def test_reads_and_writes(bench, operation):
    step = alignment(DS_TRANSFERS[operation].size)
    for gds, shapes in zip(
        spaces(bench), (shapes_for(bench, DS_TRANSFERS[operation]), main_shapes), strict=False
    ):
        for shape in shapes(bench.rng, step, ROOM):
            transfer(aimed(bench, gds, *shape), operation, gds)
        transfer(aimed(bench, gds, *one_shape(bench.rng, step, range(2048 - 0x130))), operation, gds, 0x130)
    transfer(aimed(bench, "", *one_shape(bench.rng, step, ROOM)), operation, "", register=0)


@bench_test(ATOMICS, gds=True)
def test_atomics(bench, operation):
    size = ATOMICS[operation][1]
    for shape in main_shapes(bench.rng, size, range(2048 - 0x130)):
        atomic(aimed(bench, "", *shape), operation, "", 0x130)
    gds = spaces(bench)[-1]
    atomic(aimed(bench, gds, *one_shape(bench.rng, size, ROOM)), operation, gds, result=DATA)


@bench_test(PAIRED, gds=True)
def test_paired_accesses(bench, operation):
    """One lane's first address is never another's second, where no order is documented for stores."""
    action, size, unit = PAIRED[operation]
    offsets = (1, 2) if unit > size else (130, 3)
    room = range(2048 - unit * max(offsets))
    for shape in main_shapes(bench.rng, size, room):
        paired(aimed(bench, "", *shape), operation, "", offsets)
    gds = spaces(bench)[-1]
    paired(aimed(bench, gds, *one_shape(bench.rng, size, room)), operation, gds, offsets)
    neighbours = [2 * size * lane for lane in range(64)]
    for offsets in [(0, 1), (1, 0), (255, 0)] * (unit == size) + [(1, 1)] * (action != "wrxchg"):
        paired(aimed(bench, "", neighbours), operation, "", offsets, result=0)
    if unit > size:
        paired(aimed(bench, "", *one_shape(bench.rng, size, room)), operation, "", (0, 255), result=0)


@bench_test(targets=TARGETS[2:])
def test_st64_counts_256_bytes(bench):
    wave = aimed(bench, "", [0] * 64)
    wave.lds[256:260], wave.lds[512:516] = b"\x11\0\0\0", b"\x22\0\0\0"
    wave.execute("ds_read2st64_b32 v[2:3], v0 offset0:1 offset1:2")
    wave.put_all(2, [0x22_00000011] * 64, 8)


@bench_test(FROM_MEMORY, gds=True)
def test_operands_from_memory(bench, operation):
    """Lanes update bytes 768 to 1279, and read elsewhere: a signed count of dwords away."""
    function, size = FROM_MEMORY[operation]
    for gds, dwords in [("", None), ("", 130), (spaces(bench)[-1], -128)]:
        addresses, exec_mask = one_shape(bench.rng, size, range(768, 1280))
        wave = aimed(bench, gds, addresses, exec_mask)
        distances = [dwords or bench.rng.choice((-192, -130, 128, 140)) for _ in addresses]
        if dwords is None:
            wave.put_all(
                0, [far << 17 | address & mask(17) for far, address in zip(distances, addresses, strict=True)]
            )
        store, base, _ = window(wave, gds)
        atomics.prepare(wave, function, size, memoryview(store)[base:], [])
        wave.execute(f"{operation} v0 offset:{0x8000 if dwords is None else dwords & 0x7FFF} {gds}")
        sources = [address + 4 * far for address, far in zip(addresses, distances, strict=True)]
        source, destination = (locator(wave, gds, each, size, True) for each in (sources, addresses))
        for lane in wave.active:
            atomics.update(destination, lane, function, size, read(source, lane, size))


@bench_test(["ds_condxchg32_rtn_b64"], gds=True)
def test_conditional_exchange(bench, operation):
    """Each dword is stored only if its top bit is set, and without that bit (CDNA3 manual)."""
    for gds in spaces(bench):
        for shape in main_shapes(bench.rng, 8, range(2000)):
            wave = aimed(bench, gds, *shape)
            wave.execute(f"{operation} v[12:13], v0, v[4:5] offset:48 {gds}")
            for half in (0, 1):
                locate = locator(wave, gds, addresses_of(wave, 48 + 4 * half), 4)
                for lane in wave.active:
                    wave.put(RESULT + half, lane, read(locate, lane, 4))
                    if (value := wave.get(DATA + half, lane)) >> 31:
                        write(locate, lane, 4, value & mask(31))


@bench_test(["ds_append", "ds_consume"], gds=True)
def test_append_and_consume(bench, operation):
    """In LDS, M0 is neither a base nor a limit: MIOpen's Winograd kernels leave anything in it."""
    for gds, offset, exec_mask in itertools.product(spaces(bench), (8, 0), (ALL_LANES, 0xF0_00000301, 0)):
        for address in (0, 0x140):
            wave = aimed(bench, gds, [], exec_mask, m0=address << 16 | 16 if gds else address * 0x401)
            wave.execute(f"{operation} v12 offset:{offset} {gds}")
            place = (wave.gds, address + offset) if gds else (wave.lds, offset)
            function = "add" if operation == "ds_append" else "sub"
            old = atomics.update(lambda lane, at, place=place: place, 0, function, 4, exec_mask.bit_count())
            for lane in wave.active:
                wave.put(RESULT, lane, old)


@bench_test(["ds_read_addtid_b32", "ds_write_addtid_b32"])
def test_addresses_from_the_lane_number(bench, operation):
    for m0, exec_mask in itertools.product((0, 0x100, 0xABCD0020, 1900), (ALL_LANES, 0xF0_00000301)):
        wave = aimed(bench, "", [], exec_mask, m0)
        wave.execute(f"{operation} v4 offset:24")
        addresses = [(m0 & 0xFFFF) + 24 + 4 * lane for lane in range(64)]
        move(wave, Transfer("write" in operation, 4), DATA, locator(wave, "", addresses, 4))


def across(rng, limit):
    """Shapes with lanes on both sides of a limit, and beyond it."""

    def shapes(size):
        yield from main_shapes(rng, size, range(limit - 16 * size, limit + 16 * size))
        yield [limit - size * (63 - lane) for lane in range(64)], ALL_LANES

    return shapes


@bench_test()
def test_lds_ends_at_its_allocation(bench):
    every_kind(bench, "", across(bench.rng, 2048))
    far = [0x10000, 0x10010, 0x20000, 2**31, 2**32 - 4096, 16, 0xFFF0, 2048] * 8
    every_kind(bench, "", lambda size: [(far, ALL_LANES), ([0x10000] * 64, ALL_LANES)])


@bench_test(lds_bytes=512)
def test_lds_is_allocated_in_whole_units(bench):
    bench.setup["lds_bytes"] = 260
    every_kind(bench, "", lambda size: [([512 - size * (lane % 4) for lane in range(64)], ALL_LANES)])


@bench_test()
def test_m0_limits_lds_before_gfx9(bench):
    """Only M0[16:0] counts (Southern Islands and GCN3 manuals, "LDS Instruction Fields")."""
    every_kind(bench, "", across(bench.rng, 1040), m0=0xFFFE0000 | 1040)
    for m0 in (0, 0xFFFF, 0x10000):
        every_kind(bench, "", lambda size: [one_shape(bench.rng, size, ROOM)], m0)


@bench_test(gds=True, jit=True)
def test_m0_is_the_window_into_gds(bench):
    every_kind(bench, "gds", across(bench.rng, 1040), m0=GDS_BASE << 16 | 1040)
    every_kind(bench, "gds", lambda size: [one_shape(bench.rng, size, ROOM)], m0=GDS_BASE << 16)
    # The window may reach past the memory, and the largest size takes in the last dword.
    every_kind(bench, "gds", across(bench.rng, 0x800), m0=0xF800_8000)
    last = [0x10000 - 16 * lane for lane in range(64)]
    every_kind(bench, "gds", lambda size: [([each - max(size, 4) for each in last], ALL_LANES)], m0=0xFFFF)


@bench_test(targets=TARGETS[1:], lds_bytes=65536)
def test_the_largest_lds_and_offsets(bench):
    every_kind(bench, "", lambda size: [([size * lane for lane in range(64)], ALL_LANES)], offset=0xFF00)
    for operation in ("ds_read2st64_b32", "ds_write2st64_b32"):
        paired(aimed(bench, "", range(0, 256, 4)), operation, "", (128, 255))


@bench_test(targets=TARGETS[1:])
def test_an_offset_lifts_a_negative_base(bench):
    """gfx6 does not do this reliably."""
    every_kind(bench, "", lambda size: [([size * lane - 512 for lane in range(64)], ALL_LANES)], offset=256)


@bench_test(gds=True)
def test_misaligned_addresses(bench):
    """gfx6 to gfx8 round base plus offset down. gfx9 does so only for atomics."""

    def shapes(size):
        yield [3 + size * lane for lane in range(64)], ALL_LANES
        yield [7] * 64, ALL_LANES
        yield [bench.rng.randrange(size) + 2 * size * lane for lane in range(24)] + [0] * 40, mask(24)

    every_kind(bench, "", shapes, offset=2)
    every_kind(bench, "gds", shapes)


@bench_test(targets=TARGETS[3:])
def test_overlapping_writes_go_to_the_highest_lane(bench):
    for bits, step in itertools.product((64, 96, 128), (4, -4, 8)):
        for exec_mask in (ALL_LANES, bench.rng.getrandbits(64)):
            addresses = [512 + step * lane for lane in range(64)]
            transfer(aimed(bench, "", addresses, exec_mask), f"ds_write_b{bits}", "")


@bench_test(targets=TARGETS[2:])
def test_float_addition_flushes_as_the_mode_says(bench):
    """The sums are for the four denormal modes: keeping nothing, inputs, outputs and both."""
    normal = 0x800000
    rows = [
        (1, 1, (0, 0, 0, 2)),
        (normal, 5, (normal, normal + 5, normal, normal + 5)),
        (0x80000000 | normal, normal + 1, (0, 0, 1, 1)),
    ]
    for mode, (old, added, sums) in itertools.product(range(4), rows):
        for code in ("ds_add_f32 v0, v4", "ds_add_src2_f32 v0 offset:1"):
            wave = aimed(bench, "", [0], 1)
            wave.lds[:8] = packed(added << 32 | old, 8)
            wave.put(DATA, 0, added)
            wave.execute(f"s_setreg_imm32_b32 hwreg(HW_REG_MODE, 4, 2), {mode}\n{code}")
            wave.lds[:4] = packed(sums[mode], 4)
