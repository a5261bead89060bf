import pytest

from fastgcn.isa import TARGETS as EVERY_TARGET
from fastgcn.isa import Format, opcodes, target_named
from fastgcn.semantics.lift import why_unsupported
from tests.semantics import coverage
from tests.semantics.coverage import TARGETS
from tests.semantics.test_lift import GRAPHICS_IMAGES


def is_beyond_compute(opcode):
    """Graphics, and returning from a trap handler."""
    graphics = (
        opcode.format is Format.EXP
        or GRAPHICS_IMAGES.match(opcode.operation)
        or "interpolates" in opcode.traits
    )
    return graphics or opcode.operation.startswith("s_rfe_")


@pytest.mark.parametrize("target", TARGETS)
def test_every_opcode_has_semantics(target):
    needed = [each for each in opcodes(target_named(target)) if not is_beyond_compute(each)]
    assert [each.operation for each in needed if why_unsupported(each)] == []


@pytest.mark.parametrize("target", TARGETS)
def test_every_opcode_has_a_case(target):
    operations = {each.operation for each in opcodes(target_named(target))}
    assert sorted(operations - coverage.declared(target)) == []


def test_cases_declare_only_real_operations():
    known = {each.operation for target in EVERY_TARGET.values() for each in opcodes(target)}
    assert {operation for target in TARGETS for operation in coverage.declared(target)} - known == set()


def test_the_tested_targets_have_every_operation():
    def operations(targets):
        return {each.operation for target in targets for each in opcodes(target)}

    assert operations(EVERY_TARGET.values()) - operations(map(target_named, TARGETS)) == set()


def test_the_page_is_current():
    is_current = coverage.PAGE.read_text(encoding="utf-8") == coverage.page()
    assert is_current, "run `python -m tests.semantics.coverage`"
