"""Instruction selection: rewrites a block's nodes so that they take fewer micro-ops."""

from collections import Counter

from fastgcn.interpreter.forms import is_lanewise
from fastgcn.interpreter.fusion import fused
from fastgcn.interpreter.microcode import Handlers, Microcode, encode, is_alias
from fastgcn.ir import ops
from fastgcn.ir.nodes import Node
from fastgcn.ir.ops import CONST, GET, PUT, Kind
from fastgcn.ir.simplify import is_const, reads_a_pair, whole_of
from fastgcn.machine.registers import VECTOR, Register

_AFTER_COUNTING = (ops.PREEMPTIBLE, ops.TRACK_ROWS, ops.LEAVE)


def encode_selected(nodes: list[Node], handlers: Handlers, side_exit: Microcode) -> Microcode:
    """Like `encode`, which is quicker. The nodes stay as they are."""
    if not _has_one_write_each(nodes):
        return encode(nodes, handlers, side_exit)
    copies: dict[Node, Node] = {}
    for node in nodes:
        copies[node] = copy = node.with_args(tuple([copies[arg] for arg in node.args]))
        if node.op is ops.PACK and not node.varying and reads_a_pair(*node.args):
            copy.op, copy.args, copy.imm = GET, (), node.args[0].imm
    *body, last = _with_finish([node for node in copies.values() if node.op is not PUT])
    early, puts = _paired({node.imm: node for node in copies.values() if node.op is PUT})
    exec_guard = _take_exec_guard(body)
    body = [*early, *body]
    written = {register for put in puts for register in _registers(put.imm, put.args[0])}
    for user in (*puts, last):
        _copy_if_overwritten(user, written, body)
    return encode(_with_early_puts(fused([*body, *puts, last])), handlers, side_exit, exec_guard)


def _has_one_write_each(nodes: list[Node]) -> bool:
    """Whether registers are only read as the block finds them, and written as it leaves them."""
    written = set()
    for node in nodes:
        if node.op in ops.TOUCH_REGISTERS or ((node.op is GET or node.op is PUT) and node.imm in written):
            return False
        if node.op is PUT:
            written.add(node.imm)
    return True


def _tests_for_all_lanes(node: Node) -> bool:
    mask = node.args[0] if node.op is ops.EQ and is_const(node.args[1], -1) else node
    return mask is not node and (mask.op, mask.width, mask.imm) == (GET, 64, Register.EXEC)


def _take_exec_guard(nodes: list[Node]) -> bool:
    """Removes the test that EXEC is full, if there is one. The interpreter's entry makes it sooner."""
    for guard in (node for node in nodes if node.op is ops.GUARD):
        side_exit, condition = guard.args
        if _tests_for_all_lanes(condition):
            nodes.remove(guard)
            return True
        if condition.op is ops.AND and _tests_for_all_lanes(condition.args[0]):
            guard.args = (side_exit, condition.args[1])
            return True
    return False


def _with_finish(nodes: list[Node]) -> list[Node]:
    """One node in place of counting, choosing between constant keys and leaving."""
    effects = [node for node in nodes if node.op.kind in (Kind.EFFECT, Kind.ACCESS)]
    count = next(node for node in reversed(effects) if node.op not in _AFTER_COUNTING)
    (key,) = nodes[-1].args
    is_preemptible = key.op is ops.PREEMPTIBLE
    key = key.args[0] if is_preemptible else key
    test, *ways = key.args if key.op is ops.SELECT else (key, key, key)
    if count.op is not ops.COUNT or any(each.op is not CONST for each in (*count.args, *ways)):
        return nodes
    if test.op is ops.XOR and is_const(test.args[1], 1):
        test, ways = test.args[0], ways[::-1]
    if test.op in (ops.EQ, ops.NE) and test.args[0].width == 64 and is_const(test.args[1], 0):
        test, ways = test.args[0], ways[::-1] if test.op is ops.EQ else ways
    keys = (half for way in ways for half in divmod(way.imm, 1 << 32)[::-1])
    words = (*(amount.imm for amount in count.args), is_preemptible, *keys)
    body = [node for node in nodes[:-1] if node is not count]
    return [*body, Node.statement(ops.FINISH, nodes[-1].address, test, imm=words)]


def _paired(puts: dict[int, Node]) -> tuple[list[Node], list[Node]]:
    """New nodes for the start of the block, and PUTs that write pairs of scalar registers at once."""
    early = []
    for register in sorted(puts):
        if register >= VECTOR or register not in puts or register + 1 not in puts:
            continue
        values = (puts[half].args[0] for half in (register, register + 1))
        low, high = (value.args[0] if value.op is ops.COPY else value for value in values)
        whole = whole_of(low, high)
        if low.op is high.op is CONST:
            early.append(whole := Node(CONST, 64, False, (), high.imm << 32 | low.imm, low.address))
        elif reads_a_pair(low, high):
            early.append(whole := Node(GET, 64, False, (), low.imm, low.address))
            if low.imm in puts or high.imm in puts:
                early.append(whole := Node(ops.COPY, 64, False, (whole,), None, low.address))
        if whole:
            puts[register].args = (whole.args[0] if whole.op is ops.BALLOT else whole,)
            del puts[register + 1]
    return early, list(puts.values())


def _registers(first: int, value: Node) -> tuple[int, ...]:
    return (first,) if value.width == 32 else (first, first + 1)


def _read_by(node: Node) -> tuple[int, ...]:
    """The registers that the value lies in from the start."""
    while is_alias(node):
        (node,) = node.args
    return _registers(node.imm, node) if node.op is GET else ()


def _copy_if_overwritten(user: Node, written: set[int], body: list[Node]) -> None:
    (value,) = user.args
    if not written.isdisjoint(_read_by(value)):
        body.append(Node(ops.COPY, value.width, value.varying, (value,), None, value.address))
        user.args = (body[-1],)


def _with_early_puts(nodes: list[Node]) -> list[Node]:
    """Each goes where its value is ready and its register's old one is finished with."""
    others = [node for node in nodes if node.op is not PUT]
    ready: dict[Node, int] = {}
    lying_in: dict[Node, tuple[int, ...]] = {}
    last_read: dict[int, int] = {}
    commit = 0
    for position, node in enumerate(others):
        ready[node] = position
        if node.op is GET or is_alias(node):
            lying_in[node] = _read_by(node)
        elif node.op is ops.COMMIT:
            commit = position
        else:
            for arg in node.args:
                for register in lying_in.get(arg, ()):
                    last_read[register] = position
    puts, ordered = [node for node in nodes if node.op is PUT], [[node] for node in others]
    written = {register for put in puts for register in _registers(put.imm, put.args[0])}
    uses = Counter([arg for node in nodes for arg in node.args])
    for put in puts:
        (value,), own = put.args, _registers(put.imm, put.args[0])
        position = max(ready[value], commit, *(last_read.get(register, 0) for register in own))
        sources = {register for arg in value.args for register in lying_in.get(arg, ())}.difference(own)
        is_movable = is_lanewise(value.op) or value.op is ops.FUSED
        if is_movable and uses[value] == 1 and position > ready[value] and written.isdisjoint(sources):
            ordered[position].append(ordered[ready[value]].pop(0))  # there it can go straight to its register
        ordered[position].append(put)
    return [node for group in ordered for node in group]
