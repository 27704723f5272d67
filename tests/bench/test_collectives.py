import json
import os

import pytest
from clusters import finish, needs_gloo, needs_nccl, on_both, start_rank
from conftest import BRIEF, BUILD, errors, parse_report, repetitions
from processes import children, wait_until

ACROSS = f"bench collectives {BRIEF} --rendezvous meet --interface lo --out r{{rank}}.json"
ONE_CASE = "--set op=all_reduce --set bytes=1KiB --set kernel=none"


def bus_factor(op, ranks):
    return {"broadcast": 1, "all_reduce": 2 * (ranks - 1) / ranks}.get(op, (ranks - 1) / ranks)


@on_both
def test_every_collective_is_verified_with_the_bandwidths_of_nccl_tests(tool, fake):
    line = "collectives --set ranks=3 --set bytes=4,100000,1MiB"
    report = tool.report(line, fake=fake and "devices=3")
    rows = [row for row in repetitions(report) if "kernel" not in row["params"]]
    assert len(rows) == 5 * 3 * 2 and all(row["verified"] for row in repetitions(report))
    for row in rows:
        whole = row["params"]["bytes"]
        assert whole in (12, 99996, 1048572)
        assert row["bytes_per_second"] == pytest.approx(1e9 * whole / row["real_time"])
        factor = bus_factor(row["params"]["op"], 3)
        assert row["bus_bytes_per_second"] == pytest.approx(factor * row["bytes_per_second"])
    assert "Over 3 ranks, all_reduce" in report["notes"][0]["text"]
    assert "overlap" in report["findings"][0]["text"]


@on_both
def test_across_processes_rank_0_reports_and_the_rows_compare_and_draw(tool, fake):
    line = f"{ACROSS} --set bytes=1KiB,256KiB"
    statuses, text = finish([start_rank(tool.folder, line, rank, 3, fake) for rank in range(3)])
    assert statuses == [0, 0, 0] and not (tool.folder / "r1.json").exists(), text
    report = parse_report((tool.folder / "r0.json").read_text())
    assert {row["params"]["ranks"] for row in repetitions(report)} == {3 if fake is None else 6}
    tool.run("report r0.json --out page.html")
    assert "all_to_all" in (tool.folder / "page.html").read_text()


@needs_gloo
def test_its_rows_go_through_the_gate(tool):
    side = f"{BUILD}/xla-dev bench collectives --platform host --set bytes=64KiB --set op=broadcast"
    line = "gate --repetitions 1 --min-time 1ms --threshold 900% --out -"
    report = parse_report(tool.run(line, "--base", side, "--new", side).stdout)
    assert len(report["comparisons"]) == 3


@needs_nccl
def test_one_wrong_result_on_another_rank_fails_every_rank(tool):
    line = f"{ACROSS} --set op=all_reduce --set bytes=256KiB --set kernel=none --min-time 8x"
    ranks = [
        start_rank(tool.folder, line, rank, 2, fake)
        for rank, fake in enumerate(["", "nccl_glitch"])
    ]
    assert finish(ranks)[0] == [1, 1]
    (error,) = errors(parse_report((tool.folder / "r0.json").read_text())).values()
    assert "wrong data to rank 1" in error


@needs_nccl
def test_timed_communicators_block_and_only_a_lone_gpu_binds_its_worker(tool):
    log, cpus = tool.folder / "nccl.log", len(os.sched_getaffinity(0))
    tool.report(f"collectives {ONE_CASE}", fake="devices=2,one_near_cpu,log_nccl")
    assert set(log.read_text().splitlines()) == {f"blocking=1 cpus={cpus}"}
    log.unlink()
    tool.report(f"collectives {ONE_CASE} --set ranks=1", fake="one_near_cpu,log_nccl")
    assert set(log.read_text().splitlines()) == {"blocking=1 cpus=1"}


@needs_nccl
@pytest.mark.parametrize(
    ("installed", "visible", "ranks"),
    [(4, ["0,1", "2,3"], 4), (4, ["0,1,2,3"] * 2, 4), (3, ["1,2"] * 2, 2)],
    ids=["their own", "the whole node", "the same part"],
)
def test_the_tasks_of_a_node_use_each_gpu_that_they_were_given(tool, installed, visible, ranks):
    def start(rank):
        variables = {"LOCAL_RANK": str(rank), "LOCAL_WORLD_SIZE": "2"}
        variables |= {"CUDA_VISIBLE_DEVICES": visible[rank], "FAKE_CUDA": f"devices={installed}"}
        return start_rank(tool.folder, f"{ACROSS} {ONE_CASE}", rank, 2, "", **variables)

    statuses, text = finish([start(0), start(1)])
    assert statuses == [0, 0], text
    report = parse_report((tool.folder / "r0.json").read_text())
    assert {row["params"]["ranks"] for row in repetitions(report)} == {ranks}
    (end,) = tool.folder.glob("meet/*/session-*/end")
    assert json.loads(end.read_text()) == {"exit_status": 0, "refusal": ""}


@needs_nccl
def test_ranks_that_cannot_connect_cost_one_timeout_and_not_one_for_each_case(tool):
    line = f"{ACROSS} --set op=broadcast --set bytes=1KiB,2KiB,4KiB --set kernel=none --timeout 2s"
    fakes = enumerate(["", "nccl_setup"])
    statuses, text = finish([start_rank(tool.folder, line, rank, 2, fake) for rank, fake in fakes])
    assert statuses == [1, 1] and "/dev/shm" in text
    causes = errors(parse_report((tool.folder / "r0.json").read_text())).values()
    assert ["could not connect" in cause for cause in causes] == [False, True, True]


@needs_nccl
def test_a_follower_that_blocks_in_nccl_is_ended_by_its_watchdog(tool):
    line = f"{ACROSS} {ONE_CASE} --timeout 2s"
    first, follower = (start_rank(tool.folder, line, rank, 2, "nccl_hang") for rank in range(2))
    try:
        wait_until(lambda: list(tool.folder.glob("meet/*/session-*/clique-0/attempt-ended")))
        first.kill()
        assert children(follower.pid)
        wait_until(lambda: not children(follower.pid), seconds=30)
    finally:
        first.kill()
        follower.kill()
        finish([first, follower])


@needs_nccl
def test_one_rank_only_copies_and_two_on_one_gpu_must_claim_different_hosts(tool):
    line = "collectives --set ranks=1 --set op=all_reduce --set bytes=1MiB --set kernel=none"
    assert not errors(tool.report(line, fake="nccl_corrupt"))
    line = f"{ACROSS} {ONE_CASE}"
    statuses, text = finish([start_rank(tool.folder, line, r, 2, "", FAKE_CUDA="") for r in (0, 1)])
    assert statuses == [1, 1] and "the same GPU" in text


@needs_gloo
def test_an_absent_rank_is_named_by_all_that_came(tool):
    line = f"{ACROSS} --timeout 3s"
    statuses, text = finish([start_rank(tool.folder, line, rank, 3) for rank in range(2)])
    assert statuses == [2, 2] and text.count("rank 2 of 3 did not come") == 2


@needs_gloo
@pytest.mark.parametrize("victim", [0, 1])
def test_a_rank_that_dies_ends_the_other_with_a_failure(tool, victim):
    ranks = [start_rank(tool.folder, f"{ACROSS} --timeout 3s", rank, 2) for rank in range(2)]
    wait_until(lambda: list(tool.folder.glob("meet/*/session-*/clique-0/1")))
    ranks[victim].kill()
    assert finish(ranks)[0][1 - victim] == 1


def test_what_cannot_run_says_why(tool):
    assert "second device" in tool.run("bench collectives", fake="", status=2).stderr
    assert "collectives alone" in tool.run("bench pool --rendezvous meet", status=2).stderr
    statuses, text = finish([start_rank(tool.folder, "bench collectives", 0, 2)])
    assert statuses == [2] and "--rendezvous" in text
