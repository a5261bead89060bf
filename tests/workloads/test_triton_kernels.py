"""The committed code objects of kernels/triton_kernels, which need no Triton."""

import pytest

from kernels.triton_kernels import PROBLEMS, TARGETS
from tests.sampling import swept_if


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("name", PROBLEMS)
def test_they_match_numpy(name, target):
    problem = PROBLEMS[name]()
    problem.prebuilt(target)(engine="interpreter")
    problem.check()


@pytest.mark.parametrize("target", [swept_if(each == "gfx942", each) for each in TARGETS])
@pytest.mark.parametrize("name", PROBLEMS)
def test_the_checks_find_nothing(name, target):
    problem = PROBLEMS[name]()
    assert problem.prebuilt(target)(check="all").findings == []
    problem.check()


def pytest_generate_tests(metafunc):
    if "compiled" in metafunc.fixturenames:
        every = [(name, target) for name in PROBLEMS for target in TARGETS]
        metafunc.parametrize(
            "compiled", every if metafunc.config.getoption("sweep") else [("layer_norm", "gfx942")]
        )


def test_the_engines_agree_bit_for_bit(compiled):
    name, target = compiled
    outputs = []
    for engine in ("interpreter", "jit"):
        problem = PROBLEMS[name]()
        problem.prebuilt(target)(engine=engine)
        outputs.append(problem.arguments[0].tobytes())
    assert outputs[0] == outputs[1]
