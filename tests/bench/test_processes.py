import os
import resource
import signal
import subprocess
import time
from pathlib import Path

import pytest
from conftest import errors, parse_report, repetitions

LONG_RUN = "bench dispatch pool --set kind=round_trip --repetitions 20 --min-time 30ms --out r.json"


def wait_for(condition):
    deadline = time.monotonic() + 30
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return value


def children(pid):
    found = subprocess.run(["pgrep", "-P", str(pid)], capture_output=True, text=True)
    return [int(child) for child in found.stdout.split()]


def is_gone(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True


def second_worker(process):
    """By then, every case has one repetition."""
    process.stdout.readline()
    first = wait_for(lambda: children(process.pid))
    (worker,) = wait_for(lambda: set(children(process.pid)) - set(first))
    return worker


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_stop_signal_writes_what_was_measured(tool, fake, number):
    with tool.start(LONG_RUN, fake=fake, start_new_session=True) as process:
        worker = second_worker(process)
        os.killpg(process.pid, number)  # As a terminal or a CI runner does.
        assert "Interrupted" in process.stdout.read()
        assert process.wait() == 128 + number
    assert is_gone(worker)
    report = parse_report((tool.folder / "r.json").read_text())
    assert not report["context"]["xla_dev"]["complete"]
    assert 1 <= len(repetitions(report, kind="round_trip")) < 20
    assert not errors(report)


@pytest.mark.parametrize(
    ("number", "message"), [(signal.SIGKILL, "signal 9"), (signal.SIGSTOP, "timed out")]
)
def test_a_worker_that_dies_or_stops_costs_one_case(tool, number, message):
    with tool.start(f"{LONG_RUN} --set threads=1 --timeout 4s") as process:
        worker = second_worker(process)
        os.kill(worker, number)
        assert "FAILED" in process.stdout.read()
        assert process.wait() == 1
    assert is_gone(worker)
    report = parse_report((tool.folder / "r.json").read_text())
    (error,) = errors(report).values()
    assert message in error
    assert sum(row["verified"] for row in repetitions(report)) == 4 * 20


def test_workers_and_their_helpers_die_with_the_parent(tool):
    with tool.start("bench recovery --set fault=sticky --repetitions 1000", fake="") as process:
        process.stdout.readline()
        (worker,) = wait_for(lambda: children(process.pid))
        helpers = wait_for(lambda: children(worker))
        process.kill()
    assert wait_for(lambda: all(is_gone(pid) for pid in [worker, *helpers]))


def with_address_space(mebibytes):
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_AS, (mebibytes << 20,) * 2)}


def test_sizes_past_ulimit_are_skipped(tool):
    assert tool.report("transfer --filter h2d", **with_address_space(390))["skipped"]


def test_running_out_of_threads_is_named(tool):
    line = "pool --set threads=1000 --filter pooled.*none"
    (message,) = errors(tool.report(line, status=1, **with_address_space(3000))).values()
    assert "cannot start a thread" in message


def test_a_pool_that_gets_only_some_of_its_threads_does_not_hang(tool):
    for mebibytes in range(44, 80, 4):
        line = "bench dispatch --filter enqueue --repetitions 1 --timeout 5s --out /dev/null"
        with tool.start(line, **with_address_space(mebibytes)) as process:
            assert "timed out" not in "".join(process.communicate(timeout=100))
