"""With `--sweep`, the tests also run on handlers whose vectors are as wide as other processors'."""

from dataclasses import replace

import pytest

from fastgcn.interpreter.handlers import compile_interpreter
from fastgcn.interpreter.microcode import Handlers
from fastgcn.machine.host import HostTarget
from fastgcn.native.code_loader import Delays, load
from fastgcn.native.host import host_target
from fastgcn.scheduler.library import library


@pytest.fixture(
    scope="package",
    autouse=True,
    params=[None, *(pytest.param(lanes, marks=pytest.mark.sweep) for lanes in (4, 16))],
    ids="lanes={}".format,
)
def _handlers(request):
    with pytest.MonkeyPatch.context() as monkeypatch:
        if request.param:
            with monkeypatch.context() as meanwhile:
                meanwhile.setattr(HostTarget, "lanes", request.param)
                meanwhile.setattr(HostTarget, "passes_on_first_nan", False)  # that takes real registers
                code = load(compile_interpreter(replace(host_target())))
            handlers = Handlers.at(code.address_of("interpret"), code.address_of("handlers"))
            monkeypatch.setattr(library(Delays()), "handlers", handlers)
        yield
