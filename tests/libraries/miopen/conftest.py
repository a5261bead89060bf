"""Assembling MIOpen's kernels from its checkout, and launching them."""

import functools

import pytest

import fastgcn


@pytest.fixture(scope="session")
def kernels(checkout):
    return checkout("MIOpen") / "src" / "kernels"


@pytest.fixture(scope="session")
def assemble(kernels):
    """Gives a file's kernel, or its named one. The keywords become the assembler's symbols."""

    @functools.lru_cache(maxsize=8)
    def assemble(file, target, name=None, **symbols):
        symbols = {"ROCM_METADATA_VERSION": 5} | symbols
        options = [f"-Wa,-defsym,{symbol}={int(value)}" for symbol, value in symbols.items()]
        module = fastgcn.load(kernels / file, target, [f"-I{kernels}", *options])
        (kernel,) = [module[name]] if name else module.kernels.values()
        return kernel

    return assemble


@pytest.fixture
def launch(engine):
    def launch(kernel, grid, block, *arguments):
        kernel[grid, block](*arguments, engine=engine, timeout=60)

    return launch
