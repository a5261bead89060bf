"""`fastgcn test` on many small cases, each with a kernel that has never been seen."""

import json
import re
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np

from benchmarks.programs import ARCH, LANES, Program
from fastgcn.loaders import toolchain

ROOM = 1024  # bytes for one program's code
MARK = b"\xa5" * ROOM
CASE = f"""version = 1
file = "kernel.hsaco"
arguments = ["data", "table"]
global_size = {LANES}

[buffers]
data = "../data.npy"
table = "../table.npy"

[expect]
data = "expected.npy"
"""


def assembled(text):
    job = toolchain.Job(toolchain.Source(text.encode(), None), ARCH, ["-g0"])
    return toolchain.assemble(job, text).file.blob.read()


def write_suite(folder, count):
    """One call of the assembler serves all the programs. Each then goes into a code object of its own."""
    programs = [Program.small(seed) for seed in range(count)]
    mark, first = f".fill {ROOM}, 1, 0xa5", programs[0]
    template = assembled(first.assembly().replace("\n".join(first.instructions()), mark))
    bodies = ("\n".join([*program.instructions(), f".balign {ROOM}"]) for program in programs)
    code = assembled("\n".join([".text", mark, *bodies, ""])).partition(MARK)[2]
    for name, array in first.launch().arguments.items():
        np.save(folder / f"{name}.npy", array)
    for number, program in enumerate(programs):
        (place := folder / f"{number:05}").mkdir()
        (place / "kernel.hsaco").write_bytes(
            template.replace(MARK, code[number * ROOM : (number + 1) * ROOM])
        )
        np.save(place / "expected.npy", program.expected())
        (place / "case.toml").write_text(CASE)


def note_peaks(pid, peaks):
    """Each process's largest resident size, in KiB."""
    with suppress(OSError, TypeError):  # it may have just ended
        peaks[pid] = int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in children.read_text().split():
                note_peaks(child, peaks)


def test_distinct_small_cases(cases, tmp_path, report):
    write_suite(tmp_path, cases)
    saved, peaks, started = tmp_path / "run.json", {}, time.perf_counter()
    command = [sys.executable, "-m", "fastgcn", "test", tmp_path, "-q", "--save", saved]
    with subprocess.Popen([*command, "--results", tmp_path / "results.jsonl"]) as process:
        while process.poll() is None:
            note_peaks(process.pid, peaks)
            time.sleep(0.05)
    seconds = time.perf_counter() - started
    assert json.loads(saved.read_text())["counts"]["passed"] == cases
    main, workers = peaks.pop(process.pid) / 1024, max(peaks.values()) / 1024
    report.add(
        f"`fastgcn test` on {cases:,} distinct cases",
        f"{seconds:.1f} s, {cases / seconds:.0f} a second; {main:.0f} MiB, and {workers:.0f} a worker",
        "50 a second on two cores; flat memory",
    )
