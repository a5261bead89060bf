"""Control flow, functions, macros and thread ids, against what each thread would do by itself."""

import numpy as np
import pytest

import fastgcn
from tests.il.harness import kernel_of, text_of
from tests.il.programs import Generator

THREADS = 100  # the second wavefront is partial
SEEDS = 60
GROUP_SIZES = ["dcl_num_thread_per_group 4, 3, 7", "dcl_max_thread_per_group 128"]


def check_random(seed, engine):
    program, memory = Generator(seed).program(), np.zeros((3, 128, 4), np.uint32)
    result = kernel_of("\n".join(program.lines)).run(g=memory, global_size=THREADS, engine=engine, timeout=60)
    expected = [*map(program.run, range(THREADS)), *[[0] * 12] * (128 - THREADS)]
    assert memory.swapaxes(0, 1).reshape(128, 12).tolist() == expected, f"seed {seed}"
    return result.stats.wave_instructions


def test_random_programs(pytestconfig):
    for seed in range(800 if pytestconfig.getoption("sweep") else SEEDS):
        check_random(seed, "interpreter")


def test_random_programs_compiled(pytestconfig):
    for seed in range(12 if pytestconfig.getoption("sweep") else 1):
        assert check_random(seed, "jit") == check_random(seed, "interpreter")


def stored(text, threads=64):
    out = np.zeros((threads, 4), np.uint32)
    fastgcn.load(text.encode())["main"].run(g=out, global_size=threads, timeout=60)
    return out


def test_recursion_stops_32_calls_deep():
    body = """mov r0.x, vAbsTidFlat
        call 7
        mov g[vAbsTidFlat.x], r0
        endmain
        func 7
            ret_logicalz r0.x
            iadd r0.xy, r0, l0
            call 7
            iadd r0.z, r0.z, 2
        ret
        dcl_literal l0, -1, 1, 0, 0"""
    depths = np.minimum(np.arange(64), 32)
    assert np.array_equal(stored(text_of(body))[:, :3], np.c_[np.arange(64) - depths, depths, 2 * depths])


def test_more_nested_masks_and_uniform_variables_than_scalar_registers():
    lines = [f"mov r{at}, {at}" for at in range(1, 41)]
    for depth in range(40):
        lines += [f"ult r0.y, {depth}, vAbsTidFlat", "if_logicalnz r0.y", f"dp4 r0.z, r{depth + 1}, 0"]
        lines.append(f"sad4 r0.x, r{depth + 1}, 0, r0.x")
    lines += ["endif\niadd r0.w, r0.w, 1"] * 40
    out, depths = (
        stored(text_of("\n".join([*lines, "mov g[vAbsTidFlat.x], r0"]))),
        np.minimum(np.arange(64), 40),
    )
    assert (out[:, 0] == 2 * depths * (depths + 1)).all()
    assert (out[:, 3] == np.minimum(depths + 1, 40)).all()


def test_a_long_chain_of_variables_carries_a_lanes_own_value():
    moves = "\n".join(f"mov r{at + 1}.x, r{at}.x" for at in reversed(range(40)))
    body = f"def i0, 41, 0, 0\nloop i0\n{moves}\nmov r0.x, vAbsTidFlat\nendloop\nmov g[vaTid.x], r40.x"
    assert (stored(text_of(body))[:, 0] == np.arange(64)).all()


MACROS = """mdef(1)_out(2)_in(2)
    dcl_literal l0, 100, 0, 0, 0
    iadd r0, in0, in1
    mov out0, r0
    iadd out1, r0, l0.x
mend
mdef(2)_out(1)_in(1)_outline
    mov out0, 1
    ret_logicalz in0.x
    mcall(1) (r0, out0), (in0, in0)
mend
"""


def test_macros_have_their_own_registers_and_literals():
    body = """dcl_literal l0, 5, 0, 0, 0
        mov r0, 9
        mcall(1)(r0.y, r0.z),(vAbsTidFlat, l0.x)
        mcall(2) (r0.w), (vAbsTidFlat.x)
        mov g[vAbsTidFlat.x], r0"""
    expected = [[9, at + 5, at + 105, 2 * at + 100 if at else 1] for at in range(64)]
    assert stored(MACROS + text_of(body)).tolist() == expected


@pytest.mark.parametrize("declaration", GROUP_SIZES)
def test_ids(declaration):
    names = ["vAbsTid", "vTidInGrp", "vThreadGrpId", "vAbsTidFlat", "vTidInGrpFlat", "vThreadGrpIdFlat"]
    names += ["vaTid0", "vTid", "vTGroupid0"]
    stores = "\n".join(f"mov g[r0.x + {at}], {name}" for at, name in enumerate(names))
    kernel = fastgcn.load(f"il_cs_2_0\n{declaration}\nimul r0, vAbsTidFlat, 9\n{stores}\nend".encode())[
        "main"
    ]
    out = np.zeros((2 * 3 * 2, 7 * 3 * 4, 9, 4), np.uint32)
    kernel[(2, 3, 2), (4, 3, 7)](g=out)
    for flat_group, (gz, gy, gx) in enumerate(np.ndindex(2, 3, 2)):
        for flat, (z, y, x) in enumerate(np.ndindex(7, 3, 4)):
            flats = [[flat_group * 84 + flat] * 4, [flat] * 4, [flat_group] * 4]
            spread = [[4 * gx + x, 3 * gy + y, 7 * gz + z, 0], [x, y, z, 0], [gx, gy, gz, 0]]
            assert out[flat_group, flat].tolist() == [*spread, *flats, *flats]


def test_instructions_are_counted_once_for_each_wavefront():
    body = "ult r0.x, vAbsTidFlat, 70\nif_logicalnz r0.x\nnop\nelse\nnop\nnop\nendif"
    # Compare, if, endif and end, and besides: nop and else; all four; two nops.
    assert kernel_of(body).run(global_size=192).stats.wave_instructions == 3 * 4 + 2 + 4 + 2


def test_an_endless_loop_times_out():
    with pytest.raises(fastgcn.Timeout, match="whileloop"):
        kernel_of("whileloop\nendloop").run(global_size=64, timeout=0.02)
