"""Checks what every pass may count on. The tests run it after each."""

from collections.abc import Iterator

from fastgcn.ir import ops
from fastgcn.ir.function import Function
from fastgcn.ir.nodes import Block, Node
from fastgcn.ir.ops import Effect, Kind
from fastgcn.ir.printer import block_text
from fastgcn.machine.registers import VECTOR

_WHILE_SPECULATING = Effect.READS | Effect.FAULTS | Effect.GUARDS


class InvalidIR(AssertionError):
    pass


def verify(function: Function, after: str) -> None:
    for block in function.blocks:
        for problem in (*_of_nodes(block), *_of_order(block), *_of_variables(block, function)):
            raise InvalidIR(f"after {after}: {problem}\n{block_text(block)}")


def _of_nodes(block: Block) -> Iterator[str]:
    defined: set[Node] = set()
    is_one_lane = block.nodes[0].op is ops.SCALAR_LOOP
    for number, node in enumerate(block.nodes):
        name = f"node {number}, {node.op},"
        if node in defined or not all(arg in defined or arg.op is ops.CONST for arg in node.args):
            yield f"{name} comes twice, or before one of its operands"
        if not isinstance(node.imm, node.op.immediate):
            yield f"{name} has the immediate {node.imm!r}"
        if not _fits_signature(node):
            yield f"{name} does not fit its signature"
        is_lanewise = node.op.kind in (Kind.LANEWISE, Kind.FLOAT) and node.op is not ops.COPY
        if is_lanewise and node.varying != any(arg.varying for arg in node.args) and not is_one_lane:
            yield f"{name} must vary by lane exactly if an operand does"
        if node.op is ops.PUT and node.imm < VECTOR and node.args[0].varying:
            yield f"{name} puts a value for each lane in a scalar register"
        defined.add(node)


def _fits_signature(node: Node) -> bool:
    op, kinds = node.op, node.op.operands
    if op.kind is Kind.ACCESS and not op.result and op is not ops.UPDATE:
        kinds = kinds[: len(kinds) - 4 + (node.imm.size + 3) // 4]
    elif op.variadic:
        kinds = kinds[:-1] + kinds[-1:] * (len(node.args) - len(kinds) + 1)
    generic = node.args[op.generic].width if 0 <= op.generic < len(node.args) else node.width

    def fits(value: Node, kind: str) -> bool:
        if not kind[0].isdigit() and kind not in ("T", "anyu"):
            return value.op.result.startswith(kind)
        width = {"T": generic, "anyu": value.width}.get(kind) or int(kind.rstrip("u"))
        return value.width == width and not (kind.endswith("u") and value.varying)

    has_operands = len(kinds) == len(node.args) and all(map(fits, node.args, kinds))
    return has_operands and (not op.result or fits(node, op.result))


def _of_order(block: Block) -> Iterator[str]:
    overwritten: set[Node] = set()
    reads: dict[int, list[Node]] = {}
    side_exit, previous = None, block.nodes[0]
    for node in block.nodes:
        op = node.op
        if not overwritten.isdisjoint(node.args):
            yield f"{op} uses a register that has been overwritten since it was read"
        if (op in ops.TERMINATORS) != (node is block.nodes[-1]):
            yield "a terminator must be last, and nothing else may be"
        if op is ops.PART and node.args[0] not in (previous, *previous.args[:1]):
            yield "a part must follow its operation at once"
        if Effect.GUARDS in op.effects and op is not ops.ASSUME and node.args[0] is not side_exit:
            yield f"{op} must lie between its side exit and the commit"
        if side_exit and op is not ops.COMMIT and op.effects & ~_WHILE_SPECULATING:
            yield f"{op} changes something before the guards have passed"
        if op is ops.GET:
            reads.setdefault(node.imm, []).append(node)
        elif op is ops.PUT:
            overwritten.update(reads.pop(node.imm, ()))
        elif op.result == "exit" or op is ops.COMMIT:
            side_exit = None if op is ops.COMMIT else node
        previous = node


def _of_variables(block: Block, function: Function) -> Iterator[str]:
    held = {register for variable in function.variables for register in variable.registers}
    for node in block.nodes:
        op = node.op
        if op in (ops.GET, ops.PUT) and node.imm in held:
            yield f"{op} reaches a register that the region holds as a value"
        if held and op in ops.TOUCH_REGISTERS:
            yield f"{op} reaches all registers, but the region holds some as values"
        named = [node.imm] if op is ops.PARAMETER else []
        if op is ops.SIDE_EXIT or (op in ops.TERMINATORS and op is not ops.LEAVE):
            named = list(node.imm.write_back if op is ops.SIDE_EXIT else node.imm.results)
            values = node.args[len(op.operands) - 1 :]
            if [value.width for value in values] != [variable.width for variable in named]:
                yield f"{op} must have one value for each of its variables"
        if not set(named) <= set(function.variables):
            yield f"{op} names a variable that the region lacks"
