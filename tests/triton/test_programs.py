"""Unchanged programs and suites, through `fastgcn python` and `pytest --fastgcn-device`."""

import importlib.util
import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from fastgcn.cli import main
from fastgcn.errors import LoadError
from fastgcn.triton.support import require_release
from tests import external
from tests.hsa.running import line_of
from tests.triton_suites.journal import Journal

PROGRAMS = Path(__file__).with_name("programs")
ROOT = Path(__file__).parents[2]


def needs(*modules):
    return pytest.mark.skipif(not all(map(importlib.util.find_spec, modules)), reason=f"needs {modules}")


def python(*words, cwd=PROGRAMS):
    return subprocess.run([sys.executable, *map(str, words)], cwd=cwd, capture_output=True, text=True)


@pytest.fixture(autouse=True)
def _own_cache(monkeypatch):
    monkeypatch.setenv("TRITON_CACHE_DIR", f"{os.environ['FASTGCN_CACHE_DIR']}-triton")


@needs("torch", "triton")
def test_a_suite(tmp_path):
    options = "--fastgcn-device", "mi300x", "--fastgcn-check", "all", "--fastgcn-autotune", "all"
    alone = "-c", os.devnull, "--noconftest", "-p", "no:cacheprovider", f"--junitxml={tmp_path}/report.xml"
    done = python("-m", "pytest", "-n", 1, *options, *alone, "suite.py")
    cases = ElementTree.parse(tmp_path / "report.xml").iter("testcase")
    problems = {case.get("name"): "".join(case.itertext()) for case in cases}
    written = re.findall(r"^def (test_\w+)", (PROGRAMS / "suite.py").read_text(), re.MULTILINE)
    assert {name.partition("[")[0] for name in problems} == set(written)
    failed = [name for name, text in problems.items() if text]
    assert failed == [name for name in written if name.startswith("test_bad")], done.stdout
    kernels = PROGRAMS / "kernels.py"
    assert line_of(kernels, "# the load") in problems["test_bad_overrun"]
    assert "argument 0 (source), which has 280 bytes" in problems["test_bad_overrun"]
    assert line_of(kernels, "# the race") in problems["test_bad_race"]
    assert "target: 36 of 128 elements differ, the first at [64]" in problems["test_bad_configuration"]


@needs("torch", "triton", "matplotlib", "pandas")
def test_a_script():
    options = "--check", "race", "--sweep-seconds", 0, "--json"
    done = python("-m", "fastgcn", "python", *options, "script.py", "--check", "-x")
    assert "chose 1 and got 2.0 ['--check', '-x']\nsize 1\n" in done.stderr and "size 2" not in done.stderr
    assert done.stderr.count("the emulator's") == 1 and "after 1 of 3 sizes" in done.stderr
    report = json.loads(done.stdout)
    assert [finding["kernel"] for finding in report["findings"]] == ["racy"]
    assert (report["status"], done.returncode) == (0, 1)


@needs("torch", "triton")
def test_a_sample_of_tritons_own_tests(tmp_path):
    journal, files = Journal(tmp_path / "journal"), ["test_decorator.py", "test_tuple.py"]
    sample = "-p", "tests.triton_suites.sample", f"--journal={journal.path}", "--cases=12", "--patience=300"
    paths = (external.triton_tests() / "unit/language" / name for name in files)
    done = python("-m", "pytest", "--fastgcn-device=gfx90a", "-c", os.devnull, *sample, *paths, cwd=ROOT)
    assert [result.outcome for result in journal.results().values()] == ["passed"] * 12, done.stdout


def test_the_exit_status_and_pythons_own_options_pass_through():
    assert python("-m", "fastgcn", "python", "-S", "-c", "raise SystemExit(7)").returncode == 7
    assert python("-m", "fastgcn", "python", "-m", "json.tool", "--help").stdout.startswith("usage: ")
    killing = "import os, time; os.kill(os.getppid(), 15); time.sleep(60)"
    assert python("-m", "fastgcn", "python", "-c", killing).returncode == -signal.SIGTERM


@needs("triton")
def test_it_is_inert_unless_asked_for():
    code = "import sys, triton; print(*triton.backends.backends); print(*sys.modules)"
    backends, modules = map(str.split, python("-c", code).stdout.splitlines())
    ours = {name for name in modules if name.startswith("fastgcn.") and ".backend" not in name}
    assert "fastgcn" in backends and ours == {"fastgcn.triton"} and "wrapt" not in modules


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["--device", "gfx900"], "not for gfx900"),
        (["--check", "everything"], "no check 'everything'"),
        (["--autotune", "best"], "first or all"),
        (["--threads", "0"], "threads must be"),
    ],
)
def test_mistakes_are_refused_at_once(words, complaint, capsys):
    assert main(["python", *words, "script.py"]) == 2 and complaint in capsys.readouterr().err


def test_tritons_interpreter_is_refused(monkeypatch, capsys):
    monkeypatch.setenv("TRITON_INTERPRET", "1")
    assert main(["python", "script.py"]) == 2 and "TRITON_INTERPRET" in capsys.readouterr().err


def test_other_releases_are_named():
    with pytest.raises(LoadError, match=r"3\.7 to 3\.9, but 3\.6\.0 is installed"):
        require_release("3.6.0")
    with pytest.warns(UserWarning, match=r"but 3\.10\.0\+git1 is installed"):
        require_release("3.10.0+git1")
