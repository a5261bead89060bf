"""FLAT, GLOBAL and SCRATCH instructions, and scratch through its descriptor. Addresses are in v[0:1]."""

import itertools
from typing import NamedTuple

from fastgcn import MemoryFault
from tests.semantics.harness import TARGETS
from tests.semantics.memory import atomics
from tests.semantics.memory.atomics import ATOMICS
from tests.semantics.memory.bench import bench_test
from tests.semantics.memory.frame import SCRATCH_OPERANDS
from tests.semantics.memory.shapes import all_shapes, main_shapes, one_shape, shapes_for
from tests.semantics.memory.transfers import TRANSFERS, load_into_lds, move, registers
from tests.semantics.state import ALL_LANES

ROOM = range(2048)
SCRATCH_BYTES = 64
DATA, RESULT = 4, 12
WITH_FLAT, GFX9 = TARGETS[1:], TARGETS[3:]
PLAIN = {name: how for name, how in TRANSFERS.items() if how.is_plain}


class Aim(NamedTuple):
    """A wavefront whose address registers lead each lane to `places[lane]`: a bytearray and an index."""

    wave: object
    places: list
    address: str
    rest: str

    def locate(self, lane, at):
        store, start = self.places[lane]
        return store, start + at

    def transfer(self, operation, register=DATA, raises=None):
        how = TRANSFERS[operation.split("_", 1)[1]]
        operands = [self.address, registers(register, how.size)]
        self.wave.execute(
            f"{operation} {', '.join(operands if how.stores else operands[::-1])}{self.rest}", raises
        )
        if not raises:
            move(self.wave, how, register, self.locate)

    def atomic(self, operation, result, raises=None):
        function, size = ATOMICS[operation.split("_", 1)[1]]
        result = result if atomics.can_return(self.wave.bench.target, function) else None
        operands = atomics.packed_operands(function, size, DATA)
        atomics.prepare(self.wave, function, size, self.wave.memory, operands)
        self.wave.lds[:] = self.wave.memory[: len(self.wave.lds)]
        text = f"{self.address}, {registers(DATA, size * len(operands))}{self.rest}"
        text = text if result is None else f"{registers(result, size)}, {text} glc"
        self.wave.execute(f"{operation} {text}", raises)
        if not raises:
            atomics.apply(self.wave, function, size, self.locate, operands, result)


def started(bench, exec_mask):
    wave = bench.wave()
    wave.exec = exec_mask
    return wave


def flat(bench, offsets, exec_mask, offset=0, spaces=("memory",) * 64):
    wave = started(bench, exec_mask)
    bases = {"memory": bench.address, "lds": bench.lds_aperture, "scratch": bench.private_aperture}
    wave.put_all(0, [bases[space] + at - offset for space, at in zip(spaces, offsets, strict=True)], 8)
    places = [
        (getattr(wave, space), at + lane * SCRATCH_BYTES * (space == "scratch"))
        for lane, (space, at) in enumerate(zip(spaces, offsets, strict=True))
    ]
    return Aim(wave, places, "v[0:1]", f" offset:{offset}" * bool(offset))


def vector_global(bench, offsets, exec_mask, offset=0):
    return flat(bench, offsets, exec_mask, offset)._replace(rest=f", off offset:{offset}")


def based_global(bench, offsets, exec_mask, offset=0, lift=64):
    """The base is `lift` bytes early, which the unsigned offsets in v0 make up for."""
    wave = started(bench, exec_mask)
    wave.put_scalar(2, bench.address - offset - lift, 8)
    wave.put_all(0, [at + lift for at in offsets])
    return Aim(wave, [(wave.memory, at) for at in offsets], "v0", f", s[2:3] offset:{offset}")


def scratch(bench, offsets, exec_mask, offset=0, in_sgpr=False):
    wave = started(bench, exec_mask)
    places = [(wave.scratch, lane * SCRATCH_BYTES + at) for lane, at in enumerate(offsets)]
    if in_sgpr:
        wave.s[2] = offsets[0] - offset
        return Aim(wave, places, "off", f", s2 offset:{offset}")
    wave.put_all(0, [at - offset for at in offsets])
    return Aim(wave, places, "v0", f", off offset:{offset}")


def scratch_shapes(rng, size, unit=None):
    possible = range(0, SCRATCH_BYTES - size + 1, unit or min(size, 4))
    for offsets in ([0] * 64, [possible[-1]] * 64, rng.choices(possible, k=64)):
        for exec_mask in (ALL_LANES, rng.getrandbits(64)):
            yield offsets, exec_mask


def forms(bench, operation):
    """The main way to aim the operation, then the others with their offsets."""
    if operation.startswith("flat"):
        return flat, [(flat, 4095 if bench.target.generation == 9 else 0)]
    return vector_global, [
        (based_global, 0),
        *itertools.product((vector_global, based_global), (-4096, 4095)),
    ]


@bench_test([f"{kind}_{name}" for kind in ("flat", "global") for name in TRANSFERS], WITH_FLAT)
def test_loads_and_stores(bench, operation):
    how = TRANSFERS[operation.split("_", 1)[1]]
    size, (main, others) = how.size, forms(bench, operation)
    for shape in shapes_for(bench, how)(bench.rng, size, ROOM):
        main(bench, *shape).transfer(operation)
    for form, offset in others:
        form(bench, *one_shape(bench.rng, size, ROOM), offset).transfer(operation, register=0)


@bench_test([f"{kind}_{name}" for kind in ("flat", "global") for name in ATOMICS], WITH_FLAT)
def test_atomics(bench, operation):
    size = ATOMICS[operation.split("_", 1)[1]][1]
    main, others = forms(bench, operation)
    for shape in main_shapes(bench.rng, size, ROOM):
        main(bench, *shape).atomic(operation, RESULT)
    main(bench, *one_shape(bench.rng, size, ROOM)).atomic(operation, None)
    form, offset = bench.rng.choice(others)
    form(bench, *one_shape(bench.rng, size, ROOM), offset).atomic(operation, result=0)
    if main is flat:
        spaces = bench.rng.choices(("memory", "lds"), k=64)
        flat(bench, *one_shape(bench.rng, size, ROOM), spaces=spaces).atomic(operation, RESULT)


@bench_test(targets=GFX9)
def test_a_scalar_base_with_every_shape(bench):
    for (name, how), lift in itertools.product(PLAIN.items(), (0, 2**31 - 512, 2**32 - 2048)):
        for shape in (main_shapes if lift else all_shapes)(bench.rng, how.size, ROOM):
            based_global(bench, *shape, lift=lift).transfer(f"global_{name}")


def main_forms(bench):
    return [("flat", flat)] + [("global", vector_global), ("global", based_global)] * (
        bench.target.generation == 9
    )


@bench_test(targets=WITH_FLAT, memory_bytes=2045)
def test_misaligned_and_overlapping_addresses(bench):
    for (kind, form), (name, how) in itertools.product(main_forms(bench), PLAIN.items()):
        for shape in main_shapes(bench.rng, how.size, range(1, 2045)):
            form(bench, *shape).transfer(f"{kind}_{name}")
        for step in (4, -4):
            form(bench, [512 + step * lane for lane in range(64)], ALL_LANES).transfer(f"{kind}_{name}")


def stepping_outside(size, step=1):
    """One lane reaches `step` bytes outside: at either end, with each shape that has a path of its own."""
    for bad, direction in [(-step, 1), (2048 - size + step, -1)]:
        run = [bad + direction * size * n for n in range(64)][::direction]
        edge = 0 if direction == 1 else 63
        yield run, ALL_LANES
        yield run, 1 << edge | 1 << 30
        yield [bad] * 64, ALL_LANES
        yield [bad if lane == 37 else size * (5 * lane % 64) for lane in range(64)], ALL_LANES


@bench_test(targets=WITH_FLAT, jit=True)
def test_one_byte_outside_the_array_faults(bench):
    for kind, form in main_forms(bench):
        for name, how in PLAIN.items():
            for shape in stepping_outside(how.size):
                form(bench, *shape).transfer(f"{kind}_{name}", raises=MemoryFault)
        for name, size in [("atomic_add", 4), ("atomic_cmpswap_x2", 8)]:
            for shape in stepping_outside(size, size):
                form(bench, *shape).atomic(f"{kind}_{name}", RESULT, raises=MemoryFault)


@bench_test(targets=WITH_FLAT)
def test_a_misaligned_atomic_faults(bench):
    for name, at in [("atomic_add", 2), ("atomic_swap_x2", 4)]:
        flat(bench, [0] * 63 + [at], ALL_LANES).atomic(f"flat_{name}", RESULT, raises=MemoryFault)


@bench_test(targets=WITH_FLAT)
def test_wild_addresses_fault(bench):
    for name, far in itertools.product(
        ("load_dword", "store_dword"), (-bench.address, 2**32, 2**47, 2**48, 2**63)
    ):
        contiguous = [4 * lane for lane in range(64)]
        for offsets in ([far + at for at in contiguous], [*contiguous[:63], far + 252]):
            flat(bench, offsets, ALL_LANES).transfer(f"flat_{name}", raises=MemoryFault)


@bench_test([f"flat_{name}" for name in PLAIN], WITH_FLAT, scratch_bytes=SCRATCH_BYTES)
def test_apertures(bench, operation):
    size = TRANSFERS[operation.removeprefix("flat_")].size
    step = 16 if size == 12 else size
    for shape in main_shapes(bench.rng, step, ROOM):
        flat(bench, *shape, spaces=["lds"] * 64).transfer(operation)
    # Unlike a DS instruction, this is a memory violation (Vega manual, 9.6).
    beyond = [2048 - step * (63 - lane) for lane in range(64)]
    flat(bench, beyond, ALL_LANES, spaces=["lds"] * 64).transfer(operation, raises=MemoryFault)
    for spaces in (["scratch"] * 64, bench.rng.choices(("memory", "lds", "scratch"), k=64)):
        for shape in scratch_shapes(bench.rng, size, step):
            flat(bench, *shape, spaces=spaces).transfer(operation)
    if bench.target.generation == 9:
        for space in ("lds", "scratch"):
            flat(bench, [32] * 64, ALL_LANES, offset=16, spaces=[space] * 64).transfer(operation)


@bench_test(targets=GFX9, scratch_bytes=SCRATCH_BYTES)
def test_the_aperture_registers(bench):
    wave = bench.wave()
    wave.execute("""
        s_mov_b64 s[0:1], src_shared_base
        s_mov_b64 s[2:3], src_private_base
        s_mov_b64 s[4:5], src_shared_limit
        s_mov_b64 s[6:7], src_private_limit
    """)
    for n, aperture in enumerate((bench.lds_aperture, bench.private_aperture)):
        wave.put_scalar(2 * n, aperture, 8)
        wave.put_scalar(4 + 2 * n, aperture + 2**32 - 1, 8)
    # Up to version 15, LLVM takes an aperture's top 16 bits from hardware register 15.
    for space, first_bit in [("lds", 16), ("scratch", 0)]:
        aim = flat(bench, [4 * (lane % 16) for lane in range(64)], ALL_LANES, spaces=[space] * 64)
        aim.wave.execute(f"""
            s_getreg_b32 s30, hwreg(15, {first_bit}, 16)
            v_mov_b32 v20, v0
            v_lshlrev_b32_e64 v21, 16, s30
            flat_load_dword v4, v[20:21]
        """)
        move(aim.wave, TRANSFERS["load_dword"], DATA, aim.locate)


@bench_test(targets=GFX9, scratch_bytes=SCRATCH_BYTES)
def test_global_instructions_do_not_see_the_apertures(bench):
    for aperture, name in itertools.product((bench.lds_aperture, bench.private_aperture), ("load", "store")):
        aim = vector_global(bench, [aperture - bench.address] * 64, ALL_LANES)
        aim.transfer(f"global_{name}_dword", raises=MemoryFault)


@bench_test([f"scratch_{name}" for name in TRANSFERS], GFX9, scratch_bytes=SCRATCH_BYTES)
def test_scratch(bench, operation):
    size = TRANSFERS[operation.removeprefix("scratch_")].size
    for shape in [*scratch_shapes(bench.rng, size), *scratch_shapes(bench.rng, size, unit=1)]:
        scratch(bench, *shape).transfer(operation)
    for offset, in_sgpr in itertools.product((-4096, 20), (False, True)):
        scratch(bench, [36] * 64, bench.rng.getrandbits(64), offset, in_sgpr).transfer(operation)


@bench_test(scratch_bytes=SCRATCH_BYTES)
def test_scratch_through_its_descriptor(bench):
    for name, how in PLAIN.items():
        # LLVM counts on gfx9 to take any byte address here.
        unit = 1 if bench.target.generation == 9 else None
        for shape in scratch_shapes(bench.rng, how.size, unit) if how.size <= 4 else ():
            aim = scratch(bench, *shape)
            aim.wave.execute(f"buffer_{name} v4, v0, {SCRATCH_OPERANDS} offen")
            move(aim.wave, how, DATA, aim.locate)
        if how.size <= 4:
            aim = scratch(bench, [40] * 64, bench.rng.getrandbits(64))
            aim.wave.execute(f"buffer_{name} v4, off, {SCRATCH_OPERANDS} offset:40")
            move(aim.wave, how, DATA, aim.locate)


@bench_test(targets=GFX9, scratch_bytes=SCRATCH_BYTES)
def test_beyond_scratch_faults(bench):
    for name, far in itertools.product(("load_dword", "store_byte"), (4096, 2**26, 2**32 - 4)):
        scratch(bench, [0] * 63 + [far], ALL_LANES).transfer(f"scratch_{name}", raises=MemoryFault)
        flat(bench, [0] * 63 + [far], ALL_LANES, spaces=["scratch"] * 64).transfer(
            f"flat_{name}", raises=MemoryFault
        )


@bench_test(targets=GFX9, scratch_bytes=SCRATCH_BYTES)
def test_loads_into_lds(bench):
    for name in ("load_ubyte", "load_sshort", "load_dword"):
        offsets = bench.rng.choices(range(16, 64, 4), k=64)
        for kind, form in [("global", vector_global), ("global", based_global), ("scratch", scratch)]:
            aim = form(bench, offsets, bench.rng.getrandbits(64), 16)
            aim.wave.m0 = 0x100
            aim.wave.execute(f"{kind}_{name} {aim.address}{aim.rest} lds")
            load_into_lds(aim.wave, TRANSFERS[name], aim.locate, 16)


@bench_test(
    [
        f"{kind}_load_lds_{size}"
        for kind in ("global", "scratch")
        for size in ("ubyte", "sbyte", "ushort", "sshort", "dword", "dwordx3", "dwordx4")
    ],
    ["gfx950", "gfx942"],
    scratch_bytes=SCRATCH_BYTES,
)
def test_the_opcodes_that_load_into_lds(bench, operation):
    kind, name = operation.replace("_lds", "").split("_", 1)
    for form in [scratch] if kind == "scratch" else [vector_global, based_global]:
        aim = form(bench, bench.rng.choices(range(16, 64, 4), k=64), bench.rng.getrandbits(64), 16)
        aim.wave.m0 = 0x100
        aim.wave.execute(f"{operation} {aim.address}{aim.rest}")
        load_into_lds(aim.wave, TRANSFERS[name], aim.locate, 16)


@bench_test(targets=["gfx942"], scratch_bytes=SCRATCH_BYTES)
def test_scratch_adds_both_registers_or_none(bench):
    aim = scratch(bench, [4 * (lane % 8) + 24 for lane in range(64)], ALL_LANES, offset=20)
    aim.wave.s[2] = 12
    aim._replace(rest=", s2 offset:8").transfer("scratch_load_dwordx2")
    aim = scratch(bench, [40] * 64, ALL_LANES)
    aim._replace(address="off", rest=", off offset:40").transfer("scratch_store_dword")


@bench_test(targets=["gfx90a", "gfx942"])
def test_accumulation_registers_as_data(bench):
    for aim, operation in [
        (vector_global(bench, range(0, 256, 4), ALL_LANES), name) for name in ("load", "store")
    ]:
        operands = "a3, v[0:1]" if operation == "load" else "v[0:1], a3"
        aim.wave.execute(f"""
            v_accvgpr_write_b32 a3, v4
            global_{operation}_dword {operands}, off
            s_waitcnt 0
            v_accvgpr_read_b32 v4, a3
        """)
        move(aim.wave, TRANSFERS[f"{operation}_dword"], DATA, aim.locate)
