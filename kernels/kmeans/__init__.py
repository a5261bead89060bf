"""Clustering: short nested loops. Whole-number coordinates keep every distance exact."""

import numpy as np

from kernels.workload import EXACT, Launch, Outputs, Workload, round_up

CLUSTERS, DIMENSIONS = 24, 10


def make_launch(count: int, rng: np.random.Generator) -> Launch:
    arguments = {
        "labels": np.full(count, -1, np.int32),
        "points": rng.integers(0, 256, (DIMENSIONS, count)).astype(np.float32),
        "centres": rng.integers(0, 256, (CLUSTERS, DIMENSIONS)).astype(np.float32),
        "count": np.int32(count),
        "clusters": np.int32(CLUSTERS),
        "dimensions": np.int32(DIMENSIONS),
    }
    return Launch(arguments, (round_up(count, 256),), (256,))


def reference(points: np.ndarray, centres: np.ndarray, **_: object) -> Outputs:
    distances = [((points - centre[:, None]) ** 2).sum(axis=0) for centre in centres]
    return {"labels": np.argmin(distances, axis=0)}


WORKLOAD = Workload("kmeans", make_launch, reference, EXACT, test_size=700, benchmark_size=500_000)
