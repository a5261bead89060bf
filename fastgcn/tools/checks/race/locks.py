"""Spin locks, each a bit of a word. They are held for a few steps, in a launch on several threads."""

from fastgcn.native.compiler import inlined
from fastgcn.native.primitives import compare_swap64, read64, read_shared, relax, write_shared
from fastgcn.tools.checks.race_layouts import LOCKED, RaceState


@inlined
def lock_word(race: RaceState, word: int) -> None:
    while race.is_shared:
        free = read_shared(word) & ~LOCKED
        if compare_swap64(word, free, free | LOCKED) == free:
            return
        relax()


@inlined
def unlock_word(word: int) -> None:
    write_shared(word, read64(word) & ~LOCKED)
