"""Decides which of a block's values get names in generated Python, and calls them after their registers."""

from collections import Counter
from itertools import count

from fastgcn.ir import ops
from fastgcn.ir.immediates import Scalar
from fastgcn.ir.nodes import Node
from fastgcn.ir.ops import Kind
from fastgcn.jit.schedule import Loop
from fastgcn.machine.registers import VECTOR, register_name

_MAX_NESTED = 4  # operations in one operand


class Names:
    """A name is used again once its value is dead. Until then, later values of a register get `_1`, `_2`."""

    def __init__(self, items: list[Node | Loop]) -> None:
        self._loops: dict[Node, Loop | None] = {}
        for item in items:
            self._loops |= dict.fromkeys(item.nodes, item) if isinstance(item, Loop) else {item: None}
        self._positions = {node: position for position, node in enumerate(self._loops)}
        self.uses = Counter(arg for node in self._loops for arg in node.args)
        # Any number of loops may take their lanes from a mask, so it is never written in place.
        self._limits = [node.args[0] for node in self._loops if node.op is ops.COMPACT]
        masks = [node.args[0] for node in self.uses if node.op is ops.LANES]
        self.uses.update(dict.fromkeys(self._limits + masks, 2))
        self.in_rows = {
            arg
            for node, loop in self._loops.items()
            for arg in node.args
            if arg.varying and (loop is None or self._loops.get(arg) is not loop)
        }
        """The values that pass between loops through memory."""
        self.nested = self._nested()
        """Those that are written where they are used."""
        self._last_uses = self._last_used()
        self._names: dict[Node, str] = {}
        self._holders: dict[str, Node] = {}
        self._numbers = count(1)

    def _nested(self) -> set[Node]:
        """None moves past a store to a register, which it may have read."""
        nested, sizes = set(), dict[Node, int]()
        for node, loop in self._loops.items():
            size = 1
            for arg in node.args:
                is_alone = self.uses[arg] == 1 and arg in sizes and self._loops[arg] is loop
                is_own = arg.register is None or node.op is ops.PUT or arg.op is ops.GET
                if is_alone and (is_own or (arg.register, arg.address) == (node.register, node.address)):
                    nested.add(arg)
                    size += sizes[arg]
            is_pure = node.op.kind is Kind.LANEWISE or (node.op.kind is Kind.FLOAT and loop is not None)
            if node.op is ops.PUT or node.op in ops.TOUCH_REGISTERS or node.op is ops.PASSES:
                sizes.clear()
            elif size <= _MAX_NESTED and (is_pure or node.op is ops.GET or node.op is ops.READ_LANE):
                sizes[node] = size
        return nested

    def _last_used(self) -> dict[Node, int]:
        last = dict.fromkeys(self._limits, len(self._loops))  # any later loop may be compacted by one
        for node, loop in reversed(self._loops.items()):
            here = last[node] if node in self.nested else self._positions[node]
            # A loop's body may run again, so what it takes from outside outlasts it.
            beyond = self._positions[loop.nodes[-1]] + 1 if loop else here
            masks = [each.args[0] for each in node.args if each.op is ops.LANES]
            for arg in (*node.args, *masks):
                last[arg] = max(last.get(arg, 0), here if arg.varying else beyond)
        for until in (node for node in self._loops if node.op is ops.UNTIL):
            first, end = self._positions[until.args[0]], self._positions[until]
            last |= {
                arg: end + 1 for arg, at in last.items() if self._positions.get(arg, 0) < first < at <= end
            }
        return last

    def __getitem__(self, node: Node) -> str:
        name = self._names[node]
        assert self._holders[name] is node, f"{name} has been given to another value"
        return name

    def give(self, node: Node, statement: Node, ahead: bool = False) -> str:
        """For a value that `statement` computes, or that is fetched `ahead` of it."""
        if node not in self._names:
            name = stem = self._stem(node)
            version, now = 0, self._positions[statement] - ahead
            while name in self._holders and self._last_uses.get(self._holders[name], 0) > now:
                version += 1
                name = f"{stem}_{version}"
            self._names[node], self._holders[name] = name, node
        return self[node]

    def _stem(self, node: Node) -> str:
        if node.op is ops.PARAMETER or node.op.result == "exit":
            return str(node.imm) if node.op is ops.PARAMETER else "deopt"
        if node.op is ops.LANES and node.args[0] in self._names:
            return f"in_{self._names[node.args[0]]}"
        if node.register is None:
            kind = node.op.result if not node.width else "x" if node.varying else "t"
            return f"{kind}{next(self._numbers)}"
        name = register_name(node.register) if node.width == 32 else str(Scalar(node.register, 64))
        return f"{name}_first" if node.register >= VECTOR and not node.varying else name
