import re
import signal
import xml.etree.ElementTree as ET

import pytest
from checking import check, limits, named, result, with_status
from comparing import flat
from conftest import fake_environment, parse_report
from processes import children, state_of, wait_until

# A small share keeps these quick. The tests of memory take the default.
LEVEL_2 = "--level 2 --memory-share 5%"
LINK_RATES = {"upload_bandwidth", "download_bandwidth", "duplex_bandwidth"}


@pytest.mark.parametrize(
    "fault, names, cause",
    [
        ("bitflip", {"copies"}, "an upload corrupted the data: bit 4 .* PCIe link corrupts"),
        (
            "bad_cell",
            {"memory_pattern"},
            "bit 3 of the byte at device address 0x.*5 reads 1 .* memory cell",
        ),
        ("wrong_math", {"arithmetic"}, "wrong result .* compute unit"),
        ("hang", {"copies"}, "hung .* stopped responding"),
        ("sticky", {"launch"}, "ILLEGAL_ADDRESS .* sticky fault"),
        ("slow_link", LINK_RATES | {"siblings"}, "6.25 GB/s.* link is slow"),
        ("narrow_link", {"link_width"}, "x4 of x16 .* narrow"),
        ("ecc", {"ecc"}, "double-bit"),
        ("row_remap", {"row_remap"}, "remap has failed"),
        ("throttle", {"throttle"}, "thermal slowdown .*overheats"),
        ("xid", {"xid"}, "Xid 79 .* fell off the bus"),
        ("nvlink", {"nvlink"}, "3 of 4 NVLinks are up"),
        ("replays", {"link_replays"}, "replays .* poor signal"),
        ("bad_peer", {"peer"}, "to a peer corrupted the data"),
        ("slow_peer", {"peer"}, "50.0 GB/s .* slow NVLink"),
        ("no_peer", {"nvlink"}, "no NVLink .* faulty NVLink"),
        ("needs_reset", {"recovery_action"}, "asks for a reset"),
        ("slow_memory", {"memory_bandwidth", "siblings"}, "slow memory"),
    ],
)
def test_a_fault_on_one_device_of_four_is_named_with_its_cause(tool, fault, names, cause):
    level = "--level 2" if fault == "bad_cell" else LEVEL_2
    report = check(tool, f"{level} --timeout 5s", fake=f"devices=4,{fault}@2", status=1)
    failed = with_status(report, "fail")
    assert named(failed) == {(name, 2) for name in names}
    assert re.search(cause, f"{failed[0]['message']} {failed[0]['cause']}")
    assert {c["device"] for c in with_status(report, "skip") + with_status(report, "warn")} <= {2}
    assert result(report, "peer", 3)["status"] == "pass"


@pytest.mark.parametrize(
    "fault, name",
    [
        ("unusable@1", ("open", 1)),
        ("lost@1", ("management", 1)),
        ("fabric@1", ("fabric", 1)),
        ("retired_pages@1", ("retired_pages", 1)),
        ("nvlink_errors@1", ("nvlink_errors", 1)),
        ("nvml=mismatched", ("driver", None)),
    ],
)
def test_level_1_finds(tool, fault, name):
    assert named(with_status(check(tool, "", fake=f"devices=2,{fault}", status=1), "fail")) == {
        name
    }


def test_twenty_healthy_runs_pass_even_when_strict(tool, fake):
    platform = "--platform host" if fake is None else ""
    for run in range(20):
        line = f"--level {2 if run % 4 == 0 else 1} --memory-share 2% --strict {platform}"
        report = check(tool, line, fake=None if fake is None else "devices=2")
        assert report["verdict"] == "pass" and len(with_status(report, "pass")) >= 9


def test_level_2_judges_by_the_devices_own_link_and_memory(tool):
    unlinked = limits(tool, {"devices": [{"pci_address": "1c:00.0", "nvlink": 0}]})
    line = "--level 2 --strict --expect-devices 3"
    report = check(tool, line, *unlinked, fake="devices=3,no_peer@2")
    upload = result(report, "upload_bandwidth")
    assert (
        upload["value"] == pytest.approx(25e9, rel=0.01)
        and upload["source"] == "65% of PCIe Gen4 x16"
    )
    assert upload["expected"] == pytest.approx(0.65 * 31.5e9, rel=0.001)
    assert result(report, "duplex_together")["value"] == pytest.approx(50e9, rel=0.01)
    assert result(report, "memory_bandwidth")["value"] == pytest.approx(250e9, rel=0.01)
    assert result(report, "memory_pattern")["value"] == 230 << 20
    assert result(report, "launch_latency")["value"] == pytest.approx(2000, rel=0.01)
    paths = {(p["from"], p["to"]): p["path"] for p in report["peers"] if p["verified"]}
    assert len(paths) == 6 and (paths[0, 1], paths[0, 2]) == ("direct", "host")
    assert "InfiniBand" in " ".join(report["not_tested"]) and "level 3" in report["not_tested"][0]


def test_the_burn_in_passes_a_sound_device_and_keeps_its_course(tool, fake):
    platform = "--platform host" if fake is None else "--strict"
    report = check(tool, f"--duration 1s --memory-share 1% {platform}", fake=fake)
    assert report["level"] == 3 and result(report, "burn_in")["status"] == "pass"
    assert len(report["burn_in"]) >= 4 and report["burn_in"][-1]["seconds"] >= 1
    assert report["burn_in"][0].get("celsius") == (None if fake is None else 55)


def test_the_burn_in_finds_a_slowdown_and_heat(tool):
    line = "--level 3 --duration 2s --memory-share 1%"
    report = check(tool, line, fake="devices=3,fading@0,throttle@1", status=1)
    failed = named(with_status(report, "fail"))
    assert {("slowdown", 0), ("temperature", 1)} <= failed and not any(d == 2 for _, d in failed)
    assert result(report, "clock", 1)["status"] == "warn"


def test_an_unknown_reading_is_no_pass_unless_it_is_waived(tool):
    report = check(tool, LEVEL_2, fake="nvml=unsupported", status=3)
    skipped = {c["name"] for c in with_status(report, "skip")}
    assert skipped >= {
        "ecc",
        "row_remap",
        "retired_pages",
        "throttle",
        "xid",
        "nvlink",
        "fabric",
        "link_width",
        *LINK_RATES,
    }
    assert "does not support" in result(report, "ecc")["message"] and "peer" not in skipped
    check(tool, f"{LEVEL_2} --strict", fake="nvml=unsupported", status=1)
    check(
        tool,
        f"{LEVEL_2} --strict",
        *limits(tool, {"waive": sorted(skipped)}),
        fake="nvml=unsupported",
    )


def test_a_warning_fails_only_when_strict_and_a_failure_cannot_be_waived(tool):
    check(tool, LEVEL_2, fake="busy,old_slot")
    report = check(tool, "--level 2", fake="busy,old_slot", status=3)
    assert {c["name"] for c in with_status(report, "warn")} == {
        "other_processes",
        "link_generation",
    }
    assert result(report, "memory_pattern")["value"] == 64 << 20
    check(tool, "--strict", fake="busy", status=1)
    check(tool, "", *limits(tool, {"waive": ["ecc"]}), fake="ecc", status=1)


def test_limits_describe_a_machine_that_is_narrow_by_design(tool):
    narrow = {"devices": [{"pci_address": "FA4E:1b:00.0", "link_width": 4}]}
    report = check(
        tool,
        f"{LEVEL_2} --strict",
        *limits(tool, narrow),
        fake="devices=2,narrow_link@1,slow_link@1",
    )
    assert result(report, "upload_bandwidth", 1)["source"] == "65% of PCIe Gen4 x4"
    check(tool, "--strict", *limits(tool, {"devices": [{"name": "Fake GPUU"}]}), fake="", status=1)
    demanding = {"upload_bandwidth": "26 GB/s", "launch_latency": "1.5us", "nvlink": 5}
    report = check(tool, LEVEL_2, *limits(tool, demanding), fake="", status=1)
    assert {c["name"]: c["source"] for c in with_status(report, "fail")} == dict.fromkeys(
        demanding, "--limits"
    )


@pytest.mark.parametrize(
    "settings, cause",
    [
        ({"upload_bandwith": "9 GB/s"}, "did you mean 'upload_bandwidth'"),
        ({"upload_bandwidth": 20}, "not a rate"),
        ({"upload_bandwidth": "0 GB/s"}, "not a plausible floor"),
        ({"memory_bandwidth": "2333 kB/s"}, "not a plausible floor"),
        ({"launch_latency": "30 s"}, "not a plausible ceiling"),
        ({"waive": ["eccc"]}, "did you mean 'ecc'"),
        ({"devices": [{"model": "H100"}]}, "entry 1 of devices: unknown key"),
    ],
)
def test_a_mistake_in_the_limits_is_an_error(tool, settings, cause):
    assert cause in tool.run("check", *limits(tool, settings), status=2).stderr


@pytest.mark.parametrize(
    "flags",
    [
        "--level 4",
        "--level 1 --duration 1m",
        "--duration 1ms",
        "--expect-devices 0",
        "--out a.pdf",
        "--memory-share 99%",
    ],
)
def test_bad_usage_is_refused(tool, flags):
    assert flags.split()[-2] in tool.run(f"check {flags}", status=2).stderr


@pytest.mark.parametrize(
    "settings, cause", [("init=100", "NO_DEVICE"), ("init=803", "differ in version")]
)
def test_finding_no_gpu_is_a_failure_with_its_cause(tool, settings, cause):
    (failed,) = with_status(check(tool, "", fake=settings, status=1), "fail")
    assert cause in failed["message"]


def test_devices_that_are_hidden_or_missing_are_noticed(tool):
    environment = {**fake_environment("devices=3"), "CUDA_VISIBLE_DEVICES": "2"}
    assert named(with_status(check(tool, "", env=environment), "warn")) == {("device_count", None)}
    check(tool, "--expect-devices 4", fake="devices=3", status=1)
    assert named(with_status(check(tool, "--device 0,5", fake="", status=1), "fail")) == {
        ("open", 5)
    }


def test_every_format_has_the_failure_and_keeps_the_name_as_text(tool):
    line = "check --out r.json --out r.xml --out r.md --out r.prom --node-name"
    text = tool.run(line, 'a<b>"\\', fake="devices=2,ecc@1", status=1).stdout
    assert text.startswith("FAIL  Level 1") and text.index("cuda:1 ecc") < text.index("launch")
    assert "InfiniBand" in flat(text) and "Next step" in text
    failures = [
        case
        for case in ET.parse(tool.folder / "r.xml").iter("testcase")
        if case.find("failure") is not None
    ]
    assert [(c.get("classname"), c.get("name")) for c in failures] == [('a<b>"\\.cuda:1', "ecc")]
    assert "a&lt;b&gt;" in (tool.folder / "r.md").read_text()
    series = dict(
        s.rsplit(" ", 1) for s in (tool.folder / "r.prom").read_text().splitlines() if s[0] != "#"
    )
    assert series[r'xla_dev_check_passed{node="a<b>\"\\",platform="cuda"}'] == "0"
    assert [value for key, value in series.items() if "status" in key and '"ecc"' in key] == [
        "0",
        "3",
    ]


def test_an_interrupted_check_is_saved_never_passes_and_leaves_no_process(tool):
    with tool.start("check --out r.json", fake="devices=2,hang") as process:
        wait_until(lambda: len(children(process.pid)) >= 4)
        workers = children(process.pid)
        process.send_signal(signal.SIGTERM)
        process.communicate(timeout=60)
    assert process.returncode == 143
    assert not any(map(state_of, workers))
    assert parse_report((tool.folder / "r.json").read_text())["verdict"] == "inconclusive"
    assert "interrupted" in tool.run("fleet r.json", status=3).stdout


def test_what_a_card_lacks_does_not_apply_and_what_it_withholds_is_unsettled(tool):
    assert not result(check(tool, "--strict", fake="geforce"), "ecc")["applies"]
    report = check(tool, "--strict", fake="mig")
    assert not result(report, "row_remap")["applies"] and "MIG" in " ".join(report["not_tested"])
    text = tool.run("check --out r.xml --out r.json", fake="ecc_unreadable", status=3).stdout
    assert re.search("cuda:0 ecc is unsettled.*To settle it", flat(text.split("\n\n")[0]))
    assert 'errors="1"' in (tool.folder / "r.xml").read_text()
    assert tool.run("report r.json").stdout.startswith("INCONCLUSIVE")


@pytest.mark.parametrize(
    "flags, variables, status",
    [
        ("", {}, 3),
        ("", {"NVIDIA_VISIBLE_DEVICES": "all"}, 3),
        ("", {"CUDA_VISIBLE_DEVICES": "0,1,2"}, 3),
        ("", {"CUDA_VISIBLE_DEVICES": "0,1"}, 0),
        ("", {"NVIDIA_VISIBLE_DEVICES": "GPU-1a,GPU-2b"}, 0),
        ("--expect-devices 2", {}, 0),
        ("--device 1", {}, 0),
    ],
)
def test_a_gpu_that_is_unseen_needs_an_explanation(tool, flags, variables, status):
    environment = {
        k: v for k, v in fake_environment("devices=3,unseen@2").items() if "VISIBLE" not in k
    }
    check(tool, flags, env={**environment, **variables}, status=status)


@pytest.mark.parametrize("address", ["0000FA4E:1B:00.0", "1b:00.0", "fa4e:1b:00"])
def test_an_address_is_read_as_other_tools_print_it(tool, address):
    entry = {"pci_address": address, "nvlink": 5, "link_width": "x16", "link_generation": "Gen4"}
    report = check(tool, "", *limits(tool, {"devices": [entry]}), fake="devices=2", status=1)
    assert named(with_status(report, "fail")) == {("nvlink", 1)}


def test_limits_that_judged_nothing_are_named(tool):
    entries = [{"name": "Fake GPU", "nvlink": 4}, {"name": "Other GPU", "nvlink": 18}]
    flags = limits(tool, {"peer": "9 GB/s", "devices": entries})
    gaps = " ".join(check(tool, "--strict", *flags, fake="")["not_tested"])
    assert "limit on peer" in gaps and "'Other GPU'" in gaps and "nvlink" not in gaps
    check(tool, "", *limits(tool, {"devices": [{"pci_address": "slot 3"}]}), fake="", status=3)
    (tool.folder / "limits.json").write_text('{"nvlink": 4,}')
    assert "comma" in tool.run("check --limits limits.json", status=2).stderr
