"""Random accesses to a dword for each lane, against the definition of a race, in several orders."""

import random
import warnings
from itertools import count, permutations
from typing import NamedTuple

import pytest

import fastgcn
from fastgcn.tools.checks.race import room
from tests.sampling import swept_if
from tests.tools.checks.marked import kernel_of, launch

WAIT = "s_waitcnt 0"
IN_LDS = {
    "load": "ds_read_{load} v2, v1 offset:{offset}",
    "store": "ds_write_b{bits} v1, v3 offset:{offset}",
    "atomic": "ds_add_u32 v1, v3",
    "raise": "ds_write_b32 v5, v4 offset:{offset}",
    "poll": "ds_read_b32 v2, v5 offset:{offset}",
}
IN_MEMORY = {
    "load": "buffer_load_{load_name} v2, v1, s[0:3], 0 offen offset:{offset}",
    "store": "buffer_store_{store_name} v3, v1, s[0:3], 0 offen offset:{offset}",
    "atomic": "buffer_atomic_add v3, v1, s[0:3], 0 offen",
    "raise": "buffer_store_dword v4, off, s[0:3], 0 offset:{offset}",
    "poll": "buffer_load_dword v2, off, s[0:3], 0 offset:{offset} glc",
}
NAMES = {1: ("u8", "ubyte", "byte"), 2: ("u16", "ushort", "short"), 4: ("b32", "dword", "dword")}


class Access(NamedTuple):
    kind: str
    places: range
    value: int
    before: frozenset[int]
    """The numbers of the accesses that are ordered before it."""


def has_race(accesses, only_harmful=False):
    """A load with a store that merely follows an equal one is a race, but a harmless one."""

    def follows_replica(load, store, place):
        return any(
            each.kind == "store" and each.value == store.value and place in each.places
            for each in map(accesses.__getitem__, load.before if only_harmful else load.before - store.before)
        )

    for (number, one), (other_number, other) in permutations(enumerate(accesses), 2):
        if number in other.before or other_number in one.before:
            continue
        for place in set(one.places) & set(other.places):
            kinds = one.kind, other.kind
            if (
                (kinds == ("store", "store") and one.value != other.value)
                or (kinds == ("load", "store") and not follows_replica(one, other, place))
                or kinds in (("atomic", "load"), ("atomic", "store"))
            ):
                return True
    return False


class Program:
    """Its steps are made in an order in which they could run. One of them may bring a race."""

    SHAPES = (1, 2), (1, 4), (1, 4), (4, 1), (2, 2), (2, 3)

    def __init__(self, seed, may_race=True, repeats=True):
        self._random = chance = random.Random(seed)
        self.groups, self.waves = chance.choice(self.SHAPES)
        self._forms = chance.choice([IN_LDS, IN_MEMORY]) if self.groups == 1 else IN_MEMORY
        self._sizes = chance.choice([[4], [4], [1, 2, 4], [1]])
        self._lanes = chance.choice([1, -1])
        self._values = iter(chance.choices([1, 1, 2], k=40)) if repeats else count(1)
        self._lines = [[] for _ in range(self.groups * self.waves)]
        self._known = [frozenset() for _ in self._lines]
        self.accesses, self._flags = [], 0
        self._make_steps(may_race)

    def _make_steps(self, may_race):
        chance = self._random
        orders = chance.choice([[], [self._barrier], [self._flag], [self._barrier, self._flag]])
        faulty_from = chance.choice([chance.randrange(30), 99]) if may_race else 99
        for step in range(40):
            if orders and chance.random() < 0.25:
                chance.choice(orders)()
            else:
                self._access(may_race=step >= faulty_from and not has_race(self.accesses))

    def _access(self, may_race):
        chance = self._random
        wave, kind = chance.randrange(len(self._lines)), chance.choice(["load", "store"] * 4 + ["atomic"])
        size = 4 if kind == "atomic" else chance.choice(self._sizes)
        offset, value = chance.randrange(0, 4, size), 16 if kind == "atomic" else next(self._values)
        trial = [*self.accesses, Access(kind, range(offset, offset + size), value, self._known[wave])]
        if not has_race(trial) or (may_race and has_race(trial, only_harmful=True)):
            self._add(wave, kind, offset, size, value)

    def _add(self, wave, kind, offset, size, value):
        self.accesses.append(Access(kind, range(offset, offset + size), value, self._known[wave]))
        self._known[wave] |= {len(self.accesses) - 1}
        names = dict(zip(("load", "load_name", "store_name"), NAMES[size], strict=True))
        self._lines[wave] += [
            f"v_mov_b32 v3, {value * 0x01010101}",
            self._forms[kind].format(offset=offset, bits=8 * size, **names),
            WAIT,
            "v_cmpx_ne_u32 vcc, -5, v2" * (kind == "load"),
            "s_sleep 1" * self._random.randrange(2),
        ]

    def _barrier(self):
        first = self._random.randrange(self.groups) * self.waves
        known = frozenset().union(*self._known[first : first + self.waves])
        for wave in range(first, first + self.waves):
            self._lines[wave].append("s_barrier")
            self._known[wave] = known

    def _flag(self):
        self._signal(*self._random.sample(range(len(self._lines)), 2))

    def _signal(self, sender, receiver):
        self._flags += 1
        raised, poll = (self._forms[step].format(offset=256 + 4 * self._flags) for step in ("raise", "poll"))
        self._lines[sender] += [raised, WAIT]
        self._lines[receiver] += ["2:", poll, WAIT, "v_cmp_eq_u32 vcc, 0, v2", "s_cbranch_vccnz 2b"]
        self._lines[receiver].append("buffer_wbinvl1_vol")
        self._known[receiver] |= self._known[sender]

    def __str__(self):
        lines = ["v_readfirstlane_b32 s8, v0", "s_lshr_b32 s8, s8, 8", f"s_mul_i32 s9, s6, {self.waves}"]
        lines += ["s_add_u32 s8, s8, s9", "v_mov_b32 v5, 0", "ds_write_b32 v0, v5", WAIT, "s_barrier"]
        lines += [f"s_mov_b64 exec, {self._lanes}", "v_and_b32 v1, 252, v0", "v_mov_b32 v4, 1"]
        for wave, own in enumerate(self._lines):
            lines += [f"s_cmp_eq_u32 s8, {wave}", "s_cbranch_scc0 1f", *filter(None, own), "s_endpgm", "1:"]
        return "\n".join(lines)


class Crowd(Program):
    """Dozens of wavefronts load, add or store alike, and then all meet by flags. One flag may be left out."""

    SHAPES = (48, 1), (24, 2), (12, 4)

    def _make_steps(self, may_race):
        chance, waves = self._random, range(len(self._lines))
        faulty_phase = chance.randrange(5) if may_race else None
        for phase in range(4):
            kind, value = chance.choice(["load", "load", "store", "store", "atomic"]), 2 + phase
            for wave in chance.sample(waves, chance.choice([1, 12, 44, 48])):
                size = 4 if kind == "atomic" else chance.choice(self._sizes[-2:])
                self._add(wave, kind, chance.randrange(0, 4, size), size, 16 if kind == "atomic" else value)
            leader, *others = chance.sample(waves, len(waves))
            for wave in others[phase == faulty_phase :]:
                self._signal(wave, leader)
            for wave in others:
                self._signal(leader, wave)


def verdicts(program, threads=None):
    """None stands for a launch with no finding that warns of what it may have missed."""
    kernel, verdicts = kernel_of(str(program), "gfx900"), set()
    for seed in [None] if threads else [None, 1, 2, 3, 4]:
        with warnings.catch_warnings(record=True) as warned:
            warnings.simplefilter("always", fastgcn.IncompleteCheck)
            result = launch(kernel, program.groups, program.waves, "race", seed=seed, threads=threads)
        verdicts.add(True if result.findings else None if warned else False)
    return verdicts


@pytest.mark.parametrize("number", [*(swept_if(number >= 4, number) for number in range(600)), 677, 1261])
def test_random_programs(number):
    program = Program(number)
    assert verdicts(program) == {has_race(program.accesses)}, str(program)


@pytest.mark.parametrize("number", [swept_if(number != 2, number) for number in range(40)])
def test_random_crowds(number):
    program = Crowd(number)
    assert verdicts(program) | verdicts(program, threads=3) == {has_race(program.accesses)}, str(program)


@pytest.mark.parametrize("number", [swept_if(number >= 3, number) for number in range(330)])
def test_with_no_room_a_verdict_is_right_or_doubted(number, monkeypatch):
    """For spills or for releases. Shared releases order more, and an ordered store is no repeat."""
    name, size = [("_SPILL_SHARE", 0), ("_SPILL_SHARE", 2e-6), ("_FIRST_MERGES", -1 << 40)][number % 3]
    monkeypatch.setattr(room, name, size)
    kind = Program if number < 300 else Crowd
    program = kind(number, may_race=number % 2, repeats=name == "_SPILL_SHARE")
    assert verdicts(program) <= {has_race(program.accesses), None}, str(program)
