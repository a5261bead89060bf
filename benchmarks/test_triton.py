"""Triton programs. The tutorials are those that `python -m tests.triton_suites` has cloned."""

import json
import os
import subprocess
import sys

import pytest

from benchmarks.figures import milliseconds, table
from fastgcn.triton.settings import Settings
from tests.triton_suites.__main__ import FOLDER, installed
from tests.triton_suites.catalogue import SUITES

INTERPRETABLE = "01", "02", "03", "04", "05", "06", "08"  # 07 needs libdevice, and 09 a profiler


def printed(module, *arguments, **variables):
    environment = os.environ | Settings().environment() | variables
    command = [sys.executable, "-m", f"benchmarks.{module}", *arguments]
    return json.loads(subprocess.check_output(command, env=environment, text=True).splitlines()[-1])


def test_tutorials_against_tritons_interpreter(report):
    suite = SUITES["tutorials"]
    scripts = [path for path in suite.scripts(FOLDER / suite.source.folder) if path.name[:2] in INTERPRETABLE]
    if not scripts:
        pytest.skip("run `python -m tests.triton_suites --suite tutorials` first")
    ours, theirs, path = {}, {}, os.pathsep.join([*map(installed, suite.packages), *sys.path])
    for script in scripts:
        ours |= printed("triton_replay", script, PYTHONPATH=path)
        theirs |= printed("triton_replay", script, PYTHONPATH=path, TRITON_INTERPRET="1")
    columns = milliseconds("fastgcn", ours), milliseconds("TRITON_INTERPRET=1", theirs)
    gain = columns[1].over(columns[0])
    report.other_tables.append(table("The tutorials' kernels", *columns, gain))
    report.add("Triton's interpreter over fastgcn, warm", gain.summary(min), "at least 20x")


def test_launch_overhead(report):
    taken = printed("triton_overhead")
    for key, name, target in (("same", "A repeated", "at most 50 us"), ("new", "With a new tensor, a", "")):
        added = taken["whole"][key] - taken["triton"][key]
        report.add(f"{name} small Triton launch", f"{taken['triton'][key]:.0f} us + {added:.0f} us", target)
