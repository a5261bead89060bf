"""The suites: where they come from, what they need, and the cases that samples are drawn from."""

from pathlib import Path
from typing import NamedTuple

TRITON = "triton==3.8.0"  # a suite goes with its release


class Source(NamedTuple):
    folder: str
    url: str
    branch: str


class Suite(NamedTuple):
    source: Source
    tests: str  # pytest's folders in it, or a pattern for scripts
    cases: dict[str, int]  # the size of the sample, by target
    packages: tuple[str, ...] = (TRITON,)  # installed for it alone, without their dependencies
    left_out: str = "$^"  # a pattern for cases

    @property
    def has_scripts(self) -> bool:
        return self.tests.endswith(".py")

    def scripts(self, checkout: Path) -> list[Path]:
        return sorted(checkout.glob(self.tests))


_TRITON = Source("triton", "https://github.com/triton-lang/triton", "release/3.8.x")
# Each of these converts all 2**32 floats, which takes minutes, so two stand for the rest.
_EXHAUSTIVE = r"test_typeconvert_downcast\[(?!float32-(float8e5b16|bfloat16)-rtne)"
_LIGER = Source("Liger-Kernel", "https://github.com/linkedin/Liger-Kernel", "v0.8.7")
_TRANSFORMERS = """
    transformers==5.27.1 tokenizers==0.23.3 huggingface_hub==2.8.0 kernels==0.19.3 safetensors regex tqdm
    tomlkit httpx2 httpcore2 anyio h11 idna truststore
"""
# Tensors of over 50 million elements, and the products that have a smaller twin.
_HUGE = (
    "(4096|2048|2-1024)-(32000|128256)|1024-151936|int32_.*offset|large_row_offset|wrap_int32|8-128-1024-4096"
)
_WITHOUT_KERNELS = "ascend|cutedsl|flex_attention|auto_model|model_output|monkey_patch|trainer|test_utils"
SUITES = {
    "tutorials": Suite(
        _TRITON, "python/tutorials/[0-9]*.py", {"gfx942": 11, "gfx90a": 11}, (TRITON, "tabulate")
    ),
    "attention": Suite(  # that tutorial checks its results only under pytest
        _TRITON,
        "python/tutorials/06-fused-attention.py::test_op",
        {"gfx942": 32, "gfx90a": 12},
        left_out="-48-|-2048-",
    ),
    "language": Suite(
        _TRITON, "python/test/unit/language", {"gfx942": 4500, "gfx90a": 600}, left_out=_EXHAUSTIVE
    ),
    "liger": Suite(
        _LIGER,
        "test/transformers test/ops test/chunked_loss",
        {"gfx942": 300, "gfx90a": 40},
        tuple(_TRANSFORMERS.split()),
        f"{_HUGE}|{_WITHOUT_KERNELS}",
    ),
}
