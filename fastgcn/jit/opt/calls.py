"""Finds where a kernel's calls and returns go, by following the code addresses that it computes.

This is a proof, not a prediction: it holds only if every jump that can be reached is accounted for.
"""

from collections import defaultdict

from fastgcn.ir import ops
from fastgcn.ir.code import Code
from fastgcn.ir.nodes import Block, Node
from fastgcn.ir.simplify import FOLDS
from fastgcn.machine.keys import KEY_MASK
from fastgcn.machine.registers import VECTOR, Register

_MAX_INSTRUCTIONS = 40_000  # a block counts once for each set of addresses that it is reached with
Addresses = dict[int, int]  # the scalar registers that are known, because they derive from CODE_BASE


def _passed_through(block: Block, before: Addresses) -> tuple[Addresses, int | None]:
    """The addresses after the block, and the next key if they settle it."""
    derived: dict[Node, int] = {}
    plain: dict[Node, int] = {}
    after = dict(before)
    for node in block.nodes:
        op, args = node.op, node.args
        if op is ops.CONST:
            plain[node] = node.imm
        elif op is ops.GET and node.imm in before:
            derived[node] = before[node.imm]
        elif op is ops.PUT and node.imm < VECTOR:
            after.pop(node.imm, None)
            if args[0] in derived:
                after[node.imm] = derived[args[0]]
        elif op in (ops.COPY, ops.PREEMPTIBLE, ops.LEAVE) and args[0] in derived:
            derived[node] = derived[args[0]]
        elif op in FOLDS and all(arg in derived or arg in plain for arg in args):
            value = FOLDS[op](args[0].width, *(derived.get(arg, plain.get(arg)) for arg in args))
            derived[node] = value & (1 << node.width) - 1
    return after, derived.get(block.nodes[-1])


def jump_targets(code: Code, entry_key: int, code_base: int) -> dict[int, tuple[int, ...]]:
    """The successors of the blocks that end in a computed jump, or nothing if any is unknown."""
    base = (Register.CODE_BASE, code_base & 0xFFFFFFFF), (Register.CODE_BASE + 1, code_base >> 32)
    pending = [(entry_key, frozenset(base))]
    seen, allowance = set(pending), _MAX_INSTRUCTIONS
    targets: dict[int, set[int]] = defaultdict(set)
    while pending:
        key, addresses = pending.pop()
        block = code.block(key)
        allowance -= len(block.origins)
        if allowance < 0 or any(node.op in ops.TOUCH_REGISTERS for node in block.nodes):
            return {}
        after, computed = _passed_through(block, dict(addresses))
        successors = block.successors
        if successors is None:
            if computed is None:
                return {}
            successors = (computed & KEY_MASK,)
            targets[key].update(successors)
        following = {(successor, frozenset(after.items())) for successor in successors} - seen
        seen |= following
        pending += following
    return {key: tuple(sorted(successors)) for key, successors in targets.items()}
