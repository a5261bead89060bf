"""Errors of the approximate instructions, against NumPy in a wider format or mpmath.

`python -m tests.numerics.accuracy [TARGET]` prints the figures of `docs/fidelity.md`.
"""

import sys

import mpmath
import numpy as np

from tests.numerics import exact, lanes

CHUNK = 1 << 20
# The bits of every f32 from 1/4 to 4, and of every 251st of all.
SINGLES = (range(0x3E800000, 0x40800000), range(0, 1 << 32, 251))


def _sine(turns):
    """Reduced exactly first, so that its zeros are zeros."""
    halves = np.rint(2 * turns)
    sine = np.sin(2 * np.pi * (turns - halves / 2)) * (1 - 2 * (halves % 2))
    return np.where(turns == 0, turns, sine + 0.0)


REFERENCES = {
    "rcp": lambda x: 1 / x,
    "sqrt": np.sqrt,
    "rsq": lambda x: 1 / np.sqrt(x),
    "exp": np.exp2,
    "log": np.log2,
    "sin": _sine,
    "cos": lambda turns: _sine(0.25 - np.abs(turns) % 1),
}
DOUBLE_REFERENCES = {"rcp": lambda x: 1 / x, "sqrt": mpmath.sqrt, "rsq": lambda x: 1 / mpmath.sqrt(x)}


def ulps(got, true, dtype):
    """Infinite where a zero, an infinity or a NaN is due and something else came."""
    info = np.finfo(dtype)
    nearest = true.astype(dtype)
    unit = np.ldexp(1.0, np.maximum(np.frexp(true)[1] - 1, info.minexp) - info.nmant)
    error = np.nan_to_num(np.abs(got - true) / unit, nan=np.inf)
    agrees = (exact.bits(got) == exact.bits(nearest)) | (np.isnan(got) & np.isnan(true))
    return np.where(np.isfinite(nearest) & (true != 0), error, np.where(agrees, 0, np.inf))


@np.errstate(all="ignore")
def largest_errors(inputs, engine, rules=None, target="gfx900"):
    """By function, for f16 or f32 inputs: the error in ULPs, and the input that has it."""
    dtype, rules = inputs.dtype, rules or exact.Rules()
    snippets = [lanes.instruction(f"v_{name}_f{8 * dtype.itemsize}", dtype, 1) for name in REFERENCES]
    results, worst = lanes.run(snippets, [inputs], dtype, engine, target, rules), {}
    for (name, reference), got in zip(REFERENCES.items(), results, strict=True):
        flushes = rules.denormals == exact.FLUSH or (dtype == np.float32 and name not in ("sin", "cos"))
        true = reference((exact.flushed(inputs) if flushes else inputs).astype(np.float64))
        if flushes:
            true = np.where(np.abs(true) < np.finfo(dtype).smallest_normal, np.copysign(0, true), true)
        errors = ulps(got, true, dtype)
        worst[name] = float(errors.max()), float(inputs[errors.argmax()])
    return worst


@mpmath.workprec(120)
def largest_double_errors(count, engine, target="gfx900"):
    inputs = np.abs(exact.random_floats(np.random.default_rng(64), np.float64, count))
    inputs = inputs[np.isfinite(inputs) & (inputs > 2.0**-1023)]
    snippets = [lanes.instruction(f"v_{name}_f64", np.float64, 1) for name in DOUBLE_REFERENCES]
    results, worst = lanes.run(snippets, [inputs], np.float64, engine, target), {}
    for (name, reference), got in zip(DOUBLE_REFERENCES.items(), results, strict=True):
        rows = zip(inputs.tolist(), got.tolist(), np.spacing(got).tolist(), strict=True)
        worst[name] = max((float(abs(reference(mpmath.mpf(x)) - y) / unit), x) for x, y, unit in rows)
    return worst


def every_half():
    return np.arange(1 << 16, dtype=np.uint16).view(np.float16)


def main(target="gfx900"):
    worst = {}
    for part in (whole[at : at + CHUNK] for whole in SINGLES for at in range(0, len(whole), CHUNK)):
        inputs = np.arange(part.start, part.stop, part.step).astype(np.uint32)
        for name, found in largest_errors(inputs.view(np.float32), "jit", target=target).items():
            worst[name] = max(worst.get(name, found), found)
    halves = largest_errors(every_half(), "jit", target=target)
    for size, table in {16: halves, 32: worst, 64: largest_double_errors(100_000, "jit", target)}.items():
        for name, (error, at) in table.items():
            print(f"v_{name}_f{size}\t{error:.4f} ULP at {at!r}")


if __name__ == "__main__":
    main(*sys.argv[1:])
