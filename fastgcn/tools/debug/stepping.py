"""A program in which one wavefront comes back to Python between instructions, and the rest run as usual.

That wavefront's keys carry a mark in bits that no mode uses. A key marked PAUSED is never translated,
so the dispatch loop reports it, and Python chooses the mark that it goes on with.
"""

import time
from collections.abc import Callable
from dataclasses import replace
from enum import IntEnum

from fastgcn.interpreter.microcode import encode
from fastgcn.ir import ops, state
from fastgcn.ir.builder import Builder
from fastgcn.ir.code import Code
from fastgcn.ir.nodes import Block, Node
from fastgcn.ir.values import U64, select
from fastgcn.machine.keys import MARK_SHIFT
from fastgcn.machine.layouts import Worker
from fastgcn.machine.registers import Register
from fastgcn.native.code_loader import Delays
from fastgcn.scheduler.snapshot import current_wave
from fastgcn.scheduler.translations import TranslationCache

_UNMARKED = (1 << MARK_SHIFT) - 1


class Mark(IntEnum):
    NONE = 0  # it runs to its end like any other
    ONE_INSTRUCTION = 1 << MARK_SHIFT
    ONE_BLOCK = 2 << MARK_SHIFT
    PAUSED = 3 << MARK_SHIFT
    GATE = 4 << MARK_SHIFT  # where every wavefront starts, and the chosen one is picked out


class Stepping(TranslationCache):
    """`on_pause` is given the worker and the wavefront's plain key, and may change its state."""

    def __init__(self, code: Code, wave_in_launch: int, on_pause: Callable[[Worker, int], Mark]) -> None:
        super().__init__(code)
        self._wave_in_launch, self._on_pause = wave_in_launch, on_pause
        self._singles: dict[int, Block] = {}

    def single(self, key: int) -> Block:
        if key not in self._singles:
            self._singles[key] = self.code.prefix(key, 1)
        return self._singles[key]

    def translate(self, key: int, engine: str, delays: Delays) -> None:
        plain = key & _UNMARKED
        if key == plain:
            return super().translate(key, engine, delays)
        if key - plain == Mark.GATE:
            block = self._gate(plain)
        else:
            block = _pausing(self.code.block(plain) if key - plain == Mark.ONE_BLOCK else self.single(plain))
        words, _ = self._microcode[key] = encode(block)
        # Without weight it gathers no heat, and is never compiled.
        self.tables[engine].set(key, microcode=words.buffer_info()[0], weight=0)

    def takes_over(self, worker: Worker, delays: Delays) -> bool:
        wave = current_wave(worker)
        plain = wave.key & _UNMARKED
        if wave.key - plain != Mark.PAUSED:
            return False
        started = time.perf_counter()
        wave.key = plain | self._on_pause(worker, plain)
        delays.total += time.perf_counter() - started
        return True

    def _gate(self, entry: int) -> Block:
        with Builder(entry) as build:
            is_chosen = state.get(Register.WAVE_IN_LAUNCH) == self._wave_in_launch
            return build.finish(select(is_chosen, U64(entry | Mark.PAUSED), entry).node, None)


def _pausing(block: Block) -> Block:
    *body, leave = block.nodes
    mark = Node(ops.CONST, 64, False, (), int(Mark.PAUSED), leave.address)
    key = Node(ops.OR, 64, False, (leave.args[0], mark), None, leave.address)
    return replace(block, nodes=[*body, mark, key, Node(ops.LEAVE, 0, False, (key,), None, leave.address)])
