"""Runs the passes over the blocks of one kernel's regions."""

from fastgcn.ir.code import Code
from fastgcn.ir.nodes import Block
from fastgcn.jit.opt import propagation, traces
from fastgcn.jit.opt.cfg import Length, Survey
from fastgcn.jit.opt.compaction import confining_mask
from fastgcn.jit.opt.liveness import BlockNeeds, Start
from fastgcn.jit.opt.predictions import WORD
from fastgcn.jit.opt.rewriting import Daring, rewritten
from fastgcn.jit.opt.scalar_loops import as_solo
from fastgcn.machine.layouts import Launch
from fastgcn.machine.registers import Register

_WORTH_COPYING = 32  # instructions


class Optimiser:
    def __init__(self, code: Code, launch: Launch) -> None:
        """The launch is any of the kernel's, and only informs guesses."""
        self._launch, self._survey = launch, Survey(code, launch)
        self.doubted: set[int] = set()
        """Keys where even careful guesses have proved wrong."""
        self.length = self._survey.length
        self.start: Start | None = None  # once it is known

    def optimised(self, keys: list[int], is_bold: bool) -> list[Block]:
        """A block that was joined to the only one before it has no entry of its own."""
        needs = self._survey.needs(keys)
        if self._launch.entry_key in needs:
            self.start = needs[self._launch.entry_key].live_in.as_start()
        blocks, pending = [], list(keys)
        while pending:
            key = pending.pop(0)
            daring = Daring.NONE if key in self.doubted else Daring.BOLD if is_bold else Daring.CAREFUL
            trace = [needs[key].block]
            while daring is Daring.BOLD and (following := self._following(trace, keys, needs)):
                trace.append(following)
                if following.key in pending and self._survey.has_one_way_in(following.key):
                    pending.remove(following.key)
            wanted = needs[trace[-1].key].at_end_of(traces.joined(trace)) if trace[1:] else needs[key]
            guesses = self._survey.guesses(key, is_bold)
            solo = as_solo(wanted, guesses) if daring is Daring.BOLD and not trace[1:] else None
            blocks.append(solo or rewritten(wanted, guesses, daring, bool(self._launch.seed)))
        return blocks

    def _following(self, trace: list[Block], keys: list[int], needs: dict[int, BlockNeeds]) -> Block | None:
        for key in trace[-1].successors or ():
            if key in keys and key > trace[-1].key and key not in self.doubted:
                block = needs[key].block
                if self._is_worth_joining(trace[-1], block) and traces.can_join(trace, block):
                    return block
        return None

    def _is_worth_joining(self, head: Block, block: Block) -> bool:
        key = block.key
        if traces.leads_straight_to(head, key):  # one with other ways in is compiled twice
            is_short = len(block.origins) < _WORTH_COPYING and self.length is Length.SHORT
            may_be_packed = confining_mask(head) and not self._has_all_lanes(head.key)
            return is_short and not may_be_packed and not self._survey.starts_a_loop(key)
        is_guarded = propagation.key_when_idle(head) not in (None, key)
        return is_guarded and self._survey.has_one_way_in(key) and self._has_all_lanes(key)

    def _has_all_lanes(self, key: int) -> bool:
        active = self._survey.guesses(key, is_bold=True).get(Register.EXEC)
        return active is not None and active.value == WORD
