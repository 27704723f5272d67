"""However a command is mistreated, an earlier report stays whole and no process stays behind."""

import contextlib
import os
import resource
import signal
import subprocess
import time
from pathlib import Path

import pytest
from conftest import BRIEF, BUILD, parse_report

EARLIER = '{"an earlier": "report"}'
INNER = f"{BUILD / 'xla-dev'} bench dispatch --platform host --filter=enqueue"
COMMANDS = {
    "bench": f"bench dispatch recovery transfer --quick {BRIEF} --platform host".split(),
    "check": ["check", "--duration=1s", "--memory-share=1%", "--platform=host"],
    "gate": ["gate", "--base", INNER, "--new", INNER, "--budget", "2s", "--min-time", "1ms"],
}


def processes_in(folder):
    found = []
    for entry in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if (entry / "cwd").readlink() == folder:
                found.append(int(entry.name))
    return found


def kill(parent):
    def act(process, folder):
        # Again and again: a worker may have finished its work when the signal reaches it.
        while process.poll() is None:
            pids = processes_in(folder)
            for pid in pids if len(pids) > 1 else []:
                if (pid == process.pid) == parent:
                    with contextlib.suppress(ProcessLookupError):
                        os.kill(pid, signal.SIGKILL)
            time.sleep(0.005)

    return act


def limit(kind, most):
    return lambda: resource.setrlimit(kind, (most, most))


# What is done before the start, and what after it.
ABUSES = {
    "kill the worker": (None, kill(parent=False)),
    "kill the parent": (None, kill(parent=True)),
    "fill the disk": (limit(resource.RLIMIT_FSIZE, 600), None),
    "close the pipe": (None, lambda process, _: process.stdout.close()),
    "cap memory": (limit(resource.RLIMIT_AS, 64 << 20), None),
    "one core": (lambda: os.sched_setaffinity(0, {min(os.sched_getaffinity(0))}), None),
}


@pytest.mark.parametrize("abuse", ABUSES)
@pytest.mark.parametrize("command", COMMANDS)
def test_abuse(tool, command, abuse):
    before, after = ABUSES[abuse]
    report = tool.folder / "report.json"
    report.write_text(EARLIER)
    options = {
        "preexec_fn": before,
        "stderr": subprocess.DEVNULL,
        "env": {**os.environ, "TMPDIR": str(tool.folder)},
    }
    with tool.start("", *COMMANDS[command], "--out", report, **options) as process:
        if after:
            after(process, tool.folder)
        status = process.wait(120)

    deadline = time.monotonic() + 10
    while processes_in(tool.folder) and time.monotonic() < deadline:
        time.sleep(0.02)
    assert not processes_in(tool.folder)
    assert status >= 0 or abuse == "kill the parent"
    if abuse == "kill the worker":
        assert status in (1, 2, 4)
    if abuse == "fill the disk":
        assert status != 0 and report.read_text() == EARLIER
    if abuse in ("close the pipe", "one core") or status == 0 or report.read_text() != EARLIER:
        assert parse_report(report.read_text())["context"]["xla_dev"]["kind"] == command
