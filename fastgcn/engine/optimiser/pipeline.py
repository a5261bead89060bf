"""Runs the passes over the blocks of one kernel's regions."""

from fastgcn.engine.code import Code, reachable
from fastgcn.engine.optimiser import guesses
from fastgcn.engine.optimiser.guesses import Guesser, Registers
from fastgcn.engine.optimiser.liveness import needs_of
from fastgcn.engine.optimiser.rewriting import rewritten
from fastgcn.ir.nodes import Block
from fastgcn.machine.layouts import Launch

_LOOKAHEAD = 400  # instructions past a region that are searched for what it need not compute
_GUESSED = 4000  # instructions from the kernel's start that guesses are spread over


def _nearby(code: Code, sites: list[int], allowance: int) -> dict[int, Block]:
    """The blocks at the sites, and about that many instructions after them."""
    blocks: dict[int, Block] = {}
    for block in reachable(code, sites, lambda _: True):
        blocks[block.site] = block
        allowance -= len(block.origins) if len(blocks) > len(sites) else 0
        if allowance < 0:
            break
    return blocks


class Optimiser:
    def __init__(self, code: Code, launch: Launch) -> None:
        """The launch is any of the kernel's, and only informs guesses."""
        self._code, self._entry = code, launch.entry_site
        self._is_seeded = bool(launch.seed)
        self._start = guesses.at_start(launch)
        self._guesses: dict[int, Registers] | None = None
        self.doubted: set[int] = set()
        """Sites where guesses have proved wrong."""
        self.rows_to_clear: int | None = None
        """Once known, how many vector registers there are up to the last that can be read unwritten."""

    def optimised(self, sites: list[int]) -> list[Block]:
        needs = needs_of(_nearby(self._code, sites, _LOOKAHEAD))
        if self._entry in needs:
            self.rows_to_clear = needs[self._entry].live_in.vector_rows()
        return [
            rewritten(needs[site], Guesser(self._guesses_at(site)), site not in self.doubted, self._is_seeded)
            for site in sites
        ]

    def _guesses_at(self, site: int) -> Registers:
        if self._guesses is None:
            blocks = _nearby(self._code, [self._entry], _GUESSED)
            self._guesses = guesses.spread(blocks, self._entry, self._start)
        return self._guesses.get(site) or guesses.in_functions(self._start)
