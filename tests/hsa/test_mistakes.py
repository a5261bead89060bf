"""What the user and the program are shown when a HIP program goes wrong."""

import json
import signal

import pytest

from tests.hsa.running import PROGRAMS, hip_program, line_of, run

SOURCE = PROGRAMS / "mistakes.hip"
STORE = line_of(SOURCE, "// the store")
ABORTED = -signal.SIGABRT


@pytest.fixture(scope="module")
def mistakes(tmp_path_factory):
    return hip_program(SOURCE, tmp_path_factory.mktemp("hip"))


@pytest.fixture
def attempt(mistakes):
    return lambda name, *options: run("--device", "gfx900", *options, "--", mistakes, name)


@pytest.mark.parametrize(
    ("name", "explanation"),
    [
        ("past_the_page", "an allocation of device memory, which has 4,000 bytes"),
        ("after_free", "byte 8 of an allocation of 4,000 bytes, which was freed"),
        ("host_pointer", "the program's own memory"),
    ],
)
def test_a_fault_is_explained_and_then_aborts_as_rocm_does(attempt, name, explanation):
    done = attempt(name)
    report, rocm, _ = done.stderr.partition("Memory access fault by GPU node-1")
    assert explanation in report and STORE in report and rocm, done.stderr
    assert done.returncode == ABORTED


def test_a_program_whose_errors_go_elsewhere_gets_the_report_too(mistakes, tmp_path):
    done = run("--device", "gfx900", "sh", "-c", f"{mistakes} past_the_page 2>{tmp_path}/log; true")
    assert STORE in done.stderr and STORE in (tmp_path / "log").read_text()
    assert done.returncode == 0


def test_an_overrun_within_the_page_is_reported_once_and_fails_only_if_bounds_are_checked(attempt):
    done = attempt("within_the_page", "--stats")
    assert (done.returncode, done.stdout) == (0, "ok within_the_page\n")
    assert done.stderr.count(STORE) == 1 and "warning" in done.stderr
    assert done.stderr.splitlines()[-1].split()[:3] == ["store(int*,", "int)", "4"]
    assert attempt("within_the_page", "--check", "bounds").returncode == 1


def test_a_failed_assertion_is_printed_by_hip_and_aborts(attempt):
    done = attempt("assertion")
    assert "Device-side assertion `value == 1' failed" in done.stdout + done.stderr
    assert "kernel _Z6insisti stopped at `s_trap 2`" in done.stderr
    assert done.returncode == ABORTED


def test_a_timeout_says_where_the_kernel_was(attempt):
    done = attempt("endless", "--timeout", "0.3", "--json")
    (error,) = json.loads(done.stdout)["errors"]
    assert error["kind"] == "Timeout" and line_of(SOURCE, "// the spin") in error["message"]
    assert "GPU Hang" in done.stderr and done.returncode == ABORTED


def test_findings_of_all_processes_are_added_up_and_fail_the_run(mistakes, attempt, tmp_path):
    both, sarif = f"{mistakes} race & {mistakes} race; wait", tmp_path / "log.sarif"
    done = run("--device", "gfx900", "--check", "race", "--sarif", sarif, "--json", "sh", "-c", both)
    report = json.loads(done.stdout)
    assert (done.returncode, report["status"], done.stderr.count("ok race")) == (1, 0, 2)
    assert {each["kernel"] for each in report["findings"]} == {"_Z6rotatePi"}
    assert all(line_of(SOURCE, "// the race") in each["message"] for each in report["findings"])
    assert {each["name"]: each["launches"] for each in report["kernels"]}["_Z6rotatePi"] == 4
    ids = [each["id"] for each in report["findings"]]
    results = json.loads(sarif.read_text())["runs"][0]["results"]
    assert [each["partialFingerprints"]["fastgcnId/v1"] for each in results] == ids

    (tmp_path / "known").write_text("\n".join(ids))
    done = attempt("race", "--check", "race", "--suppressions", tmp_path / "known")
    assert done.returncode == 0 and f"no findings on gfx900, {len(ids)} suppressed" in done.stderr


def test_a_program_for_another_gpu_is_pointed_out(mistakes):
    assert "the code is for gfx900, not for mi210; choose one with --device" in run(mistakes, "luck").stderr


def test_a_seed_shuffles_repeatably(attempt):
    first, again, other = (attempt("luck", "--seed", seed).stdout.split()[:16] for seed in (1, 1, 2))
    assert first == again != other
    assert sorted(map(int, first)) == list(range(16))
