"""A wavefront's registers and memory as a record of dwords, and how two records differ.

A round names `s0` to `s31`, `vcc`, `exec` (and their `_lo` and `_hi`), `m0`, `scc`, VGPRs, ranges such as
`v[2:3]` and `s[4:7]`, and `memory`. A scalar register takes an int; a vector register takes an int for all
lanes, or 64 of them; `memory` takes bytes. An expected value may also be None, for unchanged, or a function
that says whether it accepts the actual value. Registers without an input hold distinct junk, except that
EXEC and M0 are all ones and SCC is 0.
"""

import re
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

LANES = 64
ALL_LANES = 2**LANES - 1
SGPRS = 32
SLOTS = {name: SGPRS + n for n, name in enumerate(["vcc_lo", "vcc_hi", "exec_lo", "exec_hi", "m0", "scc"])}
CASE = SGPRS + len(SLOTS)
FINISHED = 0x600DF00D
"""What the kernel leaves in the slots that hold no register."""

_DWORD = 0xFFFFFFFF
_MIN_VGPRS = 12
_LANES_SHOWN = 3


def anything(actual):
    """Expected where the manuals leave a value open."""
    return True


@cache
def _place(name):
    """Whether the register is a vector, its first number or slot, and its dwords."""
    if name in ("vcc", "exec"):
        return False, SLOTS[f"{name}_lo"], 2
    if name in SLOTS:
        return False, SLOTS[name], 1
    file, first, last = re.fullmatch(r"([sv])\[?(\d+)(?::(\d+)\])?", name).groups()
    assert file == "v" or int(last or first) < SGPRS, f"{name} is not recorded"
    return file == "v", int(first), int(last or first) - int(first) + 1


def _joined(dwords):
    return sum(int(dword) << 32 * n for n, dword in enumerate(dwords))


def _split(value, count):
    return [int(value) >> 32 * n & _DWORD for n in range(count)]


def _is_plain(values):
    return isinstance(values, np.ndarray) or set(map(type, values)) == {int}


@dataclass(frozen=True)
class Layout:
    """64 scalar slots, then the VGPRs lane by lane, then the memory."""

    vgprs: int
    memory_bytes: int
    vector_start = LANES

    @classmethod
    def fitting(cls, rounds):
        names = {name for each in rounds for side in each for name in side} - {"memory"}
        needed = max([_MIN_VGPRS] + [first + count for vector, first, count in map(_place, names) if vector])
        memory = max(len(side.get("memory", b"")) for each in rounds for side in each)
        return cls(needed + -needed % 4, memory + -memory % 256)

    @property
    def memory_start(self):
        return self.vector_start + LANES * self.vgprs

    @property
    def dwords(self):
        return self.memory_start + self.memory_bytes // 4

    @cached_property
    def _junk(self):
        junk = (np.arange(1, self.dwords + 1, dtype=np.uint32) * 0x9E3779B1) | 0x01010101
        junk[[SLOTS["exec_lo"], SLOTS["exec_hi"], SLOTS["m0"]]] = _DWORD
        junk[SLOTS["scc"]] = 0
        return junk

    def record(self, case_number, inputs):
        record = self._junk.copy()
        record[CASE] = case_number
        for name, value in inputs.items():
            self._write(record, name, value, record)
        return record

    def _cells(self, record, name):
        """A view with a row for each lane, or one row for a scalar, and a column for each dword."""
        vector, first, count = _place(name)
        rows = record[self.vector_start : self.memory_start].reshape(LANES, -1) if vector else record[None]
        return rows[:, first : first + count]

    def _write(self, record, name, value, actual):
        """A value that is a function gives `actual`'s value if it accepts it, and otherwise another."""
        if name == "memory":
            record[self.memory_start :].view(np.uint8)[: len(value)] = np.frombuffer(bytes(value), np.uint8)
            return
        cells = self._cells(record, name)
        count = cells.shape[1]
        if isinstance(value, int | np.integer):
            cells[:] = _split(value, count)
            return
        values = [value] * len(cells) if value is None or callable(value) else value
        assert len(values) == len(cells), f"{name} has {len(values)} values"
        if count <= 2 and _is_plain(values) and min(values) >= 0:
            cells[:] = np.array(values, "<u8").view("<u4").reshape(-1, 2)[:, :count]
            return
        rows = cells.tolist()
        for lane, (each, seen) in enumerate(zip(values, self._cells(actual, name).tolist(), strict=True)):
            if callable(each):
                rows[lane] = seen if each(_joined(seen)) else [dword ^ _DWORD for dword in seen]
            elif each is not None:
                rows[lane] = _split(each, count)
        cells[:] = rows

    def difference(self, round_, before, after):
        """Text that shows where `after` is not what the round expects, or None."""
        wanted = before.copy()
        wanted[CASE : self.vector_start] = FINISHED
        for name, value in round_.expected.items():
            self._write(wanted, name, value, after)
        if np.array_equal(wanted, after):
            return None
        if after[CASE] != FINISHED:
            return "  the wavefront ended without storing its registers"
        return "\n".join(self._described(round_, before, wanted, after))

    def _described(self, round_, before, wanted, after):
        singles = [*SLOTS, *(f"s{n}" for n in range(SGPRS)), *(f"v{n}" for n in range(self.vgprs))]
        for name in [each for each in round_.expected if each != "memory"] + singles:
            good, actual = self._cells(wanted, name), self._cells(after, name)
            for lane in np.flatnonzero((good != actual).any(axis=1))[:_LANES_SHOWN]:
                expected = round_.expected.get(name, 0)
                expected = expected[lane] if isinstance(expected, list | tuple) else expected
                shown = repr(expected) if callable(expected) else hex(_joined(good[lane]))
                where = f"{name} lane {lane}" if len(good) > 1 else name
                if len(good) == 1:
                    # A wrong bit of a lane mask points to the inputs that matter.
                    wrong = _joined(good[0] ^ actual[0])
                    inputs = self._inputs(round_, before, ((wrong & -wrong).bit_length() - 1) % LANES)
                else:
                    inputs = self._inputs(round_, before, lane)
                yield f"  {where}: expected {shown}, got {_joined(actual[lane]):#x}; {inputs}"
            good[:] = actual
        wrong = self.memory_start + np.flatnonzero((wanted != after)[self.memory_start :])
        for index in wrong[:_LANES_SHOWN]:
            where = f"memory at byte {4 * (index - self.memory_start)}"
            inputs = self._inputs(round_, before, 0)
            yield f"  {where}: expected {wanted[index]:#x}, got {after[index]:#x}; {inputs}"

    def _inputs(self, round_, before, lane):
        shown = []
        for name in (each for each in round_.inputs if each != "memory"):
            cells = self._cells(before, name)
            shown.append(f"{name}={_joined(cells[lane % len(cells)]):#x}")
        return "inputs " + " ".join(shown)
