"""The verifier rejects each kind of invalid IR."""

import pytest

from fastgcn.ir import ops
from fastgcn.ir.function import Function
from fastgcn.ir.immediates import Edges, Scalar, SideExit
from fastgcn.ir.nodes import Block, Node
from fastgcn.ir.verifier import InvalidIR, verify
from fastgcn.machine.registers import VECTOR


def node(op, *args, width=0, varying=False, imm=None):
    return Node(op, width, varying, args, imm, 0)


S4, V0 = node(ops.GET, width=32, imm=4), node(ops.GET, width=32, varying=True, imm=VECTOR)
SUM, IS_EQUAL = node(ops.ADD, S4, S4, width=32), node(ops.EQ, S4, S4, width=1)
EXIT, COMMIT, JUMP = node(ops.SIDE_EXIT, imm=SideExit(0)), node(ops.COMMIT), node(ops.JUMP, imm=Edges((8,)))
GUARD, PUT = node(ops.GUARD, EXIT, IS_EQUAL), node(ops.PUT, SUM, imm=4)
HELD = (Scalar(4, 32),)
INVALID = {
    "before one of its operands": [SUM, S4, JUMP],
    "has the immediate": [node(ops.FENCE, imm=4), JUMP],
    "does not fit its signature": [S4, IS_EQUAL, node(ops.ADD, S4, IS_EQUAL, width=32), JUMP],
    "count, does not fit": [V0, node(ops.COUNT, V0, V0), JUMP],
    "must vary by lane": [V0, node(ops.ADD, V0, V0, width=32), JUMP],
    "in a scalar register": [V0, node(ops.PUT, V0, imm=4), JUMP],
    "has been overwritten": [S4, SUM, PUT, IS_EQUAL, JUMP],
    "terminator must be last": [JUMP, S4],
    "between its side exit and the commit": [EXIT, S4, IS_EQUAL, COMMIT, GUARD, JUMP],
    "before the guards have passed": [EXIT, S4, IS_EQUAL, SUM, PUT, GUARD, COMMIT, JUMP],
    "one value for each": [node(ops.JUMP, imm=Edges((8,), results=HELD))],
    "that the region lacks": [node(ops.PARAMETER, width=32, imm=HELD[0]), JUMP],
}


def function(nodes, variables=()):
    return Function([Block(0, nodes, [], (8,))], variables)


@pytest.mark.parametrize("complaint", INVALID)
def test_invalid_ir_is_rejected_with_the_pass_that_made_it(complaint):
    with pytest.raises(InvalidIR, match=f"after halves: .*{complaint}"):
        verify(function(INVALID[complaint]), "halves")


def test_a_register_is_either_a_value_or_in_the_wavefront():
    nodes = [EXIT, S4, IS_EQUAL, GUARD, COMMIT, SUM, PUT, JUMP]
    verify(function(nodes), "parameters")
    with pytest.raises(InvalidIR, match="holds as a value"):
        verify(function(nodes, HELD), "parameters")
