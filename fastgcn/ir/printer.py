"""The IR as text."""

from collections.abc import Iterable
from enum import Enum
from typing import Any

from fastgcn.ir import ops
from fastgcn.ir.immediates import Scalar
from fastgcn.ir.nodes import Block, Node
from fastgcn.machine.keys import address_of, mode_of
from fastgcn.machine.memory import Access
from fastgcn.machine.registers import register_name


def block_text(block: Block) -> str:
    """`%3` is a value per lane, `$3` one for all lanes."""
    names = {node: f"${node.imm}" for node in block.nodes if node.op is ops.PARAMETER}
    parameters = f"({', '.join(names.values())})" if names else ""
    origins = {origin.address: origin for origin in block.origins}
    lines = [f"block {address_of(block.key):#x}{parameters}, mode {mode_of(block.key):#x}:"]
    for number, node in enumerate(block.nodes):
        if node.op is ops.CONST or node in names:
            continue
        if node.op is not ops.PUT and node.address in origins:
            lines.append(f"    ; {node.address:#06x}  {origins.pop(node.address)}")
        names[node] = f"{'%' if node.varying else '$'}{number}"
        result = f"{names[node]} = " if node.op.result else ""
        width = f".{node.width}" if node.width else ""
        operands = (f"{arg.imm:#x}" if arg.op is ops.CONST else names.get(arg, "?") for arg in node.args)
        arguments = ", ".join([*_immediate(node), *operands])
        lines.append(f"    {result}{node.op.name}{width} {arguments}".rstrip())
    return "\n".join(lines)


def _immediate(node: Node) -> Iterable[str]:
    if node.op in (ops.GET, ops.PUT):
        yield register_name(node.imm)
    elif isinstance(node.imm, Access):
        kind = f" {node.imm.atomic.name.lower()}" if node.op in (ops.ATOMIC, ops.UPDATE) else ""
        yield f"[{node.imm.space.name.lower()} {node.imm.size}{kind}]"
    elif hasattr(node.imm, "_fields"):
        yield f"[{', '.join(keywords(node.imm))}]"
    elif node.imm or node.op is ops.PART:
        yield f"[{node.imm}]"


def keywords(immediate: Any) -> list[str]:
    """As Python would pass them, for the fields that differ from their defaults."""
    defaults, fields = immediate._field_defaults, immediate._asdict().items()
    return [f"{name}={literal(value)}" for name, value in fields if (name, value) not in defaults.items()]


def literal(value: Any) -> str:
    if isinstance(value, Enum):
        return value.name
    if isinstance(value, str):
        return f'"{value}"'
    if isinstance(value, tuple) and not isinstance(value, Scalar):
        return f"({', '.join(map(literal, value))}{',' * (len(value) == 1)})"
    return f"{value:#x}" if type(value) is int and abs(value) > 64 else str(value)
