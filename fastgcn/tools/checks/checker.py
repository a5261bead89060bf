"""Runs one kernel's launches under the checks."""

from fastgcn.device.completion import Completion
from fastgcn.device.instruments import Instrument
from fastgcn.device.plan import initial_scalars
from fastgcn.device.program import Program
from fastgcn.il.code import ShaderCode
from fastgcn.memory.arrays import host_address
from fastgcn.scheduler.translations import TranslationCache
from fastgcn.scheduler.variants import Variant, shuffling_stores
from fastgcn.tools.checks.watched import WatchedCode
from fastgcn.tools.checks.watched_machine import WatchedMachineCode
from fastgcn.tools.checks.watched_shader import WatchedShader
from fastgcn.tools.checks.watching import Watching


class CheckedPrograms:
    """The translations that run in place of the plain ones."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._known: dict[tuple[bool, bool], tuple[TranslationCache, WatchedCode]] = {}

    def checker(self, checks: frozenset[str]) -> "Checker":
        return Checker(self, checks)

    def get(
        self, rows: int, follows_undefined: bool, is_seeded: bool
    ) -> tuple[TranslationCache, WatchedCode]:
        key = follows_undefined, is_seeded
        if key not in self._known:
            code = self._watched(rows, follows_undefined)
            translations = TranslationCache(Variant(code, (shuffling_stores,)) if is_seeded else code)
            self._known.setdefault(key, (translations, code))
        return self._known[key]

    def _watched(self, rows: int, follows_undefined: bool) -> WatchedCode:
        code, source = self._program.code, self._program.image.code
        if isinstance(code, ShaderCode):
            return WatchedShader(code, source, rows, follows_undefined)
        return WatchedMachineCode(code, source, self._program.info, rows, follows_undefined)


class Checker(Instrument):
    def __init__(self, programs: CheckedPrograms, checks: frozenset[str]) -> None:
        self._programs, self._checks = programs, checks

    def attach(self, run: Completion) -> None:
        launch, program, run.follows_undefined = run.launch, run.dispatch.program, "uninit" in self._checks
        run.program, code = self._programs.get(launch.vector_rows, run.follows_undefined, bool(launch.seed))
        run.engine = "interpreter"  # probes take most of the time, so compiling would not pay
        self._watching = watching = Watching(code, self._checks, launch, run.delays)
        watching.define(initial_scalars(program.info, program.image.code.target))
        own_bytes = sum(each.write_end - each.write_start for each in run.own_mappings)
        watching.cover(run.table.count, run.table.writable_bytes + own_bytes)
        if run.simds:
            self._undefined = run.simds.undefined_bits()
            watching.cover_shared(self._undefined.nbytes, host_address(self._undefined))

    def finish(self, run: Completion) -> None:
        run.result.findings += self._watching.findings(run.dispatch.program.info.name, run.dispatch.buffers)
