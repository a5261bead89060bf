"""Targets, and the checks that tables and layouts get as they load."""

import pytest

from fastgcn.device.models import MODELS, can_run
from fastgcn.errors import LoadError
from fastgcn.isa import TARGETS, Format, Target, opcodes, target_named
from fastgcn.isa.formats import Layout, layouts
from fastgcn.isa.tables import build_lookup
from fastgcn.isa.tables.table import Table
from fastgcn.tools.checks.hazard.search import _rows_of


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("GFX90A:sramecc+:xnack-", "gfx90a"),
        (" Tahiti\r\n", "gfx600"),
        ("hawaii", "gfx701"),
        ("polaris10", "gfx803"),
        ("vega20", "gfx906"),
        ("MI100", "gfx908"),
        ("mi300x", "gfx942"),
        ("MI355X", "gfx950"),
    ],
)
def test_names(name, expected):
    assert target_named(name).name == expected


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("tahitti", "Did you mean 'tahiti'"),
        ("", "gfx600, gfx601"),
        ("gfx1100", "not emulated"),
        ("gfx900:xnak+", "unknown setting 'xnak"),
    ],
)
def test_unknown_names(name, message):
    with pytest.raises(LoadError, match=message):
        target_named(name)


def test_a_later_generation_inherits_nothing():
    later = Target("gfx1030", 10, frozenset(), 0x36)
    assert not layouts(later) and not opcodes(later) and _rows_of(later) == ([], [])
    assert not any(can_run(model, later) for model in MODELS.values())


def test_tables_name_targets_by_generation_name_or_feature():
    mi100 = TARGETS["gfx908"]
    assert all(map(mi100.matches, ["gfx9", "gfx6-9", "gfx908", "cdna1"]))
    assert not any(map(mi100.matches, ["gfx8", "gfx6-8", "gfx10-12", "gfx90a", "cdna2"]))
    with pytest.raises(ValueError, match="'gfx8-' names no"):
        mi100.matches("gfx8-")


@pytest.mark.parametrize(
    ("operation", "names"),
    [
        ("v_mad_mix_f32", "gfx900 gfx902 gfx909 gfx90c"),
        ("buffer_wbinvl1_sc", "gfx600 gfx601 gfx602"),
        ("v_mfma_f32_4x4x2bf16", "gfx908 gfx90a"),
        ("global_load_lds_dword", "gfx940 gfx941 gfx942 gfx950"),
    ],
)
def test_which_targets_have_an_operation(operation, names):
    having = [name for name, target in TARGETS.items() if operation in {o.operation for o in opcodes(target)}]
    assert having == names.split()


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a 01 b32\nb 01 b32", "b and a have one opcode"),
        ("a 01 b32\nb vop3.101 b32", "b and a have one opcode"),
        ("a 01 b32\na 02 b32", "a has two rows"),
        ("a 40 b32", "does not fit"),
        ("a 01", "too few cells"),
        ("a 01 q32", "unknown operand type"),
        ("a 01 b32 cdna9=02", "unknown remark"),
    ],
)
def test_a_faulty_table_is_refused(rows, message):
    with pytest.raises(ValueError, match=message):
        build_lookup([Table(Format.VOP2, f"operation gfx9 vdst\n{rows}")], TARGETS["gfx900"])


def test_a_layout_must_account_for_every_bit():
    with pytest.raises(ValueError, match="32 bits"):
        Layout("VOP2", "0 op:6 vdst:8 src1:8 src0:8")
