"""Macros that name a parameter after something else in their body, which LLVM 19 takes for the parameter."""

import pytest

import fastgcn
from tests.loaders.samples import needs_assembler

pytestmark = needs_assembler

MACROS = r"""
.altmacro
step = 7
.macro wait, vmcnt=15, lgkmcnt = 15  // either may be left out
  s_waitcnt vmcnt(\vmcnt) & lgkmcnt(\lgkmcnt)
.endm
.macro define name:req step
  .macro \name offset
    .irp v, 1, 2
      ds_read_b32 v[\v], v\v\() offset:\offset+\step+step
    .endr
    wait lgkmcnt=\step
  .endm
.endm
define load, 3
"""


def test_only_a_backslash_makes_a_parameter():
    kernel = fastgcn.load(f"{MACROS}wait 2\nload offset=100\ns_endpgm\n".encode(), "gfx803")["main"]
    assert list(map(str, kernel.instructions())) == [
        "s_waitcnt vmcnt(2)",
        "ds_read_b32 v1, v1 offset:110",
        "ds_read_b32 v2, v2 offset:110",
        "s_waitcnt lgkmcnt(3)",
        "s_endpgm",
    ]


def test_the_error_is_the_one_that_remains():
    line = MACROS.count("\n") + 2
    with pytest.raises(fastgcn.LoadError, match=f":{line}:1: error: invalid instruction") as raised:
        fastgcn.load(f"{MACROS}wait 2\ns_nothing\n".encode(), "gfx803")
    assert "s_waitcnt" not in str(raised.value)


def test_a_mention_of_code_object_v2_does_not_hide_the_errors():
    source = b".ifdef .option.machine_version_major\n.err\n.else\ns_nothing\ns_less\n.endif\ns_endpgm\n"
    with pytest.raises(fastgcn.LoadError, match="s_nothing"):
        fastgcn.load(source, "gfx803")
