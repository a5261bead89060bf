"""What the host's processor does by itself."""

import platform
from functools import cache

# x86 flushes denormals in hardware by the rule that fastgcn documents, and keeps stores in order.
# Other hosts get both spelled out in the IR.
IS_X86 = platform.machine().lower() in ("x86_64", "amd64")


@cache
def has_fma() -> bool:
    """If not, the C library does that in several steps, which go wrong while denormals are flushed."""
    import llvmlite.binding as llvm

    return bool(llvm.get_host_cpu_features().get("fma"))
