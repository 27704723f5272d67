"""Waits with a deadline, and looks only at the processes that a test has started."""

import contextlib
import ctypes
import os
import signal
import time
from pathlib import Path

PR_SET_CHILD_SUBREAPER = 36
HAS_ENDED = (FileNotFoundError, ProcessLookupError)


def wait_until(condition, seconds=90, interval=0.005):
    """Gives the first true value of `condition`, or fails the test after `seconds`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"the condition was still false after {seconds} s"
        time.sleep(interval)
    return value


def state_of(pid):
    """The kernel's letter, such as T for stopped. Empty if there is no such process."""
    with contextlib.suppress(*HAS_ENDED):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    return ""


def is_gone(pid):
    return state_of(pid) in ("", "Z", "X")


def threads(pid):
    with contextlib.suppress(*HAS_ENDED):
        return list(Path(f"/proc/{pid}/task").iterdir())
    return []


def children(pid):
    found = []
    for thread in threads(pid):
        with contextlib.suppress(*HAS_ENDED):
            found += map(int, (thread / "children").read_text().split())
    return found


def descendants(pid):
    return [one for child in children(pid) for one in (child, *descendants(child))]


class Offspring:
    """The processes started within a `with`, even those whose parents have ended.

    This process adopts the orphans meanwhile, and ends whatever is left at the end.
    """

    def __enter__(self):
        assert Path("/proc/thread-self/children").exists(), "the kernel does not list children"
        assert ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0
        self.earlier = set(descendants(os.getpid()))
        return self

    def __exit__(self, *_):
        wait_until(lambda: not self.kill_all())
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0)

    def running(self):
        return [pid for pid in set(descendants(os.getpid())) - self.earlier if not is_gone(pid)]

    def kill_all(self, but=None):
        """Gives those that were running."""
        pids = [pid for pid in self.running() if pid != but]
        for pid in pids:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        return pids
