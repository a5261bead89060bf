"""What an instruction reads and writes, as its IR shows."""

from collections.abc import Sequence
from typing import NamedTuple

from fastgcn.ir import ops
from fastgcn.ir.nodes import Node
from fastgcn.machine.memory import Space
from fastgcn.machine.registers import EXEC_HALVES, VECTOR, Register

_LOADS = (ops.LOAD, ops.SCALAR_LOAD, ops.ATOMIC)


class Usage(NamedTuple):
    reads: tuple[int, ...]
    """Those that make up an address come first."""
    writes: tuple[int, ...]
    data: tuple[int, ...]
    """The vector registers that it stores, or gives to an atomic."""
    is_indexed: bool
    """It also reaches a register whose number is known only as it runs."""
    touches_lds: bool


def is_architectural(register: int) -> bool:
    return register <= Register.SCC or register >= VECTOR


def has_shadow(register: int) -> bool:
    """An undefined value is reported as it reaches any other."""
    return is_architectural(register) and register not in EXEC_HALVES


def _registers_behind(nodes: Sequence[Node]) -> dict[int, None]:
    found: dict[int, None] = {}
    seen: set[Node] = set()
    pending = list(reversed(nodes))
    while pending:
        node = pending.pop()
        if node not in seen:
            seen.add(node)
            if node.op is ops.GET and is_architectural(node.imm):
                found[node.imm] = None
            pending += reversed(node.args)
    return found


def _new_part(put: Node) -> Sequence[Node]:
    """Keeping the old value in the lanes that are not written is no read."""
    value = put.args[0]
    if value.op is ops.SELECT and put.varying:
        old = value.args[2].args[0] if value.args[2].op is ops.COPY else value.args[2]
        if old.op is ops.GET and old.imm == put.imm:
            return value.args[:2]
    return (value,)


def usage_of(nodes: Sequence[Node]) -> Usage:
    addresses: list[Node] = []
    data: list[Node] = []
    results: list[Node] = []
    writes = []
    for node in nodes:
        if node.op is ops.PUT:
            results += _new_part(node)
            writes.append(node.imm)
        elif node.op in ops.ROOTS or node.op in ops.TOUCH_REGISTERS:
            addresses += node.args[:4]
            data += node.args[4:]
    stored, computed = _registers_behind(data), _registers_behind(results)
    if writes and any(node.op in _LOADS for node in nodes):
        # A load into half of a register merges with the other half when it arrives, not when it is issued.
        computed = {register: None for register in computed if register not in writes}
    return Usage(
        tuple(_registers_behind(addresses) | stored | computed),
        tuple(filter(is_architectural, writes)),
        tuple(register for register in stored if register >= VECTOR),
        any(node.op in ops.TOUCH_REGISTERS for node in nodes),
        any(node.op in (ops.LOAD, ops.STORE) and node.imm.space is Space.LDS for node in nodes),
    )
