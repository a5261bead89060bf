"""Random programs must leave the same registers, memory and instruction counts however they are run.

The reference interprets one instruction to a block, so nothing is simplified across instructions.
`--sweep` tries many more seeds.
"""

import numpy as np
import pytest

from fastgcn.semantics import machine_code
from tests.jit.random_accesses import BUFFER_BYTES, MAX_GROUP
from tests.jit.random_programs import FIRST_OF_LOOPS, RECORD, SCALARS, WAVES_PER_GROUP, program_of
from tests.semantics.harness import load

SEEDS = {"interpreter": range(10), "jit": [*range(4), *range(FIRST_OF_LOOPS, FIRST_OF_LOOPS + 4)]}
SWEEP_SEEDS = {"interpreter": range(500), "jit": [*range(100), *range(FIRST_OF_LOOPS, FIRST_OF_LOOPS + 200)]}
# Work-items and group size: one full wavefront, full groups, and partial groups and wavefronts.
GRIDS = ((64, 64), (256, 128), (2 * MAX_GROUP + 23, MAX_GROUP))
EDGES = np.uint32(
    [
        *(0, 1, 2, 31, 32, 0xFFFF, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFE, 0xFFFFFFFF),
        *(0x007FFFFF, 0x00800000, 0x80400000, 0x7F7FFFFF, 0x7F800000, 0xFF800000, 0x7FC00000, 0x7F800001),
        *(0xFFC12345, 0x3F800000, 0x7FF00000, 0x7FF80000, 0x000FFFFF, 0x3FF00000, 0x7C007E01),
    ]
)


def pytest_generate_tests(metafunc):
    if "seed" in metafunc.fixturenames:
        seeds = SWEEP_SEEDS if metafunc.config.getoption("sweep") else SEEDS
        metafunc.parametrize("engine, seed", [(engine, seed) for engine in seeds for seed in seeds[engine]])


def dwords(random, *shape):
    """A mixture of any bits, edge values, ordinary floats and small integers."""
    kinds = (
        random.integers(0, 2**32, shape, np.uint32),
        random.choice(EDGES, shape),
        random.normal(0, 4, shape).astype(np.float32).view(np.uint32),
        random.integers(-70, 70, shape, np.int32).view(np.uint32),
    )
    return np.choose(random.choice(4, shape, p=(0.35, 0.2, 0.35, 0.1)), kinds)


def outcomes(program, engine):
    kernel, random = load(program.text, program.target, **program.setup), np.random.default_rng(0)
    for items, group in GRIDS:
        buffers = dwords(random, BUFFER_BYTES // 4), dwords(random, BUFFER_BYTES // 4)
        records = dwords(random, -(-items // group) * WAVES_PER_GROUP, 64, len(RECORD))
        result = kernel.run(
            *buffers, records, global_size=items, local_size=group, engine=engine, threads=1, timeout=60
        )
        state = {name: records[:, :, column] for column, name in enumerate(RECORD)}
        state |= {name: state["scalars"][:, lane] for lane, name in enumerate(SCALARS)}
        state |= {"the first buffer": buffers[0], "the second buffer": buffers[1]}
        yield state | {"the instruction count": np.array([result.stats.wave_instructions])}


def differences(got, expected):
    for name in expected:
        if len(wrong := np.argwhere(got[name] != expected[name])):
            at = tuple(wrong[0].tolist())
            yield f"{name}: {len(wrong)} differ; at {at} is {got[name][at]:#x}, not {expected[name][at]:#x}"


def test_engines_agree_with_the_reference(engine, seed, monkeypatch):
    program = program_of(seed)
    results = list(outcomes(program, engine))
    monkeypatch.setattr(machine_code, "MAX_BLOCK", 1)
    for grid, got, expected in zip(GRIDS, results, outcomes(program, "interpreter"), strict=True):
        if wrong := list(differences(got, expected)):
            heading = f"`python -m tests.jit.random_programs {seed}` on a grid of {grid}:"
            pytest.fail("\n".join([heading, *wrong]), pytrace=False)


def test_the_reference_has_one_instruction_in_each_block(monkeypatch):
    monkeypatch.setattr(machine_code, "MAX_BLOCK", 1)
    kernel = load("s_mov_b32 s5, 1\ns_add_u32 s5, s5, s5\ns_endpgm", "gfx900")
    assert kernel.ir().count("block") == 3
