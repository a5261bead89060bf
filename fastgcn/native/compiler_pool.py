"""Processes that compile beside this one, and never outlive it.

A thread would share the GIL with launches, and could not be stopped inside LLVM when the program ends.
"""

from __future__ import annotations

import _thread
import atexit
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable
from importlib import import_module
from io import BufferedReader
from pathlib import Path
from typing import Any

from fastgcn.native import cache
from fastgcn.native.code_loader import background, fork_safe_lock

_IDLE_SECONDS = 10.0  # after which a process ends, to give back its memory


class Task:
    """A call that gives an object file. The function has a dotted name, so that naming it imports nothing."""

    def __init__(self, function: str, *arguments: Any) -> None:
        module, name = function.rsplit(".", 1)
        self.call = module, name, arguments
        self.object_code: bytes | None = None  # it stays so if no process could make it
        self.seconds = 0.0
        self.on_end: Callable[[], None] = lambda: None
        self._has_ended = threading.Event()

    def end(self) -> None:
        try:
            self.on_end()
        finally:
            self._has_ended.set()

    def run_here(self) -> bytes:
        """That also raises whatever made it fail elsewhere."""
        module, name, arguments = self.call
        return getattr(import_module(module), name)(*arguments)

    def result(self) -> bytes:
        self._has_ended.wait()
        return self.object_code or self.run_here()


class _Process:
    def __init__(self) -> None:
        program = Path(__file__).with_name("compiler_process.py")
        # The working directory may have changed since this process imported what that one will.
        folders = filter(os.path.isabs, map(str, sys.path))
        # In a group of its own, Ctrl-C passes it by.
        self._popen = subprocess.Popen(
            [sys.executable, "-S", "-P", program, *folders, program.parents[2]],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            process_group=0,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        )
        self._requests: Any = self._popen.stdin
        self._pipe: Any = self._popen.stdout
        self._answers: Any = BufferedReader(self._pipe)

    def await_start(self) -> None:
        if pickle.load(self._answers) != cache.generator_digest():
            raise OSError("fastgcn's files have changed since this process read them")

    def run(self, task: Task) -> None:
        request = pickle.dumps(task.call)
        while request:
            request = request[self._requests.write(request) :]
        task.object_code, seconds = pickle.load(self._answers)
        task.seconds += seconds

    def kill(self) -> None:
        self._popen.kill()
        self._popen.wait()

    def close(self) -> None:
        self._requests.close()
        self._pipe.close()

    def disown(self) -> None:
        """In a fork's child, whose copy of the pipe would keep it alive."""
        self.close()
        self._popen.returncode = 0


class _Pool:
    """Each process has a thread, which gives it tasks and waits for its answers."""

    def __init__(self) -> None:
        self._changed = threading.Condition(_LOCK)
        self._tasks: deque[Task] = deque()
        self._processes: set[_Process] = set()
        background.processes = background.tasks = 0
        # A frozen or embedded interpreter names its host program, which must not be started again.
        is_python = Path(sys.executable or "").name.lower().startswith("python")
        self.is_usable = is_python and os.name == "posix" and not getattr(sys, "frozen", False)
        self.is_closed = False

    def grow(self, size: int) -> None:
        with self._changed:
            try:
                while self.is_usable and background.processes < size:
                    self._processes.add(process := _Process())
                    _thread.start_new_thread(self._serve, (process,))
                    background.processes += 1
            except (OSError, RuntimeError):  # there may be no more processes or threads to be had
                self.is_usable = background.processes > 0

    def submit(self, task: Task) -> None:
        with self._changed:
            self.grow(1)
            if self.is_usable:
                self._tasks.append(task)
                background.tasks += 1
                return self._changed.notify()
        task.end()

    def _serve(self, process: _Process) -> None:
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGPIPE])
        task = None
        try:
            process.await_start()
            while task := self._next_task():
                process.run(task)
                with self._changed:
                    background.tasks -= 1
                task.end()
                task = None  # it leads to its kernel
        except Exception:  # whatever became of the process, its tasks can still be run here
            self._give_up([task] if task else [])
        finally:
            process.kill()
            with self._changed:
                process.close()
                self._processes.remove(process)

    def _next_task(self) -> Task | None:
        with self._changed:
            if self._changed.wait_for(lambda: self._tasks, _IDLE_SECONDS):
                return self._tasks.popleft()
            background.processes -= 1
            return None

    def _give_up(self, tasks: list[Task]) -> None:
        with self._changed:
            self.is_usable = False
            tasks += self._tasks
            self._tasks.clear()
            background.tasks -= len(tasks)
        for task in tasks:
            task.end()

    def close(self) -> None:
        with self._changed:
            self.is_usable, self.is_closed = False, True
            for process in self._processes:
                process.kill()

    def restart_after_fork(self) -> None:
        for process in self._processes:
            process.disown()
        _Pool.__init__(self)


_LOCK = fork_safe_lock()
POOL = _Pool()
atexit.register(POOL.close)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=POOL.restart_after_fork)
