"""Chooses launches to save as cases, and takes part in them."""

import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import numpy as np

from fastgcn.cases.capturing import arguments
from fastgcn.cases.capturing.memory import Snapshot, Uncapturable
from fastgcn.cases.capturing.writer import CaseFolder
from fastgcn.cases.outputs import Outputs
from fastgcn.device.completion import Completion
from fastgcn.device.instruments import Instrument
from fastgcn.device.plan import entry_key
from fastgcn.device.program import Program
from fastgcn.ir import ops
from fastgcn.ir.code import reachable
from fastgcn.loaders.model import KernelInfo, ParameterKind, Supply
from fastgcn.machine.memory import Space
from fastgcn.native.code_loader import TRANSLATION

_RUNTIME_PREFIX = "__amd_rocclr_"  # of the kernels with which HIP and OpenCL copy and fill


class Capture:
    """The first `limit` launches of each kernel that has one of the patterns in its name."""

    def __init__(
        self, folder: Path, patterns: Sequence[str], limit: int, tell: Callable[[str], None]
    ) -> None:
        """`tell` gets a line for each launch that cannot be saved."""
        Outputs().require_folder(folder)
        self.folder, self.tell, self._limit = folder, tell, limit
        self._patterns = [pattern.lower() for pattern in patterns]
        self._launches: Counter[str] = Counter()
        self._lock = threading.Lock()
        self.saved: list[Path] = []
        self.failures = 0

    def wants(self, kernel: KernelInfo) -> bool:
        """Whether its next launch would be saved."""
        if self._launches[kernel.name] >= self._limit or kernel.is_init:
            return False
        if not self._patterns:
            return not kernel.name.startswith(_RUNTIME_PREFIX)
        names = kernel.name.lower(), (kernel.demangled_name or "").lower()
        return any(
            each in name or fnmatchcase(name, f"*{each}*") for each in self._patterns for name in names
        )

    def instruments_for(self, kernel: KernelInfo) -> list[Instrument]:
        """For a launch that is about to be submitted, with its arguments in the device's memory."""
        with self._lock:
            if not self.wants(kernel):
                self._launches[kernel.name] = self._limit  # so that its name is matched only once
                return []
            self._launches[kernel.name] += 1
        return [_Recorder(self)]


class _Recorder(Instrument):
    """Writes the case before the launch starts, so that one which never ends is there too."""

    def __init__(self, capture: Capture) -> None:
        self._capture = capture
        self._folder: CaseFolder | None = None
        self._keys: dict[str, Any] = {}

    @contextmanager
    def _telling(self, kernel: KernelInfo) -> Iterator[None]:
        """The program goes on, whatever becomes of its capture."""
        try:
            yield
        except (Uncapturable, OSError, MemoryError) as error:
            self._capture.failures += 1
            name = kernel.demangled_name or kernel.name
            self._capture.tell(f"cannot capture a launch of {name}: {error or 'out of memory'}")

    def attach(self, run: Completion) -> None:
        dispatch, code = run.dispatch, run.dispatch.program.image.code
        with self._telling(dispatch.program.info):
            kernel = code.with_types(dispatch.program.info)
            segment = dispatch.memory.read(dispatch.argument_address, kernel.argument_bytes)
            explicit = segment[: arguments.explicit_bytes(kernel)]
            self._snapshot = Snapshot(dispatch, np.frombuffer(explicit, np.uint8))
            words = arguments.spelled(kernel, explicit, dispatch.plan.lds_bytes, self._snapshot)
            folder = CaseFolder(self._capture.folder, kernel)
            self._keys = {"file": folder.save_code(code.file()), "kernel": kernel.name, "arguments": words}
            self._keys |= _launch_keys(run, segment)
            if _has_atomics(dispatch.program):
                self._keys["threads"] = run.launch.threads = 1  # so that they come in the same order again
            self._capture.saved.append(self._save(folder, run, "It did not run to its end.", has_ended=False))
            self._folder = folder

    def finish(self, run: Completion) -> None:
        if self._folder and not run.failure:
            with self._telling(run.dispatch.program.info):
                self._keys["emulated"] = True
                self._save(self._folder, run, "It expects what fastgcn computed.", has_ended=True)

    def _save(self, folder: CaseFolder, run: Completion, remark: str, has_ended: bool) -> Path:
        pieces = self._snapshot.pieces(has_ended)
        if self._snapshot.points_into_code:
            self._keys["code_address"] = run.dispatch.program.image.base
        return folder.save(f"A launch that `fastgcn exec` captured. {remark}", self._keys, pieces)


def _launch_keys(run: Completion, segment: bytes) -> dict[str, Any]:
    dispatch, kernel = run.dispatch, run.dispatch.program.info
    geometry, plan, offset = dispatch.geometry, dispatch.plan, [0, 0, 0]
    for hidden in kernel.hidden:
        if hidden.supply is Supply.GLOBAL_OFFSET:
            offset[hidden.index] = int.from_bytes(segment[hidden.offset :][: hidden.size], "little")
    axes = max([geometry.dimensions, *(axis + 1 for axis in range(3) if geometry.global_size[axis] > 1)])
    has_local_pointers = any(each.kind is ParameterKind.LOCAL_POINTER for each in kernel.parameters or ())
    keys = {
        "global_size": geometry.global_size[:axes],
        "local_size": geometry.group_size[:axes],
        "global_offset": any(offset) and offset[:axes],
        "lds_bytes": not has_local_pointers and plan.lds_bytes - kernel.lds_bytes,
        "stack_bytes": kernel.dynamic_stack and plan.scratch_bytes,
        "cooperative": dispatch.cooperative,
        "device": plan.model != dispatch.program.default_model and plan.model.name,
    }
    return {key: value for key, value in keys.items() if value} | (
        {} if run.seed is None else {"seed": run.seed}
    )


def _has_atomics(program: Program) -> bool:
    """In memory that workgroups share. A function that it calls may have any."""
    with TRANSLATION:
        return any(
            block.successors is None
            or any(node.op is ops.ATOMIC and node.imm.space is not Space.LDS for node in block.nodes)
            for block in reachable(program.code, [entry_key(program.info)], lambda _: True)
        )
