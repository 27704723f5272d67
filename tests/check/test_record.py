"""The node's record: what it remembers, what ends a fault, and what the file survives."""

import os
import shutil
import signal
import time
from pathlib import Path

import pytest
from checking import check, fleet, named, only, result, with_status
from clusters import finish
from conftest import ROOT
from sysroots import DOWN, SLOW, address, xid

pytest_plugins = ["passive_checks"]
TWO = "devices=2"
LEVEL_2 = "--level 2"
NO_ACTION = "GPU recovery action changed from 0x1 (GPU Reset Required) to 0x0 (None)"


def failures(report):
    return named(with_status(report, "fail"))


def test_an_xid_outlasts_the_log_and_ends_with_the_boot(root, passive):
    root.log(xid(95))
    passive(status=1)
    root.log("a log that has wrapped")
    assert only(passive(status=1))["value"] == 95
    root.reboot()
    passive("--strict")


@pytest.mark.parametrize("wraps", [False, True])
@pytest.mark.parametrize("number, status", [(95, 0), (79, 1)])
def test_the_driver_can_mend_all_but_a_lost_card(root, passive, wraps, number, status):
    root.log("boot", xid(number))
    passive(status=1)
    root.log("boot", "other" if wraps else xid(number), xid(154, 0, NO_ACTION))
    passive(status=1)  # That was another card.
    root.log("boot", "other" if wraps else xid(number), xid(154, 1, NO_ACTION))
    passive(status=status)


@pytest.mark.parametrize("name", ["cuda:1", address(1), address(1).upper()])
def test_a_repair_ends_one_parts_faults_until_they_recur(root, passive, name):
    root.log(xid(79, 0), xid(119, 1))
    assert failures(passive(status=1)) == {("xid", 0), ("xid", 1)}
    assert failures(passive("--repaired", name, status=1)) == {("xid", 0)}
    assert failures(passive(status=1)) == {("xid", 0)}
    root.log(xid(79, 0), xid(119, 1), xid(119, 1))
    assert failures(passive(status=1)) == {("xid", 0), ("xid", 1)}


def test_a_repair_hides_no_fault_that_is_still_there_and_needs_a_real_part(tool, root, passive):
    assert only(passive("--repaired", "cuda:1", fake=f"{TWO},ecc@1", status=1))["name"] == "ecc"
    error = tool.run(f"check --repaired mlx5_7 {root.flags()}", fake=TWO, status=2).stderr
    assert "mlx5_7" in error and address(1) in error


@pytest.mark.parametrize(
    "change, name",
    [
        (lambda root: root.remove_adapter(1), "ib_ports"),
        (lambda root: root.port(1, **DOWN), "ib_ports"),
        (lambda root: root.port(1, **SLOW), "ib_rate"),
    ],
)
def test_a_port_that_vanishes_or_slows_fails_until_it_is_back_or_accepted(
    root, passive, change, name
):
    root.port(0)
    for _ in range(2):
        root.port(1)
        passive("--strict")
        change(root)
        assert only(passive(status=1))["name"] == only(passive(status=1))["name"] == name
    root.reboot()
    assert only(passive(status=1))["name"] == name
    assert only(passive("--repaired", "mlx5_1", status=1))["name"] == name
    passive("--accept", "mlx5_1")
    passive("--strict")


def test_a_card_that_vanishes_fails_until_it_is_back_or_accepted(root, passive):
    passive(fake="devices=3")
    assert address(2) in only(passive(status=1))["message"]
    passive(fake="devices=3")
    passive(status=1)
    root.reboot()
    passive("--repaired", address(2), status=1)
    passive("--accept", address(2))
    passive()


def test_a_flap_is_held_by_every_check_and_by_fleet(tool, root, passive):
    root.port(0)
    passive()
    root.port(0, link_downed=10)
    for number in range(2):
        assert only(passive("--out", f"r/%h-{number}.json", status=1))["name"] == "ib_errors"
    fleet(tool, "r", status=1)
    passive("--repaired", "mlx5_0", "--out", "r/%h-2.json")
    fleet(tool, "r")


def test_a_fault_under_load_outlasts_a_reboot_and_any_weaker_check(tool, root, passive):
    check(tool, f"{LEVEL_2} {root.flags()}", fake=f"{TWO},bad_cell@1", status=1)
    root.reboot()
    assert failures(passive(status=1)) == {("memory_pattern", 1)}
    for weaker in ("--level 1", "--level 2 --memory-share 1%"):
        report = check(tool, f"{weaker} {root.flags()}", fake=TWO, status=1)
        assert "--memory-share 90%" in only(report)["next_step"]
    check(tool, f"{LEVEL_2} {root.flags()} --device 0", fake=TWO)
    passive(status=1)
    check(tool, f"{LEVEL_2} {root.flags()}", fake=TWO)
    passive("--strict")


def test_a_fault_leaves_with_its_card_and_returns_with_it(tool, root, passive):
    check(tool, f"{LEVEL_2} {root.flags()}", fake="bad_cell", status=1)
    root.reboot()
    passive("--strict", fake="node=1")
    root.reboot()
    assert failures(passive(fake="", status=1)) == {("memory_pattern", 0)}


def test_throttling_under_a_job_is_not_cleared_by_an_idle_card(tool, root, passive):
    passive(fake="throttle", status=1)
    assert "--level 3" in only(passive(fake="", status=1))["next_step"]
    check(tool, f"--duration 1s --memory-share 1% {root.flags()}", fake="")
    passive(fake="")


def test_a_repair_does_not_cover_a_failure_that_no_check_has_shown(root, passive):
    root.log(xid(119))
    passive(status=1)
    root.log(xid(119), xid(79))
    assert only(passive("--repaired", "cuda:1", status=1))["value"] == 79


def test_since_hides_no_fault_that_is_on_record(root, passive):
    root.log("boot", xid(79))
    passive(status=1)
    root.write("proc/uptime", "9000.0 50.0")
    assert only(passive("--since", "1m", status=1))["remembered"]


def test_a_part_of_the_log_that_no_check_has_read_warns(root, passive):
    root.write("proc/uptime", "1000.0 50.0")
    passive("--strict")
    root.write("dev/kmsg", f"6,9000,{1200 * 10**6},-;much later")
    root.write("proc/uptime", "1300.0 50.0")
    assert only(passive(), "warn")["name"] == "kernel_log"
    passive("--strict")


def test_the_hosts_own_fault_is_remembered_too(tool, root):
    line = f"--platform host {root.flags()}"
    root.log("{1}[Hardware Error]: event severity: fatal")
    check(tool, line, status=1)
    root.log("a log that has wrapped")
    assert only(check(tool, line, status=1))["name"] == "host_errors"
    check(tool, f"{line} --repaired host")


def test_by_default_it_is_in_the_folder_for_state_and_only_its_owner_may_write_it(tool, root):
    line = f"--passive --sysroot {root.path}"
    root.log(xid(79))
    check(tool, line, fake=TWO, alone=False, status=1, umask=0)
    root.log("a log that has wrapped")
    check(tool, line, fake=TWO, alone=False, status=1)
    folder = Path(os.environ["XDG_STATE_HOME"], "xla-dev")
    assert [path.stat().st_mode & 0o022 for path in (folder, *folder.iterdir())] == [0, 0, 0]


def forge(record):
    if os.geteuid() != 0:
        pytest.skip("only root can give a file away")
    os.chown(record, 4242, 4242)


@pytest.mark.parametrize(
    "harm",
    [
        lambda record: record.write_text(""),
        lambda record: record.write_text(record.read_text()[:-20]),
        lambda record: record.write_text(record.read_text().replace('"fail"', '"pass"')),
        lambda record: record.write_text("my own notes"),
        lambda record: record.chmod(0o666),
        forge,
    ],
    ids=["empty", "cut", "edited", "other", "writable", "foreign"],
)
def test_a_record_that_cannot_be_trusted_is_named_and_kept(root, passive, harm):
    root.log(xid(79))
    passive(status=1)
    root.log("a log that has wrapped")
    harm(root.record)
    harmed = root.record.read_bytes()
    for _ in range(2):
        assert root.record.name in only(passive(status=3), "skip")["message"]
    assert root.record.read_bytes() == harmed
    passive("--repaired", "record")
    assert Path(f"{root.record}.damaged").read_bytes() == harmed
    passive("--strict")


def test_a_record_that_cannot_be_written_is_no_pass_and_takes_no_repair(tool, root):
    line = f"--passive --sysroot {root.path} --state /proc/none/record"
    assert "/proc/none" in result(check(tool, line, fake=TWO, status=3), "record", None)["message"]
    check(tool, line, fake="ecc", status=1)
    assert "not recorded" in tool.run(f"check {line} --repaired cuda:0", fake="", status=2).stderr


def test_checks_at_once_lose_no_fault_of_each_other(tool, root, passive):
    line = f"check --oneline {root.flags()} --device"
    checks = [tool.start(line, card, fake=f"devices=6,xid@{card},xid=119") for card in range(6)]
    assert finish(checks)[0] == [1] * 6
    assert failures(passive(fake="devices=6", status=1)) == {("xid", card) for card in range(6)}


def test_a_kill_at_any_moment_leaves_the_record_whole(tool, root, passive):
    root.log(xid(79))
    start = time.monotonic()
    passive(status=1)
    seconds = time.monotonic() - start
    root.log("a log that has wrapped")
    for step in range(30):
        with tool.start(f"check --passive --oneline {root.flags()}", fake=TWO) as process:
            time.sleep(seconds * step / 60)
            process.send_signal(signal.SIGKILL)
    report = passive(status=1)
    assert only(report)["value"] == 79 and result(report, "record", None)["status"] == "pass"


def test_the_counters_that_an_earlier_release_kept_open(root, passive):
    shutil.copy(ROOT / "tests/data/records/counters-0.2.0", root.record)
    root.write("proc/sys/kernel/random/boot_id", "first")
    root.port(0, link_downed=10)
    root.port(1, **DOWN)
    for _ in range(2):
        assert failures(passive(status=1)) == {("ib_errors", None), ("ib_ports", None)}
