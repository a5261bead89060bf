"""Hashing: four unrolled SHA-256 compressions, over 5,000 instructions in a straight line."""

import hmac

import numpy as np

from kernels.workload import EXACT, Launch, Outputs, Workload, round_up


def make_launch(n: int, rng: np.random.Generator) -> Launch:
    arguments = {
        "digests": np.zeros((n, 8), np.uint32),
        "keys": rng.integers(0, 1 << 32, (n, 16), np.uint32),
        "messages": rng.integers(0, 1 << 32, (n, 12), np.uint32),
        "n": np.uint32(n),
    }
    return Launch(arguments, (round_up(n, 64),), (64,))


def reference(keys: np.ndarray, messages: np.ndarray, **_: object) -> Outputs:
    pairs = zip(keys, messages, strict=True)
    digests = b"".join(hmac.digest(key.tobytes(), message.tobytes(), "sha256") for key, message in pairs)
    return {"digests": np.frombuffer(digests, np.uint32).reshape(-1, 8)}


WORKLOAD = Workload("hmac_sha256", make_launch, reference, EXACT, test_size=150, benchmark_size=1 << 17)
