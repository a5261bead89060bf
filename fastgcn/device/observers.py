"""Lets a tool look inside the launches that a piece of code makes, whatever their language."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

from fastgcn.device.faults import Scene
from fastgcn.device.geometry import Geometry
from fastgcn.errors import ArgumentError
from fastgcn.native.code_loader import Delays
from fastgcn.scheduler.translations import TranslationCache
from fastgcn.scheduler.workspace import Workspace


class Ready(NamedTuple):
    """A launch whose first wavefront has yet to start."""

    program: TranslationCache
    space: Workspace
    geometry: Geometry
    scene: Scene
    delays: Delays


Observer = Callable[[Ready], TranslationCache]
"""Gives the program to run in place of the launch's own."""

_OBSERVER: ContextVar[Observer | None] = ContextVar("observer", default=None)
current_observer = _OBSERVER.get


@contextmanager
def observed_by(observer: Observer | None) -> Iterator[None]:
    """Applies to launches from this thread."""
    token = _OBSERVER.set(observer)
    try:
        yield
    finally:
        _OBSERVER.reset(token)


def refuse_checks(launch: Mapping[str, Any]) -> None:
    """A checked launch runs a program of its own, in which no observer has a part."""
    if launch.get("check"):
        raise ArgumentError("a launch cannot be checked and looked into at once; leave out check")
