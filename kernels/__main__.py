"""`python -m kernels [NAME]...`: run workloads on fastgcn and check them against their references."""

from typing import Annotated

import typer

import fastgcn
import kernels
from kernels.emulate import run_checked
from kernels.selection import Names, Targets


def main(
    names: Names = None,
    targets: Targets = None,
    engine: Annotated[str, typer.Option(help="auto, jit or interpreter.")] = "auto",
    large: Annotated[bool, typer.Option("--large", help="Use the benchmark's sizes.")] = False,
) -> None:
    """Run workloads from their prebuilt code objects, by default all of them on gfx900."""
    all_right = True
    for workload in map(kernels.workload, names or kernels.ALL_NAMES):
        size = workload.benchmark_size if large else workload.test_size
        for target in targets or ["gfx900"]:
            if target not in kernels.targets_for(workload.name):
                print(f"{workload.name:<19}{target:<8}has no build for this target")
                continue
            try:
                _, result = run_checked(workload, workload.code_object(target), size, engine=engine)
            except (AssertionError, fastgcn.Error) as error:
                all_right, verdict = False, f"FAILED: {error}"
            else:
                verdict = (
                    f"matches its reference {result.stats.wave_instructions:>13,} wavefront instructions"
                )
            print(f"{workload.name:<19}{target:<8}{verdict}", flush=True)
    raise typer.Exit(0 if all_right else 1)


if __name__ == "__main__":
    typer.run(main)
