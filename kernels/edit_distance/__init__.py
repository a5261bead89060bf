"""Scratch memory: dynamic programming over DNA reads, with a private array per work-item."""

import numpy as np

from kernels.workload import EXACT, Launch, Outputs, Workload, round_up

LONGEST = 96
BASES = np.frombuffer(b"ACGT", np.uint8)


def make_launch(n: int, rng: np.random.Generator) -> Launch:
    query = rng.choice(BASES, 72)
    arguments = {
        "distances": np.zeros(n, np.int32),
        "reads": rng.choice(BASES, (n, LONGEST)),
        "lengths": rng.integers(LONGEST // 2, LONGEST + 1, n, np.int32),
        "query": query,
        "query_length": np.int32(query.size),
        "n": np.int32(n),
    }
    return Launch(arguments, (round_up(n, 64),), (64,))


def reference(reads: np.ndarray, lengths: np.ndarray, query: np.ndarray, **_: object) -> Outputs:
    table = np.zeros((LONGEST + 1, query.size + 1, len(reads)), np.int16)
    table[:, 0] = np.arange(LONGEST + 1)[:, None]
    table[0, :] = np.arange(query.size + 1)[:, None]
    for i, j in np.ndindex(LONGEST, query.size):
        gap = np.minimum(table[i, j + 1], table[i + 1, j]) + 1
        table[i + 1, j + 1] = np.minimum(gap, table[i, j] + (reads[:, i] != query[j]))
    return {"distances": table[lengths, -1, np.arange(len(reads))]}


WORKLOAD = Workload("edit_distance", make_launch, reference, EXACT, test_size=100, benchmark_size=6144)
