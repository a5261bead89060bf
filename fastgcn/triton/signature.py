"""How a Triton function's arguments become those of its machine code."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple

import numpy as np

Getter = Callable[[Any], Any]
_BLOCK = re.compile(r"tensordesc<([^\[]*)\[([^\]]*)\]")


class Leaf(NamedTuple):
    """A pointer or a number."""

    name: str
    type: str  # Triton's name for it, such as "*fp16" or "i32"
    of: Getter  # picks its value from all the function's arguments

    @property
    def is_pointer(self) -> bool:
        return self.type.startswith("*")

    @property
    def is_float(self) -> bool:
        return self.type.startswith(("f", "bf"))

    def item(self, index: int, kind: Any) -> "Leaf":
        return self._within(f"[{index}]", kind, itemgetter(index))

    def attribute(self, name: str, kind: str = "") -> "Leaf":
        return self._within(f".{name}", kind, attrgetter(name))

    def _within(self, suffix: str, kind: Any, inner: Getter) -> "Leaf":
        return Leaf(self.name + suffix, kind, lambda values: inner(self.of(values)))


def leaves_of(signature: dict[Any, Any]) -> list[Leaf]:
    """Triton's own two buffers, which come last, are left out."""
    named = enumerate(signature.items())
    return list(_flattened(Leaf(str(name), kind, itemgetter(index)) for index, (name, kind) in named))


def _flattened(parts: Iterable[Leaf]) -> Iterator[Leaf]:
    for part in parts:
        if not isinstance(part.type, str):
            kinds: Sequence[Any] = part.type
            yield from _flattened(part.item(*each) for each in enumerate(kinds))
        elif block := _BLOCK.match(part.type):
            yield from _fields_of_descriptor(part, block[1], block[2].count(",") + 1)
        elif part.type != "constexpr":
            yield part


def _fields_of_descriptor(descriptor: Leaf, element: str, rank: int) -> Iterator[Leaf]:
    """CDNA has no such hardware. Shape and strides come twice: for the descriptor, and as its attributes."""

    def axes(name: str, kind: str) -> list[Leaf]:
        return [descriptor.attribute(name).item(axis, kind) for axis in range(rank)]

    padding = descriptor.attribute("padding", "i1")
    yield descriptor.attribute("base", f"*{element}")
    yield from axes("shape", "i64") + axes("strides", "i64")
    yield padding._replace(of=lambda values: padding.of(values) == "nan")
    yield descriptor.attribute("round_f32_to_tf32", "i1")
    yield from axes("shape", "i32") + axes("strides", "i64")


def bfloat16_bytes(value: float) -> bytes:
    """Truncated, as by Triton's own launcher."""
    return np.float32(value).tobytes()[2:]
