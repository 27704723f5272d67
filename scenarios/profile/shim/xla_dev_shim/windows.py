"""Runs JAX's profiler for a few steps at a time. Left on, it would be slow and fill memory."""

from __future__ import annotations

import importlib
import os
import sys
import threading
import types
from time import perf_counter
from typing import Any

from . import arrays
from .record import Site, real_open, record

SHORTEST, LONGEST = 0.005, 2.5  # In seconds.
ENOUGH_BYTES = 200_000  # A window with less was too short for its steps.
MOST_BYTES, MOST_WINDOWS = 40_000_000, 40
MOST_GROWTH = 120_000_000  # The profiler's small allocations keep malloc from reusing large ones.
CAUSES = "slow_op no_donation"
TRACE_MODULE = "tensorflow.python.profiler.trace"


def resident_bytes() -> int:
    with real_open("/proc/self/statm") as file:
        return int(file.read().split()[1]) * os.sysconf("SC_PAGESIZE")


def without_tensorflow(function: Any, *args: Any) -> Any:
    """Older releases import TensorFlow to start or stop a session, and complain if they fail."""
    stand_in = types.ModuleType(TRACE_MODULE)
    sys.modules.setdefault(TRACE_MODULE, stand_in)
    try:  # C code imports through the builtins of the frame that called it.
        builtins = {"__import__": lambda *_: None}
        return eval(
            "function(*args)", {"__builtins__": builtins, "function": function, "args": args}
        )
    finally:
        if sys.modules[TRACE_MODULE] is stand_in:
            del sys.modules[TRACE_MODULE]


def launches() -> dict[Site, int]:
    sites = list(record.sites.values())
    return {site: site.calls for site in sites if site.facts["kind"] in ("call", "eager")}


class Windows:
    def __init__(self) -> None:
        self.profiler = importlib.import_module("jax._src.profiler")._profiler
        self.start_session = self.profiler.ProfilerSession
        self.profiler.ProfilerSession = self.yielding(self.start_session)
        self.profiler.start_server = self.yielding(self.profiler.start_server)
        self.reset()

    def reset(self) -> None:
        self.lock = threading.RLock()
        self.session: Any = None
        self.scripts_own: list[Any] = []
        self.bytes = self.count = self.first_runs = 0
        self.has_new_programs = True
        self.length = 2 * SHORTEST
        self.not_before = self.routine_at = 0.0

    def yielding(self, start: Any) -> Any:
        """Only one session can run, so the script's own comes first for as long as it is held."""

        def start_own(*args: Any, **kwargs: Any) -> Any:
            with self.lock:
                with record.trying(CAUSES):
                    self.close()
                self.scripts_own.append(start(*args, **kwargs))
                return self.scripts_own[-1]

        return start_own

    def open(self, length: float, is_busy: bool, is_needed: bool = False) -> None:
        with self.lock:
            while self.scripts_own and sys.getrefcount(self.scripts_own[-1]) <= 2:
                self.scripts_own.pop()
            is_spent = self.bytes > MOST_BYTES or self.count >= MOST_WINDOWS
            if self.session is not None or self.scripts_own or (is_spent and not is_needed):
                return
            options = self.profiler.ProfileOptions()
            options.python_tracer_level, options.host_tracer_level = 0, 2
            options.enable_hlo_proto = self.has_programs = self.has_new_programs or is_needed
            self.has_new_programs = False
            self.began_idle = not is_busy
            self.opened, self.limit = perf_counter(), length
            self.calls_before = launches()
            self.calls_paced: dict[Site, int] | None = None
            self.resident = 0
            self.session = without_tensorflow(self.start_session, options)

    def after_compiling(self, executable: Any) -> None:
        """Sees a program's first run, which may be its only one."""
        self.has_new_programs = True
        if self.first_runs < 8 and record.thread().site.facts["kind"] != "eager":
            self.first_runs += 1
            self.close()
            # A loop can make any number of events in a call. Without one, a long window is safe.
            code = executable.hlo_modules()[0].as_serialized_hlo_module_proto()
            self.length = 2 * SHORTEST if b"\x05while" in code else LONGEST
            self.open(self.length, arrays.is_device_busy())

    def tick(self, now: float, is_busy: bool) -> None:
        """Closes the window once it has some whole steps, or has become costly."""
        if self.session is None or now - self.opened < SHORTEST:
            return
        # The first launches may only fill the device's queue. Later ones keep pace with the device.
        calls = launches()
        if self.calls_paced is None:
            self.calls_paced = calls
        steps = max((n - self.calls_paced.get(site, 0) for site, n in calls.items()), default=0)
        launched = sum(calls.values()) - sum(self.calls_before.values())
        if launched > 1:  # A first run needs memory of its own.
            self.resident = self.resident or resident_bytes()
        has_grown = self.resident > 0 and resident_bytes() > self.resident + MOST_GROWTH
        has_paused = not is_busy and steps == 0 and now - self.opened > 0.3
        if steps >= 3 or has_grown or has_paused:
            self.close(is_busy)
        elif now - self.opened > self.limit:
            self.length = min(8 * self.limit, LONGEST)
            if self.close(is_busy) < ENOUGH_BYTES and self.limit < LONGEST:
                self.open(self.length, is_busy)
            else:
                self.length = self.limit

    def open_if_due(self, now: float, is_busy: bool) -> None:
        """Opens one for a site that none has seen, and otherwise ever more rarely."""
        if self.session is not None or now < self.not_before:
            return
        current = [thread.site for thread in list(record.threads.values())]
        is_new = any(
            site.profiled_calls < 2 and site.calls >= 2 and site.seconds + site.after > 0.02
            for site in current
            if site.facts["kind"] in ("call", "eager")
        )
        if is_new or (is_busy and now > self.routine_at):
            self.open(2 * SHORTEST if is_new else self.length, is_busy)

    def close(self, is_busy: bool = True) -> int:
        """Gives the size of what the window recorded, or 0 if that is mostly programs."""
        with self.lock:
            session, self.session = self.session, None
            if session is None:
                return 0
            start = perf_counter()
            profile = without_tensorflow(session.stop)
            for site, calls in launches().items():
                site.profiled_calls += calls - self.calls_before.get(site, 0)
            path = record.path(f"{self.count}.xplane.pb")
            with real_open(path, "wb") as file:
                file.write(profile)
            window = {"file": path, "is_whole": self.began_idle and not is_busy}
            record.facts["windows"] = [*record.facts.get("windows", []), window]
            self.count += 1
            self.bytes += len(profile)
            now = perf_counter()
            self.not_before = now + 50 * (now - start)
            self.routine_at = now + max(
                2 * (now - record.facts["started"]), 30 * (now - self.opened)
            )
            return 0 if self.has_programs else len(profile)
