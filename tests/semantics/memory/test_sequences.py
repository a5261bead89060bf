"""Accesses whose addresses the kernel computes, and accesses in a row.

Here the translator can see that addresses are uniform or evenly spaced and that EXEC is full, and is
tempted to reorder, merge or hoist.
"""

import itertools

from fastgcn import MemoryFault
from tests.semantics.harness import TARGETS
from tests.semantics.memory.bench import bench_test
from tests.semantics.memory.buffers import Buffer
from tests.semantics.memory.frame import LANE
from tests.semantics.memory.transfers import DS_TRANSFERS, TRANSFERS, Transfer, move, registers
from tests.semantics.memory.wave import number, packed
from tests.semantics.state import ALL_LANES

_NAMES = {how: name for name, how in TRANSFERS.items()}
_DS_NAMES = {how: name for name, how in DS_TRANSFERS.items()}
WAIT = "s_waitcnt 0"


def spaces(generation):
    return ["lds", "buffer"] + {6: ["addr64"], 7: ["flat"], 8: ["flat"], 9: ["global", "based"]}[generation]


def started(bench):
    """The array's address is in s[2:3] and its descriptor in s[4:7]."""
    wave = Buffer().aimed(bench)
    wave.put_scalar(2, bench.address, 8)
    return wave


def access(space, generation, how, register, stride):
    """Code for an access at byte s1 + stride * lane, by way of v20 to v23."""
    add, add_carry = ("v_add_i32", "v_addc_u32") if generation < 8 else ("v_add_u32", "v_addc_u32")
    if generation == 9:
        add, add_carry = "v_add_co_u32", "v_addc_co_u32"
    scale = (
        f"v_lshlrev_b32 v20, {stride.bit_length() - 1}"
        if stride in (1, 2, 4, 8, 16)
        else f"v_mul_i32_i24 v20, {stride}"
    )
    lines = [f"{scale}, {LANE}", f"{add} v20, vcc, s1, v20"]
    if space in ("flat", "global"):
        lines += ["v_mov_b32 v23, s3", f"{add} v22, vcc, s2, v20", f"{add_carry} v23, vcc, 0, v23, vcc"]
    elif space == "addr64":
        lines += ["v_ashrrev_i32 v21, 31, v20"]
    data, name = registers(register, how.size), _NAMES[how]
    pair = {"lds": "v20", "based": "v20"}.get(space, "v[22:23]")
    pair = f"{pair}, {data}" if how.stores else f"{data}, {pair}"
    instruction = {
        "lds": f"{_DS_NAMES[how]} {pair}",
        "buffer": f"buffer_{name} {data}, v20, s[4:7], 0 offen",
        "addr64": f"buffer_{name} {data}, v[20:21], s[4:7], 0 addr64",
        "flat": f"flat_{name} {pair}",
        "global": f"global_{name} {pair}, off",
        "based": f"global_{name} {pair}, s[2:3]",
    }[space]
    return "\n".join([*lines, instruction, WAIT])


def locator(wave, space, start, stride):
    store = wave.lds if space == "lds" else wave.memory

    def locate(lane, at):
        position = start + stride * lane + at
        return None if space == "lds" and not 0 <= position < len(store) else (store, position)

    return locate


def spaced_accesses(bench, sizes, steps):
    generation = bench.target.generation
    for space, stores, size, step in itertools.product(spaces(generation), (False, True), sizes, steps):
        how, stride = Transfer(stores, size), size * step
        lowest, highest = -min(0, 63 * stride), 2048 - size - max(0, 63 * stride)
        for start, exec_mask in itertools.product(
            (lowest, highest, lowest - size, highest + size), (ALL_LANES, 2**63 - 2)
        ):
            wave = started(bench)
            wave.s[1], wave.exec = start % 2**32, exec_mask
            full = "s_mov_b64 exec, -1\n" * (exec_mask == ALL_LANES)
            outside = not all(0 <= start + stride * lane <= 2048 - size for lane in wave.active)
            faults = outside and space != "lds"
            if outside and space == "buffer" and min(start, start + 63 * stride) < 0:
                continue  # A negative offset is a huge one.
            wave.execute(full + access(space, generation, how, 4, stride), MemoryFault if faults else None)
            if not faults:
                move(wave, how, 4, locator(wave, space, start, stride))


@bench_test(jit=True)
def test_evenly_spaced_dwords(bench):
    spaced_accesses(bench, [4], (1, 0, -1))


@bench_test(targets=TARGETS[1:])
def test_evenly_spaced_accesses_of_every_size(bench):
    spaced_accesses(bench, (1, 2, 8, 16), (1, 0, -1, 2))


@bench_test(jit=True)
def test_a_load_sees_other_lanes_stores_and_not_later_ones(bench):
    generation = bench.target.generation
    # Whether it stores, its size and register, then the addresses' start and stride.
    steps = [
        (False, 4, 8, 4, 4),
        (True, 4, 4, 0, 4),
        (False, 4, 9, 4, 4),
        (True, 1, 5, 253, -4),
        (False, 4, 10, 4, 4),
        (True, 4, 6, 16, 0),
        (False, 8, 12, 0, 8),
    ]
    for space, exec_mask in itertools.product(spaces(generation), (ALL_LANES, 0x0FFF_F0F0_1234_567F)):
        wave = started(bench)
        wave.exec = exec_mask
        lines = []
        for stores, size, register, start, stride in steps:
            lines += [
                f"s_mov_b32 s1, {start}",
                access(space, generation, Transfer(stores, size), register, stride),
            ]
        wave.execute("\n".join(lines))
        for stores, size, register, start, stride in steps:
            wave.s[1] = start
            move(wave, Transfer(stores, size), register, locator(wave, space, start, stride))


@bench_test(jit=True)
def test_a_scalar_load_in_a_loop_sees_each_vector_store(bench):
    wave = started(bench)
    wave.memory[:4] = packed(5, 4)
    wave.s[0] = 10
    wave.execute(f"""
    1:  s_dcache_inv
        s_load_dword s8, s[2:3], 0
        {WAIT}
        s_mul_i32 s8, s8, 3
        v_mov_b32 v20, s8
        buffer_store_dword v20, off, s[4:7], 0 glc
        {WAIT}
        s_sub_u32 s0, s0, 1
        s_cmp_lg_u32 s0, 0
        s_cbranch_scc1 1b
    """)
    wave.s[0], wave.s[8] = 0, 5 * 3**10
    wave.memory[:4] = packed(wave.s[8], 4)


@bench_test(targets=TARGETS[1:])
def test_flat_and_ds_instructions_see_one_lds(bench):
    wave = bench.wave()
    wave.put_all(0, [bench.lds_aperture + 4 * (63 - lane) for lane in range(64)], 8)
    wave.execute(f"""
        v_lshlrev_b32 v20, 2, {LANE}
        ds_read_b32 v8, v20
        {WAIT}
        flat_store_dword v[0:1], v4
        {WAIT}
        ds_read_b32 v9, v20
        ds_write_b32 v20, v5
        {WAIT}
        flat_load_dword v10, v[0:1]
    """)
    for lane in range(64):
        wave.put(8, lane, number(wave.lds[4 * lane : 4 * lane + 4]))
        wave.put(9, lane, wave.get(4, 63 - lane))
        wave.put(10, lane, wave.get(5, 63 - lane))
        wave.lds[4 * lane : 4 * lane + 4] = packed(wave.get(5, lane), 4)
