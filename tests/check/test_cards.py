"""`check` on the cards that captures of nvidia-smi describe."""

import pytest
from captures import IN_FABRIC, WIDTH, as_text, card, replay
from checking import check, limits, named, result, with_status
from conftest import SHARED, needs_shared
from sysroots import Sysroot, address

REAL = SHARED / "gpu-captures"
LEVEL_2 = "--level 2 --memory-share 2%"
GB200 = {
    **IN_FABRIC,
    "c2c_mode": "Enabled",
    "pci/pci_gpu_link_info/pcie_gen/max_device_link_gen": "6",
}
H100 = "NVIDIA H100 80GB HBM3"


@pytest.mark.parametrize(
    "change, fault, next_step",
    [
        ({}, None, None),
        ({"power_brake": "Active"}, "throttle", "node's power"),
        ({"remap_pending": "Yes"}, "row_remap", "reset"),
    ],
)
def test_a_capture_in_text_shows_its_fault_and_no_other(tool, change, fault, next_step):
    (tool.folder / "capture.txt").write_text(as_text({}, change))
    report = check(tool, f"{LEVEL_2} --strict", fake="capture=capture.txt", status=len(change))
    assert named(with_status(report, "fail")) == ({(fault, 1)} if fault else set())
    if fault:
        assert next_step in result(report, fault, 1)["next_step"]


@needs_shared
def test_real_captures_pass_unless_they_show_a_fault(tool):
    captures = [path for path in REAL.iterdir() if path.suffix in (".xml", ".txt")]
    assert len(captures) >= 12
    for path in captures:
        sick = "power-brake" in path.name
        report = check(tool, f"{LEVEL_2} --strict", fake=f"capture={path}", status=int(sick))
        if sick:
            assert named(with_status(report, "fail")) == {("throttle", 0), ("throttle", 1)}
            assert "node's power" in result(report, "throttle")["next_step"]


@needs_shared
@pytest.mark.parametrize(
    "name, faults",
    [
        ("l40s-x8.xml", set()),
        ("rtx-3060.xml", set()),
        ("a10-remap-pending.txt", {("row_remap", 0)}),
        ("b200-needs-reset.xml", {("recovery_action", 1)}),
        ("gb300-route-unhealthy.xml", {("fabric", 1)}),
    ],
)
def test_further_captures_show_their_faults_and_no_other(tool, name, faults):
    for mode in ("--passive", LEVEL_2):
        report = check(
            tool, f"{mode} --strict", fake=f"capture={REAL}/more/{name}", status=len(faults)
        )
        assert named(with_status(report, "fail")) == faults


def test_a_link_recovery_that_succeeded_only_warns(tool):
    assert result(check(tool, "", fake="nvlink_mended"), "nvlink_errors")["status"] == "warn"
    assert result(check(tool, "", fake="nvlink_unmended", status=1), "nvlink_errors")["fails"]


@pytest.mark.parametrize(
    "element, value, name, next_step",
    [
        ("fabric/health/bandwidth", "Degraded", "fabric", "switches"),
        ("fabric/health/route_unhealthy", "True", "fabric", "switches"),
        ("fabric/health/route_recovery_in_progress", "True", "fabric", "switches"),
        ("fabric/health/access_timeout_recovery", "True", "fabric", "switches"),
        ("fabric/health/incorrect_configuration", "Incorrect SysGuid", "fabric", "switches"),
        ("gpu_recovery_action", "Reset", "recovery_action", "reset the GPU"),
        ("gpu_recovery_action", "Reboot", "recovery_action", "reboot the node"),
        ("gpu_recovery_action", "Drain P2P", "recovery_action", "peer"),
        ("gpu_recovery_action", "Drain and Reset", "recovery_action", "drain the node"),
        ("gpu_recovery_action", "Something newer", "recovery_action", "nvidia-smi -q"),
        ("ecc_errors/unrepairable_memory", "Yes", "memory_flags", "send the card back"),
        ("ecc_errors/aggregate/sram_threshold_exceeded", "Yes", "memory_flags", "send the card"),
        ("ecc_errors/channel_repair_pending", "Yes", "memory_flags", "reset"),
        ("ecc_errors/tpc_repair_pending", "Yes", "memory_flags", "reset"),
        ("remapped_rows/remapped_row_pending", "Yes", "row_remap", "reset"),
    ],
)
def test_a_sick_card_is_named_with_its_next_step(tool, element, value, name, next_step):
    fake = replay(
        tool, card("NVIDIA GB200", GB200), card("NVIDIA GB200", {**GB200, element: value})
    )
    for mode in ("--level 1", "--passive " + Sysroot(tool.folder / "root").flags()):
        report = check(tool, mode, fake=fake, status=1)
        assert named(with_status(report, "fail")) == {(name, 1)}
        assert next_step in result(report, name, 1)["next_step"]


def test_an_older_drivers_flag_asks_for_a_reset_too(tool):
    old = {"gpu_recovery_action": "N/A", "gpu_reset_status/reset_required": "Yes"}
    report = check(tool, "", fake=replay(tool, card(H100, old)), status=1)
    assert named(with_status(report, "fail")) == {("recovery_action", 0)}


def test_a_flag_that_needs_root_is_not_tested_and_one_that_fails_is_no_pass(tool):
    assert "needs root" in " ".join(check(tool, "--strict", fake="not_root")["not_tested"])
    assert result(check(tool, "", fake="flags_unreadable", status=3), "memory_flags")["unsettled"]


@pytest.mark.parametrize(
    "name, width, status", [("Tesla T4", 8, 0), ("NVIDIA L40S", 4, 1), ("NVIDIA L40", 8, 1)]
)
def test_x8_passes_only_on_the_models_that_have_it_by_design(tool, name, width, status):
    fake = replay(tool, card(name, {WIDTH: f"{width}x"}))
    report = check(tool, f"{LEVEL_2} --strict", fake=fake, status=status)
    assert (result(report, "link_width")["status"] == "fail") == bool(status)


def test_bridged_pairs_pass_and_a_card_without_its_bridge_warns(tool):
    fake = replay(tool, *[card("NVIDIA H100 NVL")] * 4)
    assert result(check(tool, f"{LEVEL_2} --strict", fake=fake), "nvlink")["value"] == 12
    assert named(with_status(check(tool, "", fake=f"{fake},no_peer@3"), "warn")) == {("nvlink", 3)}
    check(tool, "", fake=f"{fake},nvlink@3", status=1)


def test_a_card_on_a_board_needs_as_many_links_as_its_siblings(tool):
    fake = replay(tool, *[card("NVIDIA A100-SXM4-80GB")] * 3) + ",no_peer@1"
    assert named(with_status(check(tool, "", fake=fake, status=1), "fail")) == {("nvlink", 1)}


def test_c2c_is_judged_in_place_of_pcie(tool):
    fake = replay(tool, card("NVIDIA GB200", {**GB200, WIDTH: "1x"}))
    assert not result(check(tool, f"{LEVEL_2} --strict", fake=fake), "link_width")["applies"]
    failed = with_status(check(tool, LEVEL_2, fake=f"{fake},slow_link,c2c", status=1), "fail")
    assert {("c2c", 0), ("upload_bandwidth", 0)} <= named(failed)


def test_a_narrow_link_to_the_cpu_is_the_platforms(tool):
    fake = replay(tool, card(H100), card(H100)) + ",slow_link@0,slow_link@1"
    upload = result(check(tool, LEVEL_2, fake=fake, status=1), "upload_bandwidth")
    assert "platform" in upload["cause"] and "--limits" in upload["next_step"]

    root = Sysroot(tool.folder / "root")
    for device in (0, 1):
        root.pci("0000:00:01.0", f"0000:02:0{device}.0", address(device), vendor="0x10de")
    for speed, width, status in (("16.0", 8, 0), ("2.5", 1, 1)):  # A virtual machine's is made up.
        root.pci("0000:00:01.0", max_link_speed=f"{speed} GT/s PCIe", max_link_width=width)
        check(tool, f"{LEVEL_2} --strict {root.flags()}", fake=fake, status=status)


def test_a_margin_stands_in_for_the_temperature_limit(tool):
    report = check(tool, "--duration 1s --memory-share 1% --strict", fake=replay(tool, card(H100)))
    assert result(report, "temperature")["expected"] == 87


def test_an_h20_has_a_lower_floor_for_its_memory(tool):
    for name, status in (("NVIDIA H20-3e", 0), ("NVIDIA H200", 1)):
        check(tool, LEVEL_2, fake=replay(tool, card(name)) + ",slow_memory", status=status)


def test_a_driver_that_is_too_old_is_not_the_cards_fault(tool):
    (failed,) = with_status(check(tool, "", fake="old_driver", status=1), "fail")
    assert "upgrade the driver" in failed["message"] and "back" not in failed["next_step"]


@pytest.mark.parametrize(
    "settings, status, next_step",
    [
        ("xid=43", "pass", ""),
        ("xid=63", "warn", "row_remap"),
        ("xid=45", "warn", "idle"),
        ("xid=13,busy", "warn", "idle"),
        ("xid=13", "fail", "send the card back"),
        ("xid=54", "fail", "power cables"),
        ("xid=119", "fail", "reset"),
        ("xid=999", "fail", "catalogue"),
    ],
)
def test_an_xid_during_the_check_is_judged_by_its_class(tool, settings, status, next_step):
    found = result(check(tool, "", fake=f"xid,{settings}", status=int(status == "fail")), "xid")
    assert found["status"] == status and next_step in found.get("next_step", "")
    assert f"Xid {settings[4:].split(',')[0]}" in found["message"]


def test_limits_still_bound_a_card_with_no_link_up(tool):
    fake = replay(tool, card("NVIDIA H100 PCIe"))
    check(tool, "--strict", fake=fake)
    check(tool, "", *limits(tool, {"nvlink": 12}), fake=fake, status=1)
