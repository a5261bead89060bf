"""The IR as text."""

from collections.abc import Iterable

from fastgcn.ir import ops
from fastgcn.ir.nodes import Block, Node
from fastgcn.machine.keys import address_of, mode_of
from fastgcn.machine.memory import Access
from fastgcn.machine.registers import register_name


def block_text(block: Block) -> str:
    """`%3` is a value per lane, `$3` one for all lanes."""
    names: dict[Node, str] = {}
    origins = {origin.address: origin for origin in block.origins}
    lines = [f"block {address_of(block.key):#x}, mode {mode_of(block.key):#x}:"]
    for number, node in enumerate(block.nodes):
        if node.op is ops.CONST:
            names[node] = f"{node.imm:#x}"
            continue
        if node.op is not ops.PUT and node.address in origins:
            lines.append(f"    ; {node.address:#06x}  {origins.pop(node.address)}")
        names[node] = f"{'%' if node.varying else '$'}{number}"
        result = f"{names[node]} = " if node.op.result else ""
        width = f".{node.width}" if node.width else ""
        operands = [*_immediate(node), *(names[arg] for arg in node.args)]
        lines.append(f"    {result}{node.op.name}{width} {', '.join(operands)}".rstrip())
    return "\n".join(lines)


def _immediate(node: Node) -> Iterable[str]:
    if node.op in (ops.GET, ops.PUT):
        yield register_name(node.imm)
    elif isinstance(node.imm, Access):
        kind = f" {node.imm.atomic.name.lower()}" if node.op is ops.ATOMIC else ""
        yield f"[{node.imm.space.name.lower()} {node.imm.size}{kind}]"
    elif node.imm or node.op is ops.PART:
        yield f"[{node.imm}]"
