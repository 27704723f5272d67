import re
import statistics

import pytest
from conftest import errors, parse_report, repetitions
from processes import wait_until

SCENARIOS = ["streams", "recovery", "pool", "transfer", "dispatch", "launch", "memory", "duplex"]


def values(rows, axis):
    return {row["params"][axis] for row in rows}


def test_a_quick_run_answers_every_question_and_writes_a_verified_report(tool, fake):
    result = tool.run("bench --quick", fake=fake)
    out = result.stdout
    assert len((out + result.stderr).splitlines()) <= 45
    (path,) = tool.folder.iterdir()
    assert re.fullmatch(r"xla-dev-bench-\d{8}T\d{6}Z\.json", path.name)
    assert path.name in out
    assert "\033" not in out
    for scenario in SCENARIOS:
        assert re.search(rf"^{scenario}  .*\?\n  • ", out, re.MULTILINE)

    report = parse_report(path.read_text())
    run = report["context"]["xla_dev"]
    assert (run["platform"], run["complete"]) == ("host" if fake is None else "cuda", True)
    assert "--quick" in run["command"]
    assert not errors(report)
    assert not report["skipped"]
    on_gpus = set() if fake is None else {"shortcuts"}
    assert {finding["scenario"] for finding in report["findings"]} == set(SCENARIOS) | on_gpus
    for finding in report["findings"]:
        assert finding["low"] <= finding["ratio"] <= finding["high"]
    for row in repetitions(report):
        assert row["p50_ns"] <= row["p90_ns"] <= row["p99_ns"] <= row["max_ns"]
        if row["scenario"] == "transfer":
            assert row["bytes_per_second"] == pytest.approx(
                1e9 * row["params"]["bytes"] / row["real_time"]
            )
    transfers = [row for row in repetitions(report) if row["scenario"] == "transfer"]
    assert values(transfers, "memory") == ({"pageable"} if fake is None else {"pinned", "pageable"})
    assert values(transfers, "shape") == {"array", "tuple", "transposed"}
    assert max(values(transfers, "bytes")) == 4 << 20


def test_a_users_step_is_calibrated_and_its_arithmetic_can_be_fixed(tool, fake):
    step = "streams --set upload=48k --set download=4"
    rows = repetitions(tool.report(f"{step} --set compute=5ms", fake=fake))
    assert values(rows, "mode") == {"single", "multi"}
    assert rows[0]["name"] == "streams/mode:single/upload:49152/download:4/compute:5ms"
    assert values(rows, "compute") == {5_000_000}
    (work,) = values(rows, "multiply_adds")
    assert work > 0

    again = repetitions(tool.report(f"{step} --set multiply_adds={work}", fake=fake))
    assert values(again, "multiply_adds") == {work}


def test_a_kernel_time_that_cannot_be_met_is_said(tool):
    report = tool.report("streams --set upload=1MiB --set compute=1ns")
    assert values(repetitions(report), "multiply_adds") == {0}
    assert any("missed the 1.00 ns asked for" in note["text"] for note in report["notes"])
    assert "kernel of 1.00 ns" not in report["findings"][0]["text"]


def test_every_stream_recovers_from_either_kind_of_fault(tool, fake):
    report = tool.report("recovery --set via=callback,launch --min-time 20x", fake=fake)
    for fault in ("compute", "h2d", "d2h", "pool"):
        for via in ("callback", "launch"):
            rows = repetitions(report, fault=fault, via=via)
            assert [row["iterations"] for row in rows] == [20, 20]
            assert all(0 < row["detect_ns"] < row["max_ns"] for row in rows)
            assert all(
                row["bytes_per_second_before"] * row["bytes_per_second_after"] > 0 for row in rows
            )
            assert fault == "pool" or all(row["failed_chunks"] >= 1 for row in rows)
    assert {row["failed_chunks"] for row in repetitions(report, fault="none")} == {0}
    assert not repetitions(report, fault="sticky")


def test_a_sticky_fault_is_survived_by_a_new_process(tool):
    report = tool.report("recovery --set fault=sticky,none", fake="")
    rows = repetitions(report, fault="sticky", via="trap")
    assert len(rows) == 2 and all(0 < row["detect_ns"] < row["real_time"] for row in rows)
    assert "A dead context" in report["findings"][0]["text"]


@pytest.mark.parametrize(("settings", "reason"), [(None, "no device context"), ("mps", "MPS")])
def test_a_sticky_fault_is_refused_where_it_makes_no_sense_or_would_hurt(tool, settings, reason):
    assert reason in tool.run("bench recovery --set fault=sticky", fake=settings, status=2).stderr


def test_the_pool_goes_up_to_twice_the_cores(tool):
    report = tool.report("pool")
    threads = values(repetitions(report), "threads")
    assert (min(threads), max(threads)) == (1, 2 * report["context"]["xla_dev"]["host"]["cores"])


def test_transfers_of_odd_sizes_verify_and_those_without_a_shape_are_skipped(tool, fake):
    sizes = "--set bytes=1,67,1004,5000004 --set shape=array,tuple,transposed"
    report = tool.report(f"transfer {sizes} --min-time 1x", fake=fake)
    assert values(repetitions(report, shape="tuple"), "bytes") == {67, 1004, 5000004}
    assert values(repetitions(report, shape="transposed"), "bytes") == {5000004}
    assert any("64 bytes at least" in skip["reason"] for skip in report["skipped"])


def test_a_literals_time_is_split_by_stage(tool):
    report = tool.report("transfer --set bytes=4,64k,16MiB --set direction=h2d")
    rows = repetitions(report, path="literal")
    assert values(rows, "bytes") == {4, 64 << 10, 16 << 20}
    for row in rows:
        assert all(
            row[f"stage_{stage}_ns"] > 0 for stage in ("allocate", "staging", "enqueue", "wait")
        )


def test_a_fit_of_latency_and_bandwidth_is_as_near_to_the_times_as_it_says(tool):
    def checked_fits(sizes):
        line = f"transfer --set bytes={','.join(map(str, sizes))} --set direction=h2d"
        report = tool.report(line)
        fits = [note["values"] for note in report["notes"] if "latency_ns" in note["values"]]
        for fit in fits:
            misses = []
            for size in sizes:
                rows = repetitions(report, path=fit["path"], bytes=size)
                time = statistics.geometric_mean(row["real_time"] for row in rows)
                fitted = fit["latency_ns"] + 1e9 * size / fit["bytes_per_second"]
                misses.append(abs(fitted / time - 1))
            assert fit["worst_miss"] == pytest.approx(max(misses), abs=1e-6) and max(misses) <= 0.25
        return fits

    checked_fits([4, 64 << 10, 16 << 20])  # A cache speeds up the middle size, so few lines fit.
    wait_until(lambda: checked_fits([4, 8, 16 << 20]))  # Only noise keeps a line from these.


def test_half_a_comparison_gives_rows_and_no_finding(tool):
    report = tool.report(
        "--quick --filter mode:multi|pooled|path:literal|enqueue|fault:none|miss|cached|both"
    )
    assert {row["scenario"] for row in report["benchmarks"]} == set(SCENARIOS)
    assert not report["findings"]
    assert sum("no comparison" in note["text"] for note in report["notes"]) == len(SCENARIOS)
