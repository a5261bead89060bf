import gc
import threading
import time
from itertools import islice

import numpy as np
import pytest

import fastgcn
import kernels
from kernels.emulate import run
from tests.semantics.harness import load

LANES = np.arange(64)
# Each work-item adds the group's id to its own five times, and stores what its mirror image got.
MIRROR = """
    s_load_dwordx2 s[4:5], s[0:1], 0
    v_mov_b32 v1, v0
    s_mov_b32 s6, 4
again:
    v_add_u32 v1, s2, v1
    s_sub_u32 s6, s6, 1
    s_cbranch_scc0 again
    v_lshlrev_b32 v2, 2, v0
    ds_write_b32 v2, v1
    s_waitcnt lgkmcnt(0)
    s_barrier
    v_sub_u32 v3, 508, v2
    ds_read_b32 v3, v3
    v_lshl_add_u32 v2, s2, 9, v2
    s_waitcnt lgkmcnt(0)
    global_store_dword v2, v3, s[4:5]
    s_endpgm
"""
SIZES = {"global_size": 4 * 128, "local_size": 128}
MIRRORED = np.arange(128)[::-1] + 5 * np.arange(4)[:, None]
SPIN = "s_cmp_eq_u32 s2, 0\ns_cbranch_scc1 end\nspin: s_branch spin\nend: s_endpgm"


@pytest.fixture(scope="module")
def mirror():
    return load(MIRROR, "gfx900", lds_bytes=512)


@pytest.fixture
def out():
    return np.zeros((4, 128), np.uint32)


@pytest.fixture(autouse=True)
def _no_thread_is_left():
    before = threading.active_count()
    yield
    assert threading.active_count() == before


@pytest.mark.parametrize("options", [{"engine": "interpreter"}, {"engine": "jit"}, {"seed": 3}], ids=str)
def test_a_trace_has_one_wavefronts_instructions_and_changes(mirror, out, options):
    steps = list(fastgcn.trace(mirror, out, group=2, wave=1, **SIZES, **options))
    names = [line.split()[0] for line in MIRROR.strip().splitlines() if ":" not in line.split()[0]]
    assert [step.instruction.opcode.mnemonic for step in steps] == names[:3] + names[3:6] * 5 + names[6:]
    assert [step.number for step in steps] == list(range(len(steps)))
    sums = [step.changes for step in steps[3:18:3]]
    assert [list(changes) for changes in sums] == [["v1"]] * 5
    assert all((changes["v1"] == 64 + LANES + 2 * n).all() for n, changes in enumerate(sums, 1))
    assert [step.changes for step in steps[4:18:3]] == [
        *({"s6": left} for left in (3, 2, 1, 0)),
        {"s6": 0xFFFFFFFF, "scc": 1},
    ]
    assert (steps[-5].changes["v3"] == MIRRORED[2, 64:]).all()
    assert (out == MIRRORED).all()


def test_how_changes_read():
    code = """
        v_mul_u32_u24 v1, 12, v0
        v_sub_u32 v2, 100, v0
        v_cmpx_lt_u32 vcc, 60, v0
        v_cvt_f32_u32 v3, v0
        v_cvt_f64_u32 v[4:5], v0
        v_add_f64 v[4:5], v[4:5], 0.15915494309189532
        v_mov_b32 v6, 7
        v_writelane_b32 v7, 9, 1
        v_accvgpr_write_b32 a1, v6
        s_endpgm"""
    inline = 0.15915494309189532
    steps = list(fastgcn.trace(load(code, "gfx908", agprs=4), global_size=64))
    assert [str(step)[70:] for step in steps] == [
        "v1 = 0x0 + 12*lane",
        "v2 = 0x64 - 1*lane",
        "vcc = 0xe000000000000000, exec = 0xe000000000000000",
        "v3 = 61:61.0 62:62.0 63:63.0",
        "v[4:5] = 61:61.0 62:62.0 63:63.0",
        f"v[4:5] = 61:{61 + inline} 62:{62 + inline} 63:{63 + inline}",
        "v6 = 0x7",
        "v7 = 1:0x9",
        "a1 = 0x7",
        "",
    ]
    assert steps[0].text([2, 63]).endswith("v1 = 2:0x18 63:0x2f4")


def test_a_trace_ends_with_the_faulting_instruction(mirror):
    steps = []
    with pytest.raises(fastgcn.MemoryFault, match=r"workgroup \(1, 0, 0\), wavefront 0"):
        steps.extend(fastgcn.trace(mirror, np.zeros(128, np.uint32), group=1, start="ds_read", **SIZES))
    assert [str(steps[at].instruction).split()[0] for at in (0, -1)] == ["ds_read_b32", "global_store_dword"]
    assert steps[0].number == 23


def test_breakpoints_and_views(mirror, out):
    with fastgcn.Stepper(mirror, out, group=3, **SIZES) as stepper:
        vgprs, lds = stepper.vgprs, stepper.lds.view(np.uint32)
        assert (stepper.executed, stepper.sgprs[2], stepper.exec) == (0, 3, 2**64 - 1)
        assert (out[:3] == MIRRORED[:3]).all()
        assert stepper.break_at("S_SUB_U32") == [0x14]
        for passes in range(1, 6):
            assert stepper.run()
            assert (vgprs[1] == LANES + 3 * passes).all()
        stepper.break_at("s_barrier")
        assert stepper.run()
        assert (lds[:128] == [*(LANES + 15), *[0] * 64]).all()
        assert stepper.step().changes == {}
        assert (lds[:128] == np.arange(128) + 15).all()
        assert not stepper.run()
    assert stepper.result.stats.wave_instructions == 8 * 28
    assert (out == MIRRORED).all()
    assert (lds[:128] == np.arange(128) + 15).all()


def test_what_is_written_to_the_views_takes_effect(mirror, out):
    stepper = fastgcn.Stepper(mirror, out, wave=1, **SIZES)
    stepper.break_at("ds_read_b32")
    stepper.run()
    stepper.lds.view(np.uint32)[63] = 1000
    stepper.vgprs[3, 1] = 4 * 100
    stepper.exec = 0b111
    assert stepper.active.sum() == 3
    stepper.finish()
    assert out[0, 64:68].tolist() == [1000, 100, 61, 0]
    assert (out[1:] == MIRRORED[1:]).all()
    with pytest.raises(fastgcn.ArgumentError, match="has ended"):
        stepper.step()


def test_a_pause_neither_counts_as_time_nor_blocks_other_launches(mirror, out):
    with fastgcn.Stepper(
        load("s_mov_b32 s4, 20000\n1: s_sub_u32 s4, s4, 1\ns_cbranch_scc0 1b\ns_endpgm", "gfx900"),
        global_size=64,
        timeout=1,
    ) as stepper:
        mirror.run(out, **SIZES)
        time.sleep(1.1)
        assert stepper.finish().stats.wave_instructions == 2 * 20001 + 2


def test_launches_that_never_end_can_be_left():
    kernel = load(SPIN, "gfx900")
    assert len(list(islice(fastgcn.trace(kernel, global_size=128, local_size=64, group=1), 600))) == 600
    # The chosen wavefront's steps arrive although another spins.
    assert (
        len(list(islice(fastgcn.trace(kernel, global_size=128, local_size=64, engine="interpreter"), 3))) == 3
    )
    stuck = load("v_readfirstlane_b32 s2, v0\n" + SPIN.replace("end:", "end: s_barrier\n"), "gfx900")
    steps = list(islice(fastgcn.trace(stuck, global_size=128, local_size=128, engine="interpreter"), 4))
    assert str(steps[-1].instruction) == "s_barrier"
    with pytest.raises(fastgcn.Timeout):  # long before the fuel that its earlier launches call for is spent
        list(islice(fastgcn.trace(kernel, global_size=128, local_size=64, group=1, timeout=0.05), 200_000))
    before = set(threading.enumerate())
    stepper = fastgcn.Stepper(kernel, global_size=64)
    (thread,) = set(threading.enumerate()) - before
    del stepper
    gc.collect()
    thread.join(10)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"group": 4}, r"no workgroup \(4, 0, 0\); the launch has 4x1x1"),
        ({"group": (0, -1)}, "no workgroup"),
        ({"group": 3, "wave": 1, "global_size": 400}, "no wavefront 1; .* has 0 to 0"),
        ({"wave": "0"}, "no wavefront"),
        ({"start": 2}, "no instruction of main has offset 0x2"),
        ({"start": "v_fma"}, "no instruction of main has the text"),
        ({"engine": "fast"}, "engine must be"),
    ],
)
def test_bad_choices(mirror, out, keywords, message):
    with pytest.raises(fastgcn.ArgumentError, match=message):
        list(fastgcn.trace(mirror, out, **SIZES | keywords))


@pytest.mark.parametrize("tool", [fastgcn.Stepper, fastgcn.profile])
def test_only_a_kernel_can_be_looked_into(tool, mirror, out):
    with pytest.raises(fastgcn.ArgumentError, match="must be a Kernel"):
        tool(mirror[4, 128], out)


@pytest.mark.parametrize("name", ["black_scholes", "histogram", "miller_rabin", *kernels.EXAMPLES])
def test_a_stepped_workload_is_still_right(name):
    workload = kernels.workload(name)
    kernel = fastgcn.load(workload.code_object("gfx700"))[name]
    launch = workload.launch(workload.test_size)
    expected = workload.expected(launch)

    class Stepped:
        def run(self, *args, **keywords):
            stepper = fastgcn.Stepper(kernel, *args, **keywords)
            while not stepper.finished and stepper.executed < 600:
                stepper.step()
            stepper.finish()

    run(Stepped(), launch, engine="interpreter")
    workload.check(launch, expected)
