"""Threads that last as long as the process, and sleep until they are given something to do."""

import _thread
import os
from collections.abc import Callable
from queue import SimpleQueue

Task = Callable[[], None]
_idle: "list[SimpleQueue[Task]]" = []


def start(task: Task) -> None:
    """It starts at once, on a new thread if none is idle, since tasks may wait for each other."""
    try:
        inbox = _idle.pop()
    except IndexError:
        inbox = SimpleQueue()
        # `Thread.start` would wait for it to run, which takes as long as a small launch.
        _thread.start_new_thread(_serve, (inbox,))
    inbox.put(task)


def _serve(inbox: "SimpleQueue[Task]") -> None:
    while True:
        inbox.get()()
        _idle.append(inbox)


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)
