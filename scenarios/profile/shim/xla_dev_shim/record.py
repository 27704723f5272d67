"""The totals of this process, by the line at which the script entered JAX.

A thread is always either in one call of JAX's, or in the script's own code after one. So the sites'
`seconds` and `after` add up to its wall time.
"""

from __future__ import annotations

import contextlib
import json
import os
import sys
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from time import perf_counter
from types import FrameType
from typing import Any

from . import frames

MOST_SITES = 2000
real_open = open  # A test of the user's may put a mock in its place.


@dataclass(slots=True, eq=False)
class Site:
    facts: dict[str, Any]  # What is known from its first calls, and from its compilations.
    code: object = None  # Keeps the id in the site's key from being used again.
    calls: int = 0
    seconds: float = 0  # Without tracing and compiling.
    ready_seconds: float = 0  # The part of a wait's seconds in which its array was ready.
    after: float = 0
    longest_after: float = 0
    last_called: float = 0
    profiled_calls: int = 0
    samples: dict[object, dict[str, Any]] = field(default_factory=dict)
    memory: Any = None  # What `arrays.look` remembers from call to call.

    def add(self, name: str, amount: float) -> None:
        self.facts[name] = self.facts.get(name, 0) + amount

    def to_json(self) -> dict[str, Any]:
        names = "calls seconds ready_seconds after longest_after last_called"
        totals = {name: getattr(self, name) for name in names.split()}
        return {**self.facts, **totals, "samples": list(self.samples.values())}


@dataclass(slots=True)
class Thread:
    site: Site  # The site that it is in, or has left last.
    since: float
    is_main: bool
    cpu_clock: int = field(
        default_factory=lambda: time.pthread_getcpuclockid(threading.get_ident())
    )
    is_inside: bool = False
    stages: int = 0  # How many spans of tracing, lowering or compiling it is in.
    stage: str = ""  # The outermost of them.
    stage_opened_site: bool = False
    has_compiled: bool = False  # Its present call has traced or compiled.
    cpu: float = 0  # Its CPU time at the last sample.


class Record:
    def __init__(self) -> None:
        self.begin(perf_counter())

    def begin(self, started: float) -> None:
        self.facts: dict[str, Any] = {"pid": os.getpid(), "started": started, "missing": {}}
        self.sites: dict[object, Site] = {}
        self.threads: dict[int, Thread] = {}
        self.latest: Any = None  # The newest launch's results, until they are seen to be ready.
        self.saving = threading.RLock()

    def path(self, suffix: str) -> str:
        return os.path.join(frames.FOLDER, "records", f"{self.facts['pid']}-{suffix}")

    def thread(self) -> Thread:
        return self.threads.get(threading.get_ident()) or self.add_thread()

    def add_thread(self) -> Thread:
        is_main = threading.get_native_id() == os.getpid()
        start = Site({"kind": "start", "in_main_thread": is_main})
        thread = Thread(self.sites.setdefault(is_main, start), perf_counter(), is_main)
        self.threads[threading.get_ident()] = thread
        return thread

    def enter(self, thread: Thread, caller: FrameType, kind: str, name: str) -> Site:
        users = frames.users_frame(caller)
        key = id(users.f_code), users.f_lasti, kind, name, thread.is_main
        site = self.sites.get(key) or self.add_site(key, caller, users)
        now = perf_counter()
        left, pause = thread.site, now - thread.since
        left.after += pause
        if pause > left.longest_after:
            left.longest_after = pause
        site.last_called = now
        thread.site, thread.since, thread.is_inside = site, now, True
        return site

    def add_site(self, key: tuple[Any, ...], caller: FrameType, users: FrameType) -> Site:
        facts = {"kind": key[2], "name": "others", "in_main_thread": key[4]}
        if len(self.sites) >= MOST_SITES:
            return self.sites.setdefault((key[2], key[4]), Site(facts))
        library = frames.library_called(caller, users)
        facts |= {"name": key[3], "stack": frames.stack_from(users), "library": library}
        facts["first_called"] = perf_counter()
        return self.sites.setdefault(key, Site(facts, users.f_code))

    @contextlib.contextmanager
    def own_work(self, thread: Thread, causes: str) -> Iterator[None]:
        """Keeps the recorder's time out of the script's, and its errors away from the script."""
        start, was_inside, thread.is_inside = perf_counter(), thread.is_inside, True
        with self.trying(causes):
            yield
        spent = perf_counter() - start
        thread.since, thread.is_inside = thread.since + spent, was_inside
        self.facts["own_seconds"] = self.facts.get("own_seconds", 0) + spent * thread.is_main

    @contextlib.contextmanager
    def trying(self, causes: str) -> Iterator[None]:
        """After an error, the report says that these causes could not be looked for."""
        try:
            yield
        except Exception as error:
            for cause in causes.split():
                self.facts["missing"].setdefault(cause, f"{type(error).__name__}: {error}"[:200])

    def save(self) -> None:
        """Replaces the file whole, so that it does not grow, and a kill leaves a sound one."""
        with self.saving, contextlib.suppress(OSError):
            now = perf_counter()
            sites = {site: site.to_json() for site in list(self.sites.values())}
            for thread in list(self.threads.values()):  # Each adds the time of what it is still in.
                entry = sites.get(thread.site, {})
                total = thread.stage or ("seconds" if thread.is_inside else "after")
                if thread.is_main or thread.is_inside:
                    entry[total] = entry.get(total, 0) + max(now - thread.since, 0)
                if thread.is_main and total == "after":
                    entry["longest_after"] = max(thread.site.longest_after, now - thread.since)
            self.facts |= {"now": now, "python": sys.executable, "cpu": os.times()[:2]}
            with real_open(self.path("next"), "w") as file:
                file.write(json.dumps({**self.facts, "sites": list(sites.values())}))
            os.replace(self.path("next"), self.path("record.json"))


record = Record()
