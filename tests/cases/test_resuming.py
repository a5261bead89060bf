"""A result is kept for as long as nothing that decided it has changed."""

import json
import os
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from fastgcn.cases.loader import load_case
from fastgcn.cases.suite.journal import Journal
from fastgcn.cases.suite.judge import outcome_of
from fastgcn.cases.suite.runner import Suite
from fastgcn.loaders import tools
from tests import external
from tests.loaders.samples import needs_assembler, needs_opencl

HEADER = "lib $#/value.h"
KERNEL = "kernel void k() {}"
BY_MACRO = '#define NAME "value.h"\n#include NAME\n'
HETPAS = "var code := asm_isa(\nisa79xx\n#include VALUE.H\ns_endpgm\n);"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path(HEADER).parent.mkdir()
    Path(HEADER).write_text("    ")


def write(name, text, options=(), target="gfx900"):
    Path(name).write_text(text)
    options = json.dumps([f"-I{Path(HEADER).parent}", *options])
    keys = f'file = "{name}"\ntargets = "{target}"\noptions = {options}\nglobal_size = 64'
    Path("case.toml").write_text(f"version = 1\n{keys}")


def is_resumed():
    """Else it runs, in this process, and must pass."""
    suite = Suite("case.toml")
    (job,) = suite.jobs
    with closing(Journal(Path("results"), resume=True)) as journal:
        if journal.earlier(job):
            return True
        journal.add(job, outcome := outcome_of(job, suite.settings))
    assert outcome.status == "passed", outcome.message
    return False


def edit(name):
    """As `cp -p` might: the size and the time of modification stay."""
    before = os.stat(name)
    Path(name).write_text("\n" * before.st_size)
    os.utime(name, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize(
    ("name", "text", "options"),
    [
        pytest.param("k.cl", KERNEL, ["-include", "value.h"], marks=needs_opencl),
        pytest.param("k.cl", f"#include NAME\n{KERNEL}", ['-DNAME="value.h"'], marks=needs_opencl),
        pytest.param("k.s", f"{BY_MACRO}s_endpgm", [], marks=needs_assembler),
        pytest.param("k.s", 'start: .include "value.h"\ns_endpgm', [], marks=needs_assembler),
        pytest.param("k.s", 's_endpgm\ndata: .incbin "value.h"', [], marks=needs_assembler),
    ],
)
def test_an_edited_or_a_nearer_header_counts(name, text, options):
    write(name, text, options)
    assert [is_resumed(), is_resumed()] == [False, True]
    edit(HEADER)
    assert [is_resumed(), is_resumed()] == [False, True]
    shutil.copy(HEADER, ".")
    assert not is_resumed()


@needs_opencl
def test_hip_headers_count(monkeypatch):
    monkeypatch.setenv("HIP_PATH", str(external.hip_headers()))
    write("k.hip", "#define S(x) #x\n#include S(value.h)\n__attribute__((global)) void k() {}", ["-nogpuinc"])
    assert [is_resumed(), is_resumed()] == [False, True]
    edit(HEADER)
    assert not is_resumed()


@needs_assembler
def test_hetpas_includes_count():
    shutil.copy(HEADER, ".")
    write("k.hpas", HETPAS, target="gfx600")
    Path("case.toml").write_text(
        Path("case.toml").read_text().replace("options", 'arguments = ["null", "null"] #')
    )
    assert [is_resumed(), is_resumed()] == [False, True]
    edit("value.h")
    assert not is_resumed()


@needs_assembler
def test_a_name_that_the_assembler_computes_is_never_trusted():
    write("k.s", '.macro take name\n.include "\\name"\n.endm\ntake value.h\ns_endpgm')
    assert [is_resumed(), is_resumed()] == [False, False]


@needs_opencl
def test_the_device_libraries_count(monkeypatch):
    shutil.copytree(tools.device_libraries(), "libraries")
    write("k.cl", KERNEL)
    assert [is_resumed(), is_resumed()] == [False, True]
    monkeypatch.setenv("FASTGCN_DEVICE_LIBS", "libraries")
    assert [is_resumed(), is_resumed()] == [False, True]
    Path("libraries/ocml.bc").touch()
    assert not is_resumed()


@pytest.mark.parametrize(("text", "options"), [(BY_MACRO, []), ("", ["-include", "value.h"])])
def test_indirect_headers_travel_to_a_cluster(text, options):
    write("k.cl", text, options)
    assert Path(HEADER) in load_case("case.toml").files("gfx900")
