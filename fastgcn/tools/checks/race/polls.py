"""Where a kernel waits for other wavefronts, as far as its code shows."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from operator import attrgetter

from fastgcn.il.code import ShaderCode
from fastgcn.isa.instruction import Instruction
from fastgcn.loaders.lazy import lazy_property
from fastgcn.machine.keys import make_key
from fastgcn.machine.memory import Space
from fastgcn.semantics.machine_code import MachineCode, jumps_anywhere
from fastgcn.tools.checks.hazard.operands import Allocation, Issued
from fastgcn.tools.checks.race.memory_model import is_coherent, level_reached, model_of
from fastgcn.tools.checks.race.spins import operation_of, spinning_loads
from fastgcn.tools.checks.race.values import Effect, is_tested, ways_on
from fastgcn.tools.checks.race_layouts import Level
from fastgcn.tools.checks.usage import Usage, usage_of

_READS_MEMORY, _RETURNS_FROM_DS = re.compile("_load|_atomic"), re.compile(r"^ds_\w*(_rtn_|append|consume)")
_COMPARE_SWAPS = re.compile("cmpswap|ds_cmpst")
_STEPS_TO_A_WRITE_BACK = 48
_EVERY_SPACE = frozenset((Space.LDS, Space.GDS, Space.GLOBAL))


class Polls:
    def __init__(self, code: MachineCode | ShaderCode, allocation: Allocation, tg_split: bool) -> None:
        self._code, self._allocation, self.model = code, allocation, model_of(allocation.target)
        self.tg_split = tg_split
        self._issued: dict[int, Issued] = {}
        self.usages: dict[int, Usage] = {}
        """By address, of the instructions that have been lifted."""
        self._effects: dict[int, Effect] = {}
        self._searched: set[int] = set()
        self._spins: dict[int, set[Level]] = {}

    def issued(self, instruction: Instruction) -> Issued:
        if instruction.address not in self._issued:
            self._issued[instruction.address] = Issued(instruction, self._allocation)
        return self._issued[instruction.address]

    def issued_at(self, address: int) -> Issued:
        assert isinstance(self._code, MachineCode)
        return self._issued.get(address) or self.issued(self._code.instruction_at(address))

    def effect_at(self, address: int) -> Effect:
        assert isinstance(self._code, MachineCode)
        if address not in self._effects:
            usage = self.usages.get(address) or usage_of(
                self._code.by_instruction(make_key(address, 0), 1).nodes
            )
            self._effects[address] = Effect.of(self.issued_at(address), usage)
        return self._effects[address]

    def leading_to(self, address: int) -> Iterator[Issued]:
        """The instructions that lie before that one, nearest first. AMD IL has none."""
        earlier = bisect_left(self._instructions, address, key=attrgetter("address"))
        for each in reversed(self._instructions[:earlier]):
            if each.address + each.size != address:
                return
            yield self.issued(each)
            address = each.address

    def spin_at(self, address: int) -> set[Level] | None:
        """For a load that spins, the caches that its loop invalidates."""
        assert isinstance(self._code, MachineCode)
        if address not in self._searched:
            found = [
                each for each in self._code.instructions_from([address]) if each.address not in self._searched
            ]
            self._searched.update(each.address for each in found)
            self._spins.update(spinning_loads(found, self.effect_at))
        return self._spins.get(address)

    @lazy_property
    def acquiring_spaces(self) -> frozenset[Space]:
        """Where the kernel has a poll, or an atomic that returns a value."""
        if not self._instructions or any(map(jumps_anywhere, self._instructions)):
            return _EVERY_SPACE
        spaces = set[Space]()
        for each in self._acquires():
            if operation_of(each).startswith(("ds_", "v_")):
                spaces.add(Space.GDS if each.fields.get("gds") else Space.LDS)
            else:
                spaces |= (
                    {Space.GLOBAL, Space.LDS} if operation_of(each).startswith("flat_") else {Space.GLOBAL}
                )
        return frozenset(spaces)

    @lazy_property
    def has_flags(self) -> bool:
        """Whether it tests what it polls, or uses GWS. Its other coherent loads are then of data."""
        return any(operation_of(each).startswith("ds_gws") for each in self._instructions) or any(
            is_tested(self.issued(each), self.effect_at) for each in self._acquires()
        )

    @lazy_property
    def has_fences(self) -> bool:
        """They give flags away whose tests are out of sight, as at -O0."""
        return bool(self.acquiring_spaces) and any(map(level_reached, self._instructions))

    def is_written_back(self, store: Issued) -> bool:
        """Soon, on every path. A skip for want of lanes does not count: another wavefront has some."""
        pending, seen = [*ways_on(store.instruction)], set[int]()
        while pending:
            if (address := pending.pop()) in seen:
                continue
            each = self.issued_at(address)
            if level_reached(each.instruction) is Level.WRITTEN_BACK and each.unit == store.unit:
                continue
            seen.add(address)
            ways = [*ways_on(each.instruction)]
            is_poll = each.writes and _READS_MEMORY.search(each.name) and is_coherent(each.instruction)
            if not ways or is_poll or len(seen) > _STEPS_TO_A_WRITE_BACK:
                return False
            pending += ways[-1:] if each.name == "s_cbranch_execz" else ways
        return True

    @lazy_property
    def may_copy_with_lds(self) -> bool:
        """Straight from or to memory, and so in no order with its other accesses to LDS."""
        return any(jumps_anywhere(each) or self.issued(each).copies_with_lds for each in self._instructions)

    @lazy_property
    def after_swaps(self) -> set[int]:
        """In a kernel with compare-and-swap, the addresses from which none is reached without a barrier."""
        pending = [each.address for each in self._instructions if _COMPARE_SWAPS.search(operation_of(each))]
        if not pending or any(map(jumps_anywhere, self._instructions)):
            return set()
        after, sources = {each.address for each in self._instructions}, defaultdict(list)
        for each in self._instructions:
            for way in ways_on(each) if operation_of(each) != "s_barrier" else ():
                sources[way].append(each.address)
        while pending:
            if (address := pending.pop()) in after:
                after.remove(address)
                pending += sources[address]
        return after

    @lazy_property
    def _instructions(self) -> list[Instruction]:
        """None of AMD IL."""
        return (
            self._code.instructions_from([self._allocation.entry])
            if isinstance(self._code, MachineCode)
            else []
        )

    def _acquires(self) -> Iterator[Instruction]:
        for each in self._instructions:
            pattern = _READS_MEMORY if is_coherent(each) else _RETURNS_FROM_DS
            if pattern.search(operation_of(each)) or self.spin_at(each.address) is not None:
                yield each
