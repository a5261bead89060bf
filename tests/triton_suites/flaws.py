"""Failures that are Triton's, PyTorch's or the test's own, with the evidence."""

from tests.suites.flaws import Flaw

FLAWS = [
    Flaw("tutorials", "09-persistent", "libhipblaslt", "it needs hipBLASLt for its reference"),
    Flaw(
        "language",
        "test_int_annotation",
        "which has 4 bytes",
        "it stores to `X + 3` of a tensor of one element",
    ),
    Flaw(
        "language",
        r"test_if_call\[attribute_jit",
        "its bytes 4 to 7",
        "a wavefront may see another's result at `Out`, and then loads `Out + 1` of a tensor of one element",
    ),
    Flaw(
        "language",
        r"test_scaled_dot\[128-128-128-False-False-True-e5m2-e5m2-",
        "Mismatched elements: 1 / 16384",
        "two huge products cancel in one element, where the CPU's reference errs more than the kernel",
    ),
    Flaw(
        "language",
        "test_compile_only_ws_cluster",
        "40 == 24",
        "it only compiles, for NVIDIA, and fails without fastgcn too",
    ),
    Flaw(
        "liger",
        r"test_geglu.py::test_correctness\[dtype1",
        "LigerGEGLUMLP",
        "it needs the last bits of its reference, and the exact gradient misses that tolerance too",
    ),
    Flaw(
        "liger",
        r"group_norm_low_precision_statistics\[shape[01]-",
        "^$",
        "Triton's compiler takes minutes over its block of 65,536 elements, and may outlast --patience",
    ),
]
