"""No output replaces a file that is not an earlier output of its kind."""

import json
import os
from pathlib import Path

import numpy as np
import pytest

import fastgcn
from fastgcn.cases.suite.runner import Suite
from tests.cases.samples import SAXPY, write_case

WRITERS = [
    "test s -j 1 --junit",
    "test s -j 1 --save",
    "test s -j 1 --results",
    "bench s --rounds 1 --save",
    "check s/case.toml --sarif",
    "profile s/case.toml --html",
    "compare s/case.toml --html",
]


@pytest.fixture
def case(cli):
    return write_case(Path("s"))


@pytest.fixture
def refused(cli, monkeypatch):
    """Gives the message, once it has seen that nothing ran and that no file changed."""

    def contents():
        return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}

    def run(words):
        before = contents()
        with monkeypatch.context() as patch:
            for owner in (fastgcn.Kernel, Suite):
                patch.setattr(owner, "run", lambda *_, **__: pytest.fail("the work began"))
            outcome = cli(*words.split())
        assert outcome.status == 2 and contents() == before
        return outcome.err

    return run


@pytest.mark.parametrize("words", WRITERS)
def test_other_files_are_spared(case, refused, words):
    others = {
        "a.case.toml": SAXPY,
        "index.html": "<!doctype html><title>Notes on fastgcn</title>",
        "pytest.xml": '<?xml version="1.0"?><testsuites><testsuite name="pytest"/></testsuites>',
        "other.json": '{"version": 1, "runs": [{"tool": {"driver": {"name": "lint"}}}]}',
    }
    for name, text in others.items():
        Path(name).write_text(text)
        assert "holds something other than" in refused(f"{words} {name}")
    Path("s/nothing.bin").touch()
    case.write_text(SAXPY.replace("[buffers]", '[buffers]\nz = "nothing.bin"'))
    os.link("s/nothing.bin", "alias")
    assert "is an input" in refused(f"{words} alias")
    assert "is not a folder" in refused(f"{words} index.html/report")
    Path("loop").symlink_to("loop")
    assert "cannot write" in refused(f"{words} loop")


@pytest.mark.parametrize("words", WRITERS)
def test_a_rewrite_keeps_the_mode_and_the_link(case, cli, words):
    kept, link = Path("new/kept"), Path("link")
    link.symlink_to(kept)
    assert cli(*words.split(), link).status == 0
    kept.chmod(0o640)
    with kept.open("a") as file:
        file.write("stale")
    assert cli(*words.split(), link).status == 0
    assert link.is_symlink() and kept.stat().st_mode & 0o777 == 0o640
    assert "stale" not in kept.read_text() and os.listdir("new") == ["kept"]


def test_inputs_and_other_outputs_are_spared(case, cli, refused):
    Path("empty").touch()
    assert "is an input" in refused("check s/case.toml --suppressions empty --sarif empty")
    assert cli("bench", "s", "--rounds", 1, "--save", "empty").status == 0
    assert "is an input" in refused("bench s --against empty --save empty")
    assert "other than fastgcn's JUnit report" in refused("test s --junit empty")
    assert "two outputs" in refused("test s --junit a/report --save s/../a/report")
    assert "two outputs" in refused("test s --junit a --results a/b")
    assert "two outputs" in refused("check s/case.toml --sarif out -o out")
    assert "two outputs" in refused("check s/case.toml --sarif out/y.npy -o out")
    with pytest.raises(fastgcn.ArgumentError, match="other than fastgcn's results"):
        fastgcn.run_suite("s", results=case)


def test_overwrite_spares_expected_values_and_other_arguments(case, refused):
    for name in "xy":
        np.save(f"s/{name}.npy", np.ones(100, np.float32))
    case.write_text(SAXPY.replace("{ range = [1, 201, 2] }", '"y.npy"'))
    assert "is an input" in refused("run s/case.toml -o s --overwrite")
    assert "is an input" in refused("run s/gfx900.hsaco s/x.npy s/y.npy 2 64 -g 64 -o s --overwrite")
    Path("y.npy").write_text("notes")
    assert "other than a NumPy array" in refused("run s/case.toml -o . --overwrite")


def test_devices_and_open_files_are_written_to(case, cli):
    with open("log", "wb", buffering=0) as log:
        log.write(b"[")
        words = ["--save", f"/dev/fd/{log.fileno()}", "--junit", os.devnull, "--results", os.devnull]
        assert cli("test", "s", "-j", 1, *words).status == 0
        log.write(b"]")
    assert json.loads(Path("log").read_text())[0]["counts"]["passed"] == 1


def test_clearing_the_cache_spares_other_files(cli, monkeypatch):
    monkeypatch.setenv("FASTGCN_CACHE_DIR", ".")
    for name in ("notes.fastgcn", f"{'0' * 64}.fastgcn"):
        Path(name).touch()
    assert cli("cache", "clear").status == 0 and os.listdir() == ["notes.fastgcn"]
