"""Puts the recorder in the paths by which a script enters JAX. Most of these are private names."""

from __future__ import annotations

import _thread
import atexit
import ctypes
import functools
import importlib
import inspect
import os
import sys
import time
from collections.abc import Callable
from threading import get_ident
from time import perf_counter
from typing import Any

import jax

from . import arrays, frames, programs
from .record import Site, Thread, record
from .sampler import Sampler
from .windows import CAUSES, Windows

STAGES = {
    "/jax/core/compile/jaxpr_trace_duration": "tracing",
    "/jax/core/compile/jaxpr_to_mlir_module_duration": "lowering",
    "/jax/core/compile/backend_compile_duration": "compiling",
}
CALL_CAUSES = "recompile eager call_overhead host_wait transfer no_donation host_code slow_op"
SLOW_SETTINGS = ("jax_disable_jit", "jax_debug_nans", "jax_debug_infs", "jax_enable_checks")
windows: Windows | None = None
sampler: Sampler | None = None


def private(module: str) -> Any:
    return importlib.import_module(f"jax._src.{module}")


def watched(original: Any, kind: str) -> Callable[..., Any]:
    """Times the outermost calls of `original`. Every step pays for this function, so it is lean."""
    is_launch, is_wait = kind == "call", kind == "wait"

    def call(*args: Any, **kwargs: Any) -> Any:
        thread = record.threads.get(get_ident()) or record.add_thread()
        site = None
        try:
            if thread.is_inside:
                return original(*args, **kwargs)
            name = getattr(args[0], "__name__", "") if is_launch else ""
            site = record.enter(thread, sys._getframe().f_back or sys._getframe(), kind, name)
            if is_wait:
                was_busy = arrays.is_pending(args[0])
            else:
                if not site.calls:
                    note_first_call(thread, site, args[0] if is_launch else None)
                record.latest = None  # The recorder must not keep memory from this call.
            results = original(*args, **kwargs)
        except BaseException as error:
            if site is not None:
                leave(thread, site)
                note_error(thread, site, error)
            # The script's traceback stays as it would be without this frame.
            error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
            raise
        seconds = leave(thread, site)
        if is_wait:
            site.ready_seconds += 0 if was_busy else seconds
            return results
        record.latest = results
        if site.calls <= arrays.LOOKS or thread.has_compiled:
            note_arguments(thread, site, args, kwargs, results)
        return results

    # Some of jaxlib's methods have None for a name.
    named = [name for name in functools.WRAPPER_ASSIGNMENTS if getattr(original, name, None)]
    return functools.update_wrapper(call, original, named)


def leave(thread: Thread, site: Site) -> float:
    now = perf_counter()
    seconds, thread.since, thread.is_inside = now - thread.since, now, False
    site.seconds += seconds
    site.calls += 1
    return seconds


def note_first_call(thread: Thread, site: Site, function: Any) -> None:
    with record.own_work(thread, "eager recompile"):
        site.facts["cpu_before"] = os.times()[:2]
        if function is None:
            return
        inner = inspect.unwrap(getattr(function, "_fun", function))
        if code := getattr(inner, "__code__", None):
            site.facts["definition"] = frames.place(code, None)
        if not site.facts["name"]:  # A function that was compiled ahead of time has no name.
            holders = (frame.f_locals.get("self") for frame in frames.walk(sys._getframe(2)))
            compiled = next((x for x in holders if isinstance(x, jax.stages.Compiled)), None)
            site.facts["name"] = compiled._executable.unsafe_call.name if compiled else ""
        # In jax.jit(jnp.sin), JAX's function is wrapped twice.
        is_wrapped_again = isinstance(
            getattr(function, "_fun", None), (type(function), jax.numpy.ufunc)
        )
        is_jaxs = (getattr(inner, "__module__", None) or "").startswith("jax._src")
        is_jaxs = is_jaxs and not is_wrapped_again
        settings = (name for name in SLOW_SETTINGS if getattr(jax.config, name, False))
        site.facts["setting"] = next(settings, "")
        # Under jax.grad or jax.vmap without jit, JAX interprets each call in Python.
        # The backward pass of such a call has no name.
        if is_jaxs or not site.facts["name"] or not private("core").trace_state_clean():
            site.facts["kind"] = "eager"


def note_arguments(thread: Thread, site: Site, args: Any, kwargs: Any, results: Any) -> None:
    is_upload = site.facts["kind"] == "upload"
    function, rest = (None, args[:1]) if is_upload else (args[0], args[1:])
    if thread.has_compiled:
        thread.has_compiled = False
        if site.facts.get("builds", 0) < 10:
            with record.own_work(thread, "recompile"):
                arrays.note_changes(site, function, rest, kwargs)
        site.add("builds", 1)
    if site.calls <= arrays.LOOKS:
        with record.own_work(thread, "transfer no_donation"):
            arrays.look(site, function, rest, {} if is_upload else kwargs, results)
            note_device()


def note_device() -> None:
    """Asking JAX for its devices would start its back end, so this waits until the script has."""
    if "device" not in record.facts and private("xla_bridge").backends_are_initialized():
        devices = jax.local_devices()
        record.facts |= {"platform": devices[0].platform, "device": devices[0].device_kind}


def note_error(thread: Thread, site: Site, error: BaseException) -> None:
    thread.stages, thread.stage, thread.has_compiled = 0, "", False
    message = str(error) if isinstance(error, (RuntimeError, ValueError, MemoryError)) else ""
    if "RESOURCE_EXHAUSTED" not in message and "ut of memory" not in message:
        return
    with record.own_work(thread, "memory"):
        note_device()
        record.facts["out_of_memory"] = {
            "message": message[:300],
            "stack": site.facts.get("stack", []),
        }
        arrays.note_live_arrays(is_final=True)
        if windows is not None:  # A window has the plan of each program's memory.
            windows.close()
            windows.open(0, is_busy=True, is_needed=True)
            windows.close()
        record.save()


def begin_stage(event: str, _: object, **details: Any) -> None:
    if event not in STAGES:
        return
    thread = record.thread()
    if sampler is None:
        start_sampler()
    thread.stages += 1
    if thread.stages > 1:
        return
    thread.stage_opened_site = not thread.is_inside
    if thread.stage_opened_site:
        record.enter(thread, sys._getframe(), "ahead", str(details.get("fun_name", "")))
    # What a call does before it traces or compiles is JAX's preparation for that.
    now = perf_counter()
    thread.site.add("tracing", now - thread.since)
    thread.since, thread.stage = now, STAGES[event]


def end_stage(event: str, *_: object, **__: object) -> None:
    thread = record.thread()
    if event not in STAGES or thread.stages == 0:
        return
    thread.stages -= 1
    if thread.stages > 0:
        return
    now = perf_counter()
    thread.site.add(thread.stage, now - thread.since)
    thread.site.add("compilations", thread.stage == "compiling")
    thread.since, thread.stage = now, ""
    thread.is_inside = thread.has_compiled = not thread.stage_opened_site


def after(owner: Any, name: str, causes: str, note: Callable[[Any, Any, Any], None]) -> None:
    """Has `note` called with the positional arguments, the others and the result of each call."""
    original = getattr(owner, name)

    @functools.wraps(original)
    def call(*args: Any, **kwargs: Any) -> Any:
        result = original(*args, **kwargs)
        with record.own_work(record.thread(), causes):
            note(args, kwargs, result)
        return result

    setattr(owner, name, call)


def note_lowered(args: Any, kwargs: Any, _: object) -> None:
    closed = kwargs["jaxpr"] if "jaxpr" in kwargs else args[1]
    facts = record.thread().site.facts
    if facts.get("builds", 0) < 3:
        size = programs.measure(closed)
        if size["operations"] >= facts.get("size", size)["operations"]:
            facts["size"] = size


def note_compiled(_: object, __: object, executable: Any) -> None:
    note_device()
    if windows is not None:
        windows.after_compiling(executable)


def watch_calls() -> None:
    jaxlib = private("lib")._jax
    for kind in filter(None, (jaxlib.PjitFunction, getattr(jaxlib, "PmapFunction", None))):
        kind.__call__ = watched(kind.__call__, "call")
        # Before 3.12, Python goes on using a type's fast way of calling, until this flag is off.
        flags = ctypes.c_ulong.from_address(id(kind) + 21 * ctypes.sizeof(ctypes.c_void_p))
        if flags.value == kind.__flags__:
            flags.value &= ~(1 << 11)
    if jaxlib.PjitFunction.__flags__ & (1 << 11):
        raise RuntimeError("this Python does not let a jitted function's calls be seen")


def watch_waits() -> None:
    array, client = private("array").ArrayImpl, private("lib").xla_client
    array._value = property(watched(array._value.fget, "wait"))
    array.block_until_ready = watched(array.block_until_ready, "wait")
    client.batched_block_until_ready = watched(client.batched_block_until_ready, "wait")
    tokens = type(private("dispatch").runtime_tokens)
    tokens.block_until_ready = watched(tokens.block_until_ready, "wait")
    if hasattr(array, "__buffer__"):  # On a CPU, NumPy reads an array through this alone.
        array.__buffer__ = watched(array.__buffer__, "wait")


def start_sampler() -> None:
    global sampler
    sampler = Sampler(windows)
    record.thread()
    record.save()
    _thread.start_new_thread(sampler.run, ())  # Unlike a Thread, the script does not see it.


def stop() -> None:
    if sampler is not None and not sampler.has_stopped and record.facts["pid"] == os.getpid():
        with record.trying("host_code"):
            sampler.stop()


def finish() -> None:
    """Python would wait for the device's last work anyway, but after the recorder had stopped."""
    deadline = perf_counter() + 5
    with record.trying("host_code"):
        while (
            arrays.is_device_busy() and perf_counter() < deadline and not hasattr(sys, "last_value")
        ):
            time.sleep(0.002)
    stop()


def restart() -> None:
    """Forgets all that has been recorded, such as a benchmark's set-up and warm-up."""
    if sampler is None or windows is None:
        return
    with sampler.running:
        windows.close()
        windows.reset()
        known = ("jax", "missing", "platform", "device")
        kept = {name: record.facts[name] for name in known if name in record.facts}
        record.begin(perf_counter())
        record.facts |= kept
        record.thread()


def begin_in_child() -> None:
    """A forked child has a record of its own, if it goes on to compile anything."""
    global sampler
    kept = {name: record.facts[name] for name in ("jax", "missing")}
    record.begin(perf_counter())
    record.facts |= kept
    sampler = None
    if windows is not None:
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(windows.session))  # Its parent will end it.
        windows.reset()


def install(started: float, own_work: float) -> None:
    global windows
    record.begin(started)
    record.facts |= {"jax": jax.__version__, "work_before_import": own_work}
    record.facts["importing"] = perf_counter() - started - own_work
    for module in (
        "source_info_util",
        "traceback_util",
    ):  # Or JAX would take this for the user's code.
        private(module).register_exclusion(frames.FOLDER)

    with record.trying("recompile compile"):
        jax.monitoring.register_event_time_span_listener(end_stage)
        jax.monitoring.register_scalar_listener(begin_stage)
    with record.trying(CALL_CAUSES):
        watch_calls()
    with record.trying("host_wait host_code"):
        watch_waits()
    with record.trying("transfer"):
        jax.device_put = private("api").device_put = watched(jax.device_put, "upload")
    with record.trying("compile"):
        after(private("interpreters.mlir"), "lower_jaxpr_to_module", "compile", note_lowered)
    with record.trying(CAUSES):
        windows = Windows()
        after(private("compiler"), "compile_or_get_cached", CAUSES, note_compiled)
    if folder := os.environ.get("XLA_DEV_PROFILE_SAVE"):
        with record.trying("save"):
            saver = programs.Saver(folder)
            after(private("compiler"), "compile_or_get_cached", "save", saver.note_compiled)
            saver.watch(private("interpreters.pxla").ExecuteReplicated)

    # A worker of multiprocessing ends with os._exit, which skips atexit.
    exit_at_once = os._exit

    @functools.wraps(exit_at_once)
    def save_and_exit(status: int) -> Any:
        stop()
        exit_at_once(status)

    os._exit = save_and_exit
    atexit.register(finish)
    os.register_at_fork(after_in_child=begin_in_child)
    start_sampler()
