"""Molecular modelling: the potential on a lattice, from bins of atoms that every lane reads in LDS."""

from itertools import product

import numpy as np

from kernels.workload import F32_ROUNDING, Launch, Outputs, Rounding, Tolerance, Workload

BIN_SIDE = 4
BIN_DEPTH = 8


def make_launch(span: int, rng: np.random.Generator) -> Launch:
    shape = (span + 2,) * 3
    # Odd sixteenths: no atom is on a lattice point, and squared distances are exact.
    bins = (rng.integers(0, 8 * BIN_SIDE, (*shape, BIN_DEPTH, 4)) * 2 + 1) / 16
    bins[np.arange(BIN_DEPTH) >= rng.integers(3, BIN_DEPTH + 1, (*shape, 1))] = 0
    arguments = {
        "potential": np.zeros((span * BIN_SIDE,) * 3, np.float32),
        "bins": bins.astype(np.float32),
        "cutoff": np.float32(BIN_SIDE),
    }
    return Launch(arguments, (span * BIN_SIDE,) * 3, (BIN_SIDE,) * 3)


def reference(potential: np.ndarray, bins: np.ndarray, cutoff: float, **_: object) -> Outputs:
    span = len(bins) - 2
    total = np.zeros((span,) * 3 + (BIN_SIDE,) * 3)
    for z, y, x in product(range(3), repeat=3):
        atoms = bins[z : z + span, y : y + span, x : x + span].astype(np.float64)
        places = atoms[..., :3] + BIN_SIDE * (np.array([x, y, z]) - 1)
        dx, dy, dz = np.moveaxis((places[..., None] - np.arange(BIN_SIDE)) ** 2, -2, 0)
        r2 = dz[..., :, None, None] + dy[..., None, :, None] + dx[..., None, None, :]
        shares = (1 - r2 / cutoff**2).clip(min=0) ** 2 / np.sqrt(
            r2.clip(min=1e-9)
        )  # empty slots lie on points
        total += np.einsum("...a,...azyx->...zyx", atoms[..., 3], shares)
    return {"potential": total.transpose(0, 3, 1, 4, 2, 5).reshape(potential.shape)}


TOLERANCE = Tolerance(
    "each positive term has up to 8 roundings, and a sum of some 25 adds fewer than that many",
    relative=32 * F32_ROUNDING,
)
WORKLOAD = Workload(
    "cutoff_potential",
    make_launch,
    reference,
    TOLERANCE,
    test_size=2,
    benchmark_size=9,
    rounding=Rounding.APPROXIMATED,
)
