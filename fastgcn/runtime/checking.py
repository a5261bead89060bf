"""Runs one kernel's launches under the checks."""

from fastgcn.checks.watched import WatchedCode
from fastgcn.checks.watched_machine import WatchedMachineCode
from fastgcn.checks.watched_shader import WatchedShader
from fastgcn.checks.watching import Watching
from fastgcn.engine.code import MachineCode
from fastgcn.engine.linker import Delays
from fastgcn.engine.program import Program
from fastgcn.engine.shader_code import ShaderCode
from fastgcn.engine.variants import Variant, shuffling_stores
from fastgcn.loaders.model import CodeObject, KernelInfo
from fastgcn.machine.layouts import Launch
from fastgcn.runtime.plan import initial_scalars


class Checker:
    def __init__(self, source: CodeObject, kernel: KernelInfo, code: MachineCode | ShaderCode) -> None:
        self._source, self._kernel, self._code = source, kernel, code
        self._programs: dict[tuple[bool, bool], tuple[Program, WatchedCode]] = {}

    def begin(self, checks: frozenset[str], launch: Launch, delays: Delays) -> tuple[Program, Watching]:
        """The program to run in place of the plain one. The launch must have its plan and its seed."""
        key = follows_undefined, is_seeded = "uninit" in checks, bool(launch.seed)
        if key not in self._programs:
            code = self._watched(launch.vector_rows, follows_undefined)
            program = Program(Variant(code, (shuffling_stores,)) if is_seeded else code)
            self._programs.setdefault(key, (program, code))
        program, code = self._programs[key]
        watching = Watching(code, checks, launch, delays)
        watching.define(initial_scalars(self._kernel, self._source.target))
        return program, watching

    def _watched(self, rows: int, follows_undefined: bool) -> WatchedCode:
        if isinstance(self._code, ShaderCode):
            return WatchedShader(self._code, self._source, rows, follows_undefined)
        return WatchedMachineCode(self._code, self._source, self._kernel, rows, follows_undefined)
