"""Streams and events. All work is done when its call returns, so none of them ever waits."""

import itertools
import threading
import time
from typing import Any, Self

import torch
from torch._C._autograd import DeviceType

from fastgcn.torch.dynamo import never_traced
from fastgcn.torch.memory import check_index

_new_ids = itertools.count(1)


class _Current(threading.local):
    stream_id = 0


_current = _Current()


class Stream(torch.Stream):
    priority = 0

    @never_traced
    def __new__(
        cls, device: Any = None, priority: int = 0, *, stream_id: int | None = None, **_: Any
    ) -> Self:
        check_index(torch.cuda._get_device_index(device, optional=True))
        stream_id = next(_new_ids) if stream_id is None else stream_id
        stream = super().__new__(cls, stream_id, 0, DeviceType.CUDA.value)
        stream.priority, stream._outer = priority, []
        return stream

    _outer: list[int]

    @property
    def cuda_stream(self) -> int:
        return self.stream_id

    @staticmethod
    def priority_range() -> tuple[int, int]:
        return 0, -1

    def wait_event(self, event: Any) -> None:
        pass

    def wait_stream(self, stream: Any) -> None:
        pass

    def record_event(self, event: Any = None) -> Any:
        event = event or Event()
        event.record(self)
        return event

    def __enter__(self) -> Self:
        self._outer.append(current_id())
        select(self.stream_id)
        return self

    def __exit__(self, *exception: object) -> None:
        select(self._outer.pop())


class ExternalStream(Stream):
    @never_traced
    def __new__(cls, stream_ptr: int, device: Any = None, **_: Any) -> Self:
        return super().__new__(cls, device, stream_id=stream_ptr)


def current_id(index: int = 0) -> int:
    return _current.stream_id


def select(stream_id: int, **device: int) -> None:
    _current.stream_id = stream_id


class Event(torch.Event):
    """Its times are the host's."""

    _seconds: float | None = None

    def __new__(cls, *options: Any, **keywords: Any) -> Self:
        return super().__new__(cls)

    def record(self, stream: Any = None) -> None:
        self._seconds = time.perf_counter()

    def wait(self, stream: Any = None) -> None:
        pass

    def elapsed_time(self, end_event: Any) -> float:
        if self._seconds is None or end_event._seconds is None:
            raise ValueError("Both events must be recorded before calculating elapsed time.")
        return 1000 * (end_event._seconds - self._seconds)
