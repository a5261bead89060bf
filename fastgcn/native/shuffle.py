"""The shuffles of a seeded launch, which runs on one thread."""

from fastgcn.machine.layouts import Launch
from fastgcn.native.compiler import inlined, native

_WORD = 0xFFFFFFFF


@inlined
def mixed(word: int) -> int:
    word = (word ^ word >> 16) * 0x45D9F3B & _WORD
    word = (word ^ word >> 16) * 0x45D9F3B & _WORD
    return word ^ word >> 16


@native
def draw(launch: Launch) -> int:
    launch.draws += 1
    return mixed(mixed(launch.draws & _WORD) ^ launch.seed & _WORD)


@native
def shuffled(position: int, count: int, key: int) -> int:
    """Where the permutation of `range(count)` that `key` picks takes `position`.

    Every step permutes a range whose size is a power of two; a result beyond `count` goes round again.
    """
    mask, rounds = 63, 0
    while mask < count:
        mask += mask + 1
    while rounds == 0 or rounds & 3 or position >= count:
        noise = mixed(key + (rounds & 3) & _WORD)
        position = position * (noise >> 16 | 1) + noise & mask
        position ^= position >> 3
        rounds += 1
    return position
