"""The table of allocations: many of them, at host addresses, and changing while kernels run."""

import gc
import mmap
import random
import struct
import sys
import tracemalloc

import numpy as np
import pytest

import fastgcn
import kernels
from fastgcn import ArgumentError, Device, MemoryFault
from fastgcn.device.options import Options
from fastgcn.device.queue import Queue
from fastgcn.machine.memory import RESERVED
from fastgcn.memory import table
from fastgcn.memory.arrays import host_address
from kernels.emulate import run
from tests.api.samples import PATIENCE, assembled, check_saxpy, on_both_engines, raw_dispatch, saxpy, until
from tests.loaders.samples import needs_assembler

pytestmark = needs_assembler
DESCRIBE = "s_mov_b64 s[8:9], s[0:1]\ns_mov_b32 s10, -1\ns_mov_b32 s11, 0x27fac\n"
POINT = "v_mov_b32 v2, s0\nv_mov_b32 v3, s1\n"
# Each reads the dword at s[0:1] into v1.
LOADS = {
    "global": "global_load_dword v1, v0, s[0:1]",
    "flat": POINT + "flat_load_dword v1, v[2:3]",
    "buffer": DESCRIBE + "buffer_load_dword v1, off, s[8:11], 0",
    "scalar": "s_load_dword s8, s[0:1], 0\ns_waitcnt 0\nv_mov_b32 v1, s8",
    "scalar buffer": DESCRIBE + "s_buffer_load_dword s12, s[8:11], 0\ns_waitcnt 0\nv_mov_b32 v1, s12",
}
STORES = {
    "global": "global_store_dword v0, v1, s[0:1]",
    "flat": POINT + "flat_store_dword v[2:3], v1",
    "buffer": DESCRIBE + "buffer_store_dword v1, off, s[8:11], 0",
    "atomic": "global_atomic_swap v0, v1, s[0:1]",
}
WAYS = pytest.mark.parametrize(
    "options", [{"engine": "interpreter"}, {"engine": "jit"}, {"check": "race,bounds"}], ids=str
)


@pytest.fixture
def device():
    return Device("vega10")


@pytest.fixture
def neighbours(device):
    """Of eight dwords, the second, the third and the read-only fifth are each an allocation."""
    words = np.arange(100, 108, dtype=np.uint32)
    for index, writable in ((1, True), (2, True), (4, False)):
        device.memory.map_at_host(host_address(words) + 4 * index, 4, writable, words)
    return words, [np.uint64(host_address(words) + 4 * index) for index in range(8)]


@WAYS
@pytest.mark.parametrize("load", LOADS)
def test_loads_from_host_addresses(load, options, device, neighbours):
    kernel = assembled(f"{LOADS[load]}\ns_waitcnt 0\nglobal_store_dword v0, v1, s[2:3]")
    (_, addresses), out = neighbours, np.zeros(1, np.uint32)
    for index in (1, 2, 4, 1):
        kernel[1, 1](addresses[index], out, device=device, **options)
        assert out[0] == 100 + index
    for index in (0, 3, 5):
        with pytest.raises(MemoryFault, match=f"{addresses[index]:#x} is outside every buffer"):
            kernel[1, 1](addresses[index], out, device=device, **options)


@WAYS
@pytest.mark.parametrize("store", STORES)
def test_stores_to_host_addresses(store, options, device, neighbours):
    kernel, (words, addresses) = assembled(f"v_mov_b32 v1, s2\n{STORES[store]}"), neighbours
    for index in (1, 2):
        kernel[1, 1](addresses[index], index, device=device, **options)
    for index, problem in ((0, "outside"), (3, "outside"), (4, "read-only")):
        with pytest.raises(MemoryFault, match=problem):
            kernel[1, 1](addresses[index], 0, device=device, **options)
    assert words.tolist() == [100, 1, 2, 103, 104, 105, 106, 107]


@on_both_engines
@pytest.mark.parametrize(
    "access", ["global_load_dwordx2 v[2:3], v0, s[0:1]", "global_load_dword v2, v0, s[0:1] offset:1"]
)
def test_an_access_may_not_run_on_into_the_next_allocation(access, engine, device, neighbours):
    with pytest.raises(MemoryFault):
        assembled(access)[1, 1](neighbours[1][1], device=device, engine=engine)


def test_races_are_found_in_the_allocation_where_they_are(device, neighbours):
    """Group n stores n at s[0:1] + n s2."""
    kernel = assembled("v_mov_b32 v1, s4\nv_mul_u32_u24 v0, s2, v1\nglobal_store_dword v0, v1, s[0:1]")
    for stride, kinds in ((4, []), (0, ["race"])):
        result = kernel[2, 1](neighbours[1][1], stride, device=device, check="race")
        assert [finding.kind for finding in result.findings] == kinds


@pytest.mark.parametrize("target", ["gfx600", "gfx900"])
@pytest.mark.parametrize("name", ["saxpy", "spmv", "stencil"])
def test_workloads_at_host_addresses(name, target):
    workload, device = kernels.workload(name), Device(target)
    launch = workload.launch(workload.test_size)
    expected = workload.expected(launch)
    for array in launch.arguments.values():
        if isinstance(array, np.ndarray):
            if target == "gfx600" and host_address(array) >= RESERVED.stop:
                return  # addr64 takes such a base for a negative offset
            device.memory.map_at_host(host_address(array), array.nbytes)
            assert device.address_of(array) == host_address(array)
    run(fastgcn.load(workload.code_object(target))[name], launch, device=device, engine="jit")
    workload.check(launch, expected)


@WAYS
def test_over_4_gib_at_a_host_address(options, device):
    data = np.frombuffer(mmap.mmap(-1, 2**32 + 100), np.uint8)
    start, kernel = host_address(data), assembled("v_mov_b32 v1, 7\nglobal_store_byte v0, v1, s[0:1]")
    device.memory.map_at_host(start, data.size)
    for offset in (0, 2**31, data.size - 1):
        kernel[1, 1](np.uint64(start + offset), device=device, **options)
        assert data[offset] == 7
    with pytest.raises(MemoryFault):
        kernel[1, 1](np.uint64(start + data.size), device=device, **options)


def test_what_cannot_be_mapped_is_refused(device, neighbours):
    first = int(neighbours[1][1])
    for address, size in (
        (first - 3, 4),
        (first + 7, 1),
        (first - 4, 64),
        (0, 4),
        (first + 8, 0),
        (RESERVED.start, 4),
    ):
        with pytest.raises(ArgumentError):
            device.memory.map_at_host(address, size)
    with pytest.raises(ArgumentError):
        device.memory.unmap(first + 1)


def test_the_runtimes_addresses_are_none_of_the_hosts():
    if sys.platform == "linux":
        with open("/proc/self/maps") as lines:
            ranges = [[int(end, 16) for end in line.split()[0].split("-")] for line in lines]
        assert not [start for start, end in ranges if start < RESERVED.stop and end > RESERVED.start]
    assert host_address(np.zeros(1)) not in RESERVED


@on_both_engines
def test_the_table_follows_random_changes(engine, device, monkeypatch):
    """Each lane reads through a pointer of its own."""
    monkeypatch.setattr(table, "_LEAF_ROWS", 4)
    kernel = assembled(
        "v_lshlrev_b32 v0, 3, v0\nglobal_load_dwordx2 v[2:3], v0, s[0:1]\ns_waitcnt 0\n"
        "global_load_dword v1, v[2:3], off\ns_waitcnt 0\nglobal_store_dword v0, v1, s[2:3]"
    )
    words, chance, mapped = np.arange(200, dtype=np.uint32), random.Random(1), set()

    def read(indices):
        out = np.zeros(len(indices), np.uint64)
        kernel[1, len(indices)](
            np.uint64(indices) * 4 + host_address(words), out, device=device, engine=engine
        )
        return out.tolist()

    for _ in range(20):
        for index in chance.sample(range(200), 40):
            address = host_address(words) + 4 * index
            device.memory.unmap(address) if index in mapped else device.memory.map_at_host(address, 4)
            mapped ^= {index}
        assert read(sorted(mapped)) == sorted(mapped)
        with pytest.raises(MemoryFault):
            read([chance.choice(sorted(set(range(200)) - mapped))])


def python_calls(action):
    calls, previous = [], sys.getprofile()
    sys.setprofile(lambda *_: calls.append(1))
    try:
        action()
    finally:
        sys.setprofile(previous)
    return len(calls)


@pytest.mark.parametrize("check", [(), "race"])
def test_launching_mapping_and_freeing_take_no_more_steps_among_many_arrays(check, device):
    """`benchmarks/test_latency.py` has the times, among 100,000."""
    kernel, rows, x = saxpy(), np.zeros((7000, 64), np.float32), np.ones(64, np.float32)

    def launch(row):
        for _ in range(2):
            kernel[1, 64](rows[row], x.copy(), 1.0, 64, device=device, engine="interpreter", check=check)

    launch(0)
    early = python_calls(lambda: launch(1))
    addresses = sorted(device.address_of(row) for row in rows[:-1])
    assert python_calls(lambda: launch(-1)) < 1.2 * early
    assert (rows[[1, -1]] == 2).all()
    assert min(np.diff(addresses)) > 1 << 28


# It waits for a pointer at s[0:1], and then copies the dword that it points to, to s[2:3].
FOLLOW = """
1: global_load_dwordx2 v[2:3], v0, s[0:1] glc
s_waitcnt 0
v_cmp_eq_u32 vcc, 0, v3
s_cbranch_vccnz 1b
global_load_dword v1, v[2:3], off
s_waitcnt 0
global_store_dword v0, v1, s[2:3]
"""


def running(code, device, engine, *addresses):
    dispatch = raw_dispatch(assembled(code), struct.pack("<QQ", *addresses), device)
    completion = Queue().submit(dispatch, Options(engine=engine, timeout=PATIENCE))
    until(lambda: completion.launch.fuel_used > 1000)
    return completion


@on_both_engines
def test_a_running_kernel_sees_what_is_mapped_after_it_began(engine, device):
    pointer, out = np.zeros(1, np.uint64), np.zeros(1, np.uint32)
    completion = running(FOLLOW, device, engine, device.address_of(pointer), device.address_of(out))
    late = [np.full(1, number, np.uint32) for number in range(50)]
    pointer[0] = [device.address_of(array) for array in late][-1]
    completion.wait()
    assert out[0] == 49


@on_both_engines
def test_a_running_kernel_loses_what_is_unmapped(engine, device):
    pointer = np.zeros(1, np.uint64)
    device.memory.map_at_host(host_address(pointer), 8)
    completion = running(FOLLOW, device, engine, host_address(pointer), 0)
    device.memory.unmap(host_address(pointer))
    with pytest.raises(MemoryFault, match="a load of 8 bytes"):
        completion.wait()


@on_both_engines
@pytest.mark.parametrize(
    "make", [lambda: np.empty(1 << 24, np.uint32), lambda: np.frombuffer(mmap.mmap(-1, 4096), np.uint32)]
)
def test_a_running_kernel_loses_an_array_that_is_freed(make, engine, device):
    """Either is given back to the system when it is freed."""
    pointer, out, doomed = np.zeros(1, np.uint64), np.zeros(1, np.uint32), make()
    doomed[0], address = 77, device.address_of(doomed)
    completion = running(FOLLOW, device, engine, device.address_of(pointer), device.address_of(out))
    del doomed
    gc.collect()
    pointer[0] = address
    with pytest.raises(MemoryFault, match=f"{address:#x} is outside every buffer"):
        completion.wait()
    assert out[0] == 0
    with pytest.raises(MemoryFault):
        assembled(FOLLOW)[1, 1](pointer, out, device=device)


def test_freeing_an_array_during_a_launch_copies_nothing(device):
    unrelated = [np.zeros(1 << 26, np.uint8)]
    device.address_of(unrelated[0])
    check_saxpy(kernel := saxpy(), device=device)
    tracemalloc.start()
    try:
        check_saxpy(kernel, device=device, progress=lambda *_: unrelated.clear())
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert not unrelated
    assert peak < 1 << 25


def test_an_array_that_is_freed_within_a_change_is_unmapped_by_its_end(device):
    """As when the garbage collector runs there."""
    doomed = [np.zeros(3)]
    device.address_of(doomed[0])
    device.memory.enter(launch := Queue())
    device.memory.table.change(doomed.clear)
    assert list(device.memory.table) == []
    device.memory.leave(launch)


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_ctrl_c_as_an_array_is_freed_leaves_no_dangling_pointer(device):
    def interrupt(frame, event, _):
        if event == "call":
            raise KeyboardInterrupt

    address, previous = device.address_of(doomed := np.zeros(3)), sys.getprofile()
    device.memory.enter(launch := Queue())
    sys.setprofile(interrupt)
    del doomed
    sys.setprofile(previous)
    device.memory.leave(launch)
    assert device.memory.find(address) is None


def test_ctrl_c_while_a_view_extends_an_allocation_leaves_it_mapped(device, monkeypatch):
    kernel, data, replace = saxpy(), np.ones(128, np.float32), table.Table._replace
    first = data[64:]
    device.address_of(first)

    def interrupted(*args):
        replace(*args)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(table.Table, "_replace", interrupted)
        device.address_of(data)
    kernel[1, 64](first, first, 1.0, 64, device=device)
    assert (first == 2).all()


@pytest.mark.parametrize("index", ["v0", "v5"], ids=["contiguous", "scattered"])
def test_an_access_that_alternates_between_buffers_stays_on_the_vector_path(index, device):
    """Both lie behind one base. Only going lane by lane burns more fuel than there are instructions."""
    code = f"""
    v_mul_u32_u24 v5, v0, v0
    v_and_b32 v5, 63, v5
    v_lshlrev_b32 v2, 2, {index}
    s_movk_i32 s8, 999
    1: global_store_dword v2, v0, s[0:1] offset:512
    global_load_dword v1, v2, s[0:1]
    s_waitcnt 0
    v_add_u32 v3, v3, v1
    v_xor_b32 v2, 256, v2
    s_sub_u32 s8, s8, 1
    s_cbranch_scc0 1b
    v_lshlrev_b32 v2, 2, v0
    global_store_dword v2, v3, s[2:3]
    """
    rows, out = np.repeat(np.uint32([[1], [2], [0], [0]]), 64, axis=1), np.zeros(64, np.uint32)
    for row in rows:
        device.memory.map_at_host(host_address(row), row.nbytes)
    arguments = struct.pack("<QQ", host_address(rows), device.address_of(out))
    completion = Queue().submit(
        raw_dispatch(assembled(code), arguments, device, size=64), Options(engine="jit")
    )
    stats = completion.wait().stats
    assert (out == 1500).all()
    assert (stats.interpreted_instructions, completion.launch.fuel_used) == (0, stats.wave_instructions)


def test_guards_hold_whatever_the_lower_half_of_a_host_address(device):
    """The lanes' pointers are evenly spaced only within each run of 16, and come from another block."""
    code = """
    v_mul_u32_u24 v2, 0x400, v1
    v_lshl_add_u32 v2, v0, 2, v2
    v_add_u32 v2, s0, v2
    v_mov_b32 v3, s1
    s_barrier
    global_store_dword v[2:3], v0, off
    """
    kernel = assembled(code.replace("v_mul", "v_mul_u32_u24 v1, v1, v1\nv_mul"))
    data = np.frombuffer(mmap.mmap(-1, 2**32 + 2**31 + 2**20), np.uint32)
    first = -host_address(data) % 2**32
    device.memory.map_at_host(host_address(data), data.nbytes)
    for low in (0, 2**30, 2**31):
        stats = kernel[1, (16, 4)](
            np.uint64(host_address(data) + first + low), device=device, engine="jit"
        ).stats
        rows = data[(first + low) // 4 :][:2560].reshape(10, 256)
        assert (rows[[0, 1, 4, 9], :16] == np.arange(16)).all()
        assert stats.deoptimisations == 0


def test_freed_arrays_leave_the_table_and_their_addresses_are_not_soon_reused(device):
    kept = [np.zeros(3) for _ in range(10)]
    addresses = [device.address_of(array) for array in kept] + [
        device.address_of(np.zeros(3)) for _ in range(2000)
    ]
    assert len(set(addresses)) == 2010
    assert [bool(device.memory.find(address)) for address in addresses] == [True] * 10 + [False] * 2000
    assert device.memory.table.count == 10


def test_a_view_finds_the_one_that_it_overlaps_among_many(device):
    rows, order = np.zeros((2000, 8), np.uint32), np.random.default_rng(0).permutation(2000).tolist()
    addresses = {row: device.address_of(rows[row, 2:6]) for row in order}
    for row in order:
        assert device.address_of(rows[row, :3]) == addresses[row] - 8
        assert device.address_of(rows[row, 5:]) == addresses[row] + 12
    assert device.memory.table.count == 2000
