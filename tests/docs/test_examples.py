"""Runs each page's `python` and `sh` blocks in order, as a reader would in a fresh clone.

A `text` block directly after one is its output, where `...` stands for anything. A command that starts
with `!` must exit with 1. Commands that install or take long are fenced as `console`, and are not run.
"""

import doctest
import importlib.util
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from fastgcn.cli import main
from tests.docs.pages import PAGES, ROOT, blocks
from tests.loaders.samples import needs_assembler, needs_opencl

EXAMPLES = {
    name: found
    for name, page in PAGES.items()
    if (found := [block for block in blocks(page) if block.language in ("python", "sh")])
}


def lacks_device():
    if not importlib.util.find_spec("pyopencl"):
        return True
    from fastgcn.cases import opencl

    return not opencl.devices()


NEEDS = {
    "checks.md": needs_assembler,
    "compare.md": needs_opencl,
    "exec.md": pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler"),
    "hip-and-triton.md": pytest.mark.skipif(not importlib.util.find_spec("triton"), reason="needs Triton"),
    "images.md": needs_opencl,
    "questions.md": needs_assembler,
    "recording.md": pytest.mark.skipif(lacks_device(), reason="needs pyopencl and an OpenCL device"),
    "scheduling.md": needs_assembler,
    "sharing.md": needs_assembler,
}


@pytest.fixture
def clone(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "kernels", tmp_path / "kernels", ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.chdir(tmp_path)
    programs = [str(Path(sys.executable).parent), sysconfig.get_path("scripts")]
    monkeypatch.setenv("PATH", os.pathsep.join(programs), prepend=os.pathsep)
    monkeypatch.setenv("PYTHONPATH", str(ROOT), prepend=os.pathsep)
    monkeypatch.setenv("COLUMNS", "120")
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path / "triton"))
    monkeypatch.setenv("TRITON_DEFAULT_FP_FUSION", "1")


def run_command(line):
    """In this process if no shell is needed, which saves loading the native code again."""
    command = line.removeprefix("! ")
    if command.startswith("fastgcn ") and not re.search(r"[|&;<>$*]", command):
        status = main(shlex.split(command, comments=True)[1:])
    else:
        status = subprocess.run(["bash", "-o", "pipefail", "-c", command], check=False).returncode
    assert status == line.startswith("! "), line


def matches(shown, printed):
    return doctest.OutputChecker().check_output(
        re.sub(r"(?m)^ +\.\.\.$", "...", shown), re.sub(r"(?m) +$", "", printed), doctest.ELLIPSIS
    )


@pytest.mark.parametrize("name", [pytest.param(name, marks=NEEDS.get(name, ())) for name in EXAMPLES])
def test_page(name, clone, capfd):
    variables = {"__name__": "__main__"}
    for block in EXAMPLES[name]:
        if block.language == "python":
            exec(compile("\n" * (block.line - 1) + block.code, PAGES[name], "exec"), variables)
        else:
            for line in block.code.splitlines():
                run_command(line)
        printed = capfd.readouterr().out
        if block.output is not None:
            assert matches(block.output, printed), f"{name}:{block.line} now prints:\n{printed}"
