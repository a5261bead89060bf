"""What is known and predicted of the code around a region, and so of the registers at its edges."""

from collections import Counter
from dataclasses import replace
from enum import IntEnum
from functools import cached_property

from fastgcn.ir.code import Code, Region, reachable
from fastgcn.ir.nodes import Block
from fastgcn.jit.opt import propagation
from fastgcn.jit.opt.calls import jump_targets
from fastgcn.jit.opt.liveness import BlockDemand, demands_of
from fastgcn.jit.opt.predictions import WORD, Registers
from fastgcn.machine.layouts import Launch
from fastgcn.machine.registers import Register

_LOOKAHEAD = 400  # instructions past a region that are searched for what it need not compute
_LIMITS = (4000, 16_000)  # instructions from the kernel's start, as far as its regions require
_SHORT_KERNEL, _LONG_KERNEL = 400, 800  # instructions


class Length(IntEnum):
    SHORT = 0
    MEDIUM = 1
    LONG = 2


class _WithCalls:
    """Code whose computed jumps have their successors."""

    def __init__(self, code: Code, targets: dict[int, tuple[int, ...]]) -> None:
        self._code, self._targets, self.prefix = code, targets, code.prefix

    def block(self, key: int) -> Block:
        block = self._code.block(key)
        return replace(block, successors=self._targets[key]) if key in self._targets else block

    def region_at(self, address: int) -> Region:
        return self._code.region_at(address)


def _nearby(code: Code, keys: list[int], allowance: int) -> dict[int, Block]:
    """The blocks at the keys, and about that many instructions after them."""
    blocks: dict[int, Block] = {}
    for block in reachable(code, keys, lambda _: True):
        blocks[block.key] = block
        allowance -= len(block.origins) if len(blocks) > len(keys) else 0
        if allowance < 0:
            break
    return blocks


class _Subgraph:
    """The blocks up to some distance from the kernel's start."""

    def __init__(self, code: Code, launch: Launch, instructions: int) -> None:
        self._launch = launch
        self.blocks = _nearby(code, [launch.entry_key], instructions)
        self.ways_in = Counter(key for block in self.blocks.values() for key in block.successors or ())
        self.loop_heads = {
            key for at, block in self.blocks.items() for key in block.successors or () if key <= at
        }
        self.is_whole = self.blocks.keys() >= self.ways_in.keys()
        self._predictions: dict[bool, dict[int, Registers]] = {}

    @cached_property
    def demands(self) -> dict[int, BlockDemand]:
        return demands_of(self.blocks)

    def predictions(self, is_speculative: bool) -> dict[int, Registers]:
        if is_speculative not in self._predictions:
            start = propagation.at_start(self._launch, is_speculative)
            known = propagation.propagate(self.demands, self._launch.entry_key, start)
            self._predictions[is_speculative] = known
        return self._predictions[is_speculative]


class CfgAnalysis:
    def __init__(self, code: Code, launch: Launch) -> None:
        self._code, self._launch = code, launch
        self._limits = list(_LIMITS)
        self._subgraph = _Subgraph(code, launch, self._limits[0])
        computed = [block for block in self._subgraph.blocks.values() if block.successors is None]
        has_calls = not all(block.is_image_switch for block in computed)
        self._predicts_functions = has_calls or not computed
        if has_calls and self._subgraph.is_whole:
            base = launch.scalars[Register.CODE_BASE + 1] << 32 | launch.scalars[Register.CODE_BASE]
            self._code = _WithCalls(code, jump_targets(code, launch.entry_key, base))
            self._subgraph = _Subgraph(self._code, launch, self._limits[0])

    @property
    def length(self) -> Length:
        instructions = sum(len(block.origins) for block in self._subgraph.blocks.values())
        return Length((instructions >= _SHORT_KERNEL) + (instructions >= _LONG_KERNEL))

    def demands(self, keys: list[int]) -> dict[int, BlockDemand]:
        """Of at least the blocks at these keys."""
        around = _nearby(self._code, keys, _LOOKAHEAD)
        while not self._subgraph.blocks.keys() >= around.keys():
            if self._subgraph.is_whole or len(self._limits) == 1:
                return demands_of(around)
            del self._limits[0]
            self._subgraph = _Subgraph(self._code, self._launch, self._limits[0])
        return self._subgraph.demands

    def predictions(self, key: int, is_speculative: bool) -> Registers:
        known = self._subgraph.predictions(is_speculative)
        start = known[self._launch.entry_key]
        return known.get(key) or (propagation.in_functions(start) if self._predicts_functions else {})

    def starts_a_loop(self, key: int) -> bool:
        return key in self._subgraph.loop_heads

    def has_one_way_in(self, key: int) -> bool:
        return self._subgraph.ways_in[key] == 1

    def has_all_lanes(self, key: int) -> bool:
        """Whether EXEC is predicted to be full there."""
        active = self.predictions(key, is_speculative=True).get(Register.EXEC)
        return active is not None and active.value == WORD
