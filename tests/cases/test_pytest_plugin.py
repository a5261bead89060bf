import os
import subprocess
import sys
from pathlib import Path

import fastgcn
from tests.cases.samples import WRONG, write_case

INHERITED_OPTIONS = ("PYTEST_ADDOPTS", "FASTGCN_NO_SKIPS")


def test_it_collects_cases_and_parametrises_over_targets(tmp_path):
    write_case(tmp_path / "right", targets=("gfx600", "gfx900"))
    write_case(tmp_path / "wrong", WRONG).rename(tmp_path / "wrong/short.case.toml")
    (tmp_path / "other.toml").write_text("")
    (tmp_path / "case.toml").write_text(
        'version = 1\nfile = "wing.mesh"\ngrid = [64, 64]\n[expect]\nlift = 2'
    )
    (tmp_path / "broken.case.toml").write_text(WRONG.replace("version = 1", "version 1"))
    (tmp_path / "test_own.py").write_text("def test_it(gcn_target):\n    assert gcn_target != 'gfx600'\n")
    options = [
        "-p",
        "fastgcn.cases.pytest_plugin",
        "-p",
        "no:hypothesispytest",
        "-v",
        "--gcn-target",
        "tahiti,gfx900",
    ]
    environment = {**os.environ, "PYTHONPATH": str(Path(fastgcn.__file__).parent.parent), "COLUMNS": "200"}
    environment = {name: value for name, value in environment.items() if name not in INHERITED_OPTIONS}
    command = [sys.executable, "-m", "pytest", *options]
    shown = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True).stdout
    assert sorted(" ".join(line.split()[:2]) for line in shown.splitlines() if line.endswith("%]")) == [
        "broken.case.toml::case FAILED",
        "right/case.toml::gfx600 PASSED",
        "right/case.toml::gfx900 PASSED",
        "test_own.py::test_it[gfx600] FAILED",
        "test_own.py::test_it[gfx900] PASSED",
        "wrong/short.case.toml::gfx600 SKIPPED",
        "wrong/short.case.toml::gfx900 FAILED",
    ]
    assert "y: 2 of 100 elements are wrong" in shown
