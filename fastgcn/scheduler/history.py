"""What earlier processes found out about a kernel: how hot its regions were, and their compiled versions.

Guards make a version right for any launch of the same code, so it is used without optimising again.
"""

import marshal
import os
from collections.abc import Callable, Iterable
from functools import cache as once
from typing import Any

from fastgcn.jit.opt.passes import Speculation
from fastgcn.machine.layouts import Launch
from fastgcn.native import cache
from fastgcn.native.code_loader import fork_safe_lock
from fastgcn.scheduler.units import Unit, Version

Start = tuple[int, bool]  # the `rows_to_clear` and `reads_only_inputs` of a Launch
_PLAN_BYTES = Launch.layout["scalars"].offset
_LEAST_HEAT, _GROWTH = 0.02, 1.125  # seconds, and a factor
_WRITING = fork_safe_lock()


@once
def _lifter_digest() -> bytes:
    return cache.digest_of_folders("isa", "semantics", "il")


def _plan_of(sample: bytes) -> tuple[bytes, list[int]]:
    """What the optimiser may go by: the launch's plan, without its arguments and the size of its grid."""
    launch = Launch.from_buffer_copy(sample)
    launch.groups = launch.threads = launch.max_resident = 0
    for axis in range(3):
        launch.global_size[axis] = launch.global_size[axis] % launch.group_size[axis] != 0
        launch.group_count[axis] = 0
    steady = launch.steady_scalars
    scalars = [launch.scalars[number] for number in range(steady.bit_length()) if steady >> number & 1]
    return bytes(launch)[:_PLAN_BYTES], scalars


class History:
    """An entry of the disk cache, for one kernel and one shape of workgroup."""

    def __init__(self, identity: Callable[[], str] | None) -> None:
        """Nothing is kept without an `identity`, which says all that lifting depends on."""
        self._identity = identity or str
        self.is_kept = self.is_unread = identity is not None
        self._key = self._first_identity = ""
        self._written_heat = 0.0

    def _entry(self) -> tuple[Start | None, dict[tuple[int, ...], Any]]:
        entry = cache.fetch(self._key)
        return marshal.loads(entry) if entry else (None, {})

    def read(self, sample: bytes) -> tuple[Start | None, dict[Unit, dict[Speculation, Version]]]:
        """`sample` is the Launch of the first run. Versions that the cache has dropped are left out."""
        self.is_unread, self._first_identity = False, self._identity()
        passes = os.environ.get("FASTGCN_DISABLE_PASSES", "")
        self._key = repr((self._first_identity, _plan_of(sample), passes, _lifter_digest()))
        (start, records), found = self._entry(), {}
        for keys, (*fields, names) in records.items():
            unit = Unit(list(keys), *fields)
            found[unit] = versions = dict[Speculation, Version]()
            for speculation in (Speculation.FULL, Speculation.FALLBACK):
                if not (entry := speculation.name in names and cache.fetch_named(names[speculation.name])):
                    break
                versions[speculation] = Version.unpacked(entry)
                unit.cache_names[speculation] = names[speculation.name]
        return start, found

    def write(self, start: Start | None, units: Iterable[Unit]) -> None:
        """From any thread. What other processes have compiled meanwhile stays."""
        if not self._key or self._identity() != self._first_identity:
            return
        with _WRITING:
            known_start, records = self._entry()
            for unit in list(units):
                keys, names = (
                    tuple(unit.keys),
                    {key.name: name for key, name in unit.cache_names.copy().items()},
                )
                known = records[keys][-1] if keys in records else {}
                if len(known) <= len(names) or not all(map(cache.fetch_named, known.values())):
                    records[keys] = unit.size, unit.keys_to_lift, unit.heat.copy(), unit.mispredicted, names
            cache.keep(self._key, marshal.dumps((start or known_start, records)), is_note=True)

    def write_if_hotter(self, start: Start | None, units: Iterable[Unit]) -> None:
        """Writing as the heat grows leaves nothing to do at the program's exit."""
        heat = sum(unit.total_heat() for unit in units)
        self._written_heat = min(self._written_heat, heat)
        if heat > self._written_heat * _GROWTH + _LEAST_HEAT:
            self._written_heat = heat
            self.write(start, units)
