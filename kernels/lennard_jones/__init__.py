"""f64 with division and square roots: molecular forces in a shaken cubic lattice."""

from itertools import product

import numpy as np

from kernels.workload import F64_ROUNDING, Launch, Outputs, Tolerance, Workload, round_up

SPACING = 1.15
CUTOFF = 1.9


def make_launch(side: int, rng: np.random.Generator) -> Launch:
    atoms = side**3
    positions = np.zeros((atoms, 4))
    sites = np.indices((side,) * 3).reshape(3, atoms).T
    positions[:, :3] = SPACING * sites + rng.uniform(-0.08, 0.08, (atoms, 3))
    numbers = np.arange(atoms, dtype=np.int32).reshape((side,) * 3)
    steps = [step for step in product((-1, 0, 1), repeat=3) if any(step)]
    arguments = {
        "result": np.zeros_like(positions),
        "positions": positions,
        "neighbours": np.stack([np.roll(numbers, step, (0, 1, 2)).ravel() for step in steps]),
        "cutoff": np.float64(CUTOFF),
        "force_at_cutoff": np.float64(48 * CUTOFF**-13 - 24 * CUTOFF**-7),
        "neighbour_count": np.int32(len(steps)),
        "atoms": np.int32(atoms),
    }
    return Launch(arguments, (round_up(atoms, 128),), (128,))


def reference(
    positions: np.ndarray, neighbours: np.ndarray, cutoff: float, force_at_cutoff: float, **_: object
) -> Outputs:
    result = np.zeros_like(positions)
    for others in neighbours:
        d = (positions - positions[others])[:, :3]
        r = np.linalg.norm(d, axis=1)
        near = r < cutoff
        result[:, :3] += d * (near * (48 * r**-13 - 24 * r**-7 - force_at_cutoff) / r)[:, None]
        result[:, 3] += near * 2 * (r**-12 - r**-6)
    return {"result": result}


TOLERANCE = Tolerance(
    "terms of up to 64 cancel, and the 13th power of a distance carries some 32 roundings",
    absolute=64 * 32 * F64_ROUNDING,
)
WORKLOAD = Workload("lennard_jones", make_launch, reference, TOLERANCE, test_size=7, benchmark_size=60)
