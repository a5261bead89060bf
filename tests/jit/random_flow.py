"""Random control flow over a few scalar registers: loops that overlap, have two ways in, or stop on the way.

`python -m tests.jit.random_flow SEED` prints one.
"""

import sys
from random import Random

from tests.jit.comparing import INPUTS, OUTPUTS

_REGISTERS = range(12, 22)
_MASKS = ("vcc", "exec", "s[12:13]", "s[14:15]", "s[16:17]", "s[18:19]")


def _statement(random):
    a, b, c = (f"s{random.choice(_REGISTERS)}" for _ in range(3))
    x, y, z = random.choices(_MASKS, k=3)
    v, w = (f"v{random.randrange(2, 6)}" for _ in range(2))
    return random.choice(
        [
            f"s_add_u32 {a}, {b}, {c}\ns_addc_u32 {b}, {b}, s9",
            f"s_mul_i32 {a}, {a}, 0x9e3779b1",
            f"s_mov_b32 {a}, {b}",
            f"s_mov_b32 s22, {a}\ns_mov_b32 {a}, {b}\ns_mov_b32 {b}, s22",
            f"s_mov_b64 {x}, {random.choice([y, -1, 0])}",
            f"s_{random.choice(['xor', 'or', 'andn2', 'cselect'])}_b64 {x}, {y}, {z}",
            f"s_xor_b32 {random.choice(['exec_lo', 'vcc_hi', 'm0'])}, {a}, m0",
            f"v_cmp_lt_u32 vcc, {v}, {w}\ns_and_saveexec_b64 s[18:19], vcc",
            f"v_add_u32 {v}, {a}, {w}",
            f"v_readlane_b32 {a}, {v}, 3",
            # Where the minimum bites, the addresses stop being evenly spaced and a guard fails.
            f"s_and_b32 s22, {a}, 0xe00\nv_min_u32 v6, s22, v1\nglobal_load_dword v6, v6, s[6:7]\n"
            f"s_waitcnt vmcnt(0)\nv_xor_b32 {v}, {v}, v6",
        ]
    )


def _way_on(random, target):
    """s8 counts down the jumps that are left."""
    test = f"s_bitcmp1_b32 s{random.choice(_REGISTERS)}, {random.randrange(4)}"
    jump = random.choice(
        [
            f"{test}\ns_cbranch_scc1 {target}",
            f"{test}\ns_cbranch_scc0 {target}",
            f"s_cbranch_{random.choice(['execz', 'execnz', 'vccz'])} {target}",
            f"{test}\ns_cbranch_scc1 1f\ns_getpc_b64 s[24:25]\n2: s_add_u32 s24, s24, {target} - 2b\n"
            f"s_addc_u32 s25, s25, ({target} - 2b) >> 32\ns_setpc_b64 s[24:25]\n1:",
        ][: 3 + (random.random() < 0.3)]
    )
    stop = random.choice(
        ["s_barrier", "s_sleep 1", f"s_setreg_imm32_b32 hwreg(1, 0, 1), {random.randrange(2)}"]
    )
    return f"{stop * (random.random() < 0.2)}\ns_sub_u32 s8, s8, 1\ns_cbranch_scc1 end\n{jump}"


def flow(seed):
    """A body for `kernel_of`. Its first word limits the jumps, and the others start the registers off."""
    random = Random(seed)
    lines = [INPUTS, "s_mov_b64 vcc, s[10:11]", "s_mov_b32 m0, s9"]
    lines += [f"s_mul_i32 s{number}, s{9 + number % 3}, {number | 1}" for number in _REGISTERS]
    blocks = random.randint(2, 9)
    for number in range(blocks):
        lines += [f"block{number}:", *(_statement(random) for _ in range(random.randint(1, 4)))]
        lines.append(_way_on(random, f"block{random.randrange(blocks)}"))
    lines += ["s_branch block0", "end:"]
    # Some stay unread, and so need no writing back.
    read = random.sample([*(f"s{number}" for number in _REGISTERS), "exec_lo", "exec_hi", "vcc_hi", "m0"], 8)
    lines += [f"v_writelane_b32 v2, {register}, {lane}" for lane, register in enumerate(read)]
    return "\n".join([*lines, "s_mov_b64 exec, -1", OUTPUTS])


if __name__ == "__main__":
    print(flow(int(sys.argv[1])))
