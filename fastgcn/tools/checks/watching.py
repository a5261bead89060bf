"""Sets up a launch for checking, and collects its findings."""

import hashlib
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from fastgcn.errors import Error
from fastgcn.machine.layouts import Launch, Mapping
from fastgcn.machine.registers import SCALARS, VECTOR, Register
from fastgcn.machine.structs import aligned, size_of
from fastgcn.native import code_loader
from fastgcn.scheduler.workspace import Pages, Slots
from fastgcn.tools.checks.counting import saturation
from fastgcn.tools.checks.findings import Finding
from fastgcn.tools.checks.layouts import (
    HISTORY_BYTES,
    MAX_RECORDS,
    GroupWatch,
    History,
    RegisterWatch,
    Stamp,
    Watch,
    WaveWatch,
    wave_watch_offset,
)
from fastgcn.tools.checks.reporting import Reporter, Surroundings
from fastgcn.tools.checks.watched import WatchedCode


@cache
def _sources_digest() -> str:
    folder = Path(__file__).parent
    sources = [folder / "layouts.py", *sorted((folder / "native").glob("*.py"))]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


def _compile_routines() -> bytes:
    from fastgcn.tools.checks.native.library import compile_routines

    return compile_routines()


class Watching:
    """Lasts as long as the launch. Its memory costs nothing until it is touched."""

    def __init__(
        self, code: WatchedCode, checks: frozenset[str], launch: Launch, delays: code_loader.Delays
    ) -> None:
        self._code, self._checks, self._launch = code, checks, launch
        self._pages = [Pages(size_of(Watch), sparse=True)]
        self._watch = watch = Watch.from_buffer(self._pages[0].bytes)
        routines = code_loader.routines(f"checks {_sources_digest()}", _compile_routines, delays)
        launch.probe_routine, launch.probe_state = routines.address_of("answer_probe"), self._pages[0].address
        launch.threads = 1
        watch.notes, watch.rows = code.notes.pages.address, launch.vector_rows
        watch.finds_races, watch.finds_undefined = "race" in checks or "sync" in checks, "uninit" in checks
        watch.logs_edges = "hazard" in checks
        for queue, count in saturation(code.source.target).items():
            watch.no_wait[queue] = count
        self._make_room()

    def _make_room(self) -> None:
        """Each wavefront and each group gets its shadows next to its own state."""
        launch, watch = self._launch, self._watch
        watch.wave_offset = wave_watch_offset(watch.rows)
        state_bytes = size_of(WaveWatch) + (VECTOR + watch.rows) * size_of(RegisterWatch)
        launch.scratch_offset = aligned(watch.wave_offset + state_bytes)
        watch.scratch_shadow_offset = launch.scratch_offset + launch.scratch_bytes
        launch.wave_bytes = watch.scratch_shadow_offset + launch.scratch_bytes
        watch.group_offset = launch.waves_offset + launch.group_waves * launch.wave_bytes
        lds_shadows = launch.lds_bytes + launch.lds_bytes // 4 * HISTORY_BYTES
        watch.direct_loads_offset = size_of(GroupWatch) + lds_shadows
        launch.group_bytes = aligned(watch.group_offset + watch.direct_loads_offset + 2 * launch.lds_bytes)

    def define(self, scalars: Iterable[int]) -> None:
        """Those that a wavefront starts with."""
        for register in set(range(SCALARS)).difference(scalars, (Register.EXEC, Register.EXEC + 1)):
            self._watch.undefined[register] = 0xFFFFFFFF

    def cover(self, slots: Slots, windows: Iterable[tuple[int, int, int]]) -> None:
        """Give a history to all memory that the launch can write."""
        histories: dict[bytes, History] = {}
        for slot, packed in slots:
            if packed not in histories:
                mapping = Mapping.from_buffer_copy(packed)
                histories[packed] = self._history(mapping.write_start, mapping.write_end)
            self._watch.slots[slot] = histories[packed]
        for space, _, size in windows:
            self._watch.windows[space] = self._history(0, size)

    def cover_shared(self, window: tuple[int, int, int], shadow: int) -> None:
        """`shadow` is the address of the shared registers' own, which outlives the launch."""
        self.cover([], [window])
        self._watch.shared_shadow = shadow

    def _history(self, start: int, end: int) -> History:
        history = History()
        if end > start and self._watch.finds_races:
            history.first, history.dwords = start // 4, (end + 3) // 4 - start // 4
            self._pages.append(Pages(history.dwords * HISTORY_BYTES, sparse=True))
            history.writes, history.reads, history.other_reads, history.told = (
                self._pages[-1].address + array * size_of(Stamp) * history.dwords for array in range(4)
            )
        return history

    def findings(self, kernel: str, buffers: Iterable[tuple[str, int, int]]) -> list[Finding]:
        watch = self._watch
        if watch.records == MAX_RECORDS:
            raise Error(f"{kernel} has more than {MAX_RECORDS:,} findings and branches; the log is full")
        surroundings = Surroundings(
            kernel, tuple(self._launch.group_count[axis] for axis in range(3)), list(buffers)
        )
        log = [watch.log[number] for number in range(watch.records)]
        with code_loader.TRANSLATION:
            return Reporter(self._code, surroundings).findings(log, self._checks)
