"""Rebuilds the code objects. The committed ones come from Triton 3.9."""

import json
import os

import fastgcn
from kernels.triton_kernels import FOLDER, PROBLEMS, TARGETS, source

os.environ["TRITON_DISABLE_LINE_INFO"] = "1"  # it would hold paths
for name, make in PROBLEMS.items():
    problem = make()
    for target in TARGETS:
        kernel = fastgcn.TritonKernel(getattr(source, name), target)
        compiled = kernel.compile(*problem.arguments, **problem.constants)
        (FOLDER / f"{name}.{target}.hsaco").write_bytes(compiled.code_object)
        # As in Triton's cache, the size of its LDS is in a file beside it.
        record = {key: getattr(compiled.metadata, key) for key in ("name", "num_warps", "shared")}
        (FOLDER / f"{name}.{target}.json").write_text(json.dumps(record) + "\n")
