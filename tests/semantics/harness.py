"""Runs instructions on given register values, and compares every register afterwards.

    @family()
    def test_addition(target):
        yield Case(
            "s_add_u32 s0, s1, s2",
            [Round({"s1": 2, "s2": 3}, {"s0": 5, "scc": 0})],
            covers=["s_add_u32"],
        )

Many cases are assembled into one kernel. Each round is a workgroup of one wavefront: it loads its
registers, branches to its case and stores them again. `frame.py` has that code and `state.py` says how
registers are named. Whatever a round does not expect to change must stay as it was.

A family runs every case on the interpreter. The JIT gets the first case of each operation, on the last
target that has it, and the cases marked `jit`; with `--full-jit` it gets them all.
A test that needs a kernel of its own uses `load`, and declares what it proves with `covers`.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

import numpy as np
import pytest

import fastgcn
from fastgcn.isa.targets import TARGETS as TARGET_NAMED
from fastgcn.loaders import tools
from tests.sampling import swept_if
from tests.semantics import frame, state

TARGETS = ("gfx600", "gfx700", "gfx803", "gfx900", "gfx906")
CDNA = ("gfx908", "gfx90a", "gfx950", "gfx942")
"""These get each operation's own cases. The sweeps over operands and addressing stay with gfx9.

gfx950 comes before gfx942, so the JIT gets from it only what is new.
"""
WITH_CDNA = (*CDNA, *TARGETS)  # CDNA comes first, so the JIT gets from it only what is new
NEAR_TWINS = {"gfx900": "gfx906", "gfx908": "gfx906", "gfx90a": "gfx942", "gfx950": "gfx942"}
ENGINES = ("interpreter", "jit")
CASES_PER_KERNEL = 400
FAILURES_SHOWN = 12


class Round(NamedTuple):
    inputs: Mapping
    expected: Mapping


@dataclass(frozen=True)
class Case:
    code: str
    """Lines of assembly. Labels must be numeric (`1:`, `1f`), since a kernel holds many cases."""
    rounds: Sequence[Round] | Callable[[], Iterable[Round]]
    """A function, if they take time to work out: the coverage table lists cases without running them."""
    covers: Sequence[str] = ()
    """Operations, by their generation-independent names."""
    setup: Mapping = field(default_factory=dict)
    """Keywords for `fastgcn.load`, such as `mode` and `lds_bytes`."""
    jit: bool = False
    is_large: bool = False
    """It takes long to compile, so the JIT gets it only with `--full-jit`."""


def family(targets=TARGETS, *, always_all=False):
    """Makes a test of a function that takes a `Target` and yields its cases.

    Unless `always_all`, a target whose near twin is among them runs only with `--sweep`.
    """
    twins = NEAR_TWINS if "gfx906" in targets else {"gfx950": NEAR_TWINS["gfx950"]}
    twinned = [] if always_all else [name for name, twin in twins.items() if twin in targets]

    def decorate(build):
        @cache
        def cases(name):
            return list(build(TARGET_NAMED[name]))

        def covered(name):
            return {each for case in cases(name) for each in case.covers} if name in targets else set()

        @cache
        def jit_sample():
            sample, seen = defaultdict(list), set()
            for name in reversed(targets):
                for case in cases(name):
                    marks = {*case.covers, case.code} if case.jit else set(case.covers)
                    if marks - seen and not case.is_large:
                        sample[name].append(case)
                        seen |= marks
            return sample

        def test(request, engine, target):
            sampled = engine == "jit" and not request.config.getoption("--full-jit")
            check(target, engine, jit_sample()[target] if sampled else cases(target))

        test.__doc__ = build.__doc__
        test.covered = covered
        test = pytest.mark.parametrize("engine", ENGINES)(test)
        each = [swept_if(name in twinned, name) for name in targets]
        return pytest.mark.parametrize("target", each)(test)

    return decorate


def covers(*operations, targets=TARGETS):
    """Declares which operations an ordinary test proves, on those of the targets that have them."""

    def decorate(test):
        test.covered = lambda name: set(operations) if name in targets else set()
        return test

    return decorate


def load(code, target, **setup):
    """The kernel for bare assembly. Skips the test if there is no assembler."""
    if not any(tools.clangs(needs_headers=False)):
        pytest.skip("assembling needs clang or ziglang")
    return fastgcn.load(code.encode(), str(target), **setup)["main"]


def check(target, engine, cases):
    """Runs the cases, and fails with the first wrong round of each wrong one."""
    by_setup = defaultdict(list)
    for case in cases:
        by_setup[tuple(sorted(case.setup.items()))].append(case)
    failures = []
    for alike in by_setup.values():
        for start in range(0, len(alike), CASES_PER_KERNEL):
            failures += _failures(TARGET_NAMED[str(target)], engine, alike[start : start + CASES_PER_KERNEL])
    if failures:
        names = ", ".join(sorted({(case.covers or case.code.split())[0] for case, _ in failures}))
        reports = [_report(case, difference) for case, difference in failures[:FAILURES_SHOWN]]
        summary = f"{len(failures)} of {len(cases)} cases are wrong on {target} ({engine}): {names}"
        pytest.fail("\n\n".join([summary, *reports]), pytrace=False)


def _report(case, difference):
    setup = ", ".join(f"{key}={hex(value) if key == 'mode' else value}" for key, value in case.setup.items())
    return f"{case.code.strip()}    {setup and f'[{setup}]'}\n{difference}"


def _failures(target, engine, cases):
    numbered = []
    for number, case in enumerate(cases):
        rounds = list(case.rounds() if callable(case.rounds) else case.rounds)
        assert rounds, f"{case.code} has no rounds"
        numbered += [(number, each) for each in rounds]
    layout = state.Layout.fitting([each for _, each in numbered])
    before = np.stack([layout.record(number, each.inputs) for number, each in numbered])
    after = before.copy()
    code = frame.kernel(target, layout, [case.code for case in cases])
    kernel = load(code, target, **frame.SETUP, **cases[0].setup)
    kernel[len(after), state.LANES](after, engine=engine, threads=1, timeout=60)
    differences = {}
    for (number, each), old, new in zip(numbered, before, after, strict=True):
        if number not in differences and (difference := layout.difference(each, old, new)):
            differences[number] = difference
    return [(cases[number], difference) for number, difference in differences.items()]
