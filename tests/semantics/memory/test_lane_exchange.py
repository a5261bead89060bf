"""DS instructions that move data between lanes, and LDS as an operand of the vector ALU."""

import itertools
import re

import numpy as np

from fastgcn import UnsupportedInstruction
from tests.semantics.integers import signed
from tests.semantics.memory.atomics import float_bits
from tests.semantics.memory.bench import bench_test
from tests.semantics.memory.transfers import registers
from tests.semantics.memory.wave import number, packed
from tests.semantics.state import ALL_LANES

SWIZZLES = (0x041F, 0x401F, 0x7C1F, 0x001F, 0x00A0, 0x0078, 0x2D53, 0x801B, 0x80FF, 0x8000, 0xBF4E)
ROTATIONS_AND_FFTS = (0xC020, 0xC420, 0xC021, 0xC7E0, 0xC0B8, 0xE000, 0xE010, 0xE018, 0xE01F)
# By M0's bits 18 to 16: the size and whether it is signed.
DIRECT_TYPES = {0: (1, False), 1: (2, False), 2: (4, False), 3: (4, False), 4: (1, True), 5: (2, True)}


def swizzled(lane, pattern, generation):
    low, middle, high = pattern & 31, pattern >> 5 & 31, pattern >> 10 & 31
    if pattern < 0x8000:
        source = (lane & low | middle) ^ high
    elif pattern < 0xC000 or generation < 9:
        source = lane & 28 | pattern >> 2 * (lane % 4) & 3
    elif pattern < 0xE000:
        source = lane & low | lane + (-middle if pattern & 0x400 else middle) & ~low
    else:
        source = int(f"{lane % 32:05b}"[::-1], 2) >> low.bit_count() | lane & low
    return lane & 32 | source % 32


def exchange(bench, code, exec_mask, sources_of, result):
    """`sources_of(wave)` maps lanes to the lanes whose v1 they get. The others get 0."""
    wave = bench.wave()
    wave.exec, wave.m0 = exec_mask, 0
    wave.execute(code)
    values, sources = {lane: wave.get(1, lane) for lane in wave.active}, sources_of(wave)
    for lane in wave.active:
        wave.put(result, lane, values.get(sources.get(lane), 0))


@bench_test(["ds_swizzle_b32"], lds_bytes=0)
def test_swizzle(bench, operation):
    for pattern in SWIZZLES + ROTATIONS_AND_FFTS:
        sources = {lane: swizzled(lane, pattern, bench.target.generation) for lane in range(64)}
        for result, exec_mask in itertools.product((1, 2), (ALL_LANES, bench.rng.getrandbits(64), 0)):
            code = f"{operation} v{result}, v1 offset:{pattern}"
            exchange(bench, code, exec_mask, lambda wave, sources=sources: sources, result)


def test_the_swizzle_model_gives_the_manuals_examples():
    assert [swizzled(lane, 0xE000, 9) + 1 for lane in range(6)] == [1, 0x11, 9, 0x19, 5, 0x15]
    assert [swizzled(lane, 0xE010, 9) + 1 for lane in range(14, 19)] == [8, 0x10, 0x11, 0x19, 0x15]
    assert [swizzled(lane, 0xC420, 9) + 1 for lane in range(3)] == [0x20, 1, 2]


@bench_test(["ds_permute_b32", "ds_bpermute_b32"], lds_bytes=0)
def test_permute(bench, operation):
    for offset, result in [(20, 1), (0, 0), (0xFFFF, 2)]:

        def sources_of(wave, offset=offset):
            named = {lane: (wave.get(0, lane) + offset) // 4 % 64 for lane in wave.active}
            return named if "bpermute" in operation else {other: lane for lane, other in named.items()}

        for exec_mask in (ALL_LANES, bench.rng.getrandbits(64), 2**63, 0):
            exchange(bench, f"{operation} v{result}, v0, v1 offset:{offset}", exec_mask, sources_of, result)


@bench_test(jit=True)
def test_lds_direct_data_types(bench):
    for (kind, (size, is_signed)), address in itertools.product(DIRECT_TYPES.items(), (0, 0x124, 2044, 2048)):
        for value, exec_mask in [(0x7182F3E4, ALL_LANES), (0x81726354, 0xF0F0_00000002)]:
            wave = bench.wave()
            wave.exec, wave.m0 = exec_mask, kind << 16 | address
            wave.lds[min(address, 2044) : address + 4] = packed(value, 4)
            wave.execute("v_mov_b32 v1, src_lds_direct")
            loaded = number(wave.lds[address : address + size])
            for lane in wave.active:
                wave.put(1, lane, signed(loaded, 8 * size) if is_signed else loaded)


@bench_test()
def test_lds_direct_as_any_first_source(bench):
    results = {
        "v_add_f32 v1, src_lds_direct, v0": 5.0,
        "v_mul_f32_e64 v1, -src_lds_direct, v0": -6.0,
        "v_fma_f32 v1, src_lds_direct, v0, 1.0": 7.0,
        "v_cmp_gt_f32 vcc, src_lds_direct, v0\nv_cndmask_b32_e64 v1, 0, 4.0, vcc": 4.0,
        "v_readfirstlane_b32 s30, src_lds_direct\nv_mov_b32 v1, s30": 3.0,
    }
    for code, result in results.items():
        wave = bench.wave()
        wave.m0 = 2 << 16 | 64
        wave.lds[64:68] = packed(float_bits(3.0, 32), 4)
        wave.put_all(0, [float_bits(2.0, 32)] * 64)
        wave.execute(code)
        wave.put_all(1, [float_bits(result, 32)] * 64)


@bench_test()
def test_lds_direct_sees_the_latest_write(bench):
    wave = bench.wave()
    wave.m0 = 3 << 16 | 64  # a dword too, and as a limit it leaves room for the write
    wave.put_all(0, [64] * 64)
    wave.execute(
        "v_mov_b32 v2, src_lds_direct\nds_write_b32 v0, v1\ns_waitcnt 0\nv_mov_b32 v3, src_lds_direct"
    )
    wave.put_all(2, [number(wave.lds[64:68])] * 64)
    wave.lds[64:68] = packed(wave.get(1, 63), 4)
    wave.put_all(3, [wave.get(1, 63)] * 64)


@bench_test(["ds_read_b64_tr_b4", "ds_read_b96_tr_b6", "ds_read_b64_tr_b8", "ds_read_b64_tr_b16"], ["gfx950"])
def test_transposing_reads(bench, operation):
    """What 16 lanes read, one after another, is a matrix with 16 columns."""
    bits, width = map(int, re.findall(r"\d+", operation))
    code = f"{operation} {registers(2, bits // 8)}, v0 offset:32"
    wave, addresses = bench.wave(), bench.rng.choices(range(0, 2000, 16 if bits == 96 else 8), k=64)
    wave.put_all(0, addresses)
    wave.execute(code)
    read = np.frombuffer(b"".join(wave.lds[at + 32 :][: bits // 8] for at in addresses), np.uint8)
    matrices = np.unpackbits(read, bitorder="little").reshape(4, -1, 16, width)
    columns = np.packbits(matrices.swapaxes(1, 2).reshape(64, bits), axis=1, bitorder="little")
    wave.put_all(2, map(number, map(bytes, columns)), bits // 8)
    for exec_mask, raises in [(0, None), (ALL_LANES - 1, UnsupportedInstruction)]:
        wave = bench.wave()
        wave.exec = exec_mask
        wave.execute(code, raises)
