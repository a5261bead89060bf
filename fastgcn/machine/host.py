"""What the host's processor does by itself."""

import platform

# x86 flushes denormals in hardware by the rule that fastgcn documents, and keeps stores in order.
# Other hosts get both spelled out in the IR.
IS_X86 = platform.machine().lower() in ("x86_64", "amd64")
