"""A kernel at each stage of translation, as text. Looking works on a copy, so it changes no launch."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from fastgcn.device.geometry import geometry_for
from fastgcn.device.plan import entry_key
from fastgcn.device.program import Program, code_of
from fastgcn.ir.code import reachable
from fastgcn.ir.nodes import Block
from fastgcn.jit.opt.passes import Speculation, pass_named
from fastgcn.machine.keys import address_of, make_key, mode_of
from fastgcn.machine.layouts import Launch
from fastgcn.machine.registers import LANES
from fastgcn.native.code_loader import TRANSLATION, Delays
from fastgcn.scheduler.units import Units


class Views:
    def __init__(self, program: Program) -> None:
        self._program, self._kernel, self._translations = program, program.info, program.translations
        self._object, self._code = program.image.code, code_of(program.image, program.info)

    @cached_property
    def _blocks(self) -> list[Block]:
        """After a computed jump, they include the functions of the code object."""
        entry, code, kernels = entry_key(self._kernel), self._code, self._object.kernels
        with TRANSLATION:
            blocks = list(reachable(code, [entry], lambda _: True))
            if any(block.successors is None for block in blocks):
                others = {kernel.entry for kernel in kernels.values()}
                called = (each.offset for name, each in self._object.functions.items() if name not in kernels)
                reached = code.instructions_from(
                    [self._kernel.entry, *(at for at in called if at not in others)]
                )
                regions = dict.fromkeys(code.region_at(instruction.address) for instruction in reached)
                starts = [make_key(start, mode_of(entry)) for region in regions for start in region.starts]
                blocks = list(reachable(code, starts, lambda _: True))
        return sorted(blocks, key=lambda block: address_of(block.key))

    def instructions(self) -> list[Any]:
        addresses = {origin.address for block in self._blocks for origin in block.origins}
        with TRANSLATION:
            return self._code.instructions_from(sorted(addresses))

    def _typical_launch(self) -> bytes:
        program, kernel = self._program, self._kernel
        geometry = geometry_for(kernel, kernel.required_group_size or (LANES,), None, None)
        return program.plan(program.default_model, geometry, kernel.lds_bytes).launch

    def _optimiser(self, last: str = "all") -> Any:
        from fastgcn.jit.opt.pipeline import Optimiser

        launch = Launch.from_buffer_copy(self._translations.sample or self._typical_launch())
        return Optimiser(self._code, launch, None if last == "all" else pass_named(last))

    def _regions(self) -> list[list[int]]:
        units = map(Units(self._code).at, (block.key for block in self._blocks))
        return [unit.keys for unit in dict.fromkeys(units)]

    def ir(self, after: str | None) -> str:
        from fastgcn.ir.printer import block_text

        blocks = self._blocks
        if after is not None:
            with TRANSLATION:
                optimiser = self._optimiser(after)
                functions = [optimiser.optimised(keys, Speculation.FULL) for keys in self._regions()]
            blocks = [block for function in functions for block in function.blocks]
        return "\n\n".join(map(block_text, blocks))

    def sources(self) -> list[str]:
        """One for each version of each region."""
        from fastgcn.jit.source import region_source

        with TRANSLATION:
            compiled, optimiser = list(self._translations.versions()), self._optimiser()
            texts = {keys[0]: [version.text for version in versions] for keys, versions in compiled}
            covered = {key for keys, _ in compiled for key in keys}
            for keys in self._regions():
                if not covered.issuperset(keys):
                    source = region_source(optimiser.optimised(keys, Speculation.FULL), optimiser.length)
                    texts.setdefault(keys[0], [source.text])
        headings = ("", "# The fallback version, for wavefronts that fail the guards above.\n")
        return [
            heading + text
            for first in sorted(texts, key=address_of)
            for heading, text in zip(headings, texts[first], strict=False)
        ]

    def host_assembly(self) -> str:
        from fastgcn.jit.lowering import compile_region
        from fastgcn.native.host import host_target

        with Delays().translating():
            return "\n".join(
                compile_region(text, host_target(), as_text=True).decode() for text in self.sources()
            )

    def failed_guards(self) -> Iterator[str]:
        """Lines of text."""
        with TRANSLATION:
            failed = self._translations.failed_guards()
        for key, (instruction, statement) in sorted(failed):
            yield f"block_{address_of(key):x}: {instruction}".rstrip(": ")
            yield f"    {statement}"
