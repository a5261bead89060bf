"""Has Inductor launch through Triton's driver, and choose among kernels without timing the emulator."""

from typing import Any

import wrapt

_DEFAULTS = {
    "use_static_cuda_launcher": False,
    "compile_threads": 1,  # workers take longer to start than most kernels to compile
    "shape_padding": False,
    # The first candidate wins, so others need not be compiled.
    "triton.autotune_pointwise": False,
    "dynamic_scale_rblock": False,
    "test_configs.force_filter_reduction_configs": True,
    "test_configs.max_mm_configs": 1,
    "test_configs.max_flex_configs": 1,
}


def adapt_when_imported() -> None:
    """Importing it takes seconds, and most programs never do."""
    wrapt.register_post_import_hook(_set_defaults, "torch._inductor.config")
    wrapt.register_post_import_hook(_make_times_equal, "torch._inductor.runtime.benchmarking")


def _set_defaults(config: Any) -> None:
    """An assignment would hold only in this thread, and backward passes are compiled in another."""
    for name, value in _DEFAULTS.items():
        config._config[name].default = value


def _make_times_equal(benchmarking: Any) -> None:
    benchmarking.register_benchmarker("cuda", lambda *arguments, **keywords: 1.0, override=True)
