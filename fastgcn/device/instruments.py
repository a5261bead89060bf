"""How tools take part in a launch: as services that may also rewrite its code."""

import random
from dataclasses import replace

from fastgcn.device.completion import Completion
from fastgcn.device.dispatch import Dispatch
from fastgcn.device.program import MakeRewriter, Program
from fastgcn.ir import ops
from fastgcn.ir.nodes import Block, Node
from fastgcn.machine.memory import Atomic, Space
from fastgcn.scheduler.variants import Rewriter


class Instrument:
    """Instruments rewrite and attach in order, before the device's services, and finish in reverse.

    A kernel keeps the rewriters that it has made, with their translations, for later launches with the
    same list. When an instrument attaches, its own is `run.rewriters[self.rewriter]`.
    """

    rewriter: MakeRewriter | None = None

    def prepare(self, dispatch: Dispatch) -> None:
        """As the launch is submitted. It may choose its `rewriter`."""

    def attach(self, run: Completion) -> None:
        pass

    def finish(self, run: Completion) -> None:
        pass


class _ShuffledStores(Rewriter):
    """Sends stores that can reach a window to the routine for atomics, which sees all lanes at once."""

    def __init__(self, program: Program, slot: int) -> None:
        pass

    def rewrite(self, block: Block) -> Block:
        def shuffled(node: Node) -> Node:
            if node.op is not ops.STORE or node.imm.space in (Space.GLOBAL, Space.LDS_SHADOW):
                return node
            args = node.args + node.args[-1:] * (len(ops.ATOMIC.operands) - len(node.args))
            access = node.imm._replace(atomic=Atomic.STORE)
            return Node(ops.ATOMIC, node.width, node.varying, args, access, node.address)

        return replace(block, nodes=list(map(shuffled, block.nodes)))


class Shuffle(Instrument):
    """Lets a seed choose where hardware leaves the order open. Probes come first, to see plain stores."""

    rewriter = _ShuffledStores

    def __init__(self, seed: int) -> None:
        self._seed = seed

    def attach(self, run: Completion) -> None:
        # Never zero, and unrelated for seeds that are close.
        run.launch.seed, run.launch.threads = random.Random(int(self._seed)).randrange(1, 1 << 32), 1


class _FusedProducts(Rewriter):
    """Leaves pairwise sums, which are as quick, and scaled ones, whose factors can lie beyond f32's range."""

    def __init__(self, program: Program, slot: int) -> None:
        pass

    def rewrite(self, block: Block) -> Block:
        copies, approximate = dict[Node, Node](), list(block.approximate)
        for node in block.nodes:
            copy = copies[node] = node.with_args(tuple(copies[arg] for arg in node.args))
            if (
                node.op is ops.MATRIX
                and node.imm.summing not in ("fused", "pairwise")
                and not node.imm.scaled
            ):
                copy.imm = node.imm._replace(summing="fused", group=1)
                approximate.append(node.address)
        return replace(block, nodes=list(copies.values()), approximate=tuple(approximate))


class QuickSums(Instrument):
    """Has matrix instructions add each product by an FMA, so their last bits are not a card's."""

    rewriter = _FusedProducts
