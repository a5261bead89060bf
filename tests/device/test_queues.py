"""Dispatches made from raw addresses, queues, and the threads that run them."""

import ctypes
import gc
import multiprocessing
import struct
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import fastgcn
from fastgcn.device.dispatch import Dispatch
from fastgcn.device.geometry import Geometry
from fastgcn.device.instruments import Instrument
from fastgcn.device.options import Options
from fastgcn.device.program import Program
from fastgcn.device.queue import Queue
from fastgcn.scheduler import executor, pool
from fastgcn.scheduler.variants import Rewriter
from tests.api.samples import (
    PATIENCE,
    Recurrence,
    assembled,
    check_saxpy,
    on_both_engines,
    output_of,
    pool_is_asleep,
    raw_dispatch,
    saxpy,
    start_python,
    until,
)
from tests.loaders.samples import needs_assembler

# Each takes a pointer and a number.
AWAIT = "1: global_load_dword v1, v2, s[0:1] glc\ns_waitcnt 0\nv_cmp_ne_u32 vcc, s2, v1\ns_cbranch_vccnz 1b"
STORE = "v_mov_b32 v1, s2\nglobal_store_dword v2, v1, s[0:1]"
APPEND = """
global_load_dword v1, v2, s[0:1]
s_waitcnt 0
v_mul_u32_u24 v1, 31, v1
v_add_u32 v1, s2, v1
v_and_b32 v1, 0xffff, v1
global_store_dword v2, v1, s[0:1]
"""


@pytest.fixture
def device():
    return fastgcn.Device("vega10")


def on_word(code, word, number, device):
    kernel = assembled(code) if isinstance(code, str) else code
    return raw_dispatch(kernel, struct.pack("<QQ", device.address_of(word), number), device)


@needs_assembler
@on_both_engines
def test_a_dispatch_needs_only_addresses(device, engine):
    """It stores the packet's group size, grid size, scratch, LDS and argument address."""
    code = "s_load_dwordx2 s[4:5], s[2:3], 0\ns_load_dwordx16 s[8:23], s[0:1], 0\ns_waitcnt 0\n"
    for place, dword in enumerate((1, 3, 6, 7, 10, 11)):
        code += f"v_mov_b32 v1, s{8 + dword}\nglobal_store_dword v2, v1, s[4:5] offset:{4 * place}\n"
    kernel = assembled(code, user_sgprs=["dispatch_pointer", "argument_pointer"], group_ids=0)
    out = (ctypes.c_uint32 * 6)()
    arguments = ctypes.c_uint64(ctypes.addressof(out))
    for memory in (out, arguments):
        device.memory.map_at_host(ctypes.addressof(memory), ctypes.sizeof(memory))
    geometry, address = Geometry(1, (192, 1, 1), (64, 1, 1), (0, 0, 0)), ctypes.addressof(arguments)
    dispatch = Dispatch(kernel.program, geometry, address, 512, 48, device=device)
    assert Queue().submit(dispatch, Options(engine=engine)).wait().stats.wavefronts == 3
    assert struct.unpack("<HHIIIQ", out) == (64, 1, 192, 48, 512, address)


@needs_assembler
def test_launches_on_a_device_have_their_own_arguments_and_packets_and_others_repeat(device):
    code = "".join(f"v_mov_b32 v{4 + at}, s{at}\n" for at in range(4))
    code += "s_load_dwordx2 s[4:5], s[2:3], 0\ns_waitcnt 0\nglobal_store_dwordx4 v2, v[4:7], s[4:5]"
    kernel = assembled(code, user_sgprs=["dispatch_pointer", "argument_pointer"], group_ids=0)
    shared, alone = np.zeros((2, 5, 2), np.uint64)
    for number in range(5):
        kernel[1, 1](shared[number], device=device)
        kernel[1, 1](alone[number], threads=1)
    assert len(set(shared.flat)) == 10
    assert (alone == alone[0]).all()


def test_compiled_code_holds_wherever_the_arguments_are(device):
    kernel = saxpy()
    for where in (None, device, device, device):
        stats = check_saxpy(kernel, 640, device=where, engine="jit").stats
        assert (stats.deoptimisations, stats.interpreted_instructions) == (0, 0)


def test_translations_belong_to_the_code_object_and_entry():
    kernel = Recurrence().kernel
    assert Program.of(kernel.program.image, kernel.info) is kernel.program
    assert Recurrence().kernel.program is not kernel.program


@needs_assembler
def test_a_queue_runs_its_launches_in_order_with_nobody_waiting(device):
    queue, kernel, word, expected = Queue(), assembled(APPEND), np.zeros(1, np.uint32), 0
    completions = [queue.submit(on_word(kernel, word, number, device)) for number in range(300)]
    for number in range(300):
        expected = (31 * expected + number) % 2**16
    until(lambda: completions[-1].has_ended)
    assert word[0] == expected
    assert {each.wait().stats.wave_instructions for each in completions} == {7}


@pytest.mark.parametrize("threads", [1, 3])
def test_each_launch_sees_all_of_the_one_before(device, threads):
    kernel, data = Recurrence().kernel, np.zeros(64 * 300, np.uint32)
    dispatch = raw_dispatch(kernel, struct.pack("<QQ", device.address_of(data), 100), device, groups=300)
    queue = Queue()
    completions = [queue.submit(dispatch, Options(threads, "jit")) for _ in range(40)]
    assert {each.wait().stats.wavefronts for each in completions} == {300}
    assert set(data) == {pow(5, 4000, 2**34) // 4}


@needs_assembler
def test_workers_go_from_launch_to_launch_without_python(device, monkeypatch):
    queue, word, calls = Queue(), np.zeros(1, np.uint32), []
    dispatch, work = on_word(APPEND, word, 1, device), executor.Executor._work
    queue.submit(dispatch).wait()
    until(pool_is_asleep)
    monkeypatch.setattr(executor.Executor, "_work", lambda *args: calls.append(1) or work(*args))
    completions = [queue.submit(dispatch, awaited_since=time.perf_counter()) for _ in range(100)]
    assert completions[-1].wait().stats.wavefronts == 1
    assert all(each.has_ended for each in completions)
    assert len(calls) == 1


@needs_assembler
def test_queues_make_progress_together_and_with_the_host(device):
    word, first, second = np.zeros(1, np.uint32), Queue(), Queue()
    steps = [(first, AWAIT, 2), (first, STORE, 3), (second, AWAIT, 1), (second, STORE, 2), (second, AWAIT, 3)]
    options = Options(timeout=PATIENCE)
    completions = [
        queue.submit(on_word(code, word, number, device), options) for queue, code, number in steps
    ]
    time.sleep(0.02)
    assert not any(each.has_ended for each in completions)
    word[0] = 1
    assert [each.wait().stats.wavefronts for each in reversed(completions)] == [1] * 5


@needs_assembler
def test_a_failure_ends_only_its_own_launch(device):
    queue, word = Queue(), np.zeros(1, np.uint32)
    wild = raw_dispatch(assembled(STORE), bytes(16), device)
    dispatches = [on_word(APPEND, word, 1, device), wild, on_word(AWAIT, word, 0, device)]
    options = Options(timeout=0.05, engine="interpreter")
    first, faulting, endless, last = (queue.submit(each, options) for each in [*dispatches, dispatches[0]])
    assert last.wait().stats.wavefronts == first.wait().stats.wavefronts == 1
    assert word[0] == 32
    with pytest.raises(fastgcn.MemoryFault, match="null pointer"):
        faulting.wait()
    with pytest.raises(fastgcn.Timeout):
        endless.wait()


def test_a_short_launch_wakes_nobody(monkeypatch):
    until(pool_is_asleep)
    woken = []
    monkeypatch.setattr(pool, "start", woken.append)
    Recurrence().check(groups=16, threads=8)
    assert woken == []


def test_threads_last_from_launch_to_launch_and_sleep_between():
    recurrence = Recurrence()

    def threads_after_a_launch():
        recurrence.check(1000, groups=100, threads=3, engine="interpreter")
        until(pool_is_asleep)
        return set(sys._current_frames())

    threads = threads_after_a_launch()
    assert len(threads - {thread.ident for thread in threading.enumerate()}) >= 2
    assert threads_after_a_launch() == threads
    before = time.process_time()
    time.sleep(0.1)
    assert time.process_time() - before < 0.02


def test_helpers_need_python_only_to_be_hired_and_end_with_their_queue(device, monkeypatch):
    def helpers():
        return sum(frame.f_code is executor._help.__code__ for frame in sys._current_frames().values())

    queue, data, calls = Queue(), np.zeros(6400, np.uint32), []
    dispatch = raw_dispatch(
        Recurrence().kernel, struct.pack("<QQ", device.address_of(data), 500), device, 100
    )
    gc.collect()
    until(pool_is_asleep)
    others = helpers()
    queue.submit(dispatch, Options(4, "interpreter")).wait()
    until(lambda: helpers() == others + 3)
    monkeypatch.setattr(executor, "_serve", lambda *args: calls.append(args))
    monkeypatch.setattr(pool, "start", calls.append)
    workers = [slot.worker for slot in queue._executor._space.slots]
    for worker in workers:
        worker.end_group = 0

    def all_have_had_groups():
        queue.submit(dispatch, Options(4, "interpreter"), awaited_since=time.perf_counter()).wait()
        return all(worker.end_group for worker in workers)

    until(all_have_had_groups)
    assert calls == []
    queue = None
    gc.collect()
    until(lambda: helpers() == others)


def test_a_helpers_fault_is_reported_though_the_driver_is_late():
    data = np.zeros(64 * 300 - 1, np.uint32)
    with pytest.raises(fastgcn.MemoryFault, match=r"workgroup \(299, 0, 0\), wavefront 0, lane 63"):
        Recurrence().kernel[300, 64](
            data, 100, threads=3, engine="interpreter", progress=lambda *_: time.sleep(0.05)
        )


@needs_assembler
def test_instruments_attach_rewrite_and_finish_even_if_the_launch_fails(device):
    class Noting(Instrument, Rewriter):
        def __init__(self, name):
            self.name, self.rewriter = name, lambda program, slot: self

        def rewrite(self, block):
            events.append(f"{self.name} rewrites")
            return block

        def attach(self, run):
            events.append(f"{self.name} attaches")

        def finish(self, run):
            events.append(f"{self.name} finishes")

    events, wild = [], raw_dispatch(assembled(STORE), bytes(16), device)
    with pytest.raises(fastgcn.MemoryFault):
        Queue().submit(wild, instruments=[Noting("a"), Noting("b")]).wait()
    assert events == ["a attaches", "b attaches", "a rewrites", "b rewrites", "b finishes", "a finishes"]


@needs_assembler
@pytest.mark.parametrize("place", ["Exclusion.attach", "Exclusion.finish", "Memory.leave"])
def test_ctrl_c_as_a_launch_takes_or_gives_back_the_gws_leaves_it_usable(place, device):
    def interrupt(frame, event, _):
        if frame.f_code.co_qualname == place and event == ("return" if "attach" in place else "call"):
            raise KeyboardInterrupt

    kernel, previous = assembled("s_mov_b32 m0, 0\nds_gws_init v0 gds\ns_waitcnt 0"), sys.getprofile()
    sys.setprofile(interrupt)
    try:
        with pytest.raises(KeyboardInterrupt):
            kernel[1, 64](device=device)
    finally:
        sys.setprofile(previous)
    assert kernel[1, 64](device=device, timeout=10).stats.wavefronts == 1


def test_a_new_queue_needs_no_llvm():
    """Ctrl-C can leave llvmlite's lock held, and each Ctrl-C is followed by a new queue."""
    from llvmlite.binding import ffi

    Queue()
    with ThreadPoolExecutor(1) as other, ffi.lib._lock:
        assert other.submit(Queue).result(timeout=10)


def _use_the_parents_queue(queue, in_flight, dispatch, word):
    with pytest.raises(fastgcn.Error, match="forked"):
        in_flight.wait()
    queue.submit(dispatch).wait()
    Recurrence().check(1000, groups=100, threads=2)
    assert word[0] == 7


@needs_assembler
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_child_forked_while_a_queue_runs_can_use_it(device):
    queue, word = Queue(), np.zeros(1, np.uint32)
    in_flight = queue.submit(on_word(AWAIT, word, 1, device), Options(timeout=PATIENCE))
    until(lambda: in_flight.launch.fuel_used)
    arguments = queue, in_flight, on_word(STORE, word, 7, device), word
    child = multiprocessing.get_context("fork").Process(target=_use_the_parents_queue, args=arguments)
    child.start()
    child.join(PATIENCE)
    word[0] = 1
    assert (child.exitcode, in_flight.wait().stats.wavefronts) == (0, 1)


def test_an_array_that_is_freed_at_exit_waits_for_no_thread():
    code = """
import threading
data = np.zeros(1)  # first, so that it goes before the device
device, is_held = fastgcn.Device("vega10"), threading.Event()
device.address_of(data)
device.memory.enter(launch := Recurrence())
threading.Thread(target=lambda: (device.memory.table.lock.acquire(), is_held.set()), daemon=True).start()
is_held.wait()
"""
    assert output_of(start_python(code)) == ("", "")


def test_the_interpreter_exits_quietly_while_launches_run():
    code = """
import struct, threading, time
from fastgcn.device.queue import Queue
device, data, recurrence = fastgcn.Device("vega10"), np.zeros(6400, np.uint32), Recurrence()
recurrence.check()
dispatch = raw_dispatch(recurrence.kernel, struct.pack("<QQ", device.address_of(data), 0), device, 100)
queue = Queue()
completions = [queue.submit(dispatch) for _ in range(3)]
threading.Thread(target=recurrence.check, args=(Recurrence.FOREVER, 100), daemon=True).start()
while not completions[0].launch.fuel_used:
    time.sleep(0.01)
"""
    assert output_of(start_python(code)) == ("", "")
