"""Checked access to the dictionaries that MessagePack and YAML give."""

from typing import Any, TypeVar

from fastgcn.errors import LoadError

T = TypeVar("T")
Record = dict[str, Any]


def field(record: Any, key: str, kind: type[T], default: T | None = None) -> T:
    """A checked value. Without a default, it must be there."""
    value = record.get(key, default) if isinstance(record, dict) else None
    if not isinstance(value, kind) or (isinstance(value, int) and not 0 <= value < 2**32):
        raise LoadError(f"the metadata's {key} is missing or invalid")
    return value
