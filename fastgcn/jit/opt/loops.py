"""Puts the whole of a loop inside its one block, with all that is the same in every pass ahead of it.

That takes most guards out of the passes. Each pass still runs all lanes, so accesses keep their order. A
guard that fails in a later pass ends the loop as its last pass would, and only then deoptimises.
"""

from dataclasses import replace

from fastgcn.ir import ops
from fastgcn.ir.builder import Builder, current
from fastgcn.ir.immediates import Repeat, Scalar
from fastgcn.ir.nodes import Block, Node
from fastgcn.ir.ops import Effect, Kind
from fastgcn.ir.passes import without_dead
from fastgcn.ir.simplify import is_const
from fastgcn.ir.state import get_scalar, put, put_scalar
from fastgcn.ir.values import U64
from fastgcn.jit.opt.inductions import Induction
from fastgcn.jit.opt.promotion import Promoter, scalars_of
from fastgcn.jit.opt.read_ahead import with_buffered_loads
from fastgcn.jit.opt.rows import with_rows_tracked
from fastgcn.machine.registers import LOOP_SCALARS, VECTOR

_GUARDS = ops.having(Effect.GUARDS)
_MOVABLE = {op for op in ops.ALL if op.kind is not Kind.ACCESS and op.effects in (Effect.NONE, Effect.GUARDS)}


def _next_key(block: Block) -> Node:
    key = block.nodes[-1].args[0]
    return key.args[0] if key.op is ops.PREEMPTIBLE else key


def is_a_loop(block: Block) -> bool:
    key = _next_key(block)
    ways = key.args[1:] if key.op is ops.SELECT else [key]
    is_preemptible = key is not block.nodes[-1].args[0]
    return is_preemptible and any(is_const(way, block.key) for way in ways)


def holds_a_loop(block: Block) -> bool:
    return any(node.op is ops.PASSES for node in block.nodes)


def _invariant(nodes: list[Node]) -> set[Node]:
    written, same = {node.imm for node in nodes if node.op is ops.PUT}, set[Node]()
    for node in nodes:
        if (
            node.op in _MOVABLE
            and same.issuperset(node.args)
            and not (node.op is ops.GET and node.imm in written)
        ):
            same.add(node)
    return same


def _initial(variable: Scalar) -> Node:
    return current().const(variable.width, 0) if variable.register in LOOP_SCALARS else get_scalar(variable)


def _recalled(place: Node, variable: Scalar) -> Node:
    return Node(ops.RECALL, variable.width, False, (place,), None, place.address, variable.register)


def _write_back(key: int, places: dict[Scalar, Node], inductions: list[Induction]) -> list[Node]:
    """What gives the registers their values, once the loop has ended."""
    with Builder(key) as build:
        values = {variable: _recalled(place, variable) for variable, place in places.items()}
        build.nodes += values.values()
        for variable, value in values.items():
            if variable.register not in LOOP_SCALARS:
                put_scalar(variable, value)
        for induction in inductions:
            for register, dword in induction.values(values[induction.total]).items():
                put(register, dword)
        *nodes, _ = build.finish(build.const(64, key), None).nodes
    changed = [register for each in inductions for register in each.registers[1:]]
    return with_rows_tracked(nodes, {register - VECTOR: False for register in changed})


def repeated(block: Block, inductions: list[Induction], may_guard: bool) -> Block:
    """`block` has been rewritten for these inductions."""
    scalars, address = scalars_of(block.nodes), block.nodes[-1].address
    written = {
        variable for node, variable in scalars.items() if node.op is ops.PUT and node.imm < LOOP_SCALARS.start
    }
    variables = sorted(written.union(each.total for each in inductions))
    with Promoter(block.key, variables) as promoter:
        for node in block.nodes[:-1]:
            if node.op is not ops.PREEMPTIBLE:
                promoter.add(node)
        key = promoter.copies[_next_key(block)]
        again, results = (U64.of(key) == block.key).node, {each: promoter.result(each) for each in variables}
    with Builder(block.key) as start:
        places = {
            variable: Node.statement(ops.VARIABLE, start.address, _initial(variable)) for variable in results
        }
        passes = Node.statement(ops.PASSES, start.address, U64(block.key).node, imm=Repeat())

    same = _invariant(promoter.nodes)
    for variable, parameter in promoter.parameters.items():
        parameter.op, parameter.args, parameter.imm = ops.RECALL, (places[variable],), None
        parameter.register = variable.register
    ahead = [node for node in promoter.nodes if node in same]
    inside = [*promoter.parameters.values(), *(node for node in promoter.nodes if node not in same)]
    for guard in (node for node in inside if node.op in _GUARDS):
        guard.args = (passes, *guard.args[1:])
    if not any(node.op is ops.COMMIT for node in inside):
        inside.insert(0, Node.statement(ops.COMMIT, start.address))
    inside += [Node.statement(ops.ASSIGN, address, places[each], value) for each, value in results.items()]
    if may_guard:
        ahead, inside = with_buffered_loads(ahead, inside, passes)

    read = {node.imm for node in inside if node.op is ops.GET}
    passes.imm = Repeat(
        tuple(node.imm - VECTOR for node in inside if node.op is ops.PUT and node.imm in read)
    )
    until = Node(ops.UNTIL, 64, False, (passes, again, key), None, address)
    after = [*_write_back(block.key, places, inductions), Node.statement(ops.LEAVE, address, until)]
    return replace(
        block, nodes=without_dead([*ahead, *start.nodes, *places.values(), passes, *inside, until, *after])
    )
