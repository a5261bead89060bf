"""`python -m tests.tools.checks.mutation [NAME]...`: how many mutants of the workloads the checks report."""

import math
from collections import Counter

import typer

import fastgcn
import kernels
from kernels.emulate import run
from kernels.selection import Names, Targets
from tests.tools.checks.mutation.mutants import mutants_of

# Only the checks that each kind of mutant is for. That is quicker, and can only lower the score.
CHECKS = {"s_waitcnt": "waitcnt,sync", "s_barrier": "race,sync", "s_nop": "hazard"}


def is_reported(workload, mutant):
    kernel = fastgcn.load(mutant.file)[workload.name]
    try:
        findings = run(
            kernel, workload.launch(workload.test_size), check=CHECKS[mutant.kind], timeout=20
        ).findings
    except fastgcn.Error as error:
        findings = error.findings
    return bool(findings)


def mutants_for(workload, target):
    waves = -(-math.prod(workload.launch(workload.test_size).local_size) // 64)
    return mutants_of(workload.code_object(target).read_bytes(), workload.name, waves)


def main(names: Names = None, targets: Targets = None):
    """Weaken each wait by one and remove each barrier and s_nop, one at a time."""
    tally = Counter()
    for workload in map(kernels.workload, names or kernels.ALL_NAMES):
        for target in kernels.targets_for(workload.name):
            for mutant in mutants_for(workload, target) if not targets or target in targets else ():
                fate = (
                    "harmless"
                    if mutant.is_harmless
                    else "reported"
                    if is_reported(workload, mutant)
                    else "missed"
                )
                tally.update([(mutant.kind, fate), ("All", fate)])
                if fate == "missed":
                    print(f"missed: {workload.name} on {target}: {mutant.change}", flush=True)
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
