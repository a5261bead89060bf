"""`fastgcn test`, `fastgcn bench`, and `fastgcn run` on a case."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import fastgcn
from tests.cases.samples import ENDLESS, FAULTING, SAXPY, WRONG, with_keys, write_case

FROM_SOURCE = 'version = 1\nfile = "k.cl"\ntargets = "gfx900"\nglobal_size = 1'


def statuses(report):
    return {
        f"{each['case']}[{each['target']}]": (each["status"], each["kind"]) for each in report["outcomes"]
    }


def source_case(folder, compiler_script, monkeypatch):
    """A case that needs a compiler, and a stand-in for that."""
    write_case(folder, FROM_SOURCE)
    (folder / "k.cl").write_text("kernel void k() {}")
    (folder / "clang-19").write_text(f"#!/bin/sh\n{compiler_script}\n")
    (folder / "clang-19").chmod(0o755)
    monkeypatch.setenv("FASTGCN_CLANG", str(folder.absolute() / "clang-19"))


def test_whatever_a_case_does_the_rest_go_on(cli, monkeypatch):
    source_case(Path("s/a-crash"), "kill -SEGV $PPID", monkeypatch)
    write_case(Path("s/b-spins"), with_keys("timeout = 0.05", ENDLESS), "mandelbrot")
    write_case(Path("s/c-faults"), FAULTING)
    write_case(Path("s/d-<wrong> & \x01"), WRONG)
    write_case(Path("s/e-mistake"), with_keys("target = 1"))
    write_case(Path("s/f-right"), targets=("gfx600", "gfx900"))
    write_case(Path("s/.hidden"), WRONG)
    outcome = cli("test", "s", "s/f-right/case.toml", "-j", 1, "--junit", "out/junit.xml", "--json")
    assert outcome.status == 1
    assert statuses(outcome.json) == {
        "s/a-crash[gfx900]": ("failed", "Crash"),
        "s/b-spins[gfx900]": ("failed", "Timeout"),
        "s/c-faults[gfx900]": ("failed", "MemoryFault"),
        "s/d-<wrong> & \x01[gfx900]": ("failed", "Mismatch"),
        "s/e-mistake[None]": ("invalid", "LoadError"),
        "s/f-right[gfx600]": ("passed", ""),
        "s/f-right[gfx900]": ("passed", ""),
    }
    assert "signal 11" in outcome.json["outcomes"][0]["message"]
    (suite,) = ElementTree.parse("out/junit.xml").getroot()
    assert [suite.get(key) for key in ("tests", "failures", "errors", "skipped")] == ["7", "4", "1", "0"]
    assert suite[3].get("name") == "s/d-<wrong> & \\x01[gfx900]"
    assert "[98] is 1.0" in suite[3].find("failure").text
    assert sorted(os.listdir()) == ["out", "s"]


def test_a_worker_that_hangs_outside_the_kernel_is_killed_with_its_compiler(cli, monkeypatch):
    os.mkfifo("alive")
    alive = os.open("alive", os.O_RDONLY | os.O_NONBLOCK)
    source_case(Path("s/hangs"), "exec sleep 600 > alive", monkeypatch)
    outcome = cli("test", "s", "--timeout", 0.1, "--grace", 1)
    assert outcome.status == 1 and "no result in 1.1 s" in outcome.out
    os.set_blocking(alive, True)
    assert os.read(alive, 1) == b""  # this waits for as long as the compiler lives
    os.close(alive)


def test_the_matrix_filters_and_skips(cli, monkeypatch):
    monkeypatch.delenv("FASTGCN_NO_SKIPS", raising=False)
    source_case(Path("s/source"), "echo 'No available targets' >&2; exit 1", monkeypatch)
    write_case(Path("s/both"), targets=("gfx600", "gfx900"))
    write_case(Path("s/fixed"), SAXPY.replace("{target}", "gfx900"))
    write_case(Path("s/left-out"), WRONG)
    write_case(Path("s/unchosen"), WRONG)
    words = [
        "test",
        "s",
        "-j",
        "1",
        "-t",
        "tahiti,gfx900",
        "-k",
        "both",
        "-k",
        "FIXED",
        "-k",
        "left",
        "-k",
        "sou*900",
        "--exclude",
        "out",
    ]
    outcome = cli(*words, "--save", "run.json")
    assert outcome.status == 0
    assert {name: each[0] for name, each in statuses(json.loads(Path("run.json").read_text())).items()} == {
        "s/both[gfx600]": "passed",
        "s/both[gfx900]": "passed",
        "s/fixed[gfx600]": "skipped",
        "s/fixed[gfx900]": "passed",
        "s/source[gfx900]": "skipped",
    }
    assert "compiling needs a clang" in outcome.out and "3 passed, 2 skipped" in outcome.out
    assert cli("test", "s/source", "--no-skips").status == 1


def test_a_case_that_is_broken_is_not_skipped_or_filtered_away(cli):
    write_case(Path("s/misnamed"), targets=["gfx600"]).with_name("gfx600.hsaco").rename(
        "s/misnamed/gfx900.hsaco"
    )
    write_case(Path("s/dangling"), targets=["gfx600"]).with_name("gfx900.hsaco").symlink_to("gone")
    write_case(Path("s/mistake"), with_keys("target = 1"))
    outcome = cli("test", "s", "-j", 1, "-k", "gfx900", "--json")
    assert outcome.status == 2
    assert [each["status"] for each in outcome.json["outcomes"]] == ["invalid"] * 4  # the link is named too


def test_links_are_followed_and_each_case_runs_once(cli):
    write_case(Path("s/right"))
    write_case(Path("elsewhere/wrong"), WRONG)
    write_case(Path("outside"), WRONG)
    links = {"s/again": "right", "s/right/loop": "..", "s/up": "..", "s/lost": "gone", "s/self": "self"}
    links |= {"s/one": "../elsewhere", "s/two": "../elsewhere/wrong", "elsewhere/back": "../s"}
    for link, target in links.items():
        Path(link).symlink_to(target)
    outcome = cli("test", "s", "s/again", "-j", 1, "--json")
    assert statuses(outcome.json) == {
        "s/lost[None]": ("invalid", "LoadError"),
        "s/self[None]": ("invalid", "LoadError"),
        "s/right[gfx900]": ("passed", ""),
        "s/one/wrong[gfx900]": ("failed", "Mismatch"),
    }
    assert "broken link to gone" in outcome.json["outcomes"][0]["message"]


def test_ctrl_c_keeps_the_results_and_resume_runs_only_what_is_left_or_changed(cli):
    for name in "abc":
        write_case(Path("s", name))
    write_case(Path("s/endless"), ENDLESS, "mandelbrot")
    with subprocess.Popen(
        [sys.executable, "-m", "fastgcn", "test", "s", "-j", "1", "--save=partial.json", "--junit=j.xml"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        env={**os.environ, "PYTHONPATH": str(Path(fastgcn.__file__).parent.parent)},
        # A shell starts background jobs with this signal ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert [process.stdout.readline().split()[1] for _ in "abc"] == ["s/a", "s/b", "s/c"]
        process.send_signal(signal.SIGINT)
        out, err = process.communicate(timeout=30)
    assert process.returncode == 130 and "3 passed, 1 not run" in out
    assert "--resume" in err and "Traceback" not in err
    assert ElementTree.parse("j.xml").find("testsuite").get("errors") == "1"
    before = json.loads(Path("partial.json").read_text())["outcomes"]

    (journal,) = Path().glob("*.jsonl")
    assert cli("test", "s", "-j", 0, "--resume").status == 2 and journal.exists()
    with journal.open("a") as file:
        file.write('{"fingerprint": "cut sh')
    write_case(Path("s/endless"))
    write_case(Path("s/c"), WRONG)
    after = cli("test", "s", "-j", 1, "--resume", "--json").json["outcomes"]
    assert after[:2] == before[:2]  # with their times
    assert [each["status"] for each in after[2:]] == ["failed", "passed"]
    assert not journal.exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("test nowhere", "there is no file or folder nowhere"),
        ("test empty", "holds no case file"),
        ("test s -k other", "the filters leave no case"),
        ("test s -t gfx9000", "Did you mean 'gfx900'"),
        ("test s --check races", "there is no check 'races'"),
        ("test s --engine fast", "engine must be one of"),
        ("test s --timeout 0", "timeout must be"),
        ("test s -j 0", "1 or more"),
        ("test s --junit empty", "empty is a folder"),
        ("test s --results s/case.toml", "holds something other than"),
        ("bench s --against s/case.toml", "is not a run saved by fastgcn"),
        ("bench s --max-growth 1", "needs --against"),
        ("run s/case.toml --options -O0", "compiled already"),
        ("compare s/case.toml --other-options -O0", "compiled already"),
        ("run s/case.toml -g 64", "leave out global size"),
        ("run s/case.toml --arch gfx600", "gfx600.hsaco"),
    ],
)
def test_wrong_usage(cli, words, message):
    write_case(Path("s"))
    Path("empty").mkdir()
    outcome = cli(*words.split())
    assert outcome.status == 2 and message in outcome.err
    assert Path("s/case.toml").read_text() == SAXPY and sorted(os.listdir()) == ["empty", "s"]


def test_bench_compares_with_a_saved_run(cli):
    once = SAXPY.partition("[expect]")[0]
    write_case(Path("s/grows"), once)
    write_case(Path("s/same"))
    assert "s/grows[gfx900]" in cli("bench", "s", "--rounds", 2, "--save", "before.json").out
    write_case(Path("s/grows"), with_keys("repeat = 4", once))
    write_case(Path("s/new"))
    outcome = cli("bench", "s", "--against", "before.json", "--max-growth", 10, "--json")
    assert [each["instruction_ratio"] for each in outcome.json["changes"]] == [4, None, 1]
    assert outcome.json["geometric_means"]["instructions"] == pytest.approx(2)
    assert (outcome.status, outcome.json["grown"]) == (1, ["s/grows[gfx900]"])


def test_run_takes_a_case(cli):
    outcome = cli("run", write_case(Path("right")), "-o", "out")
    assert outcome.status == 0 and os.listdir("out") == ["y.npy"]
    assert np.load("out/y.npy").tolist() == list(range(1, 201, 2))
    outcome = cli("run", write_case(Path("wrong"), WRONG), "--json")
    assert (outcome.status, outcome.json["passed"]) == (1, False)
    assert "2 of 100" in outcome.json["problems"][0]
