"""What `check` reads from the kernel's files, and what it offers a scheduler."""

import os

import pytest
from checking import check, limits, named, only, result, with_status
from sysroots import address, xid

pytest_plugins = ["passive_checks"]
TWO = "devices=2"


def test_it_never_starts_cuda_and_an_ordinary_machine_passes(tool, passive):
    report = passive("--strict", fake="devices=8,log_processes,init=100,busy,sticky")
    assert report["level"] == 0 and len(report["context"]["xla_dev"]["devices"]) == 8
    assert not (tool.folder / "processes.log").exists()
    assert not result(report, "ib_ports", None)["applies"]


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
    root.reboot()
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


@pytest.mark.parametrize(
    "launcher",
    [
        {"RANK": "0", "WORLD_SIZE": "2", "LOCAL_RANK": "0", "LOCAL_WORLD_SIZE": "2"},
        {"SLURM_PROCID": "0", "SLURM_STEP_NUM_TASKS": "2", "SLURM_STEP_TASKS_PER_NODE": "2"}
        | {"SLURM_LOCALID": "0", "SLURM_NODEID": "0", "CUDA_VISIBLE_DEVICES": "0"},
    ],
)
def test_it_takes_the_whole_node_inside_a_launcher(passive, monkeypatch, launcher):
    for name, value in launcher.items():
        monkeypatch.setenv(name, value)
    assert only(passive("--expect-devices", 2, fake=f"{TWO},ecc@1", status=1))["device"] == 1


def test_it_reads_the_width_of_each_cards_link(passive):
    failed = only(passive(fake=f"{TWO},narrow_link@1", status=1))
    assert (failed["name"], failed["device"], failed["value"]) == ("link_width", 1, 4)


def test_a_fabric_that_is_starting_is_unsettled_for_the_first_minutes(root, passive):
    root.write("proc/uptime", "35.0 20.0")
    assert result(passive(fake="fabric", status=3), "fabric")["unsettled"]
    passive("--strict", fake="")
    root.write("proc/uptime", "900.0 20.0")
    assert only(passive(fake="fabric", status=1))["name"] == "fabric"


def test_a_flood_of_corrected_memory_errors_fails(root, passive):
    root.write("sys/devices/system/edac/mc/mc0/ue_count", 0)
    for corrected, status in ((0, 0), (9, 0), (5_000_000, 1), (5_000_000, 1)):
        root.write("sys/devices/system/edac/mc/mc0/ce_count", corrected)
        passive(status=status)


def test_a_site_sets_its_own_severity_for_a_check_or_an_xid(tool, root, passive):
    def status(severity, name, fake=TWO, exits=0):
        report = passive(*limits(tool, {"severity": severity}), fake=fake, status=exits)
        return result(report, name, 1)["status"]

    assert status({"throttle": "warn"}, "throttle", f"{TWO},throttle@1") == "warn"
    assert status({"throttle": "ignore"}, "throttle", f"{TWO},throttle@1") == "pass"
    passive()  # What the site accepts is not remembered as a fault.
    root.log(xid(119), xid(94))
    assert status({"xid119": "warn"}, "xid") == "warn"
    assert status({"xid119": "ignore", "xid94": "ignore"}, "xid") == "pass"
    assert status({"xid": "ignore", "xid94": "fail"}, "xid", exits=1) == "fail"


@pytest.mark.parametrize(
    "severity, word", [({"throtle": "warn"}, "throtle"), ({"xid94": "mild"}, "mild")]
)
def test_a_mistyped_severity_is_refused(tool, severity, word):
    assert word in tool.run("check", *limits(tool, {"severity": severity}), status=2).stderr
