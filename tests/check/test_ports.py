"""InfiniBand and RoCE ports: which of them are the fabric, and how they are judged."""

import os

import pytest
from checking import check, fleet, limits, named, only, with_status
from fleets import found
from sysroots import DOWN, SLOW, Sysroot

pytest_plugins = ["passive_checks"]
ETHERNET = {"link_layer": "Ethernet"}
FABRIC = {"ib_ports": 3, "ib_rate": "400 Gb/s"}


@pytest.mark.parametrize("files, name", [(DOWN, "ib_ports"), (SLOW, "ib_rate")])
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
    root.reboot()
    assert "subnet manager" in only(passive(status=3), "skip")["cause"]
    root.port(1)
    assert "was active earlier" in only(passive(status=1))["message"]
    assert "subnet manager" in only(passive("--accept", "mlx5_0"), "warn")["cause"]


def test_ports_that_are_expected_and_absent_fail(tool, passive):
    failed = with_status(passive(*limits(tool, FABRIC), status=1), "fail")
    assert named(failed) == {("ib_ports", None), ("ib_rate", None)}
    for rate in ("400 GB/s", 400):
        assert "400 Gb/s" in tool.run("check", *limits(tool, {"ib_rate": rate}), status=2).stderr


def test_counters_are_judged_by_their_rise(root, passive):
    root.port(0, link_downed=255)
    root.port(1)
    gaps = " ".join(passive("--strict")["not_tested"])
    assert "mlx5_0 port 1, link_downed" in gaps and "no earlier check" in gaps
    root.port(0, link_downed=0)  # A fall is a reset.
    root.port(1, symbol_error=100)
    passive("--strict")
    root.port(1, symbol_error=200)  # Two small rises within the hour add up.
    assert "mlx5_1 port 1: symbol_error rose by 191" in only(passive(status=1))["message"]
    root.port(0, link_downed=1)
    assert "mlx5_0 port 1: link_downed" in only(passive(status=1))["message"]
    root.port(0, link_downed=5)
    root.reboot()
    passive("--strict")


def test_ethernet_never_stands_in_for_infiniband_that_is_down(tool, root, passive):
    root.port(0, **DOWN)
    root.port(8, **ETHERNET)
    failed = with_status(passive(*limits(tool, {"ib_ports": 1}), status=1), "fail")
    assert failed[0]["message"].startswith("mlx5_0 port 1 is DOWN")


def test_a_limit_does_not_excuse_a_port_that_was_active(tool, root, passive):
    flags = limits(tool, {"ib_ports": 1})
    root.port(0)
    root.port(1)
    passive(*flags)
    root.port(1, **DOWN)
    assert "was active earlier" in only(passive(*flags, status=1))["message"]


@pytest.mark.parametrize(
    "other, settings",
    [
        ({**ETHERNET, "rate": "25 Gb/sec (1X EDR)"}, {"ib_ports": 1}),
        ({**ETHERNET, "rate": "800 Gb/sec (8X NDR)"}, {"ib_ports": 1}),
        ({}, {"ib_fabric": ["mlx5_0"]}),
    ],
)
def test_a_port_that_is_not_of_the_fabric_may_fail(tool, root, passive, other, settings):
    flags = "--strict", *limits(tool, settings)
    root.port(0)
    root.port(8, **other)
    passive(*flags)
    root.port(8, **other, link_downed=10)
    passive(*flags)
    root.port(8, **other | DOWN)
    passive(*flags)
    root.port(0, link_downed=10)
    assert only(passive(*flags, status=1))["name"] == "ib_errors"


def test_a_named_port_must_be_there_and_up_and_no_other_is_read(tool, root, passive):
    flags = limits(tool, {"ib_fabric": ["mlx5_0", "mlx5_1:1"]})
    root.port(0)
    root.port(8)
    counter = root.path / "sys/class/infiniband/mlx5_8/ports/1/counters/link_downed"
    counter.unlink()
    os.mkfifo(counter)
    assert "no mlx5_1:1" in only(passive(*flags, status=1))["message"]
    root.port(1, **DOWN)
    assert "mlx5_1 port 1 is DOWN" in only(passive(*flags, status=1))["message"]
    root.port(1)
    passive("--strict", *flags)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root gets EINVAL from that file")
def test_a_counter_that_the_adapter_refuses_is_not_tested_and_not_read_again(root, passive):
    root.port(0)
    counter = root.path / "sys/class/infiniband/mlx5_0/ports/1/counters/link_downed"
    counter.unlink()
    counter.symlink_to("/proc/self/clear_refs")
    assert "refuses" in " ".join(passive("--strict")["not_tested"])
    counter.unlink()
    os.mkfifo(counter)  # Reading it would hang.
    assert "refuses" in " ".join(passive("--strict")["not_tested"])


def test_a_receiver_that_was_not_ready_only_warns(root, passive):
    root.port(0)
    for count in (0, 1):
        root.write("sys/class/infiniband/mlx5_0/ports/1/hw_counters/rnr_nak_retry_err", count)
        report = passive()
    assert "cable" not in only(report, "warn")["next_step"]


def test_an_adapter_on_a_narrow_pcie_link_fails(root, passive):
    root.port(0)
    root.write("sys/class/infiniband/mlx5_0/device/max_link_width", 16)
    root.write("sys/class/infiniband/mlx5_0/device/current_link_width", 4)
    failed = only(passive(status=1))
    assert (failed["name"], failed["value"]) == ("ib_width", 4)


def test_fleet_names_hosts_with_worse_ports_and_saves_the_others_as_limits(tool):
    roots = [Sysroot(tool.folder / f"n{node}") for node in range(8)]
    for root in roots:
        root.port(0)
        root.port(1)
    roots[5].port(1, **DOWN)
    roots[6].port(1, **SLOW)
    roots[7].remove_adapter(1)
    line = "--level 2 --memory-share 1% --strict"
    for node, root in enumerate(roots):
        flags = f"{root.flags()} --node-name n{node} --out r/%h.json"
        tool.run(f"check {line} {flags}", fake=f"node={node}")
    report = fleet(tool, "r", "--write-limits", "saved.json", status=1)
    assert sorted(found(report, "oddities")) == [
        ("n5", None, "ib_ports"),
        ("n6", None, "ib_rate"),
        ("n7", None, "ib_ports"),
    ]
    for node in (4, 5, 6, 7):
        check(
            tool,
            f"--passive --limits saved.json {roots[node].flags()}",
            fake="",
            status=int(node > 4),
        )


def test_a_slower_port_does_not_stand_in_for_one_that_has_been_down_since_the_boot(
    tool, root, passive
):
    root.port(0)
    root.port(1, **DOWN)
    root.port(8, **SLOW)
    failed = only(passive(*limits(tool, {"ib_ports": 2}), status=1))
    assert failed["message"].startswith("mlx5_1 port 1 is DOWN")


def test_a_range_of_adapters_is_one_of_numbers_and_each_must_be_there(tool, root, passive):
    flags = limits(tool, {"ib_fabric": ["mlx5_[0,9-11]"]})
    for number in (0, 9, 11):
        root.port(number)
    assert "no mlx5_10" in only(passive(*flags, status=1))["message"]
    root.port(10)
    passive(*flags)


def test_a_roce_fabric_is_watched_beside_infiniband_for_storage(root, passive):
    carrier = "sys/class/infiniband/mlx5_3/device/net/eth3/carrier_down_count"
    for number in range(4):
        root.port(number, **ETHERNET)
    root.port(8, rate="200 Gb/sec (4X HDR)")
    root.write(carrier, 1)
    passive("--strict")
    root.write(carrier, 2)
    root.port(0, **ETHERNET | DOWN)
    failed = with_status(passive(status=1), "fail")
    assert named(failed) == {("ib_ports", None), ("ib_errors", None)}


def test_a_node_whose_ports_are_all_down_is_not_accepted(root, passive):
    root.port(0, **DOWN)
    assert only(passive("--strict", status=1), "warn")["name"] == "ib_ports"


def test_a_subnet_manager_that_stops_drains_no_node(tool, root, passive):
    flags = limits(tool, {"ib_ports": 1, "ib_rate": "400 Gb/s"})
    root.port(0)
    passive(*flags)
    root.port(0, state="2: INIT")
    assert only(passive(*flags, status=3), "skip")["name"] == "ib_ports"


def test_flaps_after_a_counter_was_reset_count(root, passive):
    root.port(0, link_downed=9)
    passive()
    root.port(0, link_downed=4)
    assert "link_downed rose by 4" in only(passive(status=1))["message"]


def test_an_adapter_whose_pcie_link_slows_down_fails(root, passive):
    root.port(0)
    root.write("sys/class/infiniband/mlx5_0/device/current_link_width", 16)
    for speed, status in (("32.0", 0), ("2.5", 1)):
        root.write("sys/class/infiniband/mlx5_0/device/current_link_speed", f"{speed} GT/s PCIe")
        passive(status=status)


def test_the_logged_errors_of_an_adapter_outside_the_fabric_do_not_count(tool, root, passive):
    root.port(0)
    root.log("mlx5_core 0000:0c:00.0: poll_health:8: Fatal error 1 detected")
    passive(*limits(tool, {"ib_fabric": ["mlx5_0"]}))
    passive(status=1)
