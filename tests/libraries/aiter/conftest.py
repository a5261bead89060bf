"""Runs a test for the code objects that its `kernels` mark names."""

from fnmatch import fnmatch

import pytest

from tests.libraries.aiter.launching import Gpu, settings

OBJECTS, TARGETS = "hsa", ("gfx942", "gfx950")


def pytest_configure(config):
    config.addinivalue_line(
        "markers",
        "kernels(*patterns, unlike=(), jit=(), sample=4): interpret a sample of each target's files, or all "
        "with --sweep, and compile those whose names end in `jit`",
    )


def chosen_runs(root, sweep, *patterns, unlike=(), jit=(), sample=4):
    """Where a folder has tables, files that they lack are left out, since aiter never launches them."""
    files = sorted(
        str(path.relative_to(root.parent))
        for pattern in patterns
        for path in root.glob(f"{pattern}.co")
        if not any(fnmatch(f"{root.name}/{path.stem}", other) for other in unlike)
        if path.name in settings(path.parent) or not settings(path.parent)
    )
    count = len(files) if sweep else min(len(files), sample)
    interpreted = [(files[index * len(files) // count], "interpreter") for index in range(count)]
    return interpreted + [(file, "jit") for file in files if file.removesuffix(".co").endswith(jit)]


def pytest_generate_tests(metafunc):
    mark, option = metafunc.definition.get_closest_marker("kernels"), metafunc.config.getoption
    runs = [
        run
        for folder in option("checkouts").glob("[Aa][Ii][Tt][Ee][Rr]")
        for target in TARGETS
        for run in chosen_runs(folder / OBJECTS / target, option("sweep"), *mark.args, **mark.kwargs)
    ]
    metafunc.parametrize("gpu", runs, indirect=True, ids="-".join)


@pytest.fixture
def gpu(checkout, request):
    file, engine = request.param
    gpu = Gpu(checkout("aiter") / OBJECTS / file, file.partition("/")[0], engine)
    yield gpu
    gpu.check_guards()
