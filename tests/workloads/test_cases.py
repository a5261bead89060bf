"""The case files in `kernels/`. The README's main command runs them all."""

from pathlib import Path

import pytest

import fastgcn
import kernels
from fastgcn.cases.discovery import find_cases
from fastgcn.cases.model import Named
from fastgcn.cases.verdict import wrong_outputs

FOLDER = Path(kernels.__file__).parent
CODE = (".hsaco", ".cl", ".s", ".il", ".hip")


def test_all_code_in_kernels_is_run_by_a_case():
    cases = map(fastgcn.load_case, find_cases([FOLDER]))
    used = {path.resolve() for case in cases for path in case.named_files()}
    assert [path for path in FOLDER.resolve().rglob("*") if path.suffix in CODE and path not in used] == []


def test_every_folder_in_kernels_has_a_case():
    for folder in FOLDER.iterdir():
        if folder.is_dir() and any(
            path.name != "__pycache__" and path.suffix != ".pyc" for path in folder.iterdir()
        ):
            assert find_cases([folder])


@pytest.mark.parametrize("name", kernels.ALL_NAMES)
def test_a_case_expects_what_the_reference_gives(name):
    """If this fails, run `python -m kernels.write_cases`."""
    workload = kernels.workload(name)
    case, typical = fastgcn.load_case(workload.case), workload.launch(workload.test_size).arguments
    inputs = case.inputs()
    arguments = {
        key: inputs[given.buffer] if isinstance(given, Named) else type(like)(getattr(given, "nbytes", given))
        for (key, like), given in zip(typical.items(), case.launches[0].arguments, strict=True)
    }
    outputs = {
        key: values.astype(inputs[key].dtype) for key, values in workload.reference(**arguments).items()
    }
    assert outputs.keys() == case.expect.keys()
    assert list(wrong_outputs(case, outputs, case.expected(inputs))) == []
    assert list(wrong_outputs(case, inputs, case.expected(inputs))) != []
    bounds = {(each.tolerance.absolute, each.tolerance.relative) for each in case.expect.values()}
    assert bounds == {(workload.tolerance.absolute, workload.tolerance.relative)}
