"""What `check` reads from the kernel's files, and what it offers a scheduler."""

import os

import pytest
from checking import check, fleet, limits, named, result, with_status
from sysroots import Sysroot, address, xid

TWO = "devices=2"


@pytest.fixture
def root(tool):
    return Sysroot(tool.folder / "root")


@pytest.fixture
def passive(tool, root):
    def run(*more, fake=TWO, status=0):
        return check(tool, f"--passive {root.flags()}", *more, fake=fake, status=status)

    return run


def only(report, status="fail"):
    (found,) = with_status(report, status)
    return found


def test_it_never_starts_cuda_and_an_ordinary_machine_passes(tool, passive):
    report = passive("--strict", fake="devices=8,log_processes,init=100,busy,sticky")
    assert report["level"] == 0 and len(report["context"]["xla_dev"]["devices"]) == 8
    assert not (tool.folder / "processes.log").exists()
    assert not result(report, "ib_ports", None)["applies"]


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
    switch = "nvidia-nvswitch0: SXid (PCI:0000:07:00.0):"
    action = "GPU recovery action changed from"
    root.log(
        f"{switch} 12028, Non-fatal, Link 3 egress error",
        f"{switch} 12028, Severity 0 Engine instance 3",
        xid(145, 0, "RLW_RXPIPE Nonfatal XC0 i0 Link 02"),
        xid(154, 1, f"{action} 0x0 (None) to 0x1 (GPU Reset Required)"),
        xid(154, 1, f"{action} 0x1 (GPU Reset Required) to 0x0 (None)"),
    )
    assert named(with_status(passive(), "warn")) == {("sxid", None), ("xid", 0)}
    root.log(f"{switch} 20034, Fatal, Link 3 LTSSM Fault Up")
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
    assert "kernel log" in " ".join(check(tool, f"--strict {root.flags()}", fake=TWO)["not_tested"])


def test_only_a_retest_that_reads_the_log_clears_its_xid(tool, root):
    line = f"check {root.flags()} --out r/%h-%t.json"
    root.log(xid(79))
    tool.run(f"{line} --passive --out r/first.json", fake=TWO, status=1)
    (root.path / "dev/kmsg").unlink()
    tool.run(line, fake=TWO)
    assert fleet(tool, "r", status=1)["drain_reasons"][0]["reason"].startswith("xid79 cuda:1")
    root.log("a new boot")
    tool.run(line, fake=TWO)
    fleet(tool, "r")


DOWN = {"state": "1: DOWN", "phys_state": "2: Polling", "rate": "10 Gb/sec (4X SDR)"}
FABRIC = {"ib_ports": 3, "ib_rate": "400 Gb/s"}


@pytest.mark.parametrize(
    "files, name", [(DOWN, "ib_ports"), ({"rate": "100 Gb/sec (1X NDR)"}, "ib_rate")]
)
def test_a_bad_port_is_named_and_a_storage_port_does_not_stand_in(tool, root, passive, files, name):
    for number in range(3):
        root.port(number)
    root.port(8, link_layer="Ethernet", rate="200 Gb/sec (4X HDR)")
    passive("--strict", *limits(tool, FABRIC))
    root.port(1, **files)
    failed = only(passive(*limits(tool, FABRIC), status=1))
    assert failed["name"] == name and failed["message"].startswith("mlx5_1 port 1")


def test_without_limits_a_port_may_be_uncabled_but_not_go_down(root, passive):
    root.port(0)
    root.port(1, **DOWN)
    passive("--strict")
    root.port(0, **DOWN)
    for _ in range(2):
        assert only(passive(status=1))["message"].startswith("mlx5_0 port 1 is DOWN")
    root.port(0, state="2: INIT")
    root.write("proc/sys/kernel/random/boot_id", "second")
    assert "subnet manager" in only(passive(), "warn")["cause"]


def test_ports_that_are_expected_and_absent_fail(tool, passive):
    failed = with_status(passive(*limits(tool, FABRIC), status=1), "fail")
    assert named(failed) == {("ib_ports", None), ("ib_rate", None)}
    for rate in ("400 GB/s", 400):
        assert "400 Gb/s" in tool.run("check", *limits(tool, {"ib_rate": rate}), status=2).stderr


def test_counters_are_judged_by_their_rise(root, passive):
    root.port(0, link_downed=255)
    root.port(1)
    gaps = " ".join(passive("--strict")["not_tested"])
    assert "link_downed of mlx5_0" in gaps and "no earlier check" in gaps
    root.port(0, link_downed=0)  # A fall is a reset.
    root.port(1, symbol_error=100)
    passive("--strict")
    root.port(1, symbol_error=200)  # Two small rises within the hour add up.
    assert "mlx5_1 port 1: symbol_error rose by 191" in only(passive(status=1))["message"]
    root.port(0, link_downed=1)
    assert "mlx5_0 port 1: link_downed" in only(passive(status=1))["message"]
    root.port(0, link_downed=5)
    root.write("proc/sys/kernel/random/boot_id", "second")
    passive("--strict")


def test_counters_are_kept_by_default_and_no_other_file_is_overwritten(tool, root):
    line = f"--passive --sysroot {root.path}"
    root.port(0)
    check(tool, line, fake=TWO)
    root.port(0, link_downed=10)
    check(tool, line, fake=TWO, status=1)
    (tool.folder / "notes").write_text("mine")
    check(tool, f"{line} --state notes", fake=TWO, status=3)
    assert (tool.folder / "notes").read_text() == "mine"


def test_pcie_errors_are_pinned_on_the_card_below_the_bridge(root, passive):
    bridge, disk = "0000:00:01.0", "0000:05:00.0"
    root.pci(address(0), aer_dev_fatal=0, aer_dev_correctable=70)
    root.pci(bridge, address(1), aer_dev_fatal=0)
    root.pci(bridge, aer_dev_fatal=0)
    root.pci(disk, aer_dev_fatal=0)
    passive("--strict")
    root.pci(address(0), aer_dev_correctable=71)
    root.pci(bridge, aer_dev_fatal=1)
    root.pci(disk, aer_dev_fatal=2)
    report = passive(status=1)
    assert named(with_status(report, "warn")) == {("pcie_errors", 0)}
    assert named(with_status(report, "fail")) == {("pcie_errors", 1), ("pcie_errors", None)}
    assert result(report, "pcie_errors", None)["message"].startswith(disk)


def test_a_gpu_on_the_bus_that_nvml_lacks_is_unsettled(root, passive):
    for device in range(3):
        root.pci(address(device), **{"vendor": "0x10de", "class": "0x030200"})
    assert only(passive(status=3), "warn")["name"] == "device_count"


def test_host_memory_errors_on_every_platform(tool, root, fake):
    line = f"--passive {root.flags()} --platform {'host' if fake is None else 'cuda'}"
    for corrected, uncorrected, status in ((5, 0, "pass"), (6, 0, "warn"), (6, 1, "fail")):
        root.write("sys/devices/system/edac/mc/mc1/ce_count", corrected)
        root.write("sys/devices/system/edac/mc/mc1/ue_count", uncorrected)
        report = check(tool, line, fake=fake, status=uncorrected)
        assert result(report, "host_memory", None)["status"] == status


@pytest.mark.parametrize(
    "name",
    [
        "sys/class/infiniband/mlx5_0/ports/1/state",
        "sys/class/infiniband/mlx5_0/ports/1/rate",
        "sys/class/infiniband/mlx5_0/ports/1/counters/link_downed",
        "sys/devices/system/edac/mc/mc0/ue_count",
        f"sys/bus/pci/devices/{address(0)}/aer_dev_fatal",
    ],
)
def test_a_damaged_or_unreadable_file_is_named_and_is_no_pass(root, passive, name):
    root.port(0)
    for text in ("", "\xff?"):
        root.write(name, text)
        assert name in only(passive(status=3), "skip")["message"]
    (root.path / name).unlink()
    (root.path / name).mkdir()
    assert f"{name}: Is a directory" in only(passive(status=3), "skip")["message"]


def test_a_folder_that_cannot_be_listed_is_no_pass(root, passive):
    root.write("sys/class/infiniband", "a file")
    assert "/sys/class/infiniband" in only(passive(status=3), "skip")["message"]


def test_one_line_has_the_cause_first_and_leaves_no_file(tool, root):
    line = f"check --passive --oneline {root.flags()}"
    assert tool.run(line, fake=TWO).stdout == "ok 2 devices\n"
    root.log(xid(154), xid(79))
    text = tool.run(line, fake=f"{TWO},ecc", status=1).stdout
    assert text.startswith("xid79 cuda:1") and "fell off the bus" in text[:80]
    root.write("dev/kmsg", "µ\x1b[2J")
    text = tool.run(line, fake=TWO, status=3).stdout
    assert text.startswith("unsettled kernel_log") and text.isascii() and text[:-1].isprintable()
    assert [path.name for path in tool.folder.iterdir()] == ["root"]
    assert tool.run(f"{line} --out r.json", fake=TWO, status=3).stdout == text
    assert tool.run("report r.json").stdout.startswith("INCONCLUSIVE  A passive check")


@pytest.mark.parametrize(
    "mode, fault, start",
    [
        ("--passive", "nvml_hang@1", "management cuda:1"),
        ("--level 1", "nvml_hang@1", "management cuda:1"),
        ("--level 1", "hang@1", "copies cuda:1"),
    ],
)
def test_a_hung_device_is_named_by_the_deadline(tool, root, mode, fault, start):
    line = f"check {mode} --oneline --deadline 8s --timeout 1h {root.flags()}"
    assert tool.run(line, fake=f"{TWO},{fault}", status=1).stdout.startswith(start)


def test_a_file_that_hangs_fails_and_the_cards_are_still_checked(root, passive):
    root.port(0)
    counter = root.path / "sys/class/infiniband/mlx5_0/ports/1/counters/link_downed"
    counter.unlink()
    os.mkfifo(counter)
    report = passive("--timeout", "2s", fake=f"{TWO},ecc", status=1)
    assert named(with_status(report, "fail")) == {("node_files", None), ("ecc", 0)}


def test_a_deadline_that_comes_first_is_no_pass(tool):
    line = "check --oneline --deadline 1001ms --duration 1s --memory-share 1%"
    assert "deadline came first" in tool.run(line, fake="", status=3).stdout


@pytest.mark.parametrize(
    "flags",
    [
        "--level 2 --passive",
        "--sysroot nowhere",
        "--sysroot /usr/bin",
        "--deadline 5ms",
        "--level 3 --deadline 1m",
        "--out - --oneline",
    ],
)
def test_bad_usage_is_refused(tool, flags):
    last = [word for word in flags.split() if word.startswith("--")][-1]
    assert last in tool.run(f"check {flags}", status=2).stderr
