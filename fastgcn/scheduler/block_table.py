"""The hash table in which the dispatch loop finds the code for a key.

Other threads read it while it changes. Entries are never moved or removed, and a table that is outgrown
stays allocated: a worker that still uses it merely reports a key as untranslated.
"""

import ctypes
from collections.abc import Iterator
from typing import Any

from fastgcn.machine.layouts import MASK_BITS, Entry

HASH_FACTOR, HASH_SHIFT = 0x1E3779B97F4A7C15, 36
SAMPLE_WEIGHT = 4099  # a prime, so that samples do not fall in step with a loop


def _entry_for(table: Any, key: int) -> Entry:
    """The key's entry, or the free one where it would go."""
    slot = key * HASH_FACTOR >> HASH_SHIFT
    while table[slot % len(table)].tag not in (0, key + 1):
        slot += 1
    return table[slot % len(table)]


class BlockTable:
    def __init__(self) -> None:
        self._tables: list[Any] = []
        self._entries: dict[int, Entry] = {}
        self._grow(16)

    def __contains__(self, key: int) -> bool:
        return key in self._entries

    def _grow(self, slots: int) -> None:
        table, entries = (Entry * slots)(), {}
        self._tables.append(table)
        for key, old in self._entries.items():
            entries[key] = entry = _entry_for(table, key)
            ctypes.pointer(entry)[0] = old
        packed = ctypes.addressof(table) << MASK_BITS | (slots - 1).bit_length()  # as `Launch.table` has it
        self._table, self._entries, self.packed = table, entries, packed  # last, in case of Ctrl-C

    def set(self, key: int, **fields: int) -> None:
        if key not in self._entries and 2 * len(self._entries) >= len(self._table):
            self._grow(4 * len(self._table))
        entry = _entry_for(self._table, key)
        for name, value in fields.items():
            setattr(entry, name, value)
        entry.tag = key + 1
        self._entries[key] = entry

    def get(self, key: int, name: str) -> int:
        return getattr(self._entries.get(key), name, 0)

    def take_heat(self) -> Iterator[tuple[int, int]]:
        """Keys and the weight interpreted there since the last call."""
        for key, entry in self._entries.items():
            if heat := entry.heat:
                entry.heat = 0
                yield key, heat
