"""Graph search: a middle level of a breadth-first search in a random graph."""

import numpy as np

from kernels.workload import EXACT, Launch, Outputs, Workload, round_up

LARGEST_DEGREE = 11
LEVEL = 7


def make_launch(n: int, rng: np.random.Generator) -> Launch:
    degrees = rng.integers(1, LARGEST_DEGREE + 1, n)
    levels = rng.choice(np.int32([-1, LEVEL - 1, LEVEL]), n, p=[0.6, 0.1, 0.3])
    arguments = {
        "levels": levels,
        "next_frontier": np.zeros(n, np.uint8),
        "frontier": (levels == LEVEL).astype(np.uint8),
        "visited": (levels >= 0).astype(np.uint8),
        "nodes": np.stack([degrees.cumsum() - degrees, degrees], axis=1).astype(np.int32),
        "edges": rng.integers(0, n, degrees.sum(), np.int32),
        "n": np.int32(n),
    }
    return Launch(arguments, (round_up(n, 256),), (256,))


def reference(
    levels: np.ndarray,
    frontier: np.ndarray,
    visited: np.ndarray,
    nodes: np.ndarray,
    edges: np.ndarray,
    **_: object,
) -> Outputs:
    reached = np.zeros_like(frontier)
    reached[edges[np.repeat(frontier == 1, nodes[:, 1])]] = 1
    reached[visited == 1] = 0
    return {"levels": np.where(reached, LEVEL + 1, levels), "next_frontier": reached}


WORKLOAD = Workload("bfs", make_launch, reference, EXACT, test_size=500, benchmark_size=1 << 20)
