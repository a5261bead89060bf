"""Gives a launch the memory that its race check needs."""

from collections.abc import Iterable, Iterator, Sequence
from ctypes import addressof, memmove

from fastgcn.device.completion import Completion
from fastgcn.errors import Error
from fastgcn.machine.memory import Space
from fastgcn.machine.structs import Word, aligned, size_of
from fastgcn.scheduler.workspace import SPARE_GDS_BYTES, Pages
from fastgcn.tools.checks.layouts import CheckState, Record
from fastgcn.tools.checks.race.pairs import Pair, discarding
from fastgcn.tools.checks.race.touches import Touches
from fastgcn.tools.checks.race_layouts import (
    CELL_BYTES,
    DEFERRED_READS,
    LINE_BYTES,
    LINE_CELLS,
    LINE_HISTORY_BYTES,
    NODE_BITS,
    NODE_BYTES,
    NODES_AT_ONCE,
    STAMP_BITS,
    STANDS_FOR_OTHERS,
    STANDS_FOR_PAST,
    TIME_SHIFT,
    TREE_LEVELS,
    DeferredRead,
    GroupOrder,
    History,
    LaunchOrder,
    RaceState,
    SharedRegister,
    WaveOrder,
)

_SPARE_ALLOCATIONS, _SPARE_BYTES = 1 << 14, 1 << 28  # for what is mapped while it runs
_EXACT_BYTES = 1 << 27  # of clocks, besides as much as the launch can write
_FIRST_MERGES, _SCATTERED_MERGES = 1 << 24, 1 << 22
_SPARE_NODES = 1 << 22  # for the clocks of wavefronts, once releases take no more
_SPILL_SHARE = 0.5  # of the exact bytes
_FIRST_STEPS = 1 << 26
_EXACT_TALLIES = 1 << 15
_LONGEST_TIME = 32  # bits


def _history_bytes(size: int, has_releases: bool = True) -> int:
    return (size // LINE_BYTES + 2) * (LINE_HISTORY_BYTES if has_releases else LINE_CELLS * CELL_BYTES)


class RaceRoom:
    def __init__(self, run: Completion, touches: Touches) -> None:
        self._run, self._pages, launch = run, list[Pages](), run.launch
        self.touches, self._doubted_loads = touches, list[int]()
        self._states = self._reserve(launch.threads * aligned(size_of(RaceState)))
        self._order = LaunchOrder.from_address(self._reserve(size_of(LaunchOrder)))
        race = self._race = RaceState.from_address(self._states)
        race.launch, race.sites, race.workers = addressof(self._order), addressof(touches.table), self._states  # type: ignore[assignment]
        race.is_shared, race.barrier_completes = launch.threads > 1, touches.polls.model.barrier_completes
        race.is_cooperative, race.tg_split = run.dispatch.cooperative, touches.polls.tg_split
        race.listens = sum(1 << space for space in touches.polls.acquiring_spaces)
        race.group_shift = (launch.group_waves - 1).bit_length()
        wave_bits = (launch.groups - 1).bit_length() + race.group_shift
        race.wave_shift = min(STAMP_BITS - wave_bits, TIME_SHIFT + _LONGEST_TIME)
        race.last_time = (1 << max(race.wave_shift - TIME_SHIFT, 0)) - 1
        race.height = max(wave_bits + TREE_LEVELS.bit_length() - 2, 0) // NODE_BITS
        race.lds_offset = aligned(size_of(GroupOrder))
        lds_history = _history_bytes(launch.lds_bytes, Space.LDS in touches.polls.acquiring_spaces)
        race.deferred_offset = race.lds_offset + lds_history
        self.wave_bytes = aligned(size_of(WaveOrder))
        self.group_bytes = race.deferred_offset + DEFERRED_READS * size_of(DeferredRead) * (
            launch.lds_bytes > 0
        )
        race.may_order = touches.polls.has_flags or touches.polls.has_fences
        race.is_lds_private = launch.group_waves == 1 and not touches.polls.may_copy_with_lds
        self._reserve_nodes()
        self._reserve_histories()

    def attach(self, states: Sequence[CheckState], wave_offset: int, group_offset: int) -> None:
        """Its `wave_bytes` lie that far from a WaveCheck, and its `group_bytes` from a group."""
        self._race.wave_offset, self._race.group_offset = wave_offset, group_offset
        self._workers = [
            RaceState.from_address(self._states + number * aligned(size_of(RaceState)))
            for number in range(len(states))
        ]
        for race, state in zip(self._workers, states, strict=True):
            memmove(addressof(race), self._states, RaceState.layout["users"].offset)
            state.race = addressof(race)  # type: ignore[assignment]

    def require_complete(self) -> None:
        kernel = self._run.dispatch.program.info.name
        if self._order.free_histories < 0:
            raise Error(f"too much memory was mapped while {kernel} ran for its races to be checked")
        if self._order.nodes_taken > self._race.most_nodes:
            raise Error(f"the wavefronts of {kernel} are ordered in too many ways for races to be checked")
        if self._order.is_out_of_time:
            raise Error(
                f"a workgroup of {kernel} made more than {self._race.last_time:,} accesses, "
                "too many for races to be checked in a grid of this size"
            )

    def pairs(self, records: Iterable[Record]) -> Iterable[Pair]:
        """Only a launch that ran to its end shows that a value was discarded, and only in machine code."""
        pairs = (Pair.of(record, self.touches) for record in records)
        if self._run.failure or self._run.dispatch.program.image.code.shader:
            return pairs
        return self._without_discarded(pairs)

    def doubts(self) -> list[int]:
        """The addresses of accesses whose verdicts may rest on what the history had to simplify."""
        sites = (self.touches.table[race.doubted_site] for race in self._workers if race.doubted_site)
        return sorted([*self._doubted_loads, *(self.touches.address_of(site) for site in sites)])

    def _without_discarded(self, pairs: Iterable[Pair]) -> Iterator[Pair]:
        is_discarded = discarding(self.touches, [race.users for race in self._workers])
        for pair in pairs:
            if not is_discarded(pair):
                yield pair
                continue
            marks = STANDS_FOR_OTHERS | (0 if pair.is_in_one_group else STANDS_FOR_PAST)
            for side in (pair.own, pair.other):
                sites = self.touches.by_operand[side.address, ""]
                if any(race.users[site] & marks for site in sites for race in self._workers):
                    self._doubted_loads.append(side.address)

    def _reserve(self, size: int) -> int:
        self._pages.append(Pages(size, sparse=True))
        return self._pages[-1].address

    def _reserve_nodes(self) -> None:
        race, self._order.nodes_taken = self._race, NODES_AT_ONCE
        race.exact_nodes = min((_EXACT_BYTES + self._run.table.writable_bytes) // NODE_BYTES, 1 << 31)
        race.most_nodes, race.merges_left = race.exact_nodes + _SPARE_NODES, _FIRST_MERGES
        race.spill_room, race.steps_left = int(race.exact_nodes * _SPILL_SHARE), _FIRST_STEPS
        race.kept_merges, self._order.tallies_left = _FIRST_MERGES - _SCATTERED_MERGES, _EXACT_TALLIES
        race.nodes = self._reserve(race.most_nodes * (NODE_BYTES + size_of(Word)))
        race.holders = race.nodes + race.most_nodes * NODE_BYTES

    def _reserve_histories(self) -> None:
        """An allocation gets its own when it is first touched."""
        run, race, order = self._run, self._race, self._order
        slots = 1 << (2 * run.table.count + _SPARE_ALLOCATIONS).bit_length()
        own_bytes = sum(each.write_end - each.write_start for each in run.own_mappings)
        size = _history_bytes(run.table.writable_bytes + own_bytes + _SPARE_BYTES + LINE_BYTES * slots)
        race.histories, race.history_mask = self._reserve(slots * size_of(History)), slots - 1
        order.free_histories, order.history_room = slots // 2, self._reserve(size)
        order.history_end = order.history_room + size
        gds = self._reserve(_history_bytes(SPARE_GDS_BYTES))
        race.windows[Space.GDS] = History(0, SPARE_GDS_BYTES, gds)
        race.windows[Space.LDS].end = run.launch.lds_bytes
        if run.simds:
            race.windows[Space.SHARED_REGISTERS].heads = self._reserve(
                run.simds.registers.size * size_of(SharedRegister)
            )
