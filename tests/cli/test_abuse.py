"""However a command is mistreated, an earlier report stays whole and no process stays behind."""

import os
import resource
import signal
import subprocess

import pytest
from conftest import BRIEF, BUILD, parse_report
from processes import wait_until

EARLIER = '{"an earlier": "report"}'
INNER = f"{BUILD / 'xla-dev'} bench dispatch --platform host --filter=enqueue"
COMMANDS = {
    "bench": f"bench dispatch recovery transfer --quick {BRIEF} --platform host".split(),
    "check": ["check", "--duration=1s", "--memory-share=1%", "--platform=host"],
    "gate": ["gate", "--base", INNER, "--new", INNER, "--budget", "2s", "--min-time", "1ms"],
}


def kill_workers(process, offspring):
    def has_ended():
        # Again and again: a worker may have finished its work when the signal reaches it.
        offspring.kill_all(but=process.pid)
        return process.poll() is not None

    wait_until(has_ended, seconds=120)


def kill_parent(process, offspring):
    wait_until(lambda: len(offspring.running()) > 1)
    process.kill()


def limit(kind, most):
    return lambda: resource.setrlimit(kind, (most, most))


# What is done before the start, and what after it.
ABUSES = {
    "kill the worker": (None, kill_workers),
    "kill the parent": (None, kill_parent),
    "fill the disk": (limit(resource.RLIMIT_FSIZE, 600), None),
    "close the pipe": (None, lambda process, _: process.stdout.close()),
    "cap memory": (limit(resource.RLIMIT_AS, 64 << 20), None),
    "one core": (lambda: os.sched_setaffinity(0, {min(os.sched_getaffinity(0))}), None),
}


@pytest.mark.parametrize("abuse", ABUSES)
@pytest.mark.parametrize("command", COMMANDS)
def test_abuse(tool, offspring, command, abuse):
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
            after(process, offspring)
        status = process.wait(120)

    wait_until(lambda: not offspring.running(), seconds=10)
    assert status == -signal.SIGKILL if abuse == "kill the parent" else status >= 0
    if abuse == "kill the worker":
        assert status in (1, 2, 4)
    if abuse == "fill the disk":
        assert status != 0 and report.read_text() == EARLIER
    if abuse in ("close the pipe", "one core") or status == 0 or report.read_text() != EARLIER:
        assert parse_report(report.read_text())["context"]["xla_dev"]["kind"] == command
