"""What a comparison counts, and what it is made against."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import fastgcn
import kernels
from fastgcn.cases.comparing.maps import map_of
from fastgcn.cases.recording import About, Recording
from tests.cases.samples import FAULTING, SAXPY, WRONG, write_case

KERNELS = Path(kernels.__file__).parent
Y = np.arange(1, 201, 2, dtype=np.float32)


def nudged(steps):
    """Y with some elements moved by so many ULPs."""
    bits = Y.view(np.int32).copy()
    bits[list(steps)] += list(steps.values())
    return bits.view(np.float32)


@pytest.fixture
def case(tmp_path):
    return write_case(tmp_path, targets=("gfx600", "gfx900"))


def test_counts_distances_and_histogram(case):
    reference = nudged({3: 1, 4: -1, 5: 2, 10: -4, 11: 5, 20: 300, 21: 1 << 25})
    reference[30] = np.nan
    y = fastgcn.compare(case, {"y": reference}, ulp=4, shown=9).buffers["y"]
    assert (y.differing.tolist(), y.wrong.tolist()) == ([3, 4, 5, 10, 11, 20, 21, 30], [11, 20, 21, 30])
    assert y.largest_distance == 1 << 25
    assert y.histogram == {
        "1": 2,
        "2": 1,
        "3-4": 1,
        "5-8": 1,
        "257-65,536": 1,
        "over 2^24": 1,
        "one is NaN": 1,
    }
    assert [(each.index, each.distance) for each in y.first] == [
        ((11,), 5),
        ((20,), 300),
        ((21,), 1 << 25),
        ((30,), None),
    ]
    assert [(cell.row, cell.column, cell.kind) for cell in map_of(y).cells][3:5] == [
        (0, 10, "within"),
        (0, 11, "wrong"),
    ]


def test_the_cases_tolerance_holds_unless_another_is_given(tmp_path):
    case = write_case(tmp_path, SAXPY.replace("201, 2] }", "201, 2], ulp = 2 }"))
    reference = {"y": nudged({0: 2})}
    choices = [{}, {"ulp": 1}, {"exact": True}, {"absolute": 1e-6}, {"relative": 1e-8}]
    passed = [fastgcn.compare(case, reference, **choice).passed for choice in choices]
    assert passed == [True, False, False, True, False]


def test_signed_zeros_differ_but_pass_unless_exact(case):
    reference = {"x": np.append(-0.0, np.arange(1, 100)).astype(np.float32)}
    comparison = fastgcn.compare(case, reference)
    assert (comparison.passed, comparison.buffers["x"].histogram) == (True, {"0": 1})
    assert comparison.warnings == ["not compared, since the reference lacks them: y"]
    assert not fastgcn.compare(case, reference, exact=True).passed


def test_a_float_tolerance_leaves_integers_exact():
    case = fastgcn.load_case(KERNELS / "transpose" / "case.toml")
    (name,) = case.expect
    assert not fastgcn.compare(case, {name: case.expected(case.inputs())[name] ^ 1}, ulp=100).passed


def test_without_a_reference_it_is_what_the_case_expects(tmp_path):
    y = fastgcn.compare(write_case(tmp_path, WRONG)).buffers["y"]
    assert (y.wrong.tolist(), y.stored_by) == ([98, 99], {None: 2})


def test_an_unordered_buffer_is_sorted_and_still_traced(tmp_path):
    case = write_case(
        tmp_path,
        SAXPY.replace("201, 2] }", "201, 2], unordered = true }").replace("[0, 100]", "[99, -1, -1]"),
    )
    (difference,) = fastgcn.compare(case, {"y": nudged({10: 1})}).buffers["y"].first
    assert (difference.index, difference.actual, difference.store.work_item[0]) == ((89,), 21, 89)


def test_a_recording_of_other_inputs_with_unstable_elements(case, tmp_path):
    inputs = fastgcn.load_case(case).inputs()
    inputs["x"][50] = 0
    outputs = inputs | {"y": nudged({7: 9, 8: 9}), "z": Y}
    Recording(About(device="card"), inputs, outputs, {"y": np.arange(100) == 7}).save(tmp_path / "renamed")
    comparison = fastgcn.compare(case, tmp_path / "renamed")
    assert (comparison.buffers["y"].wrong.tolist(), comparison.buffers["y"].compared) == ([8], 99)
    assert "1 left out, which the device does not repeat" in str(comparison)
    assert comparison.warnings == [
        "the recording was made from other inputs: x",
        "not compared, since the case lacks them: z",
    ]


def test_two_targets_differ_where_only_one_fuses():
    case = fastgcn.load_case(KERNELS / "saxpy" / "case.toml")
    x, y, a = case.inputs()["x"], case.inputs()["y"], np.float32(1.7)
    fused = (y + np.float64(a) * x).astype(np.float32)
    comparison = fastgcn.compare(case, target="gfx600", other_target="gfx900", exact=True)
    assert comparison.buffers["y"].wrong.tolist() == np.flatnonzero(fused != y + a * x).tolist() != []
    first = comparison.buffers["y"].first[0]
    assert "buffer_store" in first.store.place.description
    assert "global_store" in first.other_store.place.description
    other_file = fastgcn.compare(case, case.rebuilt(KERNELS / "saxpy" / "gfx900.hsaco"), target="gfx600")
    assert other_file.reference == comparison.reference == "gfx900.hsaco on gfx900"


def test_another_case_is_warned_about_and_named_if_it_fails(case, tmp_path):
    assert "other launches" in fastgcn.compare(case, write_case(tmp_path / "wrong", WRONG)).warnings[0]
    with pytest.raises(fastgcn.MemoryFault) as caught:
        fastgcn.compare(case, write_case(tmp_path / "faulting", FAULTING))
    assert "while running gfx900.hsaco on gfx900" in caught.value.__notes__[-1]


def test_a_large_matrix_is_mapped_by_rows_and_columns(case):
    y = fastgcn.compare(case, {"y": nudged({0: 1})}).buffers["y"]
    places = np.array([0, 999 * 640 + 639, 500 * 640 + 15])
    grid = map_of(replace(y, shape=(1000, 640), differing=places, wrong=places))
    assert (grid.rows, grid.columns) == (63, 64)
    assert [cell[:2] for cell in grid.cells] == [(0, 0), (31, 1), (62, 63)]


@pytest.mark.parametrize(
    ("reference", "keywords", "message"),
    [
        ({"Y": Y}, {}, "no buffer 'Y'; did you mean 'y'"),
        ({"y": Y[:10]}, {}, "100 elements, but the given arrays has 10; .* --partial"),
        ({"y": np.tile(Y, 2)}, {"partial": True}, "has 200$"),
        ({"y": Y.astype(np.int32)}, {}, "cannot hold the int32"),
        ({"y": object()}, {}, "neither a file nor an array"),
        ({}, {}, "none of the case's buffers"),
        (Y, {}, "not ndarray"),
        ({"y": Y}, {"other_target": "gfx900"}, "leave out"),
        (None, {"ulp": -1}, "ulp must be"),
        (None, {"absolute": float("nan")}, "absolute must be"),
        (None, {"ulp": 1, "exact": True}, "one of the two"),
        (None, {"format": "octal"}, "format must be"),
        (None, {"check": "all"}, "leave out check"),
    ],
)
def test_bad_arguments(case, reference, keywords, message):
    with pytest.raises(fastgcn.ArgumentError, match=message):
        fastgcn.compare(case, reference, **keywords)
