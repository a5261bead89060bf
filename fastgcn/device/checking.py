"""Runs one kernel's launches under the checks."""

from fastgcn.device.plan import initial_scalars
from fastgcn.il.code import ShaderCode
from fastgcn.loaders.model import CodeObject, KernelInfo
from fastgcn.machine.layouts import Launch
from fastgcn.native.code_loader import Delays
from fastgcn.scheduler.translations import TranslationCache
from fastgcn.scheduler.variants import Variant, shuffling_stores
from fastgcn.semantics.machine_code import MachineCode
from fastgcn.tools.checks.watched import WatchedCode
from fastgcn.tools.checks.watched_machine import WatchedMachineCode
from fastgcn.tools.checks.watched_shader import WatchedShader
from fastgcn.tools.checks.watching import Watching


class Checker:
    def __init__(self, source: CodeObject, kernel: KernelInfo, code: MachineCode | ShaderCode) -> None:
        self._source, self._kernel, self._code = source, kernel, code
        self._programs: dict[tuple[bool, bool], tuple[TranslationCache, WatchedCode]] = {}

    def begin(
        self, checks: frozenset[str], launch: Launch, delays: Delays
    ) -> tuple[TranslationCache, Watching]:
        """The program to run in place of the plain one. The launch must have its plan and its seed."""
        key = follows_undefined, is_seeded = "uninit" in checks, bool(launch.seed)
        if key not in self._programs:
            code = self._watched(launch.vector_rows, follows_undefined)
            program = TranslationCache(Variant(code, (shuffling_stores,)) if is_seeded else code)
            self._programs.setdefault(key, (program, code))
        program, code = self._programs[key]
        watching = Watching(code, checks, launch, delays)
        watching.define(initial_scalars(self._kernel, self._source.target))
        return program, watching

    def _watched(self, rows: int, follows_undefined: bool) -> WatchedCode:
        if isinstance(self._code, ShaderCode):
            return WatchedShader(self._code, self._source, rows, follows_undefined)
        return WatchedMachineCode(self._code, self._source, self._kernel, rows, follows_undefined)
