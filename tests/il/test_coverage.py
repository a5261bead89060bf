"""Every statement that the parser knows is run by some test."""

from fastgcn.il import parser, shader  # noqa: F401  (it fills FORMS)
from fastgcn.il.opcodes import FORMS
from tests.il import test_arithmetic, test_control_flow, test_memory, test_syntax
from tests.il.programs import Generator


def texts_under_test():
    yield from map(test_arithmetic.line_of, test_arithmetic.MODELS)
    yield from test_arithmetic.LINES
    yield from (
        test_memory.atomic_program(opcode, structured)
        for opcode in test_memory.ATOMIC_OPCODES
        for structured in (False, True)
    )
    yield from (*test_memory.LOADS, *test_memory.STORES, *test_memory.SHARING, test_memory.APPENDING)
    yield from ("\n".join(Generator(seed).program().lines) for seed in range(test_control_flow.SEEDS))
    yield from (test_control_flow.MACROS, *test_control_flow.GROUP_SIZES, test_syntax.COMPILED)


def test_every_opcode_has_a_case():
    lines = {line for text in texts_under_test() for line in text.split("\n")}
    examples = (path.read_text() for path in test_syntax.EXAMPLES)
    names = {statement.name for text in (*lines, *examples) for statement in parser.statements(text)}
    assert FORMS.keys() - names == set()
