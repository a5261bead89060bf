"""Time-outs and Ctrl-C."""

import gc
import itertools
import signal
import sys
import time
from contextlib import contextmanager

import numpy as np
import pytest

import fastgcn
from tests.api.samples import Recurrence, assembled, on_both_engines, pool_is_asleep
from tests.loaders.samples import needs_assembler

pytestmark = needs_assembler
ENDLESS = {
    "a jump to itself": "1: s_branch 1b",
    "a computed jump": "s_getpc_b64 s[8:9]\ns_setpc_b64 s[8:9]",
    "barriers": "1: s_barrier\ns_branch 1b",
    "sleeping": "1: s_sleep 127\ns_branch 1b",
    "atomics": "1: global_atomic_add v1, v2, v2, s[0:1] glc\ns_branch 1b",
}


@contextmanager
def within_a_second(delay):
    """Of the process's own time, which other programs cannot stretch. Every thread must go back to sleep."""
    started = time.process_time()
    yield
    assert time.process_time() - started < 2 * delay + 1
    patience = time.monotonic() + 10
    while not pool_is_asleep():
        assert time.monotonic() < patience
        time.sleep(0.001)


def warmed(code, engine):
    """A kernel that runs the code if its second argument is not zero."""
    kernel = assembled(f"s_cmp_eq_u32 s2, 0\ns_cbranch_scc1 9f\n{code}\n9:")
    with pytest.raises(fastgcn.Timeout):
        kernel[1, 64](np.zeros(1), 1, engine=engine, timeout=0.01)
    return kernel


@on_both_engines
@pytest.mark.parametrize("loop", ENDLESS)
def test_a_timeout_ends_any_loop(loop, engine):
    kernel = warmed(ENDLESS[loop], engine)
    for groups, threads in ((1, 1), (10**6, 2)):
        with (
            within_a_second(0.05),
            pytest.raises(fastgcn.Timeout, match=r"(?s)main .* 0\.05 s.*`s_|`global_"),
        ):
            kernel[groups, 128](np.zeros(1), 1, engine=engine, threads=threads, timeout=0.05)
    assert kernel[100, 128](None, 0, engine=engine).stats.wave_instructions == 600


def test_a_timeout_ends_an_endless_grid():
    kernel = warmed("1: s_branch 1b", "interpreter")
    with within_a_second(0.05), pytest.raises(fastgcn.Timeout, match="workgroups finished"):
        kernel[(2**20, 2**20), 1024](None, 0, lds_bytes=65536, engine="interpreter", threads=2, timeout=0.05)


def test_a_timeout_holds_when_slow_instructions_follow_quick_ones():
    """The loop comes back to Python after a number of instructions, which it fits to their speed so far."""
    slow = "v_trig_preop_f64 v[2:3], v[2:3], v0\n" * 10
    quick = "s_nop 0\n" * 100
    kernel = warmed(f"1: {quick}s_sub_u32 s2, s2, 1\ns_cbranch_scc0 1b\n2: {slow}s_branch 2b", "interpreter")
    with within_a_second(0.1), pytest.raises(fastgcn.Timeout):
        kernel[1, 64](None, 16_000, engine="interpreter", timeout=0.1)


def test_a_timeout_leaves_out_compiling(monkeypatch, empty_cache):
    from fastgcn.jit import lowering

    compile_region = lowering.compile_region
    monkeypatch.setattr(lowering, "compile_region", lambda *given: time.sleep(1) or compile_region(*given))
    stats = Recurrence().check(steps=50_000, engine="jit", timeout=0.9)
    assert stats.seconds < 1 < stats.compile_seconds


@contextmanager
def ctrl_c_after(seconds):
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        with pytest.raises(KeyboardInterrupt):
            yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)


@on_both_engines
@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_ends_a_launch(threads, engine):
    recurrence = Recurrence()
    recurrence.check(engine=engine)
    with within_a_second(0.1), ctrl_c_after(0.1):
        recurrence.check(Recurrence.FOREVER, groups=1000, engine=engine, threads=threads)
    recurrence.check(1000, groups=100, engine=engine, threads=threads)


def interrupted(action, call):
    """Whether Ctrl-C came before the action's end, at the start of that call within fastgcn."""
    calls = itertools.count()

    def trace(frame, _event, _value):
        is_ours = frame.f_globals["__name__"].startswith(
            ("fastgcn.api", "fastgcn.device", "fastgcn.scheduler", "fastgcn.native", "fastgcn.memory")
        )
        if is_ours and frame.f_code.co_name != "<genexpr>" and next(calls) == call:
            raise KeyboardInterrupt

    previous = sys.gettrace()
    sys.settrace(trace)
    try:
        action()
    except KeyboardInterrupt:
        return True
    finally:
        sys.settrace(previous)
    return False


def test_a_kernel_still_works_wherever_ctrl_c_came(pytestconfig):
    """It has enough blocks to outgrow its first block table."""
    blocks = "s_add_u32 s8, s8, 1\ns_cbranch_scc1 0\n" * 10
    words = assembled(f"{blocks}v_mov_b32 v1, s8\nglobal_store_dword v0, v1, s[0:1]")._image.code.image
    Recurrence().check()

    def loaded():
        return fastgcn.load(words, "gfx900", user_sgprs=["arguments:2"])["main"], np.zeros(1, np.uint32)

    undisturbed, out = loaded()
    undisturbed[1, 1](out)
    listing = undisturbed.python()
    assert listing.count("s_add_u32 s8, s8, 1") == 10
    for call in itertools.count(step=1 if pytestconfig.getoption("sweep") else 7):
        kernel, out = loaded()
        if not interrupted(lambda: kernel[1, 1](out), call):  # noqa: B023
            break
        assert (kernel[1, 1](out, timeout=10).stats.wave_instructions, out[0]) == (23, 10)
        assert call % 10 or kernel.python() == listing
    assert call > 100


def test_ctrl_c_while_compiling_does_no_harm(monkeypatch, empty_cache):
    from fastgcn.native import compiler

    def interrupt(*_):
        raise KeyboardInterrupt

    recurrence = Recurrence()
    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt) as caught:
        patched.setattr(compiler, "_optimise", interrupt)
        recurrence.check(engine="jit")
    caught.value.cycle = caught.value
    del caught
    gc.collect()
    assert recurrence.check(engine="jit").compile_seconds > 0
