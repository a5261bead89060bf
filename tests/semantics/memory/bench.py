"""Runs memory instructions, a launch for each trial, and compares all registers and memory afterwards.

    @bench_test(["ds_read_b32"])
    def test_read(bench, operation):
        wave = bench.wave()
        wave.put_all(0, [8] * 64)
        wave.execute("ds_read_b32 v1, v0")
        wave.put_all(1, [number(wave.lds[8:12])] * 64)

Unlike the harness's rounds, a trial has LDS, GDS, scratch and an array of its own, and may fault.
"""

import random
import re
from functools import cache
from typing import NamedTuple

import numpy as np
import pytest

import fastgcn
from fastgcn.isa.targets import TARGETS as TARGET_NAMED
from tests.sampling import swept_if
from tests.semantics.harness import CDNA, ENGINES, FAILURES_SHOWN, NEAR_TWINS, TARGETS, covers, load
from tests.semantics.memory.frame import LDS_START, SETUP, VECTOR_START, Frame
from tests.semantics.memory.wave import SCALAR_BYTES, Wave
from tests.semantics.state import LANES
from tests.semantics.targets import present

_GUARD_BYTES = 64
_GUARD = 0xA7
_JUNK = np.random.default_rng(0).bytes(1 << 18)


class Trial(NamedTuple):
    code: str
    before: Wave
    after: Wave
    raises: type | None


def bench_test(operations=(), targets=TARGETS, jit=False, **sizes):
    """Makes a test of a function that queues trials on a bench, once for each operation that it proves.

    The JIT gets each operation's first piece of code, on the last target that has it. A test without
    operations runs whole on its last target, if `jit` is set. With `--full-jit` it gets everything.
    """

    if not operations:
        targets = [each for each in targets if each != "gfx906"]  # It addresses memory as gfx900 does.
    elif "gfx906" in targets:
        targets = (*CDNA, *targets)
    twins = NEAR_TWINS if "gfx906" in targets else {"gfx950": NEAR_TWINS["gfx950"]}

    def decorate(build):
        def test(request, target, engine):
            sampled = engine == "jit" and not request.config.getoption("--full-jit")
            bench = Bench(target, engine, build.__name__, **sizes)
            if not operations:
                build(bench)
            chosen = _last_had_by(target, operations, targets) if sampled else present(operations, target)
            for operation in chosen:
                first = len(bench.trials)
                build(bench, operation)
                queued = bench.trials[first:]
                assert any(operation in trial.code.split() for trial in queued), f"{operation} has no trial"
                if sampled:
                    bench.trials[first:] = [trial for trial in queued if trial.code == queued[0].code]
            bench.check()

        def runs(full_jit):
            for target in targets:
                if operations and not present(operations, target):
                    continue
                sampled = _last_had_by(target, operations, targets) or (jit and target == targets[-1])
                is_twin = twins.get(target) in targets and not sampled
                for engine in ENGINES if full_jit or sampled else ["interpreter"]:
                    yield swept_if(is_twin, target, engine)

        test.__doc__ = build.__doc__
        test.bench_runs = runs
        real = {each for target in targets for each in present(operations, target)}
        return covers(*real, targets=targets)(test)

    return decorate


def _last_had_by(target, operations, targets):
    later = targets[targets.index(target) + 1 :]
    return [each for each in present(operations, target) if not any(present([each], t) for t in later)]


class Bench:
    def __init__(
        self, target, engine, seed, lds_bytes=2048, scratch_bytes=0, memory_bytes=2048, gds=False, **setup
    ):
        self.target, self.engine, self.setup = TARGET_NAMED[target], engine, setup
        self.rng = random.Random(seed)
        self.device = fastgcn.Device(target)
        self.lds_bytes, self.scratch_bytes = lds_bytes, scratch_bytes
        self.gds_bytes = self.device.gds.size if gds else 0
        self.trials = []
        self._guarded = np.full(memory_bytes + 2 * _GUARD_BYTES, _GUARD, np.uint8)
        self.memory = self._guarded[_GUARD_BYTES:-_GUARD_BYTES]
        found = np.zeros(2, np.uint64)
        _probe(self.target)[1, 1](found, self.memory, device=self.device, engine="interpreter")
        self.address = int(found[0])
        self.lds_aperture, self.private_aperture = (int(high) << 32 for high in found[1:].view(np.uint32))

    def wave(self):
        return Wave(self)

    def junk(self, size):
        start = self.rng.randrange(len(_JUNK) - size)
        return bytearray(_JUNK[start : start + size])

    def queue(self, code, *trial):
        if self.target.has("cdna3") and not code.startswith("s_"):
            code = re.sub(r"\b(glc|slc)\b", lambda bit: {"glc": "sc0", "slc": "sc1 nt"}[bit[0]], code)
        self.trials.append(Trial(code, *trial))

    def check(self):
        assert self.trials, "there are no trials"
        numbers = {code: n for n, code in enumerate(dict.fromkeys(trial.code for trial in self.trials))}
        sizes = {"lds_bytes": self.lds_bytes, "scratch_bytes": self.scratch_bytes} | self.setup
        frame = Frame(self.target, self.lds_bytes, self.scratch_bytes)
        kernel = load(frame.kernel(numbers), self.target, **SETUP, **sizes)
        record = np.zeros((2, frame.record_bytes), np.uint8)
        failures = {}
        for trial in self.trials:
            if trial.code not in failures and (
                wrong := self._run(kernel, record, numbers[trial.code], trial)
            ):
                failures[trial.code] = "\n".join([trial.code.strip(), f"  with {trial.before}", *wrong])
        if failures:
            names = ", ".join(dict.fromkeys(code.split()[0] for code in failures))
            summary = f"{len(failures)} of {len(numbers)} pieces of code are wrong: {names}"
            pytest.fail("\n\n".join([summary, *list(failures.values())[:FAILURES_SHOWN]]), pytrace=False)

    def _run(self, kernel, record, number, trial):
        before = trial.before
        head = (before.scalars + number.to_bytes(4, "little")).ljust(VECTOR_START, b"\0")
        record[0] = np.frombuffer(head + before.vgprs + before.lds + before.scratch, np.uint8)
        record[1] = 0
        self.memory[:] = np.frombuffer(before.memory, np.uint8)
        gds = self.device.gds[: self.gds_bytes]
        gds[:] = np.frombuffer(before.gds, np.uint8)
        error = None
        try:
            kernel[1, LANES](
                record, self.memory, device=self.device, engine=self.engine, threads=1, timeout=60
            )
        except fastgcn.Error as raised:
            error = raised
        if (self._guarded[:_GUARD_BYTES] != _GUARD).any() or (self._guarded[-_GUARD_BYTES:] != _GUARD).any():
            return ["  wrote outside the array"]
        if error or trial.raises:
            return [] if type(error) is trial.raises else [f"  expected {trial.raises}, got {error!r}"]
        out, scratch_start = record[1].tobytes(), LDS_START + self.lds_bytes
        actual = {
            "scalars": out[:SCALAR_BYTES],
            "vgprs": out[VECTOR_START:LDS_START],
            "lds": out[LDS_START:scratch_start],
            "scratch": out[scratch_start:],
            "memory": self.memory.tobytes(),
            "gds": gds.tobytes(),
        }
        return list(trial.after.differences(actual))


@cache
def _probe(target):
    """Stores its second argument, then the apertures that the HSA queue lists at byte 0x40."""
    dword = 4 if target.generation >= 8 else 1
    moves = "\n".join(f"v_mov_b32 v{n}, s{8 + n}" for n in range(4))
    code = f"""
        s_load_dwordx2 s[4:5], s[0:1], 0
        s_load_dwordx2 s[8:9], s[0:1], {2 * dword}
        s_load_dwordx2 s[10:11], s[2:3], {16 * dword}
        s_mov_b32 s6, 16
        s_mov_b32 s7, 0x27fac
        s_waitcnt lgkmcnt(0)
        {moves}
        buffer_store_dwordx4 v[0:3], off, s[4:7], 0
        s_endpgm
    """
    return load(code, target, user_sgprs=["argument_pointer", "queue_pointer"])
