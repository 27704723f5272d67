"""Time while stopped is neither work nor a hang."""

import os
import signal
import time

from checking import result
from conftest import parse_report, repetitions
from processes import children, state_of, threads, wait_until

LOOP = """HloModule loop
more { n = s32[] parameter(0)  end = s32[] constant(300000)
       ROOT c = pred[] compare(n, end), direction=LT }
step { n = s32[] parameter(0)  one = s32[] constant(1)  ROOT m = s32[] add(n, one) }
ENTRY e { zero = s32[] constant(0)  ROOT w = s32[] while(zero), condition=more, body=step }
"""


def family(process):
    return [process.pid, *children(process.pid)]


def suspend(process, seconds):
    """As a scheduler does."""
    pids = family(process)
    for number in (signal.SIGSTOP, signal.SIGCONT):
        for pid in pids:
            os.kill(pid, number)
        time.sleep(seconds if number == signal.SIGSTOP else 0)


def finish(process):
    out, err = process.communicate(timeout=120)
    assert process.returncode == 0, out + err
    return out


def test_ctrl_z_stops_the_worker_and_the_pause_is_no_sample(tool):
    line = "bench dispatch --filter round_trip --repetitions 4 --min-time 200ms --timeout 4s"
    with tool.start(line, "--out=r.json", preexec_fn=os.setpgrp) as process:
        process.stdout.readline()
        time.sleep(0.3)
        process.send_signal(signal.SIGTSTP)
        time.sleep(5)
        assert [state_of(pid) for pid in family(process)] == ["T", "T"]
        process.send_signal(signal.SIGCONT)
        finish(process)
    rows = repetitions(parse_report((tool.folder / "r.json").read_text()))
    assert len(rows) == 4 and all(row["real_time"] * row["iterations"] < 4e9 for row in rows)


def test_a_suspended_burn_in_does_not_hang_and_burns_the_rest(tool):
    start = time.monotonic()
    with tool.start(
        "check --duration 4s --memory-share 1% --timeout 3s --out -", fake=""
    ) as process:
        time.sleep(2.5)
        suspend(process, 4)
        report = parse_report(finish(process))
    burnt = report["burn_in"][-1]["seconds"]
    assert result(report, "burn_in")["status"] == "pass"
    assert 4 <= burnt < time.monotonic() - start - 4


def test_a_suspended_stress_test_does_not_hang(tool):
    with tool.start("stress --platform host --duration 1s --timeout 3s --threads 2") as process:
        process.stdout.readline()
        suspend(process, 4)
        finish(process)


def test_a_suspended_run_does_not_time_out(tool):
    (tool.folder / "loop.hlo").write_text(LOOP)
    with tool.start("run loop.hlo --timeout 4s") as process:
        wait_until(lambda: len(threads(process.pid)) >= 3, interval=0.001)
        suspend(process, 5)
        assert "300000" in finish(process)
