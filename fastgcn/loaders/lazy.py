"""Attributes that are worked out on first use."""

import functools
from typing import Any, TypeVar

T = TypeVar("T")


class lazy_property(functools.cached_property[T]):
    """Without Python 3.11's lock, which stays locked in a child that is forked while a thread holds it."""

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        return self if instance is None else vars(instance).setdefault(self.attrname, self.func(instance))
