"""Profiles against counts that follow from the programs, and against plain models of banks and lines."""

from collections import Counter

import numpy as np
import pytest

import fastgcn
import kernels
from kernels.emulate import run
from tests.semantics.harness import load

# In group g the loop runs g + 1 times. EXEC changes twice in the middle of its one block.
LOOP = """
    s_mov_b32 s3, s2
again:
    v_cmp_gt_u32 vcc, 10, v0
    s_and_saveexec_b64 s[4:5], vcc
    v_add_f32 v1, 1.0, v1
    s_mov_b64 exec, s[4:5]
    v_add_f32 v2, 1.0, v2
    s_sub_u32 s3, s3, 1
    s_cbranch_scc0 again
    s_branch done
    v_mov_b32 v3, 1
done:
    s_cbranch_execnz end
    v_mov_b32 v4, 1
end:
    s_endpgm
"""
# v1 is the lane's word of the first array, and s[6:7] points to the second.
GIVEN = """
    s_load_dwordx4 s[4:7], s[0:1], 0
    s_mov_b32 m0, -1
    v_lshlrev_b32 v1, 2, v0
    s_waitcnt lgkmcnt(0)
    s_mov_b64 s[8:9], s[4:5]
    s_mov_b32 s10, -1
    s_mov_b32 s11, 0x27000
    buffer_load_dword v1, v1, s[8:11], 0 offen
    s_waitcnt vmcnt(0)
    s_mov_b64 s[8:9], s[6:7]
    v_cmpx_ne_u32 vcc, -1, v1
"""
OFF = 0xFFFFFFFF
SIZES = {"u8": 1, "b32": 4, "b64": 8, "b128": 16}


def row_of(profile, text):
    return [row for row in profile.rows if row.text.startswith(text)][-1]


def access(code, target="gfx900", **setup):
    """Gives a function from the lanes' addresses to the row of the code's last instruction."""
    kernel = load(f"{GIVEN}{code}\ns_endpgm", target, lds_bytes=32768, **setup)

    def profiled(addresses, **options):
        memory = np.zeros(1 << 16, np.uint8)
        return fastgcn.profile(
            kernel, np.array(addresses, np.uint32), memory, global_size=64, **options
        ).rows[-2]

    return profiled


def scattered(size, reach, rounds=12):
    rng = np.random.default_rng(size)
    for _ in range(rounds):
        addresses = rng.integers(0, rng.choice(reach), 64) * size
        yield np.where(rng.random(64) < rng.choice([0, 0.5, 0.9]), OFF, addresses).tolist()


@pytest.mark.parametrize(("engine", "threads"), [("interpreter", 1), ("interpreter", 3), ("jit", 2)])
def test_runs_and_lanes(engine, threads):
    kernel, groups = load(LOOP, "gfx900"), 300
    for _ in range(2):  # counts start afresh
        profile = fastgcn.profile(
            kernel, global_size=groups * 100, local_size=100, engine=engine, threads=threads
        )
    waves, passes = 2 * groups, 2 * sum(range(1, groups + 1))
    assert [row.executions for row in profile.rows] == [waves, *[passes] * 7, waves, waves, 0, waves]
    assert [row.active_lanes for row in profile.rows] == [None, 50, None, 5, None, 50, *[None] * 6]
    assert profile.total.executions == profile.result.stats.wave_instructions == 4 * waves + 7 * passes


@pytest.mark.parametrize(
    ("stride", "cycles"), [(0, 2), (4, 2), (8, 4), (12, 2), (64, 32), (128, 64), (132, 2)]
)
def test_a_dword_read_takes_2_to_64_cycles_as_the_manual_says(stride, cycles):
    row = access("ds_read_b32 v2, v1")(stride * np.arange(64))
    assert (row.lds_cycles, row.lds_conflicts, row.lines) == (cycles, cycles - 2, 0)


def bank_cycles(addresses, size, phases, banks):
    for phase in phases:
        dwords = {(addresses[n] + byte) // 4 for n in phase if addresses[n] != OFF for byte in range(size)}
        if dwords:
            yield max(Counter(dword % banks for dword in dwords).values())


@pytest.mark.parametrize(("target", "banks"), [("gfx701", 32), ("gfx703", 16), ("gfx900", 32)])
@pytest.mark.parametrize("kind", SIZES)
def test_bank_conflicts(target, banks, kind):
    size = SIZES[kind]
    profiled = access(f"ds_read_{kind} v[4:{4 + (size - 1) // 4}], v1", target)
    phases = np.arange(64).reshape(-1, 4 * banks // max(size, 4))
    for addresses in scattered(size, [8, 64, 2048]):
        row, cycles = profiled(addresses), list(bank_cycles(addresses, size, phases, banks))
        assert (row.lds_cycles, row.lds_conflicts) == (sum(cycles), sum(cycles) - len(cycles))


def test_cdna_reads_16_bytes_in_the_phases_that_amd_documents():
    quads = [(0, 20), (4, 16), (8, 28), (12, 24), (32, 52), (36, 48), (40, 60), (44, 56)]
    phases = [[first + lane for first in pair for lane in range(4)] for pair in quads]
    read, write = access("ds_read_b128 v[4:7], v1", "gfx908"), access("ds_write_b128 v1, v[4:7]", "gfx908")
    for addresses in scattered(16, [16, 64]):
        assert read(addresses).lds_cycles == sum(bank_cycles(addresses, 16, phases, 32))
        assert write(addresses).lds_cycles == sum(bank_cycles(addresses, 16, np.arange(64).reshape(8, 8), 32))


def test_gfx950_reads_from_64_banks():
    """The phases were measured for HipKittens."""
    first = np.r_[0:4, 12:16, 20:28]
    second = np.setdiff1d(np.arange(32), first)
    for size, phases in [(8, np.arange(64).reshape(2, 32)), (16, [first, second, first + 32, second + 32])]:
        read = access(f"ds_read_b{8 * size} v[4:{3 + size // 4}], v1", "gfx950")
        for addresses in scattered(size, [16, 128]):
            assert read(addresses).lds_cycles == sum(bank_cycles(addresses, size, phases, 64))


def test_atomics_on_one_address_take_turns_and_stores_do_not():
    assert access("ds_add_u32 v1, v0")([0] * 64).lds_cycles == 64
    assert access("ds_write_b32 v1, v0")([0] * 64, seed=1).lds_cycles == 2


@pytest.mark.parametrize(
    ("code", "size", "alignment"),
    [
        ("global_load_ubyte v4, v1, s[6:7]", 1, 1),
        ("global_store_dword v1, v0, s[6:7]", 4, 1),
        ("global_atomic_add v1, v0, s[6:7]", 4, 4),
        ("global_load_dwordx3 v[4:6], v1, s[6:7]", 12, 12),
        ("buffer_load_dwordx4 v[4:7], v1, s[8:11], 0 offen", 16, 4),  # four accesses in the IR
    ],
)
def test_cache_lines(code, size, alignment):
    profiled = access(code)
    for addresses in [*scattered(alignment, [4, 100, 4000]), range(0, 64 * size, size)]:
        touched = {address + byte for address in addresses if address != OFF for byte in range(size)}
        row = profiled(addresses)
        assert (row.bytes, row.lines) == (len(touched), len({byte // 64 for byte in touched}))
        assert row.fewest_lines == -(-len(touched) // 64)
    assert row.coalescing == 1


def test_a_repeated_pattern_counts_anew_at_another_alignment():
    code = """
        s_mov_b32 s3, 15
    again:
        global_load_dword v4, v1, s[6:7]
        ds_read_b32 v4, v1
        v_add_u32 v1, 2, v1
        s_sub_u32 s3, s3, 1
        s_cbranch_scc0 again
        s_endpgm"""
    kernel, addresses = load(GIVEN + code, "gfx900", lds_bytes=1024), 4 * np.arange(64, dtype=np.uint32)
    profile = fastgcn.profile(kernel, addresses, np.zeros(512, np.uint8), global_size=64)
    assert row_of(profile, "global_load").lines == 4 + 15 * 5
    # Off a dword's boundary, 32 lanes span 33 dwords.
    assert row_of(profile, "ds_read").lds_cycles == 8 * 2 + 8 * 4


def test_a_flat_access_counts_where_each_lane_goes():
    profiled = access("""
        s_mov_b64 s[12:13], src_shared_base
        v_mov_b32 v2, s13
        v_mov_b32 v3, s7
        v_cmp_lt_u32 vcc, 31, v0
        v_cndmask_b32 v2, v2, v3, vcc
        flat_load_dword v4, v[1:2]""")
    row = profiled(128 * np.arange(64))
    assert (row.lds_cycles, row.lds_conflicts, row.lines, row.fewest_lines) == (32, 31, 32, 2)


def test_scratch_is_interleaved_so_one_offset_coalesces():
    code = "s_mov_b64 s[12:13], src_private_base\nv_mov_b32 v2, s13\nflat_load_dwordx2 v[4:5], v[1:2]"
    row = access(code, scratch_bytes=64, user_sgprs=["argument_pointer"])([8] * 64)
    assert (row.bytes, row.lines, row.coalescing) == (512, 8, 1)


@pytest.mark.parametrize("name", kernels.ALL_NAMES)
def test_a_profiled_workload_is_still_right(name):
    workload = kernels.workload(name)
    kernel = fastgcn.load(workload.code_object("gfx803"))[name]
    launch, profiles = workload.launch(workload.test_size), []
    expected = workload.expected(launch)

    class Profiled:
        def run(self, *args, **keywords):
            profiles.append(fastgcn.profile(kernel, *args, **keywords))

    run(Profiled(), launch, engine="interpreter")
    workload.check(launch, expected)
    assert profiles[0].total.executions == profiles[0].result.stats.wave_instructions


def test_compiled_code_counts_the_traffic_of_a_transpose():
    kernel = fastgcn.load(kernels.workload("transpose").code_object("gfx600"))["transpose"]
    matrix, out = np.arange(256 * 256, dtype=np.uint32).reshape(256, 256), np.zeros((256, 256), np.uint32)
    total = fastgcn.profile(kernel, out, matrix, 256, 256, global_size=(256, 256), engine="jit").total
    assert (out == matrix.T).all()
    assert (total.bytes, total.lines, total.coalescing) == (2 * matrix.nbytes, 2 * matrix.nbytes // 64, 1)
    # Rows of 17 dwords: in each half of a wavefront, one lane's bank wraps onto another's.
    assert total.lds_slowdown == 2


def test_a_plain_launch_afterwards_has_no_probes():
    kernel = load(LOOP, "gfx900")
    before = kernel.python()
    fastgcn.profile(kernel, global_size=64)
    assert kernel.python() == before
    assert "tally" not in before
