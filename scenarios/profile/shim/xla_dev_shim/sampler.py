"""A thread that looks, hundreds of times a second, at what the script does between JAX's calls."""

from __future__ import annotations

import contextlib
import random
import sys
import threading
import time
from time import perf_counter
from types import FrameType

from . import arrays, frames
from .record import Thread, record
from .windows import CAUSES, Windows

MOST_LINES = 48  # For each site.
QUICK_SWITCH = 5e-5
WAITS_FOR_THREADS = ("python.queue", "python.threading", "python.concurrent")


def is_in(frame: FrameType, package: str) -> bool:
    return any(frames.packages[f.f_code.co_filename] == package for f in frames.walk(frame))


def awaited_frame(stacks: dict[int, FrameType]) -> FrameType | None:
    """A thread that is at work in the user's code, as a loader's is."""
    for frame in stacks.values():
        users = frames.users_frame(frame)
        is_waiting = frames.library_called(frame, users) in WAITS_FOR_THREADS
        if not frames.packages[users.f_code.co_filename] and not is_waiting:
            return frame
    return None


def add_sample(
    thread: Thread, stacks: dict[int, FrameType], frame: FrameType, weights: dict[str, float]
) -> None:
    users = frames.users_frame(frame)
    library = frames.library_called(frame, users)
    other = awaited_frame(stacks) if library in WAITS_FOR_THREADS else None
    if other is not None:
        users, library = frames.users_frame(other), "thread"
    samples = thread.site.samples
    key: object = id(users.f_code), users.f_lineno, library
    if is_in(frame, "python.importlib"):
        key, sample = "importing", {"is_importing": True}
    elif key not in samples and len(samples) >= MOST_LINES:
        key, sample = "others", {}
    else:
        sample = samples.get(key) or {"stack": frames.stack_from(users), "library": library}
    samples[key] = samples.get(key, sample) | {
        name: samples.get(key, sample).get(name, 0) + weight for name, weight in weights.items()
    }


class Sampler:
    def __init__(self, windows: Windows | None) -> None:
        self.windows = windows
        self.running = threading.Lock()
        self.has_stopped = False
        self.usual_switch = sys.getswitchinterval()
        self.others_cpu: dict[int, float] = {}
        self.others_worked = self.held_up = float("-inf")
        self.random = random.Random()  # Its own, so that the script's numbers stay the same.

    def run(self) -> None:
        began = last = next_save = perf_counter()
        while True:
            # A random period cannot fall in step with the script's loop.
            nap = self.random.uniform(0.001, 0.005 + min((last - began) / 1000, 0.02))
            time.sleep(nap)
            with self.running, record.trying("host_code call_overhead host_wait"):
                if self.has_stopped:
                    return
                now = perf_counter()
                self.sample(now, now - last, now - last - nap)
                last = now
                if now > next_save:
                    self.save()
                    saved = perf_counter()
                    next_save = saved + max(0.2, 200 * (saved - now))

    def sample(self, now: float, elapsed: float, lateness: float) -> None:
        stacks = sys._current_frames()
        del stacks[threading.get_ident()]
        is_busy = arrays.is_device_busy()
        is_called = False
        rival = self.find_rival(stacks, now, elapsed)
        # A rival that keeps this thread from waking holds Python's lock, which calls need too.
        if lateness > 0.6 * self.usual_switch:
            self.held_up = now
        for ident, thread in list(record.threads.items()):
            if ident not in stacks:
                if not thread.is_inside:
                    del record.threads[ident]
                continue
            cpu, thread.cpu = thread.cpu, time.clock_gettime(thread.cpu_clock)
            is_called |= thread.is_inside and not thread.stage
            is_waiting = thread.is_inside and not thread.stage and thread.cpu - cpu < 0.3 * elapsed
            if rival is not None and rival != ident and is_waiting and now < self.held_up + 0.05:
                thread.site.add("starved", elapsed)
                thread.site.facts["rival"] = frames.stack_from(frames.users_frame(stacks[rival]))
            if not thread.is_inside:
                blocked = 0 if is_busy else max(elapsed - (thread.cpu - cpu), 0)
                weights = {"busy" if is_busy else "idle": elapsed, "blocked": blocked}
                add_sample(thread, stacks, stacks[ident], weights)
        if self.windows is not None and "device" in record.facts:
            with record.trying(CAUSES):
                self.windows.tick(now, is_busy or is_called)
                self.windows.open_if_due(now, is_busy or is_called)

    def find_rival(self, stacks: dict[int, FrameType], now: float, elapsed: float) -> int | None:
        """The thread beside the main one that has run for most of the time, if there is one.

        While the script's other threads rest, this one may interrupt Python code at once. Otherwise
        Python's usual interval holds, since a shorter one would change how they take turns.
        """
        before, self.others_cpu = self.others_cpu, {}
        for thread in threading.enumerate():
            if (
                thread is not threading.main_thread()
                and thread.native_id
                and thread.ident in stacks
            ):
                with contextlib.suppress(OSError):  # This is how Linux names a thread's CPU clock.
                    self.others_cpu[thread.ident] = time.clock_gettime(~thread.native_id << 3 | 6)
        used = {ident: cpu - before.get(ident, 0) for ident, cpu in self.others_cpu.items()}
        if sum(used.values()) > 0.1 * elapsed:
            self.others_worked = now
        present = sys.getswitchinterval()
        if present == self.usual_switch or abs(present - QUICK_SWITCH) < 2e-6:
            is_calm = now > self.others_worked + 1
            sys.setswitchinterval(QUICK_SWITCH if is_calm else self.usual_switch)
        is_rivalled = sum(used.values()) > 0.5 * elapsed
        return max(used, key=used.__getitem__) if is_rivalled else None

    @staticmethod
    def save() -> None:
        if "device" in record.facts and "out_of_memory" not in record.facts:
            with record.trying("memory"):
                arrays.note_live_arrays()
        record.save()

    def stop(self) -> None:
        with self.running:
            self.has_stopped = True
        with record.trying(CAUSES):
            if self.windows is not None:
                self.windows.close(arrays.is_device_busy())
        record.latest = None
        record.facts["has_ended"] = True
        self.save()
