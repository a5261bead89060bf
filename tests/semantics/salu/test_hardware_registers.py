"""s_getreg, s_setreg and the modes that scalar instructions switch: VSKIP and register indexing."""

import itertools

from tests.semantics.frame import MEMORY_ADDRESS, MEMORY_DESCRIPTOR
from tests.semantics.harness import CDNA, TARGETS, WITH_CDNA, Case, Round, family
from tests.semantics.integers import mask
from tests.semantics.state import anything

MODE = 0x3F0
# The first bit and the width.
MODE_FIELDS = [(0, 4), (4, 4), (4, 2), (2, 5), (9, 1), (0, 10), (12, 7), (29, 3)]
WITH_INDEXING = TARGETS[2:]


def inserted(old, value, first, width):
    return old & ~(mask(width) << first) | (value & mask(width)) << first


@family(WITH_CDNA)
def test_reading_mode(target):
    mode = 0x5A2C6
    for first, width in [*MODE_FIELDS, (0, 32), (1, 31), (8, 32)]:
        code = f"s_getreg_b32 s0, hwreg(HW_REG_MODE, {first}, {width})"
        yield Case(code, [Round({}, {"s0": mode >> first & mask(width)})], ["s_getreg_b32"], {"mode": mode})


@family(WITH_CDNA)
def test_writing_mode(target):
    read = "s_nop 1\ns_getreg_b32 s0, hwreg(HW_REG_MODE)"
    for first, width in MODE_FIELDS:
        field = f"hwreg(HW_REG_MODE, {first}, {width})"
        results = {value: {"s0": inserted(MODE, value, first, width)} for value in (0xFFFFFE96, 0, 0x169)}
        rounds = [Round({"s1": value}, expected) for value, expected in results.items()]
        yield Case(f"s_setreg_b32 {field}, s1\n{read}", rounds, ["s_setreg_b32"], {"mode": MODE})
        for value, expected in results.items():
            code = f"s_setreg_imm32_b32 {field}, {value}\n{read}"
            yield Case(code, [Round({}, expected)], ["s_setreg_imm32_b32"], {"mode": MODE})
    code = "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 8), 0xc0\ns_getreg_b32 s1, hwreg(HW_REG_MODE, 4, 4)"
    yield Case(code, [Round({}, {"s1": 0xC})], setup={"mode": MODE}, jit=True)


@family()
def test_a_new_mode_applies_to_what_follows(target):
    """1 + 2^-30 rounds to the float after 1 only when rounding up."""
    add = "v_add_f32 v{}, 1.0, v0"
    inputs = {"v0": 0x30800000}
    code = f"{add.format(1)}\ns_setreg_b32 hwreg(HW_REG_MODE, 0, 2), s0\n{add.format(2)}"
    rounds = [Round(inputs | {"s0": n}, {"v1": 0x3F800000, "v2": 0x3F800000 + (n == 1)}) for n in range(4)]
    yield Case(code, rounds, jit=True)


@family()
def test_status(target):
    code = "\n".join(
        f"s_getreg_b32 s{n}, hwreg(HW_REG_STATUS, {bit}, 1)" for n, bit in enumerate((0, 9, 10, 16))
    )
    rounds = [
        Round({"scc": scc, "exec": a, "vcc": b}, {"s0": scc, "s1": int(not a), "s2": int(not b), "s3": 1})
        for scc, a, b in itertools.product((0, 1), (0, 2**40), (0, 2**40))
    ]
    yield Case(code, rounds, jit=True)
    for level in range(4):
        yield Case(
            f"s_setprio {level}\ns_getreg_b32 s0, hwreg(HW_REG_STATUS, 3, 2)", [Round({}, {"s0": level})]
        )
    read_only = (
        "s_setreg_imm32_b32 hwreg(HW_REG_STATUS, 0, 1), 1\ns_getreg_b32 s0, hwreg(HW_REG_STATUS, 0, 1)"
    )
    yield Case(read_only, [Round({}, {"s0": 0})])


@family()
def test_trap_status(target):
    code = """
        s_getreg_b32 s0, hwreg(HW_REG_TRAPSTS, 0, 9)
        s_setreg_b32 hwreg(HW_REG_TRAPSTS, 0, 9), s2
        s_setreg_imm32_b32 hwreg(HW_REG_TRAPSTS, 8, 1), 0
        s_getreg_b32 s1, hwreg(HW_REG_TRAPSTS, 0, 9)
    """
    yield Case(code, [Round({"s2": 0x1A5}, {"s0": 0, "s1": 0xA5})] * 2, jit=True)


@family()
def test_lds_allocation(target):
    """It counts 64 dwords. gfx6 allocates one of those at a time, and later generations two."""
    code = "s_getreg_b32 s0, hwreg(HW_REG_LDS_ALLOC, 12, 9)"
    yield Case(code, [Round({}, {"s0": 5 if target.generation == 6 else 6})], setup={"lds_bytes": 1028})


@family(WITH_CDNA)
def test_vskip_skips_vector_instructions_only(target):
    code = f"""
        s_setvskip s0, s1
        s_nop 1
        s_getreg_b32 s2, hwreg(HW_REG_MODE, 28, 1)
        v_mov_b32 v0, 7
        v_readfirstlane_b32 s3, v1
        v_cmp_eq_u32 vcc, v1, v1
        ds_swizzle_b32 v2, v1
        buffer_store_dword v1, off, {MEMORY_DESCRIPTOR}, 0
        s_load_dword s4, {MEMORY_ADDRESS}, s5
        s_setvskip 0, 0
    """
    executed = {"v0": 7, "s3": 9, "vcc": -1, "v2": 9, "memory": b"\x09\0\0\0"}
    rounds = []
    for bits, index in itertools.product((0, 1, 2**31, 2**32 - 2), (0, 31, 32, 63)):
        skips = bits >> index % 32 & 1
        inputs = {"s0": bits, "s1": index, "s5": 4, "v1": 9, "memory": b"\0\0\0\0\x05\0\0\0"}
        rounds.append(Round(inputs, {"s2": skips, "s4": 5} | ({} if skips else executed)))
    yield Case(code, rounds, ["s_setvskip"])
    code = "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 28, 1), 1\ns_nop 1\nv_mov_b32 v0, 7\ns_setvskip 0, 0"
    yield Case(code, [Round({}, {})])


@family(WITH_CDNA)
def test_relative_scalar_moves(target):
    known = {f"s{n}": 100 + n for n in range(32)}

    def pair(n):
        return (101 + n) << 32 | 100 + n

    # Out of range, a source is s0 and a destination is not written.
    far = (200, 2**16, 2**32 - 1000)
    moves = {
        "s_movrels_b32 s1, s7": {m: {"s1": 107 + m} for m in (0, 1, 10, 24)} | {m: {"s1": 100} for m in far},
        "s_movrels_b64 s[2:3], s[6:7]": {m: {"s[2:3]": pair(6 + m)} for m in (0, 2, 24)},
        "s_movreld_b32 s5, s7": {m: {f"s{5 + m}": 107} for m in (0, 1, 10, 26)} | {m: {} for m in far},
        "s_movreld_b64 s[4:5], s[6:7]": {m: {f"s[{4 + m}:{5 + m}]": pair(6)} for m in (0, 2, 26)},
    }
    for code, results in moves.items():
        rounds = [Round(known | {"m0": m0}, expected) for m0, expected in results.items()]
        yield Case(code, rounds, code.split()[:1])
    # The indexed register is also written and read by name, just before and after.
    code = "s_mov_b32 s9, 1\ns_movrels_b32 s1, s7\ns_movreld_b32 s7, 2\ns_mov_b32 s2, s9"
    yield Case(code, [Round({"m0": 2}, {"s1": 1, "s9": 2, "s2": 2})], jit=True)
    yield Case(f"s_mov_b32 m0, 2\n{code}", [Round({}, {"m0": 2, "s1": 1, "s9": 2, "s2": 2})], jit=True)


@family((*CDNA, *WITH_INDEXING))
def test_switching_vector_indexing(target):
    enabled = "s_getreg_b32 s{}, hwreg(HW_REG_MODE, 27, 1)"
    code = f"s_set_gpr_idx_on s0, 9\n{enabled.format(1)}\ns_set_gpr_idx_off\n{enabled.format(2)}"
    olds = (0, 0xFFFFFFFF, 0x12345678)
    rounds = [
        Round({"m0": m0, "s0": 0x7A5}, {"m0": m0 & 0xFFFF0F00 | 0x90A5, "s1": 1, "s2": 0}) for m0 in olds
    ]
    yield Case(code, rounds, ["s_set_gpr_idx_on", "s_set_gpr_idx_off"])
    rounds = [Round({"m0": m0, "s0": 0x7A5}, {"m0": inserted(m0, 0xA5, 0, 8)}) for m0 in olds]
    yield Case("s_set_gpr_idx_idx s0", rounds, ["s_set_gpr_idx_idx"])
    rounds = [Round({"m0": m0}, {"m0": inserted(m0, 6, 12, 4)}) for m0 in olds]
    yield Case("s_set_gpr_idx_mode 6", rounds, ["s_set_gpr_idx_mode"])


def indexed_round(enabled, index):
    """For v_mad_u32_u24 v3, v0, v1, v2."""
    values = {f"v{n}": (n + 2) ** 3 for n in range(12)}
    a, b, c, destination = (f"v{n + (index if enabled >> n & 1 else 0)}" for n in range(4))
    expected = {destination: values[a] * values[b] + values[c], "m0": enabled << 12 | index}
    return Round(values | {"s0": index, "s1": expected["m0"], "m0": 0}, expected)


@family(WITH_INDEXING)
def test_vector_indexing(target):
    body = "v_mad_u32_u24 v3, v0, v1, v2\ns_set_gpr_idx_off"
    indices = (0, 1, 8)
    for enabled in range(16):
        rounds = [indexed_round(enabled, index) for index in indices]
        yield Case(f"s_set_gpr_idx_on s0, {enabled}\n{body}", rounds, jit=enabled == 15)
        late = f"s_set_gpr_idx_on 5, {15 - enabled}\ns_set_gpr_idx_mode {enabled}\ns_set_gpr_idx_idx s0"
        yield Case(f"{late}\n{body}", rounds, jit=enabled == 9)
    rounds = [indexed_round(enabled, 4) for enabled in range(16)]
    yield Case(f"s_set_gpr_idx_on 0, 0\ns_mov_b32 m0, s1\n{body}", rounds, jit=True)
    yield Case(f"s_mov_b32 m0, s1\ns_setreg_imm32_b32 hwreg(HW_REG_MODE, 27, 1), 1\n{body}", rounds)


@family(WITH_INDEXING)
def test_what_vector_indexing_applies_to(target):
    one, two, three, seven = 0x3F800000, 0x40000000, 0x40400000, 0x40E00000
    inputs = {"s0": 4, "s1": 77, "v4": two, "v5": three, "v6": one, "memory": b"\x05\0\0\0"}
    results = {
        "v_mov_b32 v2, s1": {"v6": 77},
        "v_readfirstlane_b32 s2, v1": {"s2": three},
        "v_mac_f32 v2, v0, v1": {"v6": seven},
        "v_lshlrev_b64 v[2:3], 0, v[0:1]": {"v6": two, "v7": three},
        "v_cmp_eq_u32 vcc, 2.0, v0": {"vcc": -1},
        f"buffer_load_dword v2, off, {MEMORY_DESCRIPTOR}, 0": {"v2": 5},
        "s_branch 1f\n1: v_mov_b32 v2, v0": {"v6": two},
        "s_barrier\nv_mov_b32 v2, v0": {"v6": two},
    }
    for body, expected in results.items():
        code = f"s_set_gpr_idx_on s0, 15\n{body}\ns_set_gpr_idx_off"
        yield Case(code, [Round(inputs, expected | {"m0": anything})], jit=True)
