"""What `check` makes of the kernel's log."""

import pytest
from checking import check, fleet, limits, named, only, result, with_status
from sysroots import address, xid

pytest_plugins = ["passive_checks"]
TWO = "devices=2"
SWITCH = "nvidia-nvswitch0: SXid (PCI:0000:07:00.0):"


@pytest.mark.parametrize(
    "line",
    [
        f"4,9,9,-;{xid(79)}",
        f"4,9,9,-,caller=T1;NVRM: Xid ({address(1)[:-2].upper()}): 79, text",
        f"4,9,9,-;NVRM: GPU {address(1)}: GPU has fallen off the bus.",
        f"4,9,9,-;NVRM: The NVIDIA GPU {address(1)}\\x0aNVRM: has\\x0aNVRM: fallen off the bus",
        f"[ 9.5] NVRM: The NVIDIA GPU {address(1)}\n  NVRM: has\n  NVRM: fallen off the bus and",
        f"[  12.5] {xid(79)}\r",
        f"[Fri Aug 30 11:43:09 2024] {xid(79)}",
        f"Aug 30 11:43:09 gpu01 kernel: {xid(79)}",
    ],
)
def test_an_xid_in_the_log_is_pinned_on_its_device(root, passive, line):
    root.write("dev/kmsg", f"6,1,1,-;pci 0000:00:01.0: found\n SUBSYSTEM=pci\n{line}")
    failed = only(passive(status=1))
    assert (failed["name"], failed["device"], failed["value"]) == ("xid", 1, 79)


def test_a_programs_own_xids_never_drain_a_node(tool, root, passive):
    root.log(*(xid(number) for number in (13, 31, 43, 45)))
    assert "Xid 31" in result(passive("--strict"), "xid", 1)["message"]
    check(tool, f"--strict {root.flags()}", fake=TWO)
    root.log(xid(13), xid(48), xid(45))
    assert only(passive(status=1))["value"] == 48
    assert only(check(tool, root.flags(), fake=TWO, status=1))["device"] == 1


def test_the_log_says_what_is_fatal_and_what_is_over(root, passive):
    action = "GPU recovery action changed from"
    root.log(
        f"{SWITCH} 12028, Non-fatal, Link 3 egress error",
        f"{SWITCH} 12028, Severity 0 Engine instance 3",
        xid(145, 0, "RLW_RXPIPE Nonfatal XC0 i0 Link 02"),
        xid(154, 1, f"{action} 0x0 (None) to 0x1 (GPU Reset Required)"),
        xid(154, 1, f"{action} 0x1 (GPU Reset Required) to 0x0 (None)"),
    )
    assert named(with_status(passive(), "warn")) == {("sxid", None), ("xid", 0)}
    root.log(f"{SWITCH} 20034, Fatal, Link 3 LTSSM Fault Up")
    assert "20034" in only(passive(status=1))["message"]


def test_since_leaves_out_what_came_before_a_reset(root, passive):
    root.log("boot", xid(119))
    root.write("proc/uptime", "100.0 50.0")
    passive("--since", "1m")
    passive("--since", "2m", status=1)


def test_the_xid_of_a_gpu_that_is_gone_fails_unless_it_was_left_out(root, passive):
    root.log(xid(79, 5))
    assert address(5) in only(passive(status=1))["message"]
    root.log(xid(79, 1))
    assert address(1) in " ".join(passive("--device", "0")["not_tested"])


@pytest.mark.parametrize(
    "line",
    ["4,9,9,-;NVRM: Xid (PCI:fa4e:1b", "4,9,9,-;NVRM: Xid (PCI:fa4e:1b:00): 7", "\0\0\0", "9,-"],
)
def test_a_damaged_line_is_named_and_hides_no_xid(tool, root, passive, line):
    root.write("dev/kmsg", f"6,1,1,-;boot\n{line}")
    assert "line 2" in only(passive(status=3), "skip")["message"]
    check(tool, root.flags(), fake=TWO, status=3)
    root.write("dev/kmsg", f"{line}\n4,9,9,-;{xid(79)}")
    assert only(passive(status=1))["device"] == 1


@pytest.mark.parametrize("stand_in", [None, "/dev/null", "/"])
def test_an_unreadable_log_is_no_passive_pass_unless_waived(tool, root, passive, stand_in):
    (root.path / "dev/kmsg").unlink()
    if stand_in:
        (root.path / "dev/kmsg").symlink_to(stand_in)
    assert "/dev/kmsg" in result(passive(status=3), "kernel_log", None)["message"]
    passive("--strict", *limits(tool, {"waive": ["kernel_log"]}))
    assert "kernel log" in " ".join(check(tool, root.flags(), fake=TWO)["not_tested"])
    check(tool, f"--strict {root.flags()}", fake=TWO, status=1)
    check(tool, f"--strict {root.flags()}", *limits(tool, {"waive": ["kernel_log"]}), fake=TWO)


def test_only_a_retest_that_reads_the_log_clears_its_xid(tool, root):
    line = f"check --sysroot {root.path} --out r/%h-%t.json"
    root.log(xid(79))
    tool.run(f"{line} --passive --out r/first.json", fake=TWO, status=1)
    (root.path / "dev/kmsg").unlink()
    tool.run(line, fake=TWO)
    assert fleet(tool, "r", status=1)["drain_reasons"][0]["reason"].startswith("xid79 cuda:1")
    root.log("a new boot")
    tool.run(line, fake=TWO)
    fleet(tool, "r")


@pytest.mark.parametrize(
    "line, name, status",
    [
        (xid(94), "xid", "warn"),
        ("nvidia-uvm: uvm encountered global fatal error 0x60, reboot", "kernel_log", "fail"),
        ("pcieport 0000:00:01.0: DPC: unmasked uncorrectable error", "pcie_errors", "fail"),
        ("Memory failure: 0x1a2b: recovery action for LRU page: Failed", "host_errors", "warn"),
        (xid(108), "xid", "pass"),
        (xid(162), "xid", "pass"),
        (xid(45, text="Ch 00000001 caused by previous Xid 149"), "xid", "fail"),
        (f"{SWITCH} 10005, Thermal slowdown is over", "sxid", "pass"),
        ("{1}[Hardware Error]: event severity: fatal", "host_errors", "fail"),
        ("{1}[Hardware Error]: event severity: corrected", "host_errors", "pass"),
        (
            "mce: [Hardware Error]: CPU 3: Machine Check: 0 Bank 7: be00000000800400",
            "host_errors",
            "fail",
        ),
        (
            "mce: [Hardware Error]: CPU 3: Machine Check: 0 Bank 7: 9c00000000800400",
            "host_errors",
            "pass",
        ),
        (f"nvidia {address(1)}: AER: device recovery failed", "pcie_errors", "fail"),
        ("mlx5_core 0000:0c:00.0: poll_health:8: Fatal error 1 detected", "ib_errors", "fail"),
        (f"NVRM: GPU {address(2)}: RmInitAdapter failed! (0x62:0x40:2028)", "kernel_log", "fail"),
        (f"NVRM: GPU {address(1)}: RmInitAdapter failed! (0x62:0x40:2028)", "kernel_log", "warn"),
        (
            "NVRM: Getting peer0's postRxDetLinkMask failed!",
            "kernel_log",
            "fail",
        ),
    ],
)
def test_each_report_of_the_kernel_has_its_check_and_its_weight(root, passive, line, name, status):
    root.write("dev/kmsg", f"4,900,{900 * 10**6},-;{line}")
    report = passive(status=int(status == "fail"))
    found = [(one["name"], one["status"]) for one in report["checks"]]
    assert [one for one in found if one[1] in ("warn", "fail")] == [(name, status)] * (
        status != "pass"
    )


def test_an_xid_during_the_run_only_warns_if_the_log_calls_it_non_fatal(tool, root):
    fake = f"{TWO},xid@1,xid=145"
    root.log(xid(145, 1, "RLW_RXPIPE Nonfatal XC0 i0 Link 02"))
    assert only(check(tool, root.flags(), fake=fake), "warn")["name"] == "xid"
    root.log(xid(145, 1, "RLW_RXPIPE Fatal XC0 i0 Link 02"))
    assert only(check(tool, root.flags(), fake=fake, status=1))["value"] == 145
