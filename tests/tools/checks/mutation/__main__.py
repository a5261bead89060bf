"""`python -m tests.tools.checks.mutation [NAME]...`: how many mutants of the workloads the checks report."""

import math
from collections import Counter
from typing import Annotated

import typer

import fastgcn
import kernels
from kernels.emulate import run
from kernels.selection import Targets
from tests.tools.checks.mutation import fences
from tests.tools.checks.mutation.mutants import mutants_of

# Only the checks that each kind of mutant is for. That is quicker, and can only lower the score.
CHECKS = {
    "s_waitcnt": "waitcnt,race,sync",
    "s_barrier": "race,sync",
    "s_nop": "strict",
    "fence": "race",
    "scope bit": "race",
}
FENCES = "fences"


def is_reported(name, launch, mutant):
    try:
        findings = launch(fastgcn.load(mutant.file)[name], check=CHECKS[mutant.kind], timeout=20).findings
    except fastgcn.Error as error:
        findings = error.findings
    return bool(findings)


def trials_for(name, target):
    """Of a workload, or of all in fences.cl: a kernel's name, what launches it, and a mutant of it."""
    if name == FENCES:
        file = fences.built(target)
        for each in fastgcn.load(file):
            yield from ((each, fences.launch, mutant) for mutant in fences.fence_mutants_of(file, each))
        return
    workload = kernels.workload(name)
    file = workload.code_object(target).read_bytes()
    waves = -(-math.prod(workload.launch(workload.test_size).local_size) // 64)

    def launch(kernel, **options):
        return run(kernel, workload.launch(workload.test_size), **options)

    for mutant in (*mutants_of(file, name, waves), *fences.fence_mutants_of(file, name)):
        yield name, launch, mutant


def main(names: Annotated[list[str] | None, typer.Argument()] = None, targets: Targets = None):
    """Weaken each wait by one, and remove each barrier, s_nop, fence and scope bit, one at a time."""
    tally = Counter()
    for subject in names or [*kernels.ALL_NAMES, FENCES]:
        for target in fences.TARGETS if subject == FENCES else kernels.targets_for(subject):
            for name, launch, mutant in (
                trials_for(subject, target) if not targets or target in targets else ()
            ):
                fate = (
                    "harmless"
                    if mutant.is_harmless
                    else "reported"
                    if is_reported(name, launch, mutant)
                    else "missed"
                )
                tally.update([(mutant.kind, fate), ("All", fate)])
                if fate == "missed":
                    print(f"missed: {name} on {target}: {mutant.change}", flush=True)
    print(
        "| Mutants of | In all | Provably harmless | Reported | Missed | Share |",
        "|---" * 6 + "|",
        sep="\n",
    )
    for kind in (*CHECKS, "All"):
        harmless, reported, missed = (tally[kind, fate] for fate in ("harmless", "reported", "missed"))
        share = f"{reported / (reported + missed):.1%}" if reported + missed else "-"
        counts = (f"{count:,}" for count in (harmless + reported + missed, harmless, reported, missed))
        print("|", " | ".join([kind, *counts, share]), "|")


if __name__ == "__main__":
    typer.run(main)
