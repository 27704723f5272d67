"""Calls a benchmark a fixed number of times under xla-dev's recorder, in place of timing it."""

from __future__ import annotations

import inspect
import sys
from typing import Any

from xla_dev_waiting import Function, finish


def install(calls: int) -> None:
    def pedantic(
        _: Any, target: Function, args: Any = (), kwargs: Any = None, setup: Any = None, **__: Any
    ) -> Any:
        def call() -> Any:
            positional, named = (setup and setup()) or (args, kwargs or {})
            result = target(*positional, **named)
            if "jax" not in sys.modules or inspect.isawaitable(result):
                return finish(result)
            return sys.modules["jax"].block_until_ready(result)  # One read, however many leaves.

        # Counting includes the first call's compilations, and profiling comes after a warm-up.
        if "xla_dev_shim.counts" not in sys.modules:
            call()
            call()
        recorder = sys.modules.get("xla_dev_shim.counts") or sys.modules.get("xla_dev_shim.hooks")
        if recorder is None:
            return call()
        recorder.restart()
        for _ in range(calls):
            result = call()
        recorder.finish()
        return result

    def repeat(self: Any, /, function: Function, *args: Any, **kwargs: Any) -> Any:
        return pedantic(self, function, args, kwargs)

    fixture = sys.modules["pytest_benchmark.fixture"].BenchmarkFixture
    fixture.__call__, fixture.pedantic = repeat, pedantic
