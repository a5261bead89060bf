"""Compiling beside launches: it holds none up, survives its own failures, and ends with the program."""

import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

import fastgcn
from fastgcn.jit.lowering import compile_region
from fastgcn.native import code_loader
from fastgcn.native.compiler_pool import POOL, Task
from fastgcn.native.host import host_target
from fastgcn.scheduler import orders, translations
from tests.api.samples import PATIENCE, Recurrence, output_of, saxpy, start_python, until

WARM = 100_000  # steps
STUCK = """
from fastgcn.native.compiler_pool import POOL, Task
POOL.submit(first := Task("os.getcwdb"))
first.result()
POOL.submit(Task("time.sleep", 1000))
print(*(each._popen.pid for each in POOL._processes), flush=True)
"""


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def test_a_compiler_process_makes_the_same_code_as_this_one():
    """It imports only a part of numba. If that failed, it would make none."""
    source = saxpy().python()
    POOL.submit(task := Task("fastgcn.jit.lowering.compile_region", source, host_target()))
    task.result()
    assert task.object_code == compile_region(source, host_target())


def test_launches_go_on_while_their_code_is_compiled(eager, monkeypatch):
    held, submit = [], POOL.submit
    monkeypatch.setattr(POOL, "submit", held.append)
    recurrence = Recurrence()
    for _ in range(3):
        stats = recurrence.check(WARM)
        assert (stats.compile_seconds, stats.interpreted_instructions) == (0, stats.wave_instructions)
    until(lambda: held)
    submit(*held)
    recurrence.kernel.program.translations.settle()
    assert recurrence.check(WARM).interpreted_instructions == 0


def test_a_timeout_leaves_out_the_time_in_which_code_is_being_compiled(eager, monkeypatch):
    def release_in_time(*_):
        if held and time.monotonic() > started + 0.3:
            submit(held.pop())

    held, submit, started = [], POOL.submit, time.monotonic()
    monkeypatch.setattr(POOL, "submit", held.append)
    with pytest.raises(fastgcn.Timeout):
        Recurrence().check(Recurrence.FOREVER, timeout=0.2, progress=release_in_time)
    assert time.monotonic() > started + 0.3
    assert held == []


def test_code_that_arrives_after_the_last_launch_serves_the_next_job(eager, monkeypatch):
    held, submit = [], POOL.submit
    monkeypatch.setattr(POOL, "submit", held.append)
    (first := Recurrence()).check(WARM)
    until(lambda: held)
    submit(*held)
    until(lambda: not first.kernel.program.translations.is_compiling)
    assert Recurrence().check().interpreted_instructions == 0


def test_the_launching_thread_neither_optimises_nor_compiles(eager, monkeypatch):
    threads, generate = [], translations.TranslationCache._generate
    monkeypatch.setattr("fastgcn.jit.lowering.compile_region", None)
    monkeypatch.setattr(
        translations.TranslationCache,
        "_generate",
        lambda *given: threads.append(threading.get_ident()) or generate(*given),
    )
    recurrence = Recurrence()
    until(lambda: recurrence.check(WARM).interpreted_instructions == 0)
    assert len(threads) == 1
    assert threads != [threading.get_ident()]


@pytest.mark.parametrize("failing", ["optimiser", "compiler"])
def test_an_error_in_the_background_reaches_a_launch(failing, eager, monkeypatch):
    if failing == "optimiser":
        monkeypatch.setattr("fastgcn.jit.source.region_source", lambda *_: 1 / 0)
    else:
        monkeypatch.setattr(orders, "_COMPILER", "operator.truediv")
        monkeypatch.setattr("fastgcn.jit.lowering.compile_region", lambda *_: 1 / 0)
    recurrence = Recurrence()
    with pytest.raises(ZeroDivisionError):
        until(lambda: not recurrence.check(WARM))


@pytest.mark.parametrize("trouble", ["frozen", "embedded", "missing", "killed"])
def test_without_a_compiler_process_the_launch_compiles(trouble, eager, monkeypatch):
    monkeypatch.setattr("fastgcn.native.compiler_pool.background", type(code_loader.background)())
    match trouble:
        case "frozen":
            monkeypatch.setattr(sys, "frozen", True, raising=False)
            monkeypatch.setattr(subprocess, "Popen", None)
        case "embedded":
            monkeypatch.setattr(sys, "executable", "/opt/editor")
            monkeypatch.setattr(subprocess, "Popen", None)
        case "missing":
            monkeypatch.setattr(sys, "executable", "/nowhere/python")
        case "killed":
            monkeypatch.setattr(orders, "Task", lambda *_: Task("signal.raise_signal", int(signal.SIGKILL)))
    pool = type(POOL)()
    for module in ("fastgcn.scheduler.orders", "fastgcn.native.compiler_pool"):
        monkeypatch.setattr(f"{module}.POOL", pool)
    recurrence = Recurrence()
    until(lambda: recurrence.check(WARM).interpreted_instructions == 0)
    assert not pool.is_usable


def test_a_compiler_process_imports_nothing_from_the_working_directory(tmp_path, monkeypatch):
    (tmp_path / "inspect.py").write_text("raise SystemExit")
    monkeypatch.setattr(sys, "path", ["", *sys.path])
    monkeypatch.setattr("fastgcn.native.compiler_pool.background", type(code_loader.background)())
    monkeypatch.chdir(tmp_path)
    (pool := type(POOL)()).submit(task := Task("os.getcwdb"))
    task.result()
    pool.close()
    assert task.object_code == bytes(tmp_path)


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
@pytest.mark.parametrize(
    "ending",
    [
        "",
        "os.kill(os.getpid(), 9)",
        "if os.fork(): os._exit(0)\nsys.stdin.read()",
    ],
    ids=["an exit", "a kill", "a fork that lives on"],
)
def test_a_busy_compiler_process_ends_with_the_program(ending):
    with start_python(STUCK + ending, stdin=subprocess.PIPE) as process:
        (pid,) = process.stdout.readline().split()
        process.wait(PATIENCE)
        if ending:
            until(lambda: not is_running(pid))
        assert not is_running(pid)
        process.stdin.close()
        assert process.stderr.read() == ""


def test_a_forked_child_orders_again_what_its_parent_was_waiting_for():
    code = f"""
import tempfile, warnings
from fastgcn.native.compiler_pool import POOL
from fastgcn.scheduler import policy
recurrence, held, policy.Policy.worth_compiling = Recurrence(), [], lambda _, units, *__: list(units)
recurrence.check(engine="interpreter")
with tempfile.TemporaryDirectory() as os.environ["FASTGCN_CACHE_DIR"]:
    POOL.submit = held.append
    until(lambda: recurrence.check({WARM}) and held)
    del POOL.submit
    warnings.simplefilter("ignore", DeprecationWarning)
    if not os.fork():
        until(lambda: recurrence.check({WARM}).interpreted_instructions == 0)
        os._exit(7)
    print(os.waitstatus_to_exitcode(os.wait()[1]))
"""
    assert output_of(start_python(code)) == ("7\n", "")


def test_ctrl_c_does_not_leave_llvms_lock_held():
    from llvmlite.binding import ffi

    Recurrence().check(engine="interpreter")
    with pytest.raises(KeyboardInterrupt), code_loader.Delays().translating():
        ffi.lib._lock.__enter__()
        raise KeyboardInterrupt
    assert not ffi.lib._lock._lock._is_owned()
