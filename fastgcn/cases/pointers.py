"""Finds the words of a buffer that look like addresses of allocations."""

from collections.abc import Iterator, Sequence

import numpy as np

from fastgcn.cases.files import bytes_of, parts
from fastgcn.machine.memory import PAGE_BYTES

POINTER_BYTES = 8
_OFFSETS = (0, 4)  # packed structures hold pointers that are aligned only to a dword


class Targets:
    """Address ranges that do not overlap. Code also points to the end of one, or up to a page before it."""

    def __init__(self, ranges: Sequence[range]) -> None:
        self._order = np.argsort([each.start for each in ranges])
        self._starts = np.array([ranges[index].start for index in self._order], np.uint64)
        self._ends = np.array([ranges[index].stop for index in self._order], np.uint64)

    def target_of(self, address: int) -> int | None:
        """The position of the range that it points to."""
        _, positions = self._hits(np.array([address], np.uint64))
        return int(positions[0]) if positions.size else None

    def pointers_in(self, array: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """In parts: a view of its words, the indices of the pointers there, and their ranges' positions."""
        for offset in _OFFSETS:
            data = bytes_of(array)[offset:]
            words = data[: data.size - data.size % POINTER_BYTES].view(np.uint64)
            for part in parts(words.size):
                if bytes_of(words[part]).max():
                    yield words[part], *self._hits(words[part])

    def reached_from(self, array: np.ndarray) -> set[int]:
        return {each for _, _, positions in self.pointers_in(array) for each in np.unique(positions).tolist()}

    def _hits(self, words: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        starts, ends = self._starts, self._ends
        if not starts.size:
            return self._order, self._order
        indices = np.flatnonzero((words >= max(int(starts[0]) - PAGE_BYTES, 1)) & (words <= ends[-1]))
        addresses = words[indices]
        last = np.searchsorted(starts, addresses, "right") - 1
        nearest = last + ((last < 0) | (addresses > ends[last]))
        is_near = addresses + PAGE_BYTES >= starts[nearest]
        return indices[is_near], self._order[nearest[is_near]]


def move_pointers(array: np.ndarray, old: Sequence[range], new: Sequence[range]) -> None:
    """Aim what points to one of the old ranges at the new one in its position."""
    distances = np.array([(to.start - at.start) % 2**64 for at, to in zip(old, new, strict=True)], np.uint64)
    for words, indices, positions in Targets(old).pointers_in(array):
        words[indices] += distances[positions]
