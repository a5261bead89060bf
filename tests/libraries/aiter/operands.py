"""Random operands, and tolerances that follow from their formats."""

import ml_dtypes
import numpy as np

BF16, F16, F32, FP8, I8 = ml_dtypes.bfloat16, np.float16, np.float32, ml_dtypes.float8_e4m3fnuz, np.int8
I4, OCP_FP8, FP4 = ml_dtypes.int4, ml_dtypes.float8_e4m3fn, ml_dtypes.float4_e2m1fn
INTEGER_BITS = {I8: 8, I4: 4}
TYPES = {"bf16": BF16, "fp16": F16, "fp32": F32, "fp8": FP8, "int8": I8}

# What one rounding may lose, relative to a row's length. Many kernels cut bf16, f16 and int8 off, which loses
# a whole last place. f32 stands for a sum or an exponential, with its many roundings. An int8 is scaled to
# its row's largest element, which is up to eight times the typical one.
ROUNDING = {BF16: 2**-7, F16: 2**-10, F32: 2**-18, FP8: 2**-4, OCP_FP8: 2**-4, I8: 8 * 2**-7}


class Random:
    def __init__(self):
        self.generator = np.random.default_rng(0)

    def values(self, shape, dtype, deviation=1.0):
        if bits := INTEGER_BITS.get(dtype):
            return self.generator.integers(-(2 ** (bits - 1)), 2 ** (bits - 1), shape, I8).astype(dtype)
        return (self.generator.standard_normal(shape, F32) * deviation).astype(dtype)

    def scales(self, shape, dtype=FP8, typical=1.0):
        """Factors that bring `values` of that type to about `typical`."""
        deviation = 2 ** INTEGER_BITS[dtype] / 12**0.5 if dtype in INTEGER_BITS else 1
        return (self.generator.uniform(0.5, 1.5, shape) * typical / deviation).astype(F32)

    def order(self, count):
        return self.generator.permutation(count).astype(np.int32)


def exact(array):
    return array.astype(np.float64)


def assert_close(actual, expected, *roundings):
    """Each row is as near as roundings to those types allow. A short row counts as of the mean length."""
    assert actual.shape == expected.shape
    lengths = np.linalg.norm(expected, axis=-1)
    errors = np.linalg.norm(exact(actual) - expected, axis=-1) / np.maximum(lengths, lengths.mean())
    allowed = sum(ROUNDING[dtype] for dtype in roundings)
    wrong = np.argwhere(~(errors <= allowed))
    assert not len(wrong), (
        f"{len(wrong)} of {errors.size} rows, from {wrong[0]}: {errors.max():.3g} > {allowed:.3g}"
    )
