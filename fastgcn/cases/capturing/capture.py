"""Chooses launches to save as cases, and takes part in them."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from fastgcn.cases.capturing import arguments
from fastgcn.cases.capturing.memory import Outside, Snapshot, Uncapturable
from fastgcn.cases.capturing.plan import CapturePlan, Captures
from fastgcn.cases.capturing.writer import CaseFolder
from fastgcn.cases.pointers import POINTER_BYTES
from fastgcn.device.completion import Completion
from fastgcn.device.dispatch import Dispatch
from fastgcn.device.instruments import Instrument
from fastgcn.device.options import DEFAULTS
from fastgcn.device.plan import entry_key
from fastgcn.device.program import Program
from fastgcn.ir import ops
from fastgcn.ir.code import reachable
from fastgcn.isa import Instruction
from fastgcn.loaders.model import KernelInfo, ParameterKind, Supply
from fastgcn.machine.memory import Space
from fastgcn.native.code_loader import TRANSLATION


class Capture:
    """For one process."""

    def __init__(self, plan: CapturePlan, captures: Captures, outside: Outside | None = None) -> None:
        self.plan, self.captures, self.outside = plan, captures, outside
        self._left: dict[str, int] = {}  # launches to save, by kernel
        self._lock = threading.Lock()

    def instruments_for(self, kernel: KernelInfo) -> list[Instrument]:
        """For a launch that is about to be submitted, with its arguments in the device's memory."""
        with self._lock:
            if kernel.name not in self._left:
                self._left[kernel.name] = self.plan.limit * self.plan.covers(kernel)
            if not self._left[kernel.name]:
                return []
            self._left[kernel.name] -= 1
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
            name = kernel.demangled_name or kernel.name
            self._capture.captures.failures.append(
                f"cannot capture a launch of {name}: {str(error) or 'out of memory'}"
            )

    def attach(self, run: Completion) -> None:
        dispatch, code = run.dispatch, run.dispatch.program.image.code
        with self._telling(dispatch.program.info):
            kernel = code.with_types(dispatch.program.info)
            segment = dispatch.memory.read(dispatch.argument_address, kernel.argument_bytes)
            if _spans_devices(dispatch, segment):
                raise Uncapturable("its grid spans several devices")
            if _reads_textures(dispatch.program):
                raise Uncapturable("it uses an image or a texture")
            explicit = segment[: arguments.explicit_bytes(kernel)]
            self._snapshot = Snapshot(dispatch, np.frombuffer(explicit, np.uint8), self._capture.outside)
            words = arguments.spelled(kernel, explicit, dispatch.plan.lds_bytes, self._snapshot)
            folder = CaseFolder(self._capture.plan.folder, kernel)
            self._keys = {"file": folder.save_code(code.file()), "kernel": kernel.name, "arguments": words}
            self._keys |= _launch_keys(run, segment)
            if _has_atomics(dispatch.program):
                self._keys["threads"] = run.launch.threads = 1  # so that they come in the same order again
            self._capture.captures.saved.append(
                self._save(folder, run, "It did not run to its end.", has_ended=False)
            )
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


def _hidden(kernel: KernelInfo, segment: bytes, supply: Supply, index: int = 0) -> int:
    """What the runtime has passed as that hidden argument, or 0."""
    wanted = (each for each in kernel.hidden if (each.supply, each.index) == (supply, index))
    return next((int.from_bytes(segment[each.offset :][: each.size], "little") for each in wanted), 0)


def _spans_devices(dispatch: Dispatch, segment: bytes) -> bool:
    """Then its grid's description starts with a pointer to what the grids share."""
    description = _hidden(dispatch.program.info, segment, Supply.MULTIGRID_SYNC)
    return dispatch.cooperative and any(dispatch.memory.read(description, POINTER_BYTES))


def _launch_keys(run: Completion, segment: bytes) -> dict[str, Any]:
    dispatch, kernel = run.dispatch, run.dispatch.program.info
    geometry, plan = dispatch.geometry, dispatch.plan
    offset = [_hidden(kernel, segment, Supply.GLOBAL_OFFSET, axis) for axis in range(3)]
    axes = max([geometry.dimensions, *(axis + 1 for axis in range(3) if geometry.global_size[axis] > 1)])
    has_local_pointers = any(each.kind is ParameterKind.LOCAL_POINTER for each in kernel.parameters or ())
    keys = {
        "global_size": geometry.global_size[:axes],
        "local_size": geometry.group_size[:axes],
        "global_offset": any(offset) and offset[:axes],
        "lds_bytes": not has_local_pointers and plan.lds_bytes - kernel.lds_bytes,
        "stack_bytes": kernel.dynamic_stack and plan.scratch_bytes,
        "cooperative": dispatch.cooperative,
        "matrix_sums": run.matrix_sums != DEFAULTS.matrix_sums and run.matrix_sums,
        "device": plan.model != dispatch.program.default_model and plan.model.name,
    }
    return {key: value for key, value in keys.items() if value} | (
        {} if run.seed is None else {"seed": run.seed}
    )


def _reads_textures(program: Program) -> bool:
    """Their descriptors hold addresses in forms that a snapshot does not follow."""
    prefixes = ("image_", *["buffer_load_format"] * program.info.is_compiled)
    with TRANSLATION:
        reached = program.code.instructions_from([program.info.entry])
    return any(
        isinstance(each, Instruction) and each.opcode and each.opcode.operation.startswith(prefixes)
        for each in reached
    )


def _has_atomics(program: Program) -> bool:
    """In memory that workgroups share. A function that it calls may have any."""
    with TRANSLATION:
        return any(
            block.successors is None
            or any(node.op is ops.ATOMIC and node.imm.space is not Space.LDS for node in block.nodes)
            for block in reachable(program.code, [entry_key(program.info)], lambda _: True)
        )
