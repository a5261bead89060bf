"""Links an object with LLVM's linker. Only a real GPU's driver needs that."""

import subprocess
import tempfile
from pathlib import Path

from fastgcn.errors import LoadError
from fastgcn.loaders import elf, tools
from fastgcn.loaders.blob import Blob


def shared_object(code: bytes) -> bytes:
    """An ELF file that is linked already stays as it is."""
    if elf.Elf(Blob.of(code)).type != elf.ET_REL:
        return code
    with tempfile.TemporaryDirectory(prefix="fastgcn-") as folder:
        unlinked, linked = Path(folder, "kernel.o"), Path(folder, "kernel.hsaco")
        unlinked.write_bytes(code)
        run = subprocess.run(
            [tools.linker(), "-shared", unlinked, "-o", linked], capture_output=True, check=False
        )
        if run.returncode:
            raise LoadError(f"ld.lld cannot link it:\n{run.stderr.decode(errors='replace').rstrip()}")
        return linked.read_bytes()
