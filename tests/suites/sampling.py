"""A seeded order of cases. A sample is the start of it, so a larger one only adds to a smaller."""

import itertools
import random
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

T = TypeVar("T")


def in_turns(items: Iterable[T], family_of: Callable[[T], Hashable], seed: int) -> list[T]:
    """One of each family in turn, since a few families hold most of a suite's cases."""
    generator, by_family = random.Random(seed), defaultdict(list)
    for item in items:
        by_family[family_of(item)].append(item)
    families = [generator.sample(family, len(family)) for family in by_family.values()]
    generator.shuffle(families)
    return [item for turn in itertools.zip_longest(*families) for item in turn if item is not None]
