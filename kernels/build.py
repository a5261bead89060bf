"""`python -m kernels.build [NAME]...`: rebuild the code objects.

It needs what loading OpenCL C needs, and lld. The committed files come from clang 19 with the
ROCm 6.4.3 device libraries, and those for gfx950 from ziglang's clang 22.
"""

import sys

import typer

import kernels
from fastgcn.errors import LoadError
from fastgcn.loaders import assembly, lld, toolchain
from kernels.selection import Names, Targets
from kernels.workload import Workload


def build(workload: Workload, target: str) -> None:
    """Linked, as a real GPU's driver wants it, and without debug information, which holds paths."""
    source = toolchain.Source(workload.source.read_bytes(), workload.source)
    if workload.name in kernels.EXAMPLES:
        compiled = assembly.assemble(source, target, ["-g0"])
    else:
        compiled = toolchain.compile_opencl(toolchain.Job(source, target, ["-g0"]))
    workload.code_object(target).write_bytes(lld.shared_object(compiled.file.blob.read()))


def main(names: Names = None, targets: Targets = None) -> None:
    """Compile workloads at -O2, by default all of them for every prebuilt target."""
    for workload in map(kernels.workload, names or kernels.ALL_NAMES):
        for target in kernels.targets_for(workload.name):
            if targets and target not in targets:
                continue
            try:
                build(workload, target)
            except LoadError as error:
                sys.exit(str(error))
            print(workload.code_object(target))


if __name__ == "__main__":
    typer.run(main)
