"""The NumPy references themselves, held against PoCL and against wrong results."""

import numpy as np
import pytest

import kernels
from tests.sampling import swept_if


@pytest.mark.parametrize("name", [swept_if(at % 4 > 0, name) for at, name in enumerate(kernels.NAMES)])
def test_pocl_matches_the_reference(name):
    pytest.importorskip("pyopencl")
    from benchmarks.native import NativeRun, contexts

    context = contexts().get("pocl") or pytest.skip("PoCL is not installed")
    workload = kernels.workload(name)
    launch = workload.launch(workload.test_size)
    run = NativeRun(context, workload.source.read_text(), name, launch)
    run()
    workload.check(run.finished(), workload.expected(launch))


@pytest.mark.parametrize("name", kernels.NAMES)
def test_one_slightly_wrong_element_fails_the_check(name):
    workload = kernels.workload(name)
    launch = workload.launch(workload.test_size)
    expected = workload.expected(launch)
    for argument, values in expected.items():
        launch.arguments[argument][...] = values
    workload.check(launch, expected)

    output = launch.arguments[next(iter(expected))].reshape(-1)
    output[output.argmax()] -= 1 if np.issubdtype(output.dtype, np.integer) else 1e-4 * output.max()
    with pytest.raises(AssertionError, match=name):
        workload.check(launch, expected)
