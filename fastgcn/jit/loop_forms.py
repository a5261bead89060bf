"""Chooses how each of a block's loops goes over the lanes, and writes the Python that starts and ends it."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from fastgcn.ir import ops
from fastgcn.ir.nodes import Node
from fastgcn.jit.opt.cfg import Length
from fastgcn.jit.opt.compaction import compaction_plan, most_for_scalar_code
from fastgcn.jit.schedule import Loop

_SHORT_LOOP = 64  # nodes; the host overlaps the chunks of such a loop by itself
_UNROLLED_LOOP = 40


class Form(NamedTuple):
    heading: list[str]  # the last line is the `for`
    finisher: str = ""  # what a ballot goes through afterwards, if anything
    masks: Mapping[Node, str] = {}  # those that have other names inside


def _moves_each_lane(node: Node) -> bool:
    if node.op is not ops.STRIDED_LOAD and node.op is not ops.STRIDED_STORE:
        return False
    extent = node.args[0].imm
    return extent.stride << extent.shift not in (0, node.imm.size)


class LoopForms:
    def __init__(
        self, length: Length, is_repeated: bool, rows: set[Node], text: Callable[[Node], str]
    ) -> None:
        """`rows` are the values that pass between loops, and `text` gives a uniform value's Python."""
        self._length = min(length, Length.MEDIUM) if is_repeated else length
        self._is_repeated, self._rows, self._text = is_repeated, rows, text
        self.limit: Node | None = None  # the COMPACT that is in force

    @property
    def skipping(self) -> Node | None:
        """The mask, if loops skip the chunks that have no lane in it."""
        return self.limit.args[0] if self.limit and self.limit.imm else None

    def is_unrolled(self, loop: Loop) -> bool:
        is_bulky = any(node.op in ops.FAULTING or _moves_each_lane(node) for node in loop.nodes)
        is_short = self._length is Length.SHORT and len(loop.nodes) <= _UNROLLED_LOOP
        return is_short and not is_bulky and not self.skipping

    def of(self, loop: Loop) -> Form:
        if loop.is_scalar:
            return Form(["for _ in loop:"])
        if special := self._compacted(loop) or self._sparse(loop):
            return special
        if self.is_unrolled(loop):
            return Form(["for chunk in unrolled_chunks():"])
        within = [self._text(self.skipping)] if self.skipping else []
        return Form([f"for chunk in chunks({', '.join(within + self._traits(loop))}):"])

    def _traits(self, loop: Loop) -> list[str]:
        """What decides the length of a chunk."""
        is_short = len(loop.nodes) <= _SHORT_LOOP
        if is_short and self._length is Length.LONG:
            return []
        is_serial = loop.is_serial()
        if is_serial and not is_short and loop.spans_runs():
            return ["wide=True"]
        return [f"alive={loop.peak_dwords()}", f"serial={is_serial}"]

    def _sparse(self, loop: Loop) -> Form | None:
        """It doubles the code, so only a block in one of the kernel's loops gets it."""
        if not self.skipping or not self._is_repeated or not (most := most_for_scalar_code(loop, self._rows)):
            return None
        start = f"sparse = Sparse({self._text(self.skipping)}, {most})"
        return Form(
            [start, f"for chunk in sparse.chunks({', '.join(self._traits(loop))}):"], "sparse.mask_out"
        )

    def _compacted(self, loop: Loop) -> Form | None:
        if not self.limit or not (plan := compaction_plan(loop, mask := self.limit.args[0], self._rows)):
            return None
        masks = {other: f"compacted_{number}" for number, other in enumerate(plan.masks)}
        registers = f"reads={plan.reads}, writes={plan.writes}"
        heading = [
            f"compacted = Compacted({self._text(mask)}, {plan.most}, {registers})",
            *(f"{name} = compacted.mask_in({self._text(other)})" for other, name in masks.items()),
            "for chunk in compacted.chunks():",
        ]
        return Form(heading, "compacted.mask_out", masks)
