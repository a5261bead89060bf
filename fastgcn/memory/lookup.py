"""Finds the mapping that has an address: in the worker's cache, among the launch's own, or in the table.

A cache entry is the offset of a Mapping from the worker, so 0 is the empty one that a worker starts with.
`codegen/addressing.py` reads the entries, each access instruction its own.
"""

from fastgcn.machine.layouts import LOOKUPS, Leaf, Mapping, TableHeader, Worker
from fastgcn.machine.structs import size_of
from fastgcn.native.compiler import cold, inlined
from fastgcn.native.primitives import fetch_add64, read64, read_shared, zero_bytes
from fastgcn.native.references import address, viewer

_MAPPING_BYTES, _LEAF_BYTES = size_of(Mapping), size_of(Leaf)
_READERS, _PAUSED = (TableHeader.layout[name].offset for name in ("readers", "paused"))
as_mapping, as_leaf = viewer(Mapping), viewer(Leaf)


@inlined
def stop_reading(worker: Worker) -> None:
    fetch_add64(address(worker.launch.memory) + _READERS, -1)


@inlined
def start_reading(worker: Worker) -> int:
    """Keeps the table as it is until `stop_reading`. Gives 0 if it is being changed."""
    header = worker.launch.memory
    fetch_add64(address(header) + _READERS, 1)
    if read_shared(address(header) + _PAUSED):
        stop_reading(worker)
        return 0
    if worker.memory_version != header.version or worker.own_serial != worker.launch.own_serial:
        worker.memory_version, worker.own_serial = header.version, worker.launch.own_serial
        worker.last_lookup = 0
        zero_bytes(address(worker.lookups), 8 * LOOKUPS)
    return 1


@inlined
def holds(mapping: Mapping, location: int) -> int:
    return 1 if mapping.start <= location < mapping.end else 0


@inlined
def last_from(rows: int, count: int, size: int, location: int) -> int:
    """The last row whose first word is at most `location`, or else the first row."""
    while count > 1:
        half = count >> 1
        rows += half * size if read64(rows + half * size) <= location else 0
        count -= half
    return rows


@inlined
def search(worker: Worker, location: int) -> int:
    """What a cache entry for that address holds."""
    launch, found = worker.launch, address(worker.scratch)
    if not holds(as_mapping(found), location):
        found, end = launch.own_mappings, launch.own_mappings + launch.own_count * _MAPPING_BYTES
        while found < end and not holds(as_mapping(found), location):
            found += _MAPPING_BYTES
        if found == end:
            if not launch.memory.leaves:
                return 0
            leaf = as_leaf(last_from(launch.memory.root, launch.memory.leaves, _LEAF_BYTES, location))
            found = last_from(leaf.rows, leaf.count, _MAPPING_BYTES, location)
    mapping = as_mapping(found)
    return found - address(worker) if mapping.start <= location < mapping.end + mapping.slack else 0


@inlined
def mapping_at(worker: Worker, location: int) -> Mapping:
    """It may have the address only in its slack. An empty one if there is none."""
    if not holds(as_mapping(address(worker) + worker.last_lookup), location):
        worker.last_lookup = search(worker, location)
    return as_mapping(address(worker) + worker.last_lookup)


@cold
def lookup_routine(worker: Worker, entry: int, location: int) -> int:
    """Gives what `search` does, and keeps that in the entry unless there is no such mapping."""
    found = search(worker, location)
    if found:
        worker.lookups[entry] = found
    return found
