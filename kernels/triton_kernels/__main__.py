"""Rebuilds the code objects. The committed ones come from Triton 3.9."""

import json
import os

import fastgcn
from kernels.triton_kernels import FOLDER, LDS_SIZES, PROBLEMS, TARGETS, source

os.environ["TRITON_DISABLE_LINE_INFO"] = "1"  # it would hold paths
sizes = {}
for name, make in PROBLEMS.items():
    problem, sizes[name] = make(), {}
    for target in TARGETS:
        kernel = fastgcn.TritonKernel(getattr(source, name), target)
        compiled = kernel.compile(*problem.arguments, **problem.constants)
        (FOLDER / f"{name}.{target}.hsaco").write_bytes(compiled.code_object)
        sizes[name][target] = compiled.metadata.shared
LDS_SIZES.write_text(json.dumps(sizes, indent=2) + "\n")
