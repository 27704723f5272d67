import time

import pytest
from clusters import finish, needs_gloo, needs_nccl, on_both, start_rank
from conftest import BRIEF, BUILD, errors, parse_report, repetitions

ACROSS = f"bench collectives {BRIEF} --rendezvous meet --interface lo --out r{{rank}}.json"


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


@needs_gloo
def test_an_absent_rank_is_named_by_all_that_came(tool):
    line = f"{ACROSS} --timeout 3s"
    statuses, text = finish([start_rank(tool.folder, line, rank, 3) for rank in range(2)])
    assert statuses == [2, 2] and text.count("rank 2 of 3 did not come") == 2


@needs_gloo
@pytest.mark.parametrize("victim", [0, 1])
def test_a_rank_that_dies_ends_the_other_with_a_failure(tool, victim):
    ranks = [start_rank(tool.folder, f"{ACROSS} --timeout 3s", rank, 2) for rank in range(2)]
    while not list(tool.folder.glob("meet/*/session-*/clique-0/1")):
        time.sleep(0.01)
    ranks[victim].kill()
    assert finish(ranks)[0][1 - victim] == 1


def test_what_cannot_run_says_why(tool):
    assert "second device" in tool.run("bench collectives", fake="", status=2).stderr
    assert "collectives alone" in tool.run("bench pool --rendezvous meet", status=2).stderr
    statuses, text = finish([start_rank(tool.folder, "bench collectives", 0, 2)])
    assert statuses == [2] and "--rendezvous" in text
