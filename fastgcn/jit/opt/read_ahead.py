"""Finds the loads with which each lane of a loop walks along a row of its own, and buffers them.

Gathering takes a dword from 64 cache lines in every pass, and rows that lie a power of two apart even evict
each other. Reading many dwords of each row at once, and transposing them, is several times as quick. Another
thread's store may then go unseen for a few passes, as it may in a GPU's cache. A load that must see it comes
with a fence, and a loop that has one is left alone.
"""

from fastgcn.ir import ops
from fastgcn.ir.immediates import Indexed
from fastgcn.ir.nodes import Node
from fastgcn.ir.ops import Effect, Kind
from fastgcn.ir.simplify import signed
from fastgcn.machine.memory import WINDOWS

_SIZES = (4, 8)
_MAX_STEP = 8  # bytes from one pass to the next
_LEAST_APART = 32  # bytes from one lane to the next
_WRITES = ops.having(Effect.WRITES)
_KEEP_STEPS = (ops.AND, ops.PACK, ops.LOW, ops.ZERO_EXTEND, ops.SIGN_EXTEND)


def may_walk(load: Indexed) -> bool:
    """Whether it should be left for this pass, although its lanes are evenly spaced."""
    return load.space >= WINDOWS and load.size in _SIZES and (load.stride or 0) << load.shift >= _LEAST_APART


def _step_of(node: Node, steps: list[int]) -> int:
    if node.op is ops.SHL and node.args[1].op is ops.CONST:
        return steps[0] << node.args[1].imm % node.width
    return sum(steps) if node.op is ops.ADD else steps[0] * (node.op in _KEEP_STEPS)


def _steps(inside: list[Node]) -> dict[Node, int]:
    """About what a pass adds to each uniform value that follows from the loop's variables alone."""
    following = {node.args[0]: node.args[1] for node in inside if node.op is ops.ASSIGN}
    changing, steps = set(inside), dict[Node, int]()
    for node in inside:
        if node.op is ops.RECALL:
            after = following[node.args[0]]
            is_counted = after.op is ops.ADD and after.args[0] is node and after.args[1].op is ops.CONST
            steps[node] = signed(after.args[1].imm, node.width) if is_counted else 0
        elif node.op.kind is Kind.LANEWISE and all(arg in steps or arg not in changing for arg in node.args):
            steps[node] = _step_of(node, [steps.get(arg, 0) for arg in node.args])
    return {node: step for node, step in steps.items() if not node.varying}


def with_buffered_loads(ahead: list[Node], inside: list[Node], passes: Node) -> tuple[list[Node], list[Node]]:
    """The nodes ahead of the loop and inside it."""
    changing, steps = set(inside), _steps(inside)
    stores = [
        node for node in inside if node.op in _WRITES and (node.op is ops.FENCE or node.imm.space >= WINDOWS)
    ]
    if any(store.op is not ops.STRIDED_STORE or store.args[0] in changing for store in stores):
        return ahead, inside

    def walks(load: Node) -> bool:
        addend, base, index, *_ = load.args
        moving = [arg for arg in load.args if arg in changing]
        if load.imm.space < WINDOWS or load.imm.size not in _SIZES or load.imm.stride is not None:
            return False
        step = steps.get(base, 0) + (steps.get(addend, 0) << load.imm.shift)
        return index.varying and moving in ([addend], [base]) and 0 < step <= _MAX_STEP and step % 4 == 0

    commit = next(at for at, node in enumerate(inside) if node.op is ops.COMMIT)
    first_store = inside.index(stores[0]) if stores else len(inside)
    loads = [node for node in inside[commit:first_store] if node.op is ops.CHECKED_LOAD and walks(node)]
    if not loads:
        return ahead, inside
    ahead = list(ahead)
    for load in loads:
        *address, mask = load.args
        buffer = Node.statement(ops.READ_BUFFER, load.address)
        lanes = Node(ops.COPY, 1, mask.varying, (mask,), None, load.address) if mask.varying else mask
        ahead += [buffer, lanes] if mask.varying else [buffer]
        load.op, load.args = (
            ops.BUFFERED_LOAD,
            (passes, buffer, *address, lanes, *(store.args[0] for store in stores)),
        )
    early = [*steps, *inside[:commit]]
    early += [node for node in inside if node in loads or (node.op is ops.PART and node.args[0] in loads)]
    return ahead, list(dict.fromkeys([*early, *inside]))
