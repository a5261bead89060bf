"""Sets up a launch for checking, and collects its findings."""

import hashlib
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path

from fastgcn.device.result import Finding
from fastgcn.errors import Error
from fastgcn.machine.layouts import Launch
from fastgcn.machine.memory import Space
from fastgcn.machine.registers import SCALARS, VECTOR, Register
from fastgcn.machine.structs import aligned, size_of
from fastgcn.native import code_loader
from fastgcn.scheduler.workspace import Pages
from fastgcn.tools.checks.counting import saturation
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

_SPARE_ALLOCATIONS, _SPARE_BYTES = 1 << 14, 1 << 28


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

    def cover(self, allocations: int, writable_bytes: int) -> None:
        """Reserve room for histories, which an allocation gets when it is first touched.

        There is room to spare, for what is mapped while the launch runs.
        """
        watch = self._watch
        watch.windows[Space.GDS] = self._history(self._launch.gds_bytes)
        slots = 1 << (2 * allocations + _SPARE_ALLOCATIONS).bit_length()
        room = (writable_bytes + _SPARE_BYTES) // 4 * HISTORY_BYTES + slots * 2 * HISTORY_BYTES
        if watch.finds_races:
            self._pages += Pages(slots * size_of(History), sparse=True), Pages(room, sparse=True)
            watch.histories, watch.history_mask, watch.free_histories = (
                self._pages[-2].address,
                slots - 1,
                slots // 2,
            )
            watch.history_room, watch.history_end = self._pages[-1].address, self._pages[-1].address + room

    def cover_shared(self, size: int, shadow: int) -> None:
        """`shadow` is the address of the shared registers' own, which outlives the launch."""
        self._watch.windows[Space.SHARED_REGISTERS] = self._history(size)
        self._watch.shared_shadow = shadow

    def _history(self, size: int) -> History:
        history = History()
        if size and self._watch.finds_races:
            history.dwords = (size + 3) // 4
            self._pages.append(Pages(history.dwords * HISTORY_BYTES, sparse=True))
            history.writes, history.reads, history.other_reads, history.told = (
                self._pages[-1].address + array * size_of(Stamp) * history.dwords for array in range(4)
            )
        return history

    def findings(self, kernel: str, buffers: Callable[[], Iterable[tuple[str, int, int]]]) -> list[Finding]:
        watch = self._watch
        if watch.records == MAX_RECORDS:
            raise Error(f"{kernel} has more than {MAX_RECORDS:,} findings and branches; the log is full")
        if watch.free_histories < 0:
            raise Error(f"too much memory was mapped while {kernel} ran for its races to be checked")
        surroundings = Surroundings(
            kernel, tuple(self._launch.group_count[axis] for axis in range(3)), cache(buffers)
        )
        log = [watch.log[number] for number in range(watch.records)]
        with code_loader.TRANSLATION:
            return Reporter(self._code, surroundings).findings(log, self._checks)
