"""`check --network` with real Gloo, between hosts in network namespaces."""

import pytest
from checking import fleet
from clusters import make_rack, needs_gloo, run
from fleets import found

pytestmark = needs_gloo
MEGABITS = 200


@pytest.fixture
def rack():
    with make_rack(8, MEGABITS) as made:
        yield made


def check_rack(tool, rack, hosts=range(8), folder="reports", timeout="6s"):
    line = f"check --network --rendezvous meet --out {folder}/%h-%r-%t.json --timeout {timeout}"
    return rack.launch(tool.folder, line, list(hosts))


def test_a_sound_rack_passes_twenty_times_in_one_folder(tool, rack):
    for number in range(20):
        statuses, text = check_rack(tool, rack, folder=f"run{number}", timeout="1m")
        assert statuses == [0] * 8, text
        assert fleet(tool, f"run{number}")["hosts"] == 8


@pytest.mark.parametrize("slow, absent", [([2], []), ([], [0]), ([5], [3])])
def test_a_slow_node_and_an_absent_one_are_named_and_nobody_else(tool, rack, slow, absent):
    check_rack(tool, rack, folder="earlier")  # Its files must not stand in for the absent rank.
    for host in slow:
        rack.shape(host, MEGABITS // 4)
    statuses, text = check_rack(tool, rack, [None if host in absent else host for host in range(8)])
    assert statuses == [int(host in slow) for host in range(8) if host not in absent], text
    report = fleet(tool, "reports", status=1)
    names = [f"n{host}" for host in slow] + [f"rank {host}" for host in absent]
    assert found(report, "failures") == [(name, None, "network") for name in names]
    assert not report["unsettled"] and not report["outliers"]


def test_a_node_that_is_cut_off_is_told_from_a_path_that_is(tool, rack):
    run(f"ip -n {rack.name}switch link set v6 nomaster")
    run(f"ip -n {rack.name}3 route add blackhole 10.77.0.5")
    check_rack(tool, rack, timeout="3s")
    assert found(fleet(tool, "reports", status=1), "failures") == [
        ("n3", None, "network_path"),
        ("n4", None, "network_path"),
        ("n6", None, "network"),
    ]


def test_only_a_retest_of_the_same_path_clears_it(tool, rack):
    route = f"ip -n {rack.name}3 route %s blackhole 10.77.0.5"
    run(route % "add")
    check_rack(tool, rack, timeout="3s")
    assert check_rack(tool, rack, [3, 0, 1, 2, 4, 5, 6, 7])[0] == [0] * 8
    assert fleet(tool, "reports", status=1)["bad_hosts"] == ["n3", "n4"]
    run(route % "delete")
    check_rack(tool, rack, [3, 4])
    fleet(tool, "reports")


def test_two_slow_nodes_cannot_clear_each_other(tool, rack):
    for host in (2, 5):
        rack.shape(host, MEGABITS // 4)
    check_rack(tool, rack)
    check_rack(tool, rack, [2, 5])
    assert fleet(tool, "reports", status=1)["bad_hosts"] == ["n2", "n5"]


def test_several_ranks_of_a_host_are_paired_with_other_hosts(tool, rack):
    statuses, text = check_rack(tool, rack, [0, 0, 1, 1, 2, 2, 3, 3], timeout="1m")
    assert statuses == [0] * 8, text
    fleet(tool, "reports")


@pytest.mark.parametrize("moved, megabits", [(range(9, 18), 0), (range(13, 18), 10)])
def test_a_dead_or_slow_uplink_is_named_as_that(tool, moved, megabits):
    with make_rack(18, 50) as rack:
        rack.move_behind_uplink(moved, megabits)
        check_rack(tool, rack, range(18))
    # Of two halves, either may be the one that is cut off.
    blamed = range(18) if len(moved) == 9 else moved
    assert sorted(found(fleet(tool, "reports", status=1), "failures")) == sorted(
        (f"n{host}", None, "network_uplink") for host in blamed
    )
