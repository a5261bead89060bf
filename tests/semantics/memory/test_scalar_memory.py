"""SMRD and SMEM, and the cache controls. The base or descriptor starts at s4, and the data at s8."""

import itertools

from fastgcn import MemoryFault
from tests.semantics.frame import MEMORY_ADDRESS, MEMORY_DESCRIPTOR
from tests.semantics.harness import TARGETS, WITH_CDNA, Case, Round, family
from tests.semantics.memory import atomics
from tests.semantics.memory.atomics import ATOMICS
from tests.semantics.memory.bench import bench_test
from tests.semantics.memory.buffers import UNBOUNDED, Buffer
from tests.semantics.memory.transfers import read, registers, write
from tests.semantics.state import anything
from tests.semantics.targets import present

DATA = 8
SIZES = {"dword": 4, "dwordx2": 8, "dwordx4": 16, "dwordx8": 32, "dwordx16": 64}
TRANSFERS = {
    f"s_{kind}{action}_{name}": size
    for kind, action in itertools.product(("", "buffer_", "scratch_"), ("load", "store"))
    for name, size in SIZES.items()
}
LOADS = {operation: size for operation, size in TRANSFERS.items() if operation.startswith("s_load")}
CACHE_CONTROLS = [
    *("s_dcache_inv", "s_dcache_inv_vol", "s_dcache_wb", "s_dcache_wb_vol"),
    *(f"s_dcache_discard {MEMORY_ADDRESS}, 0", f"s_dcache_discard_x2 {MEMORY_ADDRESS}, 0"),
    *(f"s_atc_probe 1, {MEMORY_ADDRESS}, 0", f"s_atc_probe_buffer 1, {MEMORY_DESCRIPTOR}, 0"),
    *("buffer_wbinvl1", "buffer_wbinvl1_sc", "buffer_wbinvl1_vol", "ds_nop"),
    *("buffer_wbl2", "buffer_invl2", "buffer_inv sc1"),
]


def offset_forms(generation, operation):
    """The offset's text, the bytes that it adds, and the value for s0 and M0."""
    unit = 64 if "scratch" in operation else 1
    forms = [("s0", 0x100 * unit, 0x100), ("m0", 0x20 * unit, 0x20), ("0", 0, 0)]
    if generation < 8:
        return forms + [("3", 12, 0), ("0xff", 0x3FC, 0)] + [("0x12345", 4 * 0x12345, 0)] * (generation == 7)
    if generation == 8 and "store" in operation:
        del forms[0]
    forms += [("12", 12, 0), ("0xffffc", 0xFFFFC, 0)]
    if generation == 9:
        forms.append(("s0 offset:0x14", 0x14 + 8 * unit, 8))
        if "buffer" not in operation:
            forms.append(("s0 offset:-0x10", 0x20 * unit - 0x10, 0x20))
    return forms


def aimed(bench, operation, at, form, buffer=None):
    """A wavefront that reaches byte `at` of the array, and the instruction's last operands."""
    text, added, register = form
    wave = (buffer or Buffer(start=at - added)).aimed(bench, exec_mask=0)
    wave.s[0] = wave.m0 = register
    if "buffer" not in operation:
        wave.put_scalar(4, bench.address + at - added, 8)
    return wave, f"{'s[4:7]' if 'buffer' in operation else 's[4:5]'}, {text}"


def locator(wave, at, length=UNBOUNDED):
    return lambda lane, piece: (wave.memory, at + piece) if piece < length else None


def transfer(wave, operation, operands, locate, register=DATA):
    size = TRANSFERS[operation]
    wave.execute(f"{operation} {registers(register, size, 's')}, {operands}")
    if "store" in operation:
        write(locate, 0, size, wave.get_scalar(register, size))
    else:
        wave.put_scalar(register, read(locate, 0, size), size)


@bench_test(TRANSFERS)
def test_loads_and_stores(bench, operation):
    forms = offset_forms(bench.target.generation, operation)
    for form, at in itertools.product(forms, (0, 0x124, 2048 - TRANSFERS[operation])):
        wave, operands = aimed(bench, operation, at, form)
        transfer(wave, operation, operands, locator(wave, at))
    wave, operands = aimed(bench, operation, 16, forms[-1])
    transfer(wave, operation, operands, locator(wave, 16), register=4)


@bench_test()
def test_the_low_two_bits_are_ignored(bench):
    forms = [("s0", 0x20, 0x23), ("s0", 0x20 - 3, 0x20)] + [("0x22", 0x20, 0)] * (
        bench.target.generation >= 8
    )
    for operation, form in itertools.product(("s_load_dwordx2", "s_buffer_load_dword"), forms):
        wave, operands = aimed(bench, operation, 0x40, form)
        transfer(wave, operation, operands, locator(wave, 0x40))
    # They are dropped from each term, so no carry comes of them.
    for operation in ("s_load_dwordx2", "s_buffer_load_dword"):
        for text in ["s0"] + ["s0 offset:3"] * (bench.target.generation == 9):
            wave, operands = aimed(bench, operation, 0x40, (text, 0x20 - 2, 0x22))
            transfer(wave, operation, operands, locator(wave, 0x40))


@bench_test()
def test_the_range_of_a_buffer(bench):
    """With a stride, the records count strides; the stride plays no part in the address."""
    for operation in present([each for each in TRANSFERS if "buffer" in each], bench.target):
        for buffer in (Buffer(2000, start=48), Buffer(100, start=48, stride=20)):
            for at in (0, 1936, 1940, 1988, 1996, 2000, 4096, 2**32 - 4):
                wave, operands = aimed(bench, operation, 0, ("m0", at, at), buffer)
                transfer(wave, operation, operands, locator(wave, 48 + at, 2000 - at))
        wave, operands = aimed(bench, operation, 0, ("m0", 0, 0), Buffer(0, start=-bench.address))
        transfer(wave, operation, operands, locator(wave, 0, 0))


@bench_test(targets=["gfx900"], jit=True)
def test_a_buffer_offset_does_not_wrap_into_range(bench):
    wave, operands = aimed(bench, "s_buffer_load_dword", 0, ("s0 offset:0x14", 0, 2**32 - 4), Buffer(2000))
    transfer(wave, "s_buffer_load_dword", operands, locator(wave, 0, 0))


@bench_test(memory_bytes=2034)
def test_a_load_that_starts_inside_reads_zeros_to_the_next_16_bytes(bench):
    """Compilers widen scalar loads."""
    for operation, size in LOADS.items():
        last = min(2048 - size, 2032)
        for at in (last - 4, last, last + 4, 2036, 2048, -4):
            wave, operands = aimed(bench, operation, at, ("0", 0, 0))
            code = f"{operation} {registers(DATA, size, 's')}, {operands}"
            if 0 <= at <= last:
                wave.execute(code)
                wave.put_scalar(DATA, int.from_bytes(wave.memory[at : at + size], "little"), size)
            else:
                wave.execute(code, raises=MemoryFault)


@bench_test(targets=TARGETS[2:], memory_bytes=2034)
def test_a_store_outside_the_array_faults(bench):
    for name, at in [("dword", 2032), ("dwordx2", 2028), ("dwordx4", 2020), ("dword", -4)]:
        wave, operands = aimed(bench, "s_store", at, ("0", 0, 0))
        wave.execute(f"s_store_{name} {registers(DATA, SIZES[name], 's')}, {operands}", raises=MemoryFault)


@bench_test([f"s_{kind}{name}" for kind in ("", "buffer_") for name in ATOMICS])
def test_atomics(bench, operation):
    function, size = ATOMICS[operation[operation.index("atomic") :]]
    operands = atomics.packed_operands(function, size, DATA)
    values = atomics.pool(bench.rng, function, size)
    forms = offset_forms(9, operation)
    for n in range(16):
        returns, in_range = n < 12, n != 5 or "buffer" not in operation
        at = bench.rng.choice((0, 2048 - size))
        form = forms[0] if returns else bench.rng.choice(forms)
        wave, address = aimed(bench, operation, at, form, None if in_range else Buffer(form[1]))
        locate = locator(wave, at, size * in_range)
        few = bench.rng.sample(values, 2)
        write(locate, 0, size, bench.rng.choice(few))
        for register in operands:
            wave.put_scalar(register, bench.rng.choice(few), size)
        wave.execute(f"{operation} {registers(DATA, size * len(operands), 's')}, {address} {'glc' * returns}")
        old = atomics.update(locate, 0, function, size, *(wave.get_scalar(each, size) for each in operands))
        if returns:
            wave.put_scalar(DATA, old, size)


@family(WITH_CDNA)
def test_cache_controls_change_nothing(target):
    for code in CACHE_CONTROLS:
        for operation in present(code.split()[:1], target):
            yield Case(code, [Round({"memory": bytes(range(256))}, {})], [operation])


@family(WITH_CDNA)
def test_clocks_advance(target):
    """s_sleep 7 lasts 448 cycles, and the real-time clock is slower than the shader's."""
    for operation, least in [("s_memtime", 448), ("s_memrealtime", 1)]:
        code = f"""
            {operation} s[0:1]
            s_sleep 7
            {operation} s[2:3]
            s_waitcnt lgkmcnt(0)
            s_sub_u32 s2, s2, s0
            s_subb_u32 s3, s3, s1
        """
        expected = {"s[0:1]": anything, "s[2:3]": lambda elapsed, least=least: least <= elapsed < 1000}
        if present([operation], target):
            yield Case(code, [Round({}, expected)], [operation])
