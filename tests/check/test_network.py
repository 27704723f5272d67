"""`check --network` on loopback and on the fake NCCL, and the all-reduce within a node."""

import pytest
from captures import IN_FABRIC, card, replay
from checking import check, fleet, limits, named, only, result, with_status
from clusters import finish, needs_gloo, needs_nccl, on_both, start_rank
from conftest import parse_report
from fleets import found, log, node_report
from processes import wait_until
from sysroots import Sysroot

LINE = "check --network --rendezvous meet --interface lo --node-name n{rank} --out r/%h-%t.json"


def check_ranks(tool, fakes, more="", size=None):
    size = size or len(fakes)
    return finish(
        [
            start_rank(tool.folder, f"{LINE} {more}", rank, size, fake)
            for rank, fake in enumerate(fakes)
        ]
    )


@on_both
def test_two_nodes_pass_and_are_held_to_their_limits(tool, fake):
    assert check_ranks(tool, [fake] * 2, "--strict")[0] == [0, 0]
    statuses, text = check_ranks(tool, [fake] * 2, " ".join(limits(tool, {"network": "1 TB/s"})))
    assert statuses == [1, 1] and "not one node" in text


@needs_nccl
@pytest.mark.parametrize(
    "fault, words",
    [("slow_nccl", "link is slow"), ("nccl_corrupt", "corrupts data"), ("nccl_hang", "hung")],
)
def test_the_bad_node_of_five_is_named_and_a_retest_clears_it(tool, fault, words):
    fakes = ["", "", "", fault, ""]
    statuses, text = check_ranks(tool, fakes, "--timeout 5s")
    assert statuses == [0, 0, 0, 1, 0], text
    (failure,) = fleet(tool, "r", status=1)["failures"]
    assert (failure["host"], failure["name"]) == ("n3", "network") and words in failure["message"]
    tool.run("check --node-name n3 --out r/alone.json", fake="node=3")
    assert "--network" in fleet(tool, "r", status=1)["failures"][0]["message"]
    check_ranks(tool, [""] * 5)
    fleet(tool, "r")


@needs_nccl
@pytest.mark.parametrize("gigabits, bound", [(240, "40% of the 240 Gb/s"), (400, "x16 link")])
def test_all_being_slow_shows_against_the_line_rate(tool, gigabits, bound):
    root = Sysroot(tool.folder / "root")
    root.port(0, rate=f"{gigabits} Gb/sec")
    assert check_ranks(tool, [""] * 2, root.flags())[0] == [0, 0]
    statuses, text = check_ranks(tool, ["slow_nccl"] * 2, root.flags())
    assert statuses == [1, 1] and bound in text


@needs_nccl
def test_cards_without_nvlink_are_not_held_to_all_their_ports(tool):
    root = Sysroot(tool.folder / "root")
    for number in range(4):
        root.port(number)
    cards = "devices=4," + ",".join(f"no_peer@{card}" for card in range(4))
    statuses, text = check_ranks(tool, [cards] * 2, root.flags())
    assert statuses == [0, 0], text


@needs_nccl
def test_nodes_that_share_nvlink_are_still_tested_over_the_network(tool):
    statuses, text = check_ranks(tool, ["rack", "rack", "rack", "rack,nccl_corrupt"])
    assert statuses == [0, 0, 0, 1], text


@needs_nccl
@pytest.mark.parametrize("fault", ["nccl_setup", "nccl_setup_cuda"])
def test_a_fault_in_nccls_set_up_is_blamed_on_the_installation(tool, fault):
    line = "--level 2 --memory-share 5% --timeout 5s"
    failed = only(check(tool, line, fake=f"devices=2,{fault}", status=1))
    assert failed["name"] == "all_reduce" and "install" in failed["cause"]


@needs_nccl
def test_a_node_without_a_gpu_or_nccl_holds_nobody_up(tool):
    statuses, text = check_ranks(tool, ["", "init=100", ""], "--timeout 1h")
    assert statuses == [0, 1, 0], text
    statuses, text = check_ranks(tool, ["", "", "no_nccl"], "--timeout 1h")
    assert statuses == [0, 0, 3] and "older than 2.14" in text


@needs_gloo
def test_a_rank_that_dies_is_named_by_its_host_and_the_others_finish(tool):
    ranks = [start_rank(tool.folder, f"{LINE} --timeout 5s", rank, 4) for rank in range(4)]
    wait_until(lambda: list(tool.folder.glob("meet/*/session-*/record")))
    ranks[1].kill()
    statuses, text = finish(ranks)
    assert statuses == [0, -9, 0, 0] and "rank 1 (n1)" in text
    reports = [parse_report(path.read_text()) for path in tool.folder.glob("r/*.json")]
    lost = {(one["rank"], one["host"]) for each in reports for one in each.get("lost_ranks", [])}
    assert lost == {(1, "n1")}
    assert fleet(tool, "r", status=1)["bad_hosts"] == ["n1"]


@needs_nccl
def test_an_absent_rank_is_cleared_when_its_host_passes_a_retest(tool):
    def launch(hosts):
        ranks = []
        for rank, host in enumerate(hosts):
            line = LINE.format(rank=host) + " --timeout 3s"
            if host is not None:
                ranks.append(start_rank(tool.folder, line, rank, len(hosts), f"node={host}"))
        finish(ranks)

    launch([0, 1, None, 3])
    assert found(fleet(tool, "r", status=1), "failures") == [("rank 2", None, "network")]
    launch([0, 2])
    fleet(tool, "r")


@needs_gloo
def test_a_rank_without_a_partner_is_no_pass(tool):
    statuses, text = check_ranks(tool, [None], "--timeout 1s", size=2)
    assert statuses == [3] and "rank 1 was absent" in text
    line = "check --network --rendezvous meet --node-name same --out /dev/null"
    statuses, text = finish([start_rank(tool.folder, line, rank, 2) for rank in range(2)])
    assert statuses == [3, 3] and "no network was tested" in text


@needs_gloo
@pytest.mark.parametrize(
    "ranks, more, words",
    [
        ([(0, 2)], "--rendezvous /proc/meet", "cannot write in the rendezvous folder"),
        ([(0, 2)], "--interface eht0", "unknown interface 'eht0'"),
        ([(0, 1)], "", "world size of 2 or more"),
        ([(2, 2)], "", "world size is wrong"),
        ([(0, 2), (1, 3)], "", "disagree on the world size"),
        ([(1, 3), (1, 3)], "", "two ranks have the number 1"),
    ],
)
@pytest.mark.parametrize("command", ["check --network", "bench collectives"])
def test_a_wrong_launch_gets_an_error_and_no_wait(tool, command, ranks, more, words):
    line = f"{command} --rendezvous meet --timeout 1h --out /dev/null {more}"
    statuses, text = finish([start_rank(tool.folder, line, rank, size) for rank, size in ranks])
    assert statuses == [2] * len(ranks) and text.count(words) == len(ranks), text


@needs_gloo
def test_an_indexed_job_gives_the_rank(tool):
    line = "check --network --rendezvous meet --interface lo --out r/%r.json"
    ranks = [start_rank(tool.folder, line, "", 2, JOB_COMPLETION_INDEX=str(i)) for i in range(2)]
    assert finish(ranks)[0] == [0, 0] and (tool.folder / "r/1.json").exists()


def test_fleet_finds_a_team_that_is_slow_or_absent_as_a_whole(tool):
    reports = [node_report(f"n{rank:02}") for rank in range(48)]
    for rank, report in enumerate(reports):
        ours = report["context"]["xla_dev"]
        ours["settings"] = {**ours["settings"], "rank": rank, "network_ranks": 64}
        network = {"name": "network", "device": None, "status": "pass", "message": "it is fine"}
        report["checks"].append({**network, "value": 1e9 if rank < 16 else 4e9})
    report = fleet(tool, log(tool, *reports), status=1)
    assert [host for host, _, _ in found(report, "outliers")] == [f"n{i:02}" for i in range(16)]
    assert [host for host, _, _ in found(report, "failures")] == [
        f"rank {i}" for i in range(48, 64)
    ]


@needs_nccl
def test_level_2_holds_an_all_reduce_over_eight_cards_to_the_published_floor(tool):
    fake = replay(tool, *[card("NVIDIA H100 80GB HBM3", IN_FABRIC)] * 8)
    line = "--level 2 --memory-share 20% --strict"
    assert result(check(tool, line, fake=fake), "all_reduce", None)["expected"] == 460e9
    failed = with_status(check(tool, line, fake=f"{fake},slow_nccl@5", status=1), "fail")
    assert named(failed) == {("all_reduce", None)}


@needs_nccl
def test_level_2_verifies_its_all_reduce_and_needs_no_nccl(tool):
    line = "--level 2 --memory-share 5% --strict --timeout 5s"
    for fault, words in (("nccl_glitch", "wrong data to rank 1"), ("nccl_hang", "did not finish")):
        (failed,) = with_status(check(tool, line, fake=f"devices=2,{fault}@1", status=1), "fail")
        assert failed["name"] == "all_reduce" and words in failed["message"]
    assert "NCCL" in " ".join(check(tool, line, fake="devices=2,no_nccl")["not_tested"])
