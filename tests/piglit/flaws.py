"""The piglit tests that cannot pass as written, each with its cause.

Most can be corrected: they run as written first, and again with the fix if that fails. The rest are excluded.
"""

import re
from math import inf
from typing import NamedTuple


class Flaw(NamedTuple):
    """The patterns must match whole names."""

    files: str
    cause: str
    tests: str = ".*"
    targets: str = ".*"
    overruns: bool = False
    """The fix is spare bytes after each buffer. A GPU's pages hide such accesses; fastgcn reports them."""
    correction: tuple[int, float] | None = None
    """The fix is this work-item's right result, from C99's Annex F. piglit's own comparison passes any
    number where it expects NaN."""

    @property
    def excludes(self):
        return not (self.overruns or self.correction)


FLAWS = (
    Flaw(r"(image-.*|sampler)\.cl", "needs images, which this target lacks", targets="gfx94.|gfx950"),
    Flaw(r"program-tester-check-local-size-test-should-skip\.cl", "tests that piglit's runner skips it"),
    Flaw(r".*16-generic\.cl", "needs flat addresses, so clang cannot compile it", targets="gfx600"),
    Flaw(
        r"call-clobbers-amdgcn\.cl",
        "takes v32 for callee-saved; in today's ABI it is not, and the callee restores only inactive lanes",
        tests="Conditional call.*",
    ),
    Flaw(
        r"call-clobbers-amdgcn\.cl",
        "takes s40 for callee-saved, which it is not for the LLVM that knows this target",
        tests="callee saved sgpr",
        targets="gfx950",
    ),
    Flaw(
        r"vstorea_half-double-local\.cl",
        "ROCm's vstorea_half3 stores a fourth half, and the LLVM that knows this target keeps that store",
        tests=".*offset double3",
        targets="gfx950",
    ),
    Flaw(
        r"builtin-float-(lgamma_r|remquo|sincos)-.*",
        "its work-items share one local variable, which only older LLVMs optimise away",
        tests=r".*_local float(8|16)|lgamma_r_local float4",
        targets="gfx950",
    ),
    Flaw(
        r"vstorea_half-.*-(global|private)\.cl",
        "ROCm's vstorea_half3 stores a fourth half: over a guard value, or past a private array, where LLVM "
        "then removes the whole store",
        tests=".*(float|double)3",
    ),
    Flaw(r"builtin-float-copysign-.*", "copysign(-4, NaN) is 4, not NaN", correction=(5, 4.0)),
    Flaw(r"builtin-float-fmod-.*", "fmod(3, inf) is 3, not NaN", correction=(5, 3.0)),
    Flaw(r"builtin-float-[lt]gamma(_r)?-.*", "the pole at +0 gives inf, not NaN", correction=(3, inf)),
    Flaw(r"builtin-float-pow-.*", "pow(2147483647, -inf) is 0, not inf", correction=(5, 0.0)),
    Flaw(r"fdiv-modifiers-.*", "4 / 0 is inf, not NaN", tests=r"fdiv 4\.0, y", correction=(10, inf)),
    Flaw(
        r"vload(_half)?-.*-(local|private)\.cl", "copies 8 elements of 7", tests=".*offset.*3", overruns=True
    ),
    Flaw(r"vloada_half-.*", "ROCm's vloada_half3 loads a fourth half", tests=".*3", overruns=True),
    Flaw(r"bswap\.cl", "has 24 work-items for 8 elements", tests="v_bswap_v2u16", overruns=True),
    Flaw(r"clz-optimizations\.cl", "has 34 work-items for 18 elements", tests="v_.*_u16", overruns=True),
    Flaw(r"constant-load\.cl", "stores an int2 in one int", tests=".* write int", overruns=True),
    Flaw(r"pyrit-wpa-psk\.cl", "stores 40 bytes in 32", tests="Full", overruns=True),
)


def flaw_of(file, test, target):
    for flaw in FLAWS:
        if all(map(re.fullmatch, (flaw.files, flaw.tests, flaw.targets), (file, test, target))):
            return flaw
    return None
