"""Tells whether a wavefront spins on a lock that its own lanes contend for.

The lane that wins leaves the loop, and waits there for the others, which wait for it to free the lock.
"""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from fastgcn.isa.instruction import EXEC, Flow, Instruction, Operand, OperandKind
from fastgcn.machine.keys import address_of
from fastgcn.machine.layouts import Wave
from fastgcn.machine.registers import LANES
from fastgcn.scheduler.snapshot import vector_register

_LONGEST_LOOP = 96  # instructions
_TAKES = re.compile(r"(?!s_)\w+_atomic_(swap|cmpswap|or|and)|ds_(cmpst|wrxchg|or|and)_rtn")
_POLLS = re.compile(r"(?!s_)\w+_(load|atomic)_|ds_read|ds_\w+_rtn")


def _name(instruction: Instruction) -> str:
    return instruction.opcode.operation if instruction.opcode else ""


def short_loops(instructions: Sequence[Instruction]) -> Iterator[Sequence[Instruction]]:
    """Of instructions in address order."""
    positions: dict[int | None, int] = {each.address: number for number, each in enumerate(instructions)}
    for last, branch in enumerate(instructions):
        first = positions.get(branch.branch_target, last)
        if 0 < last - first < _LONGEST_LOOP and branch.opcode and branch.opcode.flow is not Flow.CALL:
            yield instructions[first : last + 1]


def _lanes(wave: Wave, first: int) -> np.ndarray:
    return np.unpackbits(np.uint32(wave.scalars[first : first + 2]).view(np.uint8), bitorder="little") > 0


def _lanes_that_left(wave: Wave, loop: Sequence[Instruction]) -> np.ndarray:
    """Compilers gather them in a pair of registers, which they take from EXEC."""
    masks = (each.operands for each in loop if _name(each) == "s_andn2_b64")
    left = [
        _lanes(wave, mask["src1"].index)
        for mask in masks
        if mask["sdst"].index == EXEC and mask["src1"].kind is OperandKind.SGPR
    ]
    return np.any([np.zeros(LANES, bool), *left], axis=0) & ~_lanes(wave, EXEC)


def _addresses(wave: Wave, operand: Operand | None) -> np.ndarray:
    """Their low words are enough to tell those of one buffer apart."""
    if operand is None:
        return np.zeros(LANES, np.uint32)
    return np.array(vector_register(wave, operand.index))


def _is_only_compared(poll: Instruction, loop: Sequence[Instruction]) -> bool:
    """A loop that builds an atomic from compare-and-swap computes with the value, and holds no lock."""
    result = poll.operands.get("vdst") or poll.operands.get("vdata")
    sources = (
        (each, operand) for each in loop for role, operand in each.operands.items() if role.startswith("src")
    )
    readers = [each for each, operand in sources if result and operand[:2] == result[:2]]
    return bool(readers) and all(_name(each).startswith(("v_cmp", "v_and")) for each in readers)


def contended_lock(wave: Wave, loops: Sequence[Sequence[Instruction]]) -> Instruction | None:
    """The instruction that polls it."""
    spinning = _lanes(wave, EXEC)
    for loop in (loop for loop in loops if loop[0].address <= address_of(wave.key) <= loop[-1].address):
        left = _lanes_that_left(wave, loop)
        for poll in (each for each in loop if _POLLS.match(_name(each)) and _is_only_compared(each, loop)):
            addresses = _addresses(wave, poll.operands.get("addr"))
            if _TAKES.match(_name(poll)):
                is_contended = left.any() or len(set(addresses[spinning])) < spinning.sum()
            else:
                is_contended = np.isin(addresses[spinning], addresses[left]).any()
            if is_contended:
                return poll
    return None
