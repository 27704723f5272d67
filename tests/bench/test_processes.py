import os
import re
import resource
import signal
from pathlib import Path

import pytest
from conftest import errors, parse_report, repetitions
from processes import children, is_gone, wait_until

LONG_RUN = "bench dispatch pool --set kind=round_trip --repetitions 20 --min-time 30ms --out r.json"


def second_worker(process):
    """By then, every case has one repetition."""
    process.stdout.readline()
    first = wait_until(lambda: children(process.pid))
    (worker,) = wait_until(lambda: set(children(process.pid)) - set(first))
    # Stopped before it has become a worker, a child would hold its parent inside posix_spawn.
    wait_until(lambda: b"internal-worker" in Path(f"/proc/{worker}/cmdline").read_bytes())
    return worker


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_stop_signal_writes_what_was_measured(tool, fake, number):
    with tool.start(LONG_RUN, fake=fake, start_new_session=True) as process:
        worker = second_worker(process)
        os.killpg(process.pid, number)  # As a terminal or a CI runner does.
        assert "Interrupted" in process.stdout.read()
        assert process.wait(60) == 128 + number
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
        assert process.wait(60) == 1
    assert is_gone(worker)
    report = parse_report((tool.folder / "r.json").read_text())
    (error,) = errors(report).values()
    assert message in error
    assert sum(row["verified"] for row in repetitions(report)) == 4 * 20


def test_workers_and_their_helpers_die_with_the_parent(tool):
    with tool.start("bench recovery --set fault=sticky --repetitions 1000", fake="") as process:
        process.stdout.readline()
        (worker,) = wait_until(lambda: children(process.pid))
        helpers = wait_until(lambda: children(worker))
        process.kill()
    wait_until(lambda: all(is_gone(pid) for pid in [worker, *helpers]), seconds=30)


def with_address_space(mebibytes):
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_AS, (mebibytes << 20,) * 2)}


def test_sizes_past_ulimit_are_skipped(tool):
    report = tool.report("transfer --filter h2d", **with_address_space(390))
    assert report["skipped"] and all("memory" in one["reason"] for one in report["skipped"])
    assert repetitions(report)


def test_running_out_of_threads_is_named(tool):
    line = "pool --set threads=1000 --filter pooled.*none"
    (message,) = errors(tool.report(line, status=1, **with_address_space(3000))).values()
    assert "cannot start a thread" in message


def test_a_pool_that_gets_only_some_of_its_threads_does_not_hang(tool):
    line = "bench dispatch --filter enqueue --repetitions 1 --timeout 5s --out /dev/null"
    failures = []
    for mebibytes in range(44, 200, 4):
        with tool.start(line, **with_address_space(mebibytes)) as process:
            said = " ".join("".join(process.communicate(timeout=100)).split())
        assert process.returncode in (0, 1, 2, 4) and "timed out" not in said, said
        if process.returncode != 0:
            assert re.search("cannot start a thread|out of memory", said), said
            failures.append(said)
        elif mebibytes >= 76:
            break
    assert any("cannot start a thread pool" in said for said in failures)
