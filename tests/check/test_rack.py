"""`check --network` with real Gloo, between eight hosts in network namespaces."""

import pytest
from checking import fleet
from clusters import finish, make_rack, needs_gloo, run
from fleets import found

pytestmark = needs_gloo
MEGABITS = 200
LINE = "check --network --rendezvous meet --node-name n{rank} --out %s/%%h.json --timeout %s"


@pytest.fixture
def rack():
    with make_rack(8, MEGABITS) as made:
        yield made


def check_rack(tool, rack, absent=(), folder="reports", timeout="6s"):
    line = LINE % (folder, timeout)
    return finish([rack.start(tool.folder, line, host) for host in range(8) if host not in absent])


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
    statuses, text = check_rack(tool, rack, absent)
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
