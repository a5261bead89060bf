"""Probes AMD IL. It has no counters or wait states, so its blocks can stay whole."""

from itertools import groupby

from fastgcn.ir import ops
from fastgcn.ir.nodes import Block, Node
from fastgcn.machine.keys import address_of
from fastgcn.tools.checks.counting import Counting
from fastgcn.tools.checks.layouts import Trait
from fastgcn.tools.checks.probes import Prober
from fastgcn.tools.checks.usage import usage_of
from fastgcn.tools.checks.watched import WatchedCode


class WatchedShader(WatchedCode):
    def twins_before(self, address: int) -> int:
        text = str(self._plain.instruction_at(address))
        return sum(each.address < address and str(each) == text for each in self._plain.instructions_from(()))

    def register_name(self, number: int) -> str:
        assert self.source.shader
        return self.source.shader.temporaries().get(number, "a temporary")

    def _probed(self, prober: Prober, start: int, count: int) -> Block:
        assert self.source.shader
        block = self.source.shader.block(address_of(start))
        *body, leave = block.nodes
        # A store to a register stands by itself, so that it passes on the blame for its own value only.
        for _, group in groupby(body, lambda node: node if node.op is ops.PUT else node.address):
            nodes = list(group)
            if roots := [node for node in nodes if node.op in ops.ROOTS and node.op is not ops.COUNT]:
                self._step(prober, roots)
            prober.add(nodes)
        self._step(prober, [leave])
        prober.write_shadows()
        return Block(start, prober.finish(leave.args[0]), block.origins, block.successors)

    def _step(self, prober: Prober, roots: list[Node]) -> None:
        stored = sum(node.imm.dwords for node in roots if node.op is ops.STORE)
        address = roots[0].args[0].address if roots[0].op is ops.PUT else roots[0].address
        if stored > 1:
            self.vector_stores.add(address)
        prober.step(address, self.notes.offset_of(usage_of(roots), Counting(traits=Trait.SEES_EARLIER_LOADS)))
