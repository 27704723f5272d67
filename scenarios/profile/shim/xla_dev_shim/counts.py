"""Counts compilations, arithmetic and planned memory exactly, for a gate. It slows every call."""

from __future__ import annotations

import atexit
import importlib
from typing import Any

import jax

from .record import record

counts = {"compilations": 0.0, "flops": 0.0, "peak_memory": 0.0}
costs: dict[int, tuple[float, int, Any]] = {}  # Each keeps its executable, and so its id.
has_finished = False


def note_event(event: str, *_: object, **__: object) -> None:
    counts["compilations"] += event == "/jax/core/compile/backend_compile_duration"


def note_run(runner: Any) -> None:
    executable = runner.xla_executable
    if id(executable) not in costs:
        plan = executable.get_compiled_memory_stats()
        arrays = plan.argument_size_in_bytes + plan.output_size_in_bytes - plan.alias_size_in_bytes
        flops = max(executable.cost_analysis().get("flops", 0), 0)
        costs[id(executable)] = flops, arrays + plan.temp_size_in_bytes, executable
    flops, memory, _ = costs[id(executable)]
    counts["flops"] += flops
    counts["peak_memory"] = max(counts["peak_memory"], memory)


def restart() -> None:
    counts.update(dict.fromkeys(counts, 0))


def finish() -> None:
    global has_finished
    if not has_finished:
        has_finished = True
        record.facts["counts"] = counts
        record.save()


def install(*_: object) -> None:
    pjit, pxla = (importlib.import_module(f"jax._src.{x}") for x in ("pjit", "interpreters.pxla"))
    # Without its shortcuts in C++, JAX runs every program through one Python method.
    for owner, name in (pjit, "_get_fastpath_data"), (pxla.MeshExecutable, "create_cpp_call"):
        getattr(owner, name)  # If the name has changed, nothing is recorded, and the gate says so.
        setattr(owner, name, lambda *_, **__: None)
    original = pxla.ExecuteReplicated.__call__

    def run(runner: Any, *args: Any) -> Any:
        note_run(runner)
        return original(runner, *args)

    pxla.ExecuteReplicated.__call__ = run
    jax.monitoring.register_event_duration_secs_listener(note_event)
    atexit.register(finish)
