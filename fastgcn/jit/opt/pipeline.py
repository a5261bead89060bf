"""Runs the passes over one kernel's regions."""

import os
from collections.abc import Iterator

from fastgcn.ir import ops
from fastgcn.ir.code import Code
from fastgcn.ir.function import Function
from fastgcn.ir.nodes import Block
from fastgcn.ir.verifier import verify
from fastgcn.jit.opt import traces
from fastgcn.jit.opt.branches import with_terminator
from fastgcn.jit.opt.cfg import CfgAnalysis, Length
from fastgcn.jit.opt.liveness import BlockDemand, Start
from fastgcn.jit.opt.parameters import with_parameters
from fastgcn.jit.opt.passes import FOR_INTERPRETER, Pass, Passes, Speculation, enabled_passes
from fastgcn.jit.opt.predictions import WORD, constant
from fastgcn.jit.opt.rewriting import rewritten
from fastgcn.jit.opt.scalar_loops import scalarised
from fastgcn.machine.layouts import Launch
from fastgcn.machine.registers import EXEC_HALVES


class Optimiser:
    def __init__(self, code: Code, launch: Launch, last: Pass | None = None) -> None:
        """The launch is any of the kernel's, and only informs predictions."""
        self._launch, self._cfg, self._passes = launch, CfgAnalysis(code, launch), enabled_passes(last)
        self._verifies = bool(os.environ.get("FASTGCN_VERIFY_IR"))
        self.mispredicted: set[int] = set()
        """The blocks whose guards fail even in the fallback version."""
        self.length = self._cfg.length
        self.start: Start | None = None  # once it is known

    def optimised(self, keys: list[int], speculation: Speculation) -> Function:
        """A block that was joined to the only one before it has no entry of its own."""
        demands = self._cfg.demands(keys)
        if self._launch.entry_key in demands and Pass.LIVENESS in self._passes:
            self.start = demands[self._launch.entry_key].live_in.as_start()
        self._verify(Function([demands[key].block for key in keys]), "lifting")
        passes = {
            key: self._passes - (Speculation.NONE if key in self.mispredicted else speculation).value
            for key in keys
        }
        joinable = {key: demands[key] for key in keys if Pass.TRACES in passes[key]}
        joined = traces.joined_blocks(joinable, self._cfg)
        wanted = [each for key in keys if (each := joined.get(key, demands[key]))]
        self._verify(Function([each.block for each in wanted]), Pass.TRACES)
        blocks = [self._rewritten(each, passes[each.block.key], speculation) for each in wanted]
        self._verify(Function(blocks), "rewriting")
        # Where a long kernel runs straight through, values would save less than they take to compile.
        is_worthwhile = self.length is not Length.LONG or any(map(self._cfg.starts_a_loop, keys))
        finds_targets = is_worthwhile and Pass.BRANCHES in self._passes
        function = Function([with_terminator(each, finds_targets) for each in blocks])
        self._verify(function, Pass.BRANCHES)
        if is_worthwhile and Pass.PARAMETERS in self._passes:
            function = with_parameters(function, demands)
            self._verify(function, Pass.PARAMETERS)
        return function

    def for_interpreter(self, keys: list[int]) -> Iterator[Block]:
        """Versions of each block, of which each assumes more than the one before."""
        demands, passes = self._cfg.demands(keys), self._passes & FOR_INTERPRETER
        all_lanes = dict.fromkeys(EXEC_HALVES, constant(WORD))
        for key in keys:
            demand = (
                demands[key] if Pass.LIVENESS in passes else BlockDemand.of_everything(demands[key].block)
            )
            safe = self._cfg.predictions(key, is_speculative=False)
            yield (block := rewritten(demand, safe, passes, self._launch))
            if safe | all_lanes != safe and any(node.op is ops.LANES for node in block.nodes):
                yield rewritten(demand, safe | all_lanes, passes, self._launch)

    def _rewritten(self, demand: BlockDemand, passes: Passes, speculation: Speculation) -> Block:
        predictions = self._cfg.predictions(demand.block.key, speculation is Speculation.FULL)
        if Pass.LIVENESS not in passes:
            demand = BlockDemand.of_everything(demand.block)
        loop = scalarised(demand, predictions) if Pass.SCALAR_LOOPS in passes else None
        return loop or rewritten(demand, predictions, passes, self._launch)

    def _verify(self, function: Function, after: str) -> None:
        if self._verifies:
            verify(function, after)
