"""OpenCL's built-in functions on generic pointers, for a clang that is newer than the device libraries.

Clang 19 puts the generic address space into their mangled names, and later ones leave it out.
"""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_ADDRESS_SPACE, _LIBRARY = "U3AS0", "opencl.bc"


@contextmanager
def with_newer_names(libraries: Path) -> Iterator[Path]:
    """A folder like that one, for as long as one build takes."""
    import llvmlite.binding as llvm

    with tempfile.TemporaryDirectory(prefix="fastgcn-") as folder:
        for library in libraries.glob("*.bc"):
            if library.name != _LIBRARY:
                Path(folder, library.name).symlink_to(library.absolute())
        context = llvm.create_context()
        with llvm.parse_bitcode((libraries / _LIBRARY).read_bytes(), context) as module:
            for function in module.functions:
                if _ADDRESS_SPACE in function.name:
                    function.name = function.name.replace(_ADDRESS_SPACE, "")
            Path(folder, _LIBRARY).write_bytes(module.as_bitcode())
        yield Path(folder)
