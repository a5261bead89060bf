"""Branches, calls, fork and join, barriers, and the ways a program ends."""

import itertools

import numpy as np
import pytest

import fastgcn
from tests.semantics.harness import CDNA, ENGINES, TARGETS, WITH_CDNA, Case, Round, covers, family, load
from tests.semantics.state import ALL_LANES, anything
from tests.semantics.targets import present

MASKS = (0, 1, 2**31, 2**32, 2**63, ALL_LANES)
# No debugger is attached, so its conditions never hold.
CONDITIONS = {
    "s_branch": lambda state: True,
    "s_cbranch_scc0": lambda state: not state["scc"],
    "s_cbranch_scc1": lambda state: state["scc"],
    "s_cbranch_vccz": lambda state: not state["vcc"],
    "s_cbranch_vccnz": lambda state: state["vcc"],
    "s_cbranch_execz": lambda state: not state["exec"],
    "s_cbranch_execnz": lambda state: state["exec"],
    **{f"s_cbranch_cdbg{who}": lambda state: False for who in ("sys", "user", "sys_or_user", "sys_and_user")},
}
STATES = [{"scc": scc, "vcc": a, "exec": b} for scc, a, b in itertools.product((0, 1), MASKS, MASKS)]
WITHOUT_EFFECT = [
    *("s_nop 0", "s_nop 7", "s_waitcnt 0", "s_barrier", "s_sleep 0", "s_sleep 2", "s_wakeup", "s_setprio 3"),
    *("s_icache_inv", "s_incperflevel 1", "s_decperflevel 1", "s_ttracedata", "s_sethalt 0", "s_setkill 0"),
    "s_trap 3",  # The debug trap, which LLVM documents as doing nothing without a debugger.
    "s_sendmsg sendmsg(MSG_GS_DONE, GS_OP_NOP)",
]
ENDINGS = ("s_endpgm", "s_endpgm_saved", "s_endpgm_ordered_ps_done")
# Each needs a trap handler, a debugger or the driver to go on.
STOPS = {
    "s_trap": "2",
    "s_sethalt": "1",
    "s_setkill": "1",
    "s_sendmsg": "sendmsg(MSG_INTERRUPT)",
    "s_sendmsghalt": "sendmsg(MSG_INTERRUPT)",
    "s_rfe_b64": "s[0:1]",
    "s_rfe_restore_b64": "s[0:1], s2",
}
DESCRIPTOR = """
    s_load_dwordx2 s[4:5], s[0:1], 0
    s_mov_b32 s6, -1
    s_mov_b32 s7, 0x27fac
    v_lshlrev_b32 v1, 2, v0
    s_waitcnt lgkmcnt(0)
"""
STORE_V0 = "buffer_store_dword v0, v1, s[4:7], 0 offen"


def address_of(label, first):
    """Code that leaves a later label's address in a pair of SGPRs."""
    return f"""
        s_getpc_b64 s[{first}:{first + 1}]
    9:  s_add_u32 s{first}, s{first}, {label} - 9b
        s_addc_u32 s{first + 1}, s{first + 1}, 0
    """


@family(WITH_CDNA)
def test_branches(target):
    for operation, taken in CONDITIONS.items():
        rounds = [Round(state, {"s0": 1 if taken(state) else 2}) for state in STATES]
        yield Case(f"s_mov_b32 s0, 1\n{operation} 1f\ns_mov_b32 s0, 2\n1:", rounds, [operation])
        backward = f"s_branch 2f\n1: s_mov_b32 s0, 1\ns_branch 3f\n2: {operation} 1b\ns_mov_b32 s0, 2\n3:"
        yield Case(backward, rounds)


@family()
def test_branches_see_the_latest_vcc_and_exec(target):
    for name, half in itertools.product(("vcc", "exec"), ("lo", "hi")):
        code = f"s_mov_b32 {name}_{half}, s1\ns_mov_b32 s0, 1\ns_cbranch_{name}z 1f\ns_mov_b32 s0, 2\n1:"
        rounds = [
            Round(
                {name: 0, f"{name}_{half}": 8 - new, "s1": new},
                {f"{name}_{half}": new, "s0": 2 if new else 1},
            )
            for new in (0, 8)
        ]
        yield Case(code, rounds, jit=True)


@family()
def test_a_loop_keeps_its_registers_across_time_slices(target):
    code = "1: s_add_u32 s0, s0, s1\nv_xor_b32 v0, s1, v0\ns_sub_u32 s1, s1, 1\ns_cbranch_scc0 1b"
    rounds = [
        Round({"s0": 0, "s1": n, "v0": 0}, {"s0": n * (n + 1) // 2, "s1": -1, "v0": n, "scc": 1})
        for n in (0, 4, 100_000)  # The exclusive or of 0 to n is n, if 4 divides n.
    ]
    yield Case(code, rounds, jit=True)


@family(WITH_CDNA)
def test_computed_jumps_and_calls(target):
    junk = {"s[2:3]": anything, "scc": anything}
    code = "s_getpc_b64 s[2:3]\ns_mov_b32 s0, 0x12345\ns_getpc_b64 s[4:5]\ns_sub_u32 s0, s4, s2"
    yield Case(code, [Round({}, junk | {"s[4:5]": anything, "s0": 12})], ["s_getpc_b64"])

    # The target depends on an input, and is in the middle of a straight run of code.
    code = address_of("1f", 2) + "s_add_u32 s2, s2, s1\ns_setpc_b64 s[2:3]\n1:" + "s_addk_i32 s0, 1\n" * 4
    rounds = [Round({"s0": 0, "s1": 4 * n}, junk | {"s0": 4 - n}) for n in range(5)]
    yield Case(code, rounds, ["s_setpc_b64"])

    callee = "s_branch 2f\n1: s_mulk_i32 s0, 3\ns_setpc_b64 s[2:3]\n2:"
    rounds = [Round({"s0": 1}, junk | {"s[4:5]": anything, "s0": (1 * 3 + 1) * 3})]
    calls = {
        "s_swappc_b64": [
            address_of("1f", 4) + "s_swappc_b64 s[2:3], s[4:5]",
            address_of("1f", 2) + "s_swappc_b64 s[2:3], s[2:3]",
        ],
        "s_call_b64": ["s_call_b64 s[2:3], 1f"],
    }
    for operation in present(calls, target):
        for call in calls[operation]:
            yield Case(f"{call}\ns_addk_i32 s0, 1\n{call}\n{callee}", rounds, [operation], jit=True)
    for operation in present(["s_call_b64"], target):
        code = "s_branch 2f\n1: s_mulk_i32 s0, 12\ns_setpc_b64 s[2:3]\n2: s_call_b64 s[2:3], 1b"
        yield Case(code, rounds, [operation])


def fork_round(exec_mask, condition, depth):
    """s28 records the order of the paths, one hexadecimal digit each; v0 the path that a lane took."""
    passing, failing = exec_mask & condition, exec_mask & ~condition
    if passing == exec_mask:
        paths = [(1, passing)]
    elif failing == exec_mask:
        paths = [(2, failing)]
    elif failing.bit_count() < passing.bit_count():
        paths = [(2, failing), (1, passing)]
    else:
        paths = [(1, passing), (2, failing)]
    expected = {
        "s28": int("".join(str(number) for number, _ in paths), 16),
        "v0": [1 if passing >> lane & 1 else 2 if failing >> lane & 1 else None for lane in range(64)],
        "exec": paths[-1][1],
        "s30": depth,
        "s[26:27]": anything,
        "scc": anything,
    }
    if len(paths) == 2:
        top = 4 * depth
        expected |= {f"s[{top}:{top + 1}]": paths[1][1], f"s[{top + 2}:{top + 3}]": anything}
    return Round({"exec": exec_mask, "s[24:25]": condition, "s28": 0, "s29": depth}, expected)


@family(WITH_CDNA)
def test_fork_and_join(target):
    forks = {
        "s_cbranch_i_fork": "s_cbranch_i_fork s[24:25], 1f",
        "s_cbranch_g_fork": address_of("1f", 26) + "s_cbranch_g_fork s[24:25], s[26:27]",
    }
    conditions = (0, 1, 2**32 - 1, 2**33 - 1, ALL_LANES - 1, ALL_LANES)
    choices = list(itertools.product((ALL_LANES, 0xFF0000_00000F0F, 0), conditions, (0, 5)))
    for operation, fork in forks.items():
        code = f"""
            s_setreg_b32 hwreg(HW_REG_MODE, 29, 3), s29
            {fork}
            v_mov_b32 v0, 2
            s_mulk_i32 s28, 16
            s_addk_i32 s28, 2
            s_branch 2f
        1:  v_mov_b32 v0, 1
            s_mulk_i32 s28, 16
            s_addk_i32 s28, 1
        2:  s_cbranch_join s29
            s_getreg_b32 s30, hwreg(HW_REG_MODE, 29, 3)
        """
        yield Case(code, [fork_round(*choice) for choice in choices], [operation, "s_cbranch_join"])


@family()
def test_nested_forks(target):
    code = """
        s_cbranch_i_fork s[24:25], 1f
        v_mov_b32 v0, 1
        s_branch 4f
    1:  s_getreg_b32 s30, hwreg(HW_REG_MODE, 29, 3)
        s_cbranch_i_fork s[26:27], 2f
        v_mov_b32 v0, 2
        s_branch 3f
    2:  v_mov_b32 v0, 3
    3:  s_cbranch_join s30
    4:  s_cbranch_join s29
    """
    junk = dict.fromkeys(["s[0:7]", "s30", "exec"], anything)
    rounds = [
        Round(
            {"s[24:25]": outer, "s[26:27]": inner, "s29": 0},
            junk | {"v0": [2 + (inner >> lane & 1) if outer >> lane & 1 else 1 for lane in range(64)]},
        )
        for outer, inner in itertools.product((0xFF00, ALL_LANES - 6), (0x1111, 0xEEEEEEEE_EEEEEEEE))
    ]
    yield Case(code, rounds, jit=True)


@family(WITH_CDNA)
def test_hints_change_nothing(target):
    for code in WITHOUT_EFFECT:
        for operation in present(code.split()[:1], target):
            yield Case(code, [Round({"scc": 1}, {}), Round({"exec": 0}, {})], [operation])


def run(code, target, engine, work_items=64, **setup):
    out = np.zeros(work_items, np.uint32)
    result = load(code, target, **setup)[1, work_items](out, engine=engine, timeout=30)
    return out.tolist(), result


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("target", TARGETS)
def test_long_branches(target, engine):
    """Offsets count dwords, so in bytes they need more than 16 bits. Whatever is skipped is a trap."""
    code = f"""
        .long 0xbf822710
        .fill 10000, 4, 0xbf920002
        s_branch 2f
    1:  {DESCRIPTOR}
        {STORE_V0}
        s_endpgm
        .fill 32700, 4, 0xbf920002
    2:  s_cbranch_execnz 1b
        s_trap 2
    """
    out, result = run(code, target, engine)
    assert out == list(range(64))
    assert result.stats.wave_instructions == 10


def runs_of(operations):
    for target in WITH_CDNA:
        engines = ENGINES[:1] if target in CDNA else ENGINES
        yield from itertools.product([target], present(operations, target), engines)


@covers(*ENDINGS, targets=WITH_CDNA)
@pytest.mark.parametrize(("target", "ending", "engine"), list(runs_of(ENDINGS)))
def test_endings(target, ending, engine):
    out, _ = run(f"{DESCRIPTOR}\n{STORE_V0}\n{ending}\nv_mov_b32 v0, 0\n{STORE_V0}\ns_endpgm", target, engine)
    assert out == list(range(64))


@covers(*STOPS, targets=WITH_CDNA)
@pytest.mark.parametrize(("target", "stop", "engine"), list(runs_of(STOPS)))
def test_traps_and_halts_are_errors_once_reached(target, stop, engine):
    code = f"s_cmp_eq_u32 s2, 0\ns_cbranch_scc1 1f\n{stop} {STOPS[stop]}\n1: s_endpgm"
    kernel = load(code, target)
    assert kernel[1, 64](engine=engine).stats.wave_instructions == 3
    with pytest.raises(fastgcn.Error, match=stop):
        kernel[2, 64](engine=engine, timeout=30)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    "code",
    [
        "s_nop 0",
        "s_branch 100\ns_endpgm",
        "s_branch -100\ns_endpgm",
        "s_mov_b64 s[0:1], 0\ns_setpc_b64 s[0:1]\ns_endpgm",
        "s_getpc_b64 s[0:1]\ns_add_u32 s0, s0, 16\ns_setpc_b64 s[0:1]\ns_endpgm\ns_endpgm",
        "s_getpc_b64 s[0:1]\ns_add_u32 s0, s0, 12\ns_add_u32 s1, s1, 1\ns_setpc_b64 s[0:1]\ns_endpgm",
    ],
)
def test_leaving_the_code_is_an_error(code, engine):
    with pytest.raises((fastgcn.MemoryFault, fastgcn.UnsupportedInstruction)):
        load(code, "gfx900")[1, 64](engine=engine, timeout=5)


@pytest.mark.parametrize("engine", ENGINES)
def test_a_jump_ignores_the_two_lowest_bits(engine):
    """RDNA3's manual says that they are forced to zero; the older ones are silent."""
    code = "s_getpc_b64 s[0:1]\ns_add_u32 s0, s0, 15\ns_setpc_b64 s[0:1]\ns_trap 2\ns_endpgm\ns_trap 2"
    assert load(code, "gfx900")[1, 64](engine=engine).stats.wave_instructions == 4


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("target", TARGETS)
def test_a_barrier_waits_for_the_wavefronts_that_have_not_ended(target, engine):
    code = f"""
        {DESCRIPTOR}
        s_mov_b32 m0, -1
        v_cmp_gt_u32 vcc, 128, v0
        s_cbranch_vccz 1f
        ds_write_b32 v1, v0
        s_waitcnt lgkmcnt(0)
        s_barrier
        v_xor_b32 v2, 256, v1
        ds_read_b32 v0, v2
        s_waitcnt lgkmcnt(0)
        {STORE_V0}
    1:  s_endpgm
    """
    out, _ = run(code, target, engine, work_items=192, lds_bytes=512)
    assert out == [*range(64, 128), *range(64), *[0] * 64]
