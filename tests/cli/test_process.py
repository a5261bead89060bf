"""What only a real process shows: start-up, signals and the terminal."""

import os
import pty
import select
import signal
import subprocess
import sys

import pytest

import kernels

SAXPY = kernels.workload("saxpy").code_object("gfx900")
SMALL_RUN = ["run", SAXPY, "zeros:float:64", "zeros:float:64", "1", "64", "-g", "64"]
# No point near the origin escapes, so each pixel takes two billion steps.
MANDELBROT = kernels.workload("mandelbrot").code_object("gfx900")
ENDLESS_RUN = ["run", MANDELBROT, "zeros:int:64x64", "0", "0", "0.0001", "2000000000", "64", "-g", "64,64"]
PATIENCE = 120  # seconds, enough to compile the native runtime on a busy machine


def test_a_small_cached_run_imports_neither_numba_nor_rich(tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "fastgcn", *SMALL_RUN]
    for _ in range(2):
        process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    imported = {line.split()[-1] for line in process.stderr.splitlines() if line.startswith("import time")}
    assert "numpy" in imported
    assert imported.isdisjoint({"numba", "rich"})


def test_timeout(cli):
    outcome = cli(*ENDLESS_RUN, "--timeout", 0.2, "--engine", "interpreter", "--json")
    assert (outcome.status, outcome.json["error"]["kind"]) == (1, "Timeout")


def read_until(terminal, text):
    shown = b""
    while text not in shown:
        if not select.select([terminal], [], [], PATIENCE)[0]:
            pytest.fail(f"{text} never appeared in {shown}")
        shown += os.read(terminal, 4096)
    return shown


def test_a_long_launch_shows_progress_and_ends_on_ctrl_c(tmp_path):
    terminal, child_end = pty.openpty()
    process = subprocess.Popen(
        [sys.executable, "-m", "fastgcn", *ENDLESS_RUN, "-l", "16,16", "--engine", "interpreter"],
        cwd=tmp_path,
        stderr=child_end,
        env={**os.environ, "TERM": "xterm"},
        # A shell starts background jobs with this signal ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        read_until(terminal, b"0/16")
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=5) == 130
        os.write(child_end, b"the end")
        assert b"Traceback" not in read_until(terminal, b"the end")
        assert list(tmp_path.iterdir()) == []
    finally:
        process.kill()
        os.close(terminal)
        os.close(child_end)
