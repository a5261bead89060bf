"""Byte-sized data: edge detection in a grey image."""

import numpy as np

from kernels.workload import EXACT, Launch, Outputs, Workload, round_up


def make_launch(width: int, rng: np.random.Generator) -> Launch:
    height = width * 9 // 16
    image = rng.integers(0, 256, (height, width), np.uint8)
    arguments = {
        "edges": np.zeros_like(image),
        "image": image,
        "width": np.int32(width),
        "height": np.int32(height),
    }
    return Launch(arguments, (round_up(width, 32), round_up(height, 8)), (32, 8))


def reference(image: np.ndarray, **_: object) -> Outputs:
    padded = np.pad(image.astype(np.int32), 1, mode="edge")
    across, down = padded[:, 2:] - padded[:, :-2], padded[2:] - padded[:-2]
    dx = across[:-2] + 2 * across[1:-1] + across[2:]
    dy = down[:, :-2] + 2 * down[:, 1:-1] + down[:, 2:]
    return {"edges": np.minimum((abs(dx) + abs(dy)) // 2, 255)}


WORKLOAD = Workload("sobel", make_launch, reference, EXACT, test_size=101, benchmark_size=2560)
