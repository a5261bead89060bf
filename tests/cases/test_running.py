"""Emulating one case through the Python API."""

import struct

import numpy as np
import pytest

import fastgcn
from tests.cases.samples import ENDLESS, FAULTING, SAXPY, WRONG, with_keys, write_case
from tests.loaders.samples import needs_assembler

# Copies 48 bytes of the argument segment to `out`, and then the dword that the last 8 of them point to.
ECHO = """
    s_load_dwordx2 s[2:3], s[0:1], 0
    v_lshlrev_b32 v0, 2, v0
    s_load_dwordx2 s[4:5], s[0:1], 48
    global_load_dword v1, v0, s[0:1] offset:8
    s_waitcnt 0
    s_load_dword s6, s[4:5], 0
    global_store_dword v0, v1, s[2:3]
    s_waitcnt 0
    v_mov_b32 v0, 48
    v_mov_b32 v1, s6
    global_store_dword v0, v1, s[2:3]
    s_endpgm
"""
ADD_TO_GDS = """
    s_mov_b32 m0, 64
    v_mov_b32 v1, 4
    ds_add_u32 v1, v0 gds
    s_waitcnt 0
    s_endpgm
"""


def test_a_right_case_passes_from_any_folder(tmp_path, monkeypatch):
    write_case(tmp_path / "a")
    monkeypatch.chdir(tmp_path)
    result = fastgcn.run_case("a/case.toml")
    assert (result.passed, result.target, result.launches[0].stats.wavefronts) == (True, "gfx900", 2)
    assert result.buffers["y"].tolist() == list(range(1, 201, 2))


def test_wrong_elements_are_counted_and_shown(tmp_path):
    (problem,) = fastgcn.run_case(write_case(tmp_path, WRONG)).problems
    assert problem.startswith("y: 2 of 100 elements are wrong")
    assert "[98] is 1.0 (0x3f800000), not 197.0 (0x43450000)" in problem


def test_an_array_of_another_type_is_refused(tmp_path):
    case = write_case(tmp_path, SAXPY.replace('100], type = "float"', '100], type = "double"'))
    with pytest.raises(fastgcn.ArgumentError, match="points to float32, but its array holds float64"):
        fastgcn.run_case(case)


def test_an_unordered_output(tmp_path):
    backwards = SAXPY.replace("[1, 201, 2] }", "[199, 0, -2] }")
    assert not fastgcn.run_case(write_case(tmp_path, backwards)).passed
    assert fastgcn.run_case(
        write_case(tmp_path, backwards.replace("-2] }", "-2], unordered = true }"))
    ).passed


def test_launches_share_buffers_and_take_what_the_top_of_the_file_says(tmp_path):
    launches = "[[launch]]\nrepeat = 3\n[[launch]]\ngrid = 2\nlocal_size = 64\n"
    launches += 'arguments = ["y", "x", "float:-4", "uint:100"]'
    result = fastgcn.run_case(write_case(tmp_path, SAXPY + launches))
    assert (result.passed, len(result.launches)) == (True, 4)


@pytest.mark.parametrize(
    ("keys", "text", "problem"),
    [
        ("", FAULTING, "MemoryFault: "),
        ('expect_error = "memoryfault"\nexpect_message = "global_load"', FAULTING, None),
        ('expect_error = "MemoryFault"\nexpect_message = "ds_read"', FAULTING, "a message with 'ds_read'"),
        ('expect_error = "Error"', FAULTING, "MemoryFault (the case expects Error)"),
        ('expect_error = "Deadlock"', SAXPY, "expects Deadlock, but it ran to the end"),
        ('expect_error = "ArgumentError"', SAXPY.replace(", 100]\ng", "]\ng"), None),
        ('expect_printed = "hello"', SAXPY, "printed '', not 'hello'"),
    ],
)
def test_expected_failures(tmp_path, keys, text, problem):
    result = fastgcn.run_case(write_case(tmp_path, with_keys(keys, text.partition("[expect]")[0])))
    assert [problem in each for each in result.problems] == ([True] if problem else [])


def test_a_time_out_covers_all_launches_together(tmp_path):
    result = fastgcn.run_case(write_case(tmp_path, with_keys("repeat = 1_000_000_000")), timeout=0.05)
    assert isinstance(result.error, fastgcn.Timeout)


def test_a_case_may_expect_its_time_out(tmp_path):
    text = with_keys('timeout = 0.05\nexpect_error = "Timeout"', ENDLESS)
    result = fastgcn.run_case(write_case(tmp_path, text, "mandelbrot"))
    assert result.passed and isinstance(result.error, fastgcn.Timeout)


@needs_assembler
def test_a_structure_is_laid_out_as_in_c_and_may_point_to_a_buffer(tmp_path):
    (tmp_path / "echo.s").write_text(ECHO)
    text = """version = 1
        file = "echo.s"
        targets = "gfx900"
        arguments = ["out", ["char:-1", ["short:2", "uchar:3"], "double:4", "int:5,6,7", "uchar:8", "far"]]
        global_size = 12
        [buffers]
        out = { fill = 0, type = "uint", shape = 13 }
        far = { values = [99], type = "uint" }
    """
    out = fastgcn.run_case(write_case(tmp_path, text)).buffers["out"]
    assert out[:10].tobytes() == struct.pack("<bxhB3xd4iB7x", -1, 2, 3, 4, 5, 6, 7, 0, 8)
    assert out[12] == 99


@needs_assembler
def test_gds_lasts_from_launch_to_launch_and_shows_in_a_buffer(tmp_path):
    (tmp_path / "add.s").write_text(ADD_TO_GDS)
    text = """version = 1
        file = "add.s"
        device = { name = "fiji", gws_base = 3 }
        gds = "shared"
        grid = 1
        local_size = 5
        repeat = 3
        buffers.shared = { values = [7, 100], type = "uint" }
    """
    result = fastgcn.run_case(write_case(tmp_path, text), "gfx803")
    np.testing.assert_array_equal(result.buffers["shared"], [7, 100 + 3 * sum(range(5))])


@needs_assembler
@pytest.mark.parametrize(
    ("keys", "check", "problem"),
    [
        ("", None, None),
        ("", "waitcnt", "waitcnt: "),
        ('check = "all"', None, "waitcnt: "),
        ('suppress = "early-read"', "all", None),
        ('suppress = ["lost-update"]', "all", "waitcnt: "),
        ("expect_findings = []", None, "waitcnt: "),
        ('expect_findings = ["waitcnt"]\nexpect_message = "lgkmcnt(0)"', None, None),
        ('expect_findings = ["waitcnt", "race"]', None, "expects a race finding, but there is none"),
    ],
)
def test_findings_fail_a_case_unless_it_expects_them(tmp_path, keys, check, problem):
    (tmp_path / "k.s").write_text("s_load_dword s2, s[0:1], 0\ns_mov_b32 s3, s2\ns_endpgm")
    text = f'version = 1\nfile = "k.s"\narguments = [1]\nglobal_size = 1\n{keys}'
    result = fastgcn.run_case(write_case(tmp_path, text), "gfx900", check=check)
    assert [problem in each for each in result.problems] == ([True] if problem else [])
