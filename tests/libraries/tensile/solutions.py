"""What the host must know of a custom kernel, from its name and the YAML at the top of its file."""

import re
from dataclasses import dataclass

import numpy as np
import yaml
from ml_dtypes import bfloat16, float8_e4m3fnuz

import fastgcn

# The types of A, of B, and of C and D, by their mark in a kernel's name.
TYPES = {
    "DGEMM": (np.float64, np.float64, np.float64),
    "F8H_HHS": (float8_e4m3fnuz, np.float16, np.float16),
    "F8H_HSS": (float8_e4m3fnuz, np.float16, np.float32),
    "HHS": (np.float16, np.float16, np.float16),
    "HSS": (np.float16, np.float16, np.float32),
    "BBS": (bfloat16, bfloat16, bfloat16),
    "F8BS": (float8_e4m3fnuz, float8_e4m3fnuz, bfloat16),
}
# What M, N and K must be multiples of, where a kernel's own `Assert…ElementMultiple` are not all.
MULTIPLES = {
    "DGEMM": (1, 1, 32),
    "GSUM": (8, 2, 32),  # this and the next two are from hipBLASLt's logic files
    "Equality": (8, 8, 32),
    "44_Freesize": (2, 8, 32),
    "MI16x16x1_shortname2": (2, 1, 4),  # it masks the tail of B four elements at a time
}


@dataclass(frozen=True)
class Solution:
    kernel: fastgcn.Kernel
    config: dict
    parameters: list[str]
    group_size: int

    @classmethod
    def load(cls, path):
        header = yaml.safe_load(re.search(r"^---$(.*?)^\.\.\.$", path.read_text(), re.M | re.S)[1])
        [record] = header["amdhsa.kernels"]
        return cls(
            fastgcn.load(path)[record[".name"]],
            header["custom.config"],
            [argument[".name"] for argument in record[".args"]],
            record[".max_flat_workgroup_size"],
        )

    def _marked(self, table):
        return next((value for mark, value in table.items() if mark in self.kernel.name), None)

    @property
    def types(self):
        return self._marked(TYPES)

    @property
    def transposes(self):
        return "_Alik_" in self.kernel.name, "_Bjlk_" in self.kernel.name

    @property
    def tile(self):
        """The rows and columns of a workgroup, and how much of K one turn of its loop takes."""
        if named := re.search(r"_MT(\d+)x(\d+)x(\d+)", self.kernel.name):
            return tuple(map(int, named.groups()))
        m, n, *_, per_wave_m, per_wave_n, waves_m, waves_n = self.config["MatrixInstruction"]
        return m * per_wave_m * waves_m, n * per_wave_n * waves_n, self.config["DepthU"]

    @property
    def multiples(self):
        m, n, k = self._marked(MULTIPLES) or (
            self.config.get(f"Assert{size}ElementMultiple", 1) for size in ("Free0", "Free1", "Summation")
        )
        # Some grouped kernels claim any M, but at the edge they shift their sums and not their loads of A.
        return max(m, self.config["GlobalReadVectorWidthA"]) if self.is_grouped else m, n, k

    @property
    def support(self):
        """The version of its arguments, and which settings it takes among them."""
        return {"UseUniversalArgs": True, **self.config.get("InternalSupportParams", {})}

    @property
    def is_grouped(self):
        return self.config.get("ProblemType", {}).get("GroupedGemm", False)

    @property
    def has_vector_scales(self):
        return self.config.get("ProblemType", {}).get("UseScaleAB") == "Vector"

    @property
    def joins_splits(self):
        """Whether the last workgroup to finish its part of K adds up all parts."""
        return "Synchronizer" in self.parameters

    def takes_splits(self, splits):
        if splits == 1:
            return "_GSUM_" not in self.kernel.name  # these have no code for an unsplit K
        return self.support.get("SupportUserGSU", False)
