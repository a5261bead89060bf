"""The hash table in which the dispatch loop finds the code for a site.

Other threads read it while it changes. Entries are never moved or removed, and a table that is outgrown
stays allocated: a worker that still uses it merely reports a site as untranslated.
"""

import ctypes
from collections.abc import Iterator
from typing import Any

from fastgcn.machine.layouts import Entry

HASH_FACTOR, HASH_SHIFT = 0x1E3779B97F4A7C15, 36
SAMPLE_WEIGHT = 4099  # a prime, so that samples do not fall in step with a loop


class Directory:
    def __init__(self) -> None:
        self._tables: list[Any] = []
        self._entries: dict[int, Entry] = {}
        self._grow(16)

    def __contains__(self, site: int) -> bool:
        return site in self._entries

    def _grow(self, slots: int) -> None:
        table = (Entry * slots)()
        self._tables.append(table)
        for site, old in self._entries.items():
            self._entries[site] = entry = self._free_entry(site)
            ctypes.pointer(entry)[0] = old
        # One attribute, so that a reader gets an address and a mask that belong together.
        self.view = (ctypes.addressof(table), slots - 1)

    def _free_entry(self, site: int) -> Entry:
        table = self._tables[-1]
        slot = site * HASH_FACTOR >> HASH_SHIFT
        while table[slot % len(table)].key:
            slot += 1
        return table[slot % len(table)]

    def set(self, site: int, **fields: int) -> None:
        if site not in self._entries and 2 * len(self._entries) >= len(self._tables[-1]):
            self._grow(4 * len(self._tables[-1]))
        entry = self._entries.get(site) or self._free_entry(site)
        for name, value in fields.items():
            setattr(entry, name, value)
        entry.key = site + 1
        self._entries[site] = entry

    def take_heat(self) -> Iterator[tuple[int, int]]:
        """Sites and the weight interpreted there since the last call."""
        for site, entry in self._entries.items():
            if heat := entry.heat:
                entry.heat = 0
                yield site, heat
