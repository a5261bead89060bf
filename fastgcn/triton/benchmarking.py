"""Keeps Triton's benchmarks short. They time the emulator, which says nothing about a GPU."""

import copy
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import Any

import wrapt

from fastgcn.triton.session import current

_MOST_REPEATS, _LONG_SECONDS = 5, 1.0


def adapt(testing: Any) -> None:
    for name in ("do_bench", "do_bench_cudagraph", "do_bench_proton", "do_bench_cudagraph_proton"):
        if hasattr(testing, name):
            setattr(testing, name, _do_bench_cudagraph if "cudagraph" in name else _do_bench)
    wrapt.wrap_function_wrapper(testing.Mark, "_run", _run_sweep)


@cache
def _say_once(notice: str) -> None:
    print(f"fastgcn: {notice}", file=sys.stderr)


def _do_bench(
    fn: Callable[[], object],
    warmup: float = 25,
    rep: float = 100,
    grad_to_none: Iterable[Any] | None = None,
    quantiles: Sequence[float] | None = None,
    return_mode: str = "mean",
) -> Any:
    from triton.testing import _summarize_statistics

    _say_once("the times of do_bench are the emulator's, and say nothing about a GPU")
    busy, first = current().busy_seconds, _milliseconds(fn)
    # The first call compiles, but a long one is not worth repeating for that.
    times = [first] if current().busy_seconds - busy > _LONG_SECONDS else []
    while not times or (sum(times) < rep and len(times) < _MOST_REPEATS):
        for tensor in grad_to_none or ():
            tensor.grad = None
        times.append(_milliseconds(fn))
    return _summarize_statistics(times, quantiles, return_mode)


def _milliseconds(call: Callable[[], object]) -> float:
    started = time.perf_counter()
    call()
    return (time.perf_counter() - started) * 1e3


def _do_bench_cudagraph(fn: Callable[[], object], *args: Any, **keywords: Any) -> Any:
    """It takes the same, but for `warmup`."""
    return _do_bench(fn, 0, *args, **keywords)


def _run_sweep(original: Callable[..., Any], mark: Any, args: Sequence[Any], keywords: dict[str, Any]) -> Any:
    """`perf_report` often goes on to sizes that take a GPU seconds."""
    benchmark = copy.copy(args[0])
    benchmark.x_vals = _while_time_lasts(list(benchmark.x_vals), benchmark.plot_name)
    return original(benchmark, *args[1:], **keywords)


def _while_time_lasts(sizes: Sequence[Any], name: str) -> Iterator[Any]:
    """The first size compiles, so its time does not count."""
    yield from sizes[:1]
    started, seconds = time.perf_counter(), current().settings.sweep_seconds
    for done, size in enumerate(sizes[1:], 1):
        if time.perf_counter() - started >= seconds:
            _say_once(f"the benchmark {name} stops after {done} of {len(sizes)} sizes; see --sweep-seconds")
            return
        yield size
