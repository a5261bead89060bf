"""The hazard check asks for the wait states that LLVM's hazard pass inserts, or the difference is listed.

`LLC` can name a later `llc`, which adds gfx950.
"""

import os
import random
import shutil
from collections import Counter
from pathlib import Path

import pytest

from fastgcn.isa.targets import target_named
from tests.sampling import swept_if
from tests.tools.checks.against_llvm.comparison import verdicts, version_of
from tests.tools.checks.against_llvm.differences import explanation
from tests.tools.checks.against_llvm.sequences import kinds, spellings

LLC = os.environ.get("LLC", "llc-19")
SAMPLED = [
    "gfx600",
    "gfx803",
    "gfx900:xnack+",
    "gfx908",
    "gfx90a",
    "gfx942",
    *["gfx950"] * ("LLC" in os.environ),
]
SWEPT = ["gfx700", "gfx802", "gfx810:xnack+", "gfx900", "gfx906"]
SAMPLE, BATCH = 250, 5000


@pytest.mark.parametrize("arch", [swept_if(arch in SWEPT, arch) for arch in SAMPLED + SWEPT])
def test_padding(arch, pytestconfig):
    if not shutil.which(LLC):
        pytest.skip(f"{LLC} is not installed")
    target, version = target_named(arch), version_of(LLC)
    chosen = kinds(target)
    if not pytestconfig.getoption("sweep"):
        chosen = random.Random(0).sample(chosen, SAMPLE)
    tally, unexplained = Counter(), []
    for start in range(0, len(chosen), BATCH):
        sequences = [each for kind in chosen[start : start + BATCH] for each in spellings(*kind)]
        for verdict in verdicts(LLC, target, arch.endswith("+"), sequences):
            if verdict.llvm == verdict.ours:
                tally["both pad" if verdict.llvm else "neither pads"] += 1
            elif name := explanation(verdict, version):
                tally[name] += 1
            else:
                unexplained.append(str(verdict))
    print(f"{arch}: {tally.total():,} sequences: {dict(tally)}")
    assert not unexplained, "\n".join(unexplained[:: 1 + len(unexplained) // 20])
    assert tally.pop("both pad")
    del tally["neither pads"]
    documented = (Path(__file__).parents[4] / "docs" / "hazards.md").read_text()
    assert all(f"| {name} |" in documented for name in tally)
