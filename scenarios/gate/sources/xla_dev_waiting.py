"""Makes pytest-benchmark time the whole of asynchronous work.

A call to JAX, to a coroutine function or to an executor returns before its work is done, so its
time is only that of handing the work over.
"""

from __future__ import annotations

import asyncio
import collections
import concurrent.futures
import functools
import inspect
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from typing import Any

Function = Callable[..., Any]
compilations_by_round: list[float] = []  # For each call, in the present test's rounds.


@functools.lru_cache(maxsize=1)
def event_loop() -> asyncio.AbstractEventLoop:
    return asyncio.new_event_loop()


def run_to_end(awaitable: Any) -> Any:
    loop = awaitable.get_loop() if asyncio.isfuture(awaitable) else event_loop()
    if asyncio._get_running_loop():
        raise RuntimeError("an async test cannot wait for what it times; make it a plain def")
    return loop.run_until_complete(awaitable)


def unfinished(result: Any, depth: int = 0) -> Iterator[Function]:
    """A function that waits, for each part of `result` that may not be finished yet."""
    if inspect.isawaitable(result):
        yield functools.partial(run_to_end, result)
    elif isinstance(result, concurrent.futures.Future):
        yield result.result
    elif hasattr(type(result), "block_until_ready"):
        yield result.block_until_ready
    elif isinstance(result, (list, tuple, dict)) and depth < 8:
        for part in result.values() if isinstance(result, dict) else result:
            yield from unfinished(part, depth + 1)


def finish(result: Any) -> Any:
    if inspect.iscoroutine(result):
        result = run_to_end(result)
    for wait in unfinished(result):
        wait()
    return result


class Target:
    """A function to time. Its first call shows whether its results must be waited for, so that
    those of any other function cost nothing to look at."""

    def __init__(self, function: Function) -> None:
        self.function = function
        self.timed: Function = self.first_call

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self.timed(*args, **kwargs)

    def call_and_wait(self, /, *args: Any, **kwargs: Any) -> Any:
        return finish(self.function(*args, **kwargs))

    def first_call(self, /, *args: Any, **kwargs: Any) -> Any:
        with warnings.catch_warnings(record=True) as caught:
            warnings.filterwarnings("always", "coroutine .* was never awaited")
            result = self.function(*args, **kwargs)
            must_wait = any(True for _ in unfinished(result))
            result = finish(result)
        for warning in caught:
            if "never awaited" in str(warning.message):
                raise RuntimeError(f"{warning.message}, so its work was not timed; return it")
            warnings.warn_explicit(
                warning.message, warning.category, warning.filename, warning.lineno
            )
        if inspect.isgenerator(result) or inspect.isasyncgen(result):
            raise RuntimeError("it returns a generator, whose work was not timed; consume it")
        self.timed = self.call_and_wait if must_wait else self.function
        return result


@functools.lru_cache(maxsize=1)
def jax_markers() -> Callable[[], list[Any]]:
    """Starts a trivial computation on each device. It ends after all that came before it."""
    jax = sys.modules["jax"]
    add = jax.jit(lambda number: number + number)
    zeros = [jax.device_put(0.0, device) for device in jax.local_devices()]
    return lambda: [add(zero) for zero in zeros]


def wait_for_jax() -> float:
    """The seconds that JAX's devices still had to work, also on results that nobody kept."""
    bridge = sys.modules.get("jax._src.xla_bridge")
    if not getattr(bridge, "_backends", None):
        return 0
    start = time.perf_counter()
    busy = [marker for marker in jax_markers()() if not marker.is_ready()]
    finish(busy)
    return time.perf_counter() - start if busy else 0


@functools.lru_cache(maxsize=1)
def jax_events() -> collections.Counter[str]:
    """Counts JAX's events from now on, by their names."""
    counts: collections.Counter[str] = collections.Counter()
    sys.modules["jax"].monitoring.register_event_duration_secs_listener(
        lambda event, *_, **__: counts.update([event])
    )
    return counts


def count_compilations(stage: str = "") -> int | None:
    if "jax" not in sys.modules:
        return None
    return sum(count for event, count in jax_events().items() if f"/compile/{stage}" in event)


def time_whole_rounds(make_runner: Function) -> Function:
    def make_waiting_runner(fixture: Any, target: Target, args: Any, kwargs: Any) -> Function:
        def run_round(loops: range | None) -> Any:
            wait_for_jax()  # Work from the test's setup must not be timed.
            idle = wait_for_jax()
            before = count_compilations("backend")
            measured = make_runner(fixture, target.timed, args, kwargs)(loops)
            after = count_compilations("backend")
            rest = wait_for_jax()
            if before is not None and after is not None:
                compilations_by_round.append((after - before) / (len(loops) if loops else 1))
            rest = rest - idle if rest > 3 * idle else 0
            return measured + rest if loops else (measured[0] + rest, measured[1])

        return run_round

    return make_waiting_runner


def install() -> None:
    fixture = sys.modules["pytest_benchmark.fixture"].BenchmarkFixture
    call, pedantic = fixture.__call__, fixture.pedantic

    def whole_call(self: Any, /, function_to_benchmark: Function, *args: Any, **kwargs: Any) -> Any:
        return call(self, Target(function_to_benchmark), *args, **kwargs)

    def warm_pedantic(self: Any, target: Function, *args: Any, **kwargs: Any) -> Any:
        given = inspect.signature(pedantic).bind(self, Target(target), *args, **kwargs)
        before = count_compilations()
        result = pedantic(*given.args, **given.kwargs)
        # Only a call that compiled is repeated: a test may mean to time a cold cache.
        if "warmup_rounds" in given.arguments or count_compilations() == before:
            return result
        self._mode = None  # The fixture refuses a second use. The gate reads the later result.
        try:
            return pedantic(*given.args, **given.kwargs)
        except Exception as error:
            raise RuntimeError(
                f"it compiled while it was timed, and fails when run again ({error}); "
                "give it a setup function, or warmup_rounds=0 to time the compiling"
            ) from error

    fixture.__call__, fixture.pedantic = whole_call, warm_pedantic
    fixture._make_runner = time_whole_rounds(fixture._make_runner)


# These two hooks run only where `pytest -p` names this file, as a nightly job does.
def pytest_configure() -> None:
    install()


def pytest_benchmark_update_json(output_json: dict[str, Any]) -> None:
    """Keeps only the later result of a test that was timed again after it had compiled."""
    latest = {one["fullname"]: one for one in output_json["benchmarks"]}
    output_json["benchmarks"] = list(latest.values())
