"""Adds the race check's own probes to a block."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from operator import or_

from fastgcn.ir import ops
from fastgcn.ir.nodes import Node
from fastgcn.ir.values import U32, U64, Bit, ballot, pack
from fastgcn.machine.registers import Register
from fastgcn.tools.checks.layouts import Event, Queue, Touch
from fastgcn.tools.checks.probes import Prober, parts_of
from fastgcn.tools.checks.race.hoisted import SOURCES, is_select, selects_of
from fastgcn.tools.checks.race.memory_model import level_reached
from fastgcn.tools.checks.race.touches import Touches
from fastgcn.tools.checks.race_layouts import MAX_SITES
from fastgcn.tools.checks.waitcnt.queues import awaited_counts
from fastgcn.tools.checks.waitcnt.suspects import Step

_WORD = 0xFFFFFFFF


def _is_lds_read(step: Step) -> bool:
    accesses = [node for node in step.nodes if node.op in ops.FAULTING]
    return step.counting.queue is Queue.LDS and all(node.op is ops.LOAD for node in accesses)


def _settled_reads(steps: Sequence[Step], may_race: Callable[[Node], bool]) -> Iterator[int]:
    """The addresses of the LDS reads that are waited for before any other probe."""
    is_awaited = False
    for step in reversed(steps):
        if not _is_lds_read(step):
            is_probed = any(map(may_race, step.nodes)) or level_reached(step.instruction)
            is_awaited = (is_awaited and not is_probed) or awaited_counts(step.instruction).get(
                "lgkmcnt"
            ) == 0
        elif is_awaited:
            yield step.instruction.address


class RaceProbes:
    """Settled reads that differ only in their offsets are gathered, and share one probe."""

    def __init__(
        self, prober: Prober, touches: Touches, steps: Sequence[Step], may_race: Callable[[Node], bool]
    ) -> None:
        self._prober, self._touches, self._may_race = prober, touches, may_race
        self._loaded = 0  # the registers that depend on this block's vector loads
        self._settled = set(_settled_reads(steps, may_race) if prober.batch else ())
        self._addresses = [step.instruction.address for step in steps]
        # By `low`, `high` and mask: the site, the instruction's address and the offset of each.
        self._gathered: dict[tuple[Node, ...], list[tuple[int, int, int]]] = defaultdict(list)
        self._chosen: dict[tuple[int, str], U64] = {}  # the lanes that take each source of each select so far

    def before_instruction(self, step: Step) -> None:
        prober, each = self._prober, self._touches.polls.issued(step.instruction)
        may_race = any(map(self._may_race, step.nodes))
        if level := level_reached(step.instruction):
            self.probe_gathered_reads()
            prober.probe(Event.CACHE, level, U64(step.counting.queue).node)
        elif is_select(each) and each.reads & self._loaded and not each.registers("src2") & self._loaded:
            self._note_choice(each.instruction.operands["src2"].index)
        if not may_race and each.unit in ("vmem", "ds"):
            self._touches.unprobed.add(each.address)
        if may_race and each.unit != "smem":
            self._loaded |= each.writes
        elif self._loaded:
            self._loaded = self._touches.polls.effect_at(each.address).spread(self._loaded)

    def copy_access(self, node: Node, nodes: Sequence[Node], step: Step | None) -> None:
        """With its parts."""
        prober = self._prober
        number = self._touches.of_access(node, nodes, step.instruction if step else None)
        site, parts = self._touches.table[number], parts_of(node, nodes)
        base, *lanes = (prober.values[arg] for arg in node.args)
        if node.address in self._settled and site.touch == Touch.READ and base.op is ops.CONST:
            self._gathered[tuple(lanes)].append((number, node.address, base.imm))
        else:
            self.probe_gathered_reads()
            prober.probe_access(node, Event.ACCESS, number)
        for each in (node, *parts):
            prober.copy(each)
        if site.touch == Touch.POLL or (node.op is ops.ATOMIC and parts):
            prober.probe_access(node, Event.ACQUIRE, number)

    def probe_gathered_reads(self) -> None:
        for (low, high, mask), gathered in self._gathered.items():
            by_lanes = defaultdict(list)
            for read in gathered:
                by_lanes[self._using_lanes(read[1], ballot(Bit.of(mask))).node].append(read)
            for lanes, reads in by_lanes.items():
                first, offsets = 0, [offset for *_, offset in reads]
                end = max(offset + self._touches.table[number].size for number, _, offset in reads)
                for read in reversed(reads):
                    first = self._touches.linked(*read, first)
                words = pack(min(offsets), min(end, _WORD)).node, lanes, U64(first).node
                self._prober.probe(Event.READS, 0, *words, rows=[low, high])
        self._gathered.clear()

    def _using_lanes(self, address: int, active: U64) -> U64:
        """Of a read's active lanes, those that do not discard its value at a select."""
        if not self._chosen:
            return active
        polls, last = self._touches.polls, max(self._chosen)[0]
        following = [polls.effect_at(each) for each in self._addresses if address < each <= last]
        selects = selects_of(polls.issued_at(address), following, polls.effect_at).items()
        if not selects or not selects <= self._chosen.keys():
            return active
        return active & reduce(or_, map(self._chosen.__getitem__, selects))

    def _note_choice(self, condition: int) -> None:
        """A compiler that hoists a load out of a branch leaves a select, which discards its value."""
        prober = self._prober
        chosen, active = (
            pack(U32.of(prober.get(low)), U32.of(prober.get(low + 1))) for low in (condition, Register.EXEC)
        )
        places, lanes = [(prober.address, role) for role in SOURCES], (active & ~chosen, active & chosen)
        self._chosen.update(zip(places, lanes, strict=True))
        first, second = (self._touches.of_choice(*place) for place in places)
        prober.probe(Event.CHOICE, 0, lanes[0].node, lanes[1].node, U64(second * MAX_SITES + first).node)
