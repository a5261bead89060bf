"""Launches from several threads, and from forked and spawned children."""

import gc
import multiprocessing
import sys
import threading
import time
import weakref
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest

import fastgcn
from fastgcn.loaders.elf import Elf
from tests.api.samples import PATIENCE, Recurrence, assembled, check_saxpy, launch_saxpy, saxpy
from tests.loaders.samples import needs_assembler
from tests.sampling import swept_if


@pytest.fixture
def eager_switching():
    previous = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    yield
    sys.setswitchinterval(previous)


@pytest.mark.parametrize("device", [None, fastgcn.Device("vega10")], ids=repr)
def test_threads_share_a_kernel_from_its_first_launch(device, eager_switching):
    def launch(kernel, number):
        together.wait(PATIENCE)
        engine = ("auto", "interpreter", "jit")[number % 3]
        return check_saxpy(kernel, 100 + 9000 * number, number, engine=engine, device=device).stats.wavefronts

    together = threading.Barrier(6)
    with ThreadPoolExecutor(6) as pool:
        for _ in range(10):
            wavefronts = list(pool.map(launch, [saxpy()] * 6, range(6), timeout=PATIENCE))
            assert wavefronts == [-(-(100 + 9000 * number) // 64) for number in range(6)]


def test_a_launch_that_spins_or_faults_holds_up_no_other():
    class Enough(Exception):
        pass

    def watch(*_):
        running.set()
        if done.is_set():
            raise Enough

    recurrence, running, done = Recurrence(), threading.Event(), threading.Event()
    with ThreadPoolExecutor(1) as pool:
        endless = pool.submit(recurrence.check, Recurrence.FOREVER, engine="interpreter", progress=watch)
        try:
            assert running.wait(PATIENCE)
            with pytest.raises(fastgcn.MemoryFault):
                recurrence.kernel[1, 64](None, 1)
            recurrence.check(groups=1000)
        finally:
            done.set()
        assert isinstance(endless.exception(PATIENCE), Enough)


def _use_everything(recurrence, device):
    recurrence.check(1000, groups=100, threads=2, device=device)
    assert Recurrence(77).check(engine="jit").wavefronts == 1


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_children_forked_while_other_threads_launch_and_compile(empty_cache):
    def keep_busy(engine):
        increment = 100
        while not done.is_set():
            increment += 1
            Recurrence(increment).check(device=device, engine=engine)

    recurrence, device, done = Recurrence(), fastgcn.Device("vega10"), threading.Event()
    _use_everything(recurrence, device)
    context = multiprocessing.get_context("fork")
    children = [
        context.Process(target=_use_everything, args=(recurrence, device), daemon=True) for _ in range(3)
    ]
    with ThreadPoolExecutor(2) as pool:
        busy = [pool.submit(keep_busy, engine) for engine in ("interpreter", "jit")]
        try:
            for child in children:
                child.start()
                recurrence.check(1000, groups=100, threads=2)
        finally:
            done.set()
    for child in children:
        child.join(PATIENCE)
    assert [child.exitcode for child in children] == [0, 0, 0]
    assert [each.exception() for each in busy] == [None, None]


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("activity", ["freeing native code", "reading a file"])
def test_a_child_forked_while_another_thread_is_in_the_middle_of(activity, monkeypatch):
    from llvmlite.binding import ffi

    def linger(*_):
        inside.set()
        time.sleep(0.2)

    def free():
        with ffi.lib._lock:
            linger()

    inside = threading.Event()
    check_saxpy(saxpy(), engine="jit")
    with monkeypatch.context() as patched:
        patched.setattr(Elf.sections, "func", linger)
        thread = threading.Thread(target=free if "freeing" in activity else lambda: Elf.__new__(Elf).sections)
        thread.start()
        assert inside.wait(PATIENCE)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: check_saxpy(saxpy(), engine="jit"), daemon=True
    )
    child.start()
    child.join(60)
    thread.join()
    assert child.exitcode == 0


def test_a_spawned_child_sends_back_results_and_errors():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        result, y = pool.submit(launch_saxpy, np.ones(64, np.float32)).result(PATIENCE)
        assert (result.stats.wavefronts, y.tolist()) == (1, [3] * 64)
        with pytest.raises(fastgcn.MemoryFault, match="lane 10"):
            pool.submit(launch_saxpy, np.ones(10, np.float32)).result(PATIENCE)


@pytest.mark.parametrize("engine", [swept_if(True, "interpreter"), "jit"])
def test_a_dropped_kernel_leaves_nothing_behind(engine, empty_cache):
    """`benchmarks/` measures the process's memory over 10,000 kernels."""

    def objects_after(increments):
        for increment in increments:
            recurrence = Recurrence(increment)
            recurrence.check(engine=engine)
        survivor = weakref.ref(recurrence.kernel)
        del recurrence
        gc.collect()
        assert survivor() is None
        return len(gc.get_objects())

    count = 300 if engine == "interpreter" else 5
    before = objects_after(range(100, 103))
    assert objects_after(range(200, 200 + count)) - before < 50


@needs_assembler
def test_the_hosts_float_mode_is_restored():
    kernel = assembled("v_add_f32 v1, v0, v0\nglobal_store_dword v2, v1, s[0:1]", mode=0x00F)
    tiny, three = np.float32(1e-40), np.float32(3)
    before = (tiny * three, np.float32(1) / three)
    kernel[1, 64](np.zeros(1))
    with pytest.raises(fastgcn.MemoryFault):
        kernel[1, 64](None)
    assert (tiny * three).tobytes() + (np.float32(1) / three).tobytes() == np.float32(before).tobytes()
