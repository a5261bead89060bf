"""Hashing: four unrolled MD5 compressions, in one chain of dependent instructions."""

import hashlib

import numpy as np

from kernels.workload import EXACT, Launch, Outputs, Workload, round_up


def make_launch(n: int, rng: np.random.Generator) -> Launch:
    arguments = {
        "digests": np.zeros((n, 4), np.uint32),
        "messages": rng.integers(0, 1 << 32, (n, 60), np.uint32),
        "n": np.uint32(n),
    }
    return Launch(arguments, (round_up(n, 64),), (64,))


def reference(messages: np.ndarray, **_: object) -> Outputs:
    digests = b"".join(hashlib.md5(message, usedforsecurity=False).digest() for message in messages)
    return {"digests": np.frombuffer(digests, np.uint32).reshape(-1, 4)}


WORKLOAD = Workload("md5", make_launch, reference, EXACT, test_size=150, benchmark_size=1 << 17)
